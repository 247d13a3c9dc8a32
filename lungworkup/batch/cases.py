"""From the rows of a cohort table to their measured nodules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from lungworkup.cohort import Row
from lungworkup.cohort.splits import scan_of
from lungworkup.images.masks import Segment
from lungworkup.images.read import read_ct, read_segments
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import MAX_NODULE_MM, Nodule
from lungworkup.risk.models import ChosenModels, resolve_models
from lungworkup.runtime.outcome import Outcome, attempt
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.workup.api import measure_nodules
from lungworkup.workup.outlines import outlines_of
from lungworkup.workup.prompts import Click, Mask

NO_NODULE = "none"
UID = re.compile(r"\d+(\.\d+){2,}")


def by_scan(rows: Iterable[Row]) -> list[list[Row]]:
    groups: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        groups[scan_of(row) if row["ct"] else row.line].append(row)
    return list(groups.values())


def measure_rows(rows: Sequence[Row], **options: Any) -> tuple[Scan, list[Outcome[Row, list[Nodule]]]]:
    """Rows that share a scan, which is read once. `options` are keywords of `measure_nodules`."""
    scan = read_scan(rows[0])
    return scan, [Outcome(row, *attempt(lambda row: nodules_of(row, scan, **options), row)) for row in rows]


def read_scan(row: Row) -> Scan:
    try:
        return read_ct(row.path("ct"), series=row["series"] or None)
    except InputError as error:
        problem, is_a_choice, listing = str(error).partition("with --series")
        if not is_a_choice:
            raise
        # The reason goes into tables and reports, which carry nothing that identifies a study.
        listing = UID.sub("a UID that 'lungworkup nodules' lists", listing)
        raise InputError(f"{problem}in a column 'series'{listing}") from None


def nodules_of(row: Row, scan: Scan, **options: Any) -> list[Nodule]:
    segments = outlines_for(row, scan, resolve_models(options.get("model")))
    return measure_nodules(scan, mask=segments, **options) if segments else []


def outlines_for(row: Row, scan: Scan, models: ChosenModels) -> list[Segment]:
    """Those in the row's mask, or else the one at its point, or else all that a search finds."""
    if row[ERROR_COLUMN]:  # it has no mask, and must not turn into a search
        raise InputError(row[ERROR_COLUMN])
    if row["mask"].lower() == NO_NODULE:
        return []
    if mask_of(row):
        return [_checked(segment) for segment in outlines_of(scan, list(map(Mask, chosen_segments(row, scan))), models)]
    point = point_of(row)
    return outlines_of(scan, [Click(point)] if point else [], models)


def _checked(segment: Segment) -> Segment:
    if (extent := segment.mask.size_mm.max()) > MAX_NODULE_MM:
        raise InputError(f"'{segment.name}' spans {extent:.0f} mm, which is no nodule, so name another in 'segment'.")
    return segment


def mask_of(row: Row) -> Path | None:
    return None if row.is_missing("mask") or row["mask"].lower() == NO_NODULE else row.path("mask")


def point_of(row: Row) -> list[float] | None:
    point = [value for axis in "xyz" if (value := row.number(axis)) is not None]
    if 0 < len(point) < 3:
        raise row.error("a point needs all of x, y and z.")
    return point or None


def chosen_segments(row: Row, scan: Scan) -> list[Segment]:
    segments = read_segments(row.path("mask"), scan)
    if not (chosen := [segment for segment in segments if row.asks_for(segment.name)]):
        raise InputError(f"The mask has no segment '{row['segment']}', only {', '.join(s.name for s in segments)}.")
    return chosen
