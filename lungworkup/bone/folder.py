"""The output folder of one scan's bone lesions, written whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

from lungworkup.bone.measure import TABLE_HEADER, Lesion
from lungworkup.bone.page import report_html
from lungworkup.bone.totals import totals
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.scan import Scan
from lungworkup.runtime.csv_file import write_rows
from lungworkup.runtime.output_folder import LESIONS, check_folder, check_targets, staged_report
from lungworkup.schema import bone, results


def check_writable(out: Path, inputs: Sequence[Path] = ()) -> None:
    check_folder(out, LESIONS)
    check_targets((out / name for name in bone.RESULT_FILES), inputs)


def write_results(
    scan: Scan, lesions: Sequence[Lesion], search: bone.Search | None, out: Path, *, title: str, reviewed: bool
) -> None:
    """Write the tables, outlines and report. Once `reviewed`, the totals count only the accepted lesions."""
    status = bone.ACCEPTED if reviewed else bone.CANDIDATE
    with staged_report(out, LESIONS) as folder:
        write_lesions(scan, lesions, folder, status)
        (folder / results.REPORT_FILE).write_text(report_html(scan, lesions, search, title, status), encoding="utf-8")


def write_lesions(scan: Scan, lesions: Sequence[Lesion], folder: Path, counted: str) -> None:
    """Write the table, the outlines, and the totals of the lesions whose status is `counted`."""
    by_site = [[total.site, counted, total.count, total.volume_mm3] for total in totals(lesions, counted)]
    outlines = [lesion.segment for lesion in lesions if lesion["status"] != bone.REJECTED]
    write_rows(folder / bone.TABLE_FILE, TABLE_HEADER, [lesion.to_row() for lesion in lesions])
    write_rows(folder / bone.TOTALS_FILE, ["site", "status", "count", "volume_mm3"], by_site)
    write_seg_nrrd(outlines, scan.hu, folder / bone.SEGMENTS_FILE, noun="Lesion")
