"""The output folder of one case, written whole or not at all."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.report.page import report_html
from lungworkup.report.staging import is_an_input, staged
from lungworkup.report.table import write_csv
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import PART_SOLID
from lungworkup.schema.results import REPORT_FILE, RESULT_FILES, SEGMENTS_FILE, TABLE_FILE


def check_writable(out: Path, inputs: Iterable[Path] = ()) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and the output needs a folder.")
    for target in (out / name for name in RESULT_FILES):
        if target.is_dir():
            raise InputError(f"{target} is a folder, so the result of that name cannot be written.")
        if is_an_input(target, inputs):
            raise InputError(f"The results would overwrite the input {target}, so choose another output folder.")


def write_results(scan: Scan, nodules: list[Nodule], out: Path, *, title: str) -> None:
    check_writable(out)
    with staged(out) as folder:
        write_csv(nodules, folder / TABLE_FILE)
        write_seg_nrrd([_as_stored(nodule) for nodule in nodules], scan.hu, folder / SEGMENTS_FILE)
        (folder / REPORT_FILE).write_text(report_html(scan, nodules, title), encoding="utf-8")


def _as_stored(nodule: Nodule) -> Segment:
    """A solid part is left out where it was found to be all of the nodule or none of it."""
    adds_something = nodule["type"] == PART_SOLID or nodule["solid_part_source"] == "edited"
    return nodule.segment if adds_something else replace(nodule.segment, solid=None)
