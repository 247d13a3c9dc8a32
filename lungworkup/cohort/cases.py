"""From a row of a cohort table to its scan, its segments and its points."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path

from lungworkup.cohort.rows import Row
from lungworkup.images.errors import without_identifiers
from lungworkup.images.masks import Segment
from lungworkup.images.read import read_ct, read_tumours
from lungworkup.images.scan import Scan
from lungworkup.schema.batch import ERROR_COLUMN, REVIEW_COLUMN
from lungworkup.schema.errors import InputError

NO_NODULE = "none"
THICKNESS_COLUMN = "slice_thickness_mm"
MAX_THICKNESS_MM = 25
SETTING_WITH_A_COLUMN = re.compile(r"with `(series|segment|across)`")


def scan_of(row: Row) -> tuple[Path, str]:
    """Identify the row's scan, by its path and series."""
    return row.path("ct").resolve(), row["series"]


def names_a_scan(row: Row) -> bool:
    """Tell a path from the stage that a clinical table's column cT holds."""
    return not row.is_missing("ct") and (Path(row["ct"]).is_absolute() or row.path("ct").exists())


def by_scan(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the rows that share a scan, so that each scan is read once."""
    groups: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        groups[scan_of(row) if row["ct"] else row.line].append(row)
    return list(groups.values())


def read_scan(row: Row) -> Scan:
    with worded_for_a_table():
        return read_ct(row.path("ct"), series=None if row.is_missing("series") else row["series"])


def stated_thickness(row: Row) -> float | None:
    """Give the slice thickness that the row states, as it should for a crop or a resampled scan."""
    if with_unit := re.fullmatch(r"(?i)(.+?)\s*mm", row[THICKNESS_COLUMN]):
        row = replace(row, cells={row.header.key(THICKNESS_COLUMN): with_unit[1]})
    thickness = row.number(THICKNESS_COLUMN)
    if thickness is not None and not 0 < thickness <= MAX_THICKNESS_MM:
        raise row.error(f"the slice thickness is {thickness:g} mm, and must be above 0 and at most {MAX_THICKNESS_MM}.")
    return thickness


def with_stated_thickness(scan: Scan, rows: Iterable[Row]) -> Scan:
    """Give the scan the slice thickness that the first of its rows states, if any does."""
    if thickness := next(filter(None, map(stated_thickness, rows)), None):
        scan = copy(scan)
        scan.header = replace(scan.header, slice_thickness_mm=thickness)
    return scan


def says_no_nodule(row: Row) -> bool:
    """Tell whether the row's mask is the word for a scan without a nodule or lesion."""
    return row["mask"].lower() == NO_NODULE


def has_no_nodule(row: Row) -> bool:
    """Tell whether the row has nothing to measure, as when a batch failed on it or found nothing."""
    return bool(row[ERROR_COLUMN]) or says_no_nodule(row)


def mask_of(row: Row) -> Path | None:
    return None if row.is_missing("mask") or says_no_nodule(row) else row.path("mask")


def chosen_segments(row: Row, scan: Scan, *, may_be_empty: bool = False) -> list[Segment]:
    """Read the segment that the row names, or else the tumours of its mask. The mask 'none' has no segments."""
    if says_no_nodule(row):
        return []
    if row.is_missing("mask"):
        raise row.error(f"the mask is empty; write '{NO_NODULE}' there for a scan with nothing to outline.")
    segment = None if row.is_missing("segment") else row["segment"]
    with worded_for_a_table():
        return read_tumours(row.path("mask"), scan, segment, may_be_empty=may_be_empty)


def point_of(row: Row) -> list[float] | None:
    point = [value for axis in "xyz" if (value := row.number(axis)) is not None]
    if 0 < len(point) < 3 and not mask_of(row):
        raise row.error("a point needs all of x, y and z.")
    return point if len(point) == 3 else None


def line_of(row: Row) -> list[list[float]] | None:
    """Give the two ends of the line in the column `across`."""
    ends = row.points("across")
    if len(ends) not in (0, 2):
        raise row.error(f"'{row['across']}' in the column 'across' is not a line, which is written X,Y,Z:X,Y,Z.")
    return ends or None


def corrections_of(row: Row) -> list[tuple[list[float], bool]]:
    """Give the points to include (True) and then to exclude. In a batch's own table, the masks have them already."""
    if row[REVIEW_COLUMN]:
        return []
    return [(point, column == "include") for column in ("include", "exclude") for point in row.points(column)]


def names_a_nodule(row: Row) -> bool:
    """Tell whether the row has a mask, a line or a point."""
    return bool(mask_of(row) or line_of(row) or point_of(row))


@contextmanager
def worded_for_a_table() -> Iterator[None]:
    """Reword an InputError for a table that is shared: it names columns, and quotes nothing from a DICOM header."""
    try:
        yield
    except InputError as error:
        message = SETTING_WITH_A_COLUMN.sub(r"in a column '\1'", without_identifiers(error))
        raise InputError(re.sub(r"`(\w+)`", r"'\1'", message)) from None


@contextmanager
def naming_the_row(row: Row) -> Iterator[None]:
    """Put the row's table and line in front of any InputError that does not have them yet."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(row.place):
            raise
        raise row.error(str(error)) from error
