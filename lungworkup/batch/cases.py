"""From the rows of a cohort table to their outlined and measured nodules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lungworkup.cohort import Row
from lungworkup.cohort.cases import (
    chosen_segments,
    corrections_of,
    line_of,
    mask_of,
    point_of,
    read_scan,
    says_no_nodule,
    with_stated_thickness,
    worded_for_a_table,
)
from lungworkup.cohort.stated import annotations_of, merged, of_the_patient_only
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.models import ChosenModels, resolve_models
from lungworkup.runtime.outcome import Outcome, attempt
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.workup.api import measure_nodules
from lungworkup.workup.outlines import distance_mm, outlines_of
from lungworkup.workup.prompts import Click, Correction, Line, Mask, Prompt

POINT_TOLERANCE_MM = 5


def measure_rows(rows: Sequence[Row], **options: Any) -> tuple[Scan, list[Outcome[Row, list[Nodule]]]]:
    """Measure rows that share a scan, which is read once. `options` are keywords of `measure_nodules`."""
    scan = read_scan(rows[0])
    return scan, [Outcome(row, *attempt(lambda row: nodules_of(row, scan, **options), row)) for row in rows]


def nodules_of(row: Row, scan: Scan, **options: Any) -> list[Nodule]:
    """Measure a row's nodules, with all that the row states of them and of the scan."""
    scan = with_stated_thickness(scan, [row])
    segments = outlines_for(row, scan, resolve_models(options.get("model")))
    return measure_nodules(scan, mask=segments, site=row["site"], **options) if segments else []


def outlines_for(row: Row, scan: Scan, models: ChosenModels) -> list[Segment]:
    """Outline the nodules of the row's mask, line or point, or else search, and annotate them with the row's cells.

    What a row says of a nodule is used only if it gives one, since nothing tells which of several is meant.
    """
    if row[ERROR_COLUMN]:  # it has no mask, and must not turn into a search
        raise InputError(row[ERROR_COLUMN])
    if says_no_nodule(row):
        return []
    corrections = [Correction(point, include) for point, include in corrections_of(row)]
    with worded_for_a_table():
        segments = outlines_of(scan, _prompts(row, scan), models, corrections)
    if mask_of(row):
        segments = _at_the_point(segments, point_of(row))
    stated = annotations_of(row) if len(segments) == 1 else of_the_patient_only(annotations_of(row))
    return [replace(segment, annotations=merged(segment.annotations, stated)) for segment in segments]


def _at_the_point(segments: list[Segment], point: list[float] | None) -> list[Segment]:
    """Of a mask's nodules, keep the one that the row's point lies in. A point that is in none chooses nothing."""
    if point is None or len(segments) < 2:
        return segments
    distances = [distance_mm(segment.mask, point) for segment in segments]
    return [segments[distances.index(min(distances))]] if min(distances) <= POINT_TOLERANCE_MM else segments


def _prompts(row: Row, scan: Scan) -> list[Prompt]:
    if mask_of(row):
        return [Mask(segment) for segment in chosen_segments(row, scan)]
    if line := line_of(row):
        return [Line(line[0], line[1])]
    return [Click(point)] if (point := point_of(row)) else []
