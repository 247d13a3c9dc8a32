"""The output folder of one case, written whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

from lungworkup.follow_up.page import write_follow_up_csv
from lungworkup.follow_up.result import FollowUp
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.table import write_csv
from lungworkup.runtime.loading import quick_import
from lungworkup.runtime.output_folder import NODULES, check_folder, check_targets, staged_report
from lungworkup.schema.change import FOLLOW_UP_FILE, FOLLOW_UP_FILES, PRIOR_SEGMENTS_FILE
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import DICOM_FILES, REPORT_FILE, RESULT_FILES, SEGMENTS_FILE, TABLE_FILE
from lungworkup.workup.page import report_html


def check_writable(
    out: Path, inputs: Iterable[Path] = (), *, dicom: bool = False, follow_up: bool = False, writer: str = NODULES
) -> None:
    inputs = list(inputs)
    check_folder(out, writer, inputs)
    check_targets((out / name for name in RESULT_FILES + DICOM_FILES * dicom + FOLLOW_UP_FILES * follow_up), inputs)


def check_dicom_source(scan: Scan) -> None:
    if not scan.files:
        raise InputError("DICOM results must refer to the CT's DICOM images, and this CT was not read from any.")


def write_results(
    scan: Scan, nodules: list[Nodule], out: Path, *, title: str, dicom: bool = False, follow_up: FollowUp | None = None
) -> None:
    """Without a nodule there are no DICOM objects, since a Segmentation needs a segment."""
    with staged_report(out, NODULES) as folder:
        write_csv(nodules, folder / TABLE_FILE)
        write_seg_nrrd([nodule.as_stored for nodule in nodules], scan.hu, folder / SEGMENTS_FILE)
        (folder / REPORT_FILE).write_text(report_html(scan, nodules, title, follow_up), encoding="utf-8")
        if follow_up:
            write_follow_up_csv(follow_up, folder / FOLLOW_UP_FILE)
            earlier = [pair.prior.as_stored for pair in follow_up.pairs if pair.prior]
            write_seg_nrrd(earlier, follow_up.prior_scan.hu, folder / PRIOR_SEGMENTS_FILE)
        if dicom and nodules:
            with quick_import():  # highdicom is slow to import
                from lungworkup.report.dicom import write_dicom

            check_dicom_source(scan)
            write_dicom(scan, nodules, folder)
