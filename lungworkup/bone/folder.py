"""The output folder of one scan's bone lesions, written whole or not at all."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from lungworkup.bone.measure import Lesion
from lungworkup.bone.page import report_html
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.scan import Scan
from lungworkup.report.table import never_a_formula
from lungworkup.runtime.output_folder import LESIONS, check_folder, check_targets, staged_report
from lungworkup.schema import bone, results
from lungworkup.schema.measurements import Value


def check_writable(out: Path, inputs: Sequence[Path] = ()) -> None:
    check_folder(out, LESIONS)
    check_targets((out / name for name in bone.RESULT_FILES), inputs)


def write_results(
    scan: Scan, lesions: Sequence[Lesion], search: bone.Search | None, out: Path, *, title: str, reviewed: bool
) -> None:
    """Once `reviewed`, the totals count what was accepted. A rejected candidate is in the table only."""
    status = bone.ACCEPTED if reviewed else bone.CANDIDATE
    totals = bone.totals((lesion.values for lesion in lesions), status)
    rows = [[lesion.name, *(lesion[column] for column in bone.COLUMNS), lesion.caution] for lesion in lesions]
    outlines = [lesion.segment for lesion in lesions if lesion["status"] != bone.REJECTED]
    with staged_report(out, LESIONS) as folder:
        write_rows(folder / bone.TABLE_FILE, ["lesion", *bone.COLUMNS, "cautions"], rows)
        write_rows(
            folder / bone.TOTALS_FILE,
            ["site", "status", "count", "volume_mm3"],
            [[total.site, status, total.count, total.volume_mm3] for total in totals],
        )
        write_seg_nrrd(outlines, scan.hu, folder / bone.SEGMENTS_FILE, noun="Lesion")
        (folder / results.REPORT_FILE).write_text(report_html(scan, lesions, search, title, status), encoding="utf-8")


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[Value]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(never_a_formula, row) for row in (header, *rows))
