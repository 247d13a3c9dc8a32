"""The output folder of one case, written whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.scan import Scan
from lungworkup.report.table import write_csv
from lungworkup.runtime.loading import quick_import
from lungworkup.runtime.output_folder import NODULES, check_folder, check_targets, staged_report
from lungworkup.schema.change import FOLLOW_UP_FILES
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import DICOM_FILES, REPORT_FILE, RESULT_FILES, SEGMENTS_FILE, TABLE_FILE
from lungworkup.workup.page import report_html
from lungworkup.workup.result import Workup


def check_writable(
    out: Path, inputs: Iterable[Path] = (), *, dicom: bool = False, follow_up: bool = False, writer: str = NODULES
) -> None:
    """Refuse a folder that holds another kind of report, or where a result would replace an input."""
    inputs = list(inputs)
    check_folder(out, writer, inputs)
    names = [*RESULT_FILES, *(DICOM_FILES if dicom else ()), *(FOLLOW_UP_FILES if follow_up else ())]
    check_targets((out / name for name in names), inputs)


def check_dicom_source(scan: Scan) -> None:
    if not scan.files:
        raise InputError("DICOM results must refer to the CT's DICOM images, and this CT was not read from any.")


def write_results(scan: Scan, workup: Workup, out: Path, *, title: str, dicom: bool = False) -> None:
    with staged_results(scan, workup, out, dicom=dicom) as folder:
        (folder / REPORT_FILE).write_text(report_html(scan, workup, title), encoding="utf-8")


@contextmanager
def staged_results(scan: Scan, workup: Workup, out: Path, *, dicom: bool, writer: str = NODULES) -> Iterator[Path]:
    """Write the table, the outlines and any DICOM, and give the folder in which the caller adds the report."""
    dicom_problem = None
    with staged_report(out, writer) as folder:
        write_csv(workup, folder / TABLE_FILE)
        write_seg_nrrd([nodule.as_stored for nodule in workup], scan.hu, folder / SEGMENTS_FILE)
        yield folder
        if dicom and workup:  # a DICOM Segmentation needs a segment
            with quick_import():  # highdicom is slow to import
                from lungworkup.report.dicom import write_dicom

            try:
                write_dicom(scan, workup, folder)
            except InputError as error:
                dicom_problem = error
    if dicom_problem:
        raise InputError(f"The report and table are in {out}, without DICOM. {dicom_problem}") from dicom_problem
