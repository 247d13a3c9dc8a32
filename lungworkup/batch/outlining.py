"""A case's outlines: the reader's where a review still holds, and otherwise those that its rows ask for."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lungworkup.batch.cases import outlines_for
from lungworkup.batch.corrections import read_review, reviewed_outlines
from lungworkup.batch.fingerprints import row_keys, scan_key
from lungworkup.batch.record import RowResult
from lungworkup.cohort import Row
from lungworkup.cohort.cases import has_no_nodule, line_of, mask_of, names_a_nodule, point_of
from lungworkup.cohort.stated import annotations_of, merged, of_the_patient_only
from lungworkup.images.masks import Segment, dice
from lungworkup.images.scan import Scan
from lungworkup.risk.models import ChosenModels
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.batch import OUTDATED, REVIEWED, UNREVIEWED
from lungworkup.schema.errors import InputError


class Outline(NamedTuple):
    """`row` is the index of the row that asked for the segment, or None if the reader added it."""

    row: int | None
    segment: Segment


def outline_case(
    rows: list[Row], scan: Scan, models: ChosenModels, folder: Path
) -> tuple[list[RowResult], list[Outline]]:
    """Outline each row's nodules. A row keeps the reader's outlines for as long as it asks for what the reader saw."""
    review = read_review(folder)
    reviewed = defaultdict(list)
    if review and review.scan == scan_key(scan):
        for segment in reviewed_outlines(review, folder):
            reviewed[review.nodules.get(segment.name)].append(segment)

    results: list[RowResult] = []
    outlines: list[Outline] = []
    for index, (row, key) in enumerate(zip(rows, row_keys(rows, scan), strict=True)):
        state = UNREVIEWED if review is None else REVIEWED if key in review.rows else OUTDATED
        stated, point, problem = annotations_of(row), None, ""
        try:
            point = _point_in_nodule(row)
            if state == REVIEWED:
                own = stated if len(reviewed[key]) == 1 else of_the_patient_only(stated)
                segments = [_over(own, segment) for segment in reviewed[key]]
            else:
                segments = _outlines_of_one_row(row, rows, scan, models)
            outlines += [Outline(index, segment) for segment in segments]
        except InputError as error:
            problem = " ".join(str(error).splitlines())
        searches = not (problem or point or mask_of(row))
        facts = stated.pop("facts", {})
        results.append(RowResult(key, point, searches, facts, state, problem, stated))

    # Once the cohort has a row for a nodule that the reader added, that row speaks for it.
    unreviewed = [segment for row, segment in outlines if row is not None and results[row].review != REVIEWED]
    for segment in reviewed[None]:
        if not any(dice(segment.mask, other.mask) for other in unreviewed):
            outlines.append(Outline(None, _over(of_the_patient_only(annotations_of(rows[0])), segment)))
    return results, outlines


def _outlines_of_one_row(row: Row, rows: list[Row], scan: Scan, models: ChosenModels) -> list[Segment]:
    """Refuse rows that nothing tells apart, since each one's labels would land on the others' nodules."""
    is_repeated = sum(_request(other) == _request(row) for other in rows) > 1
    if is_repeated and not (has_no_nodule(row) or names_a_nodule(row)):
        raise row.error(
            "this case has several rows, and nothing says which nodule each one means, so give each a point in the "
            "columns x, y and z, or a mask."
        )
    segments = outlines_for(row, scan, models)
    if is_repeated and len(segments) > 1:
        raise row.error(
            f"several rows of this case name the same {len(segments)} nodules "
            f"({', '.join(segment.name for segment in segments)}), so name each row's own in a column 'segment'."
        )
    return segments


def _request(row: Row) -> list[str]:
    columns = ("mask", "segment") if mask_of(row) else ("x", "y", "z", "across")
    return [*("" if row.is_missing(column) else row[column] for column in columns), str(has_no_nodule(row))]


def _point_in_nodule(row: Row) -> list[float] | None:
    """Give the row's point, or the middle of its line, by which a review finds the row of a nodule drawn by hand."""
    if mask_of(row):
        return None
    if line := line_of(row):
        return [(start + end) / 2 for start, end in zip(*line, strict=True)]
    return point_of(row)


def _over(stated: Annotations, segment: Segment) -> Segment:
    """Put the reader's annotations over the cohort's."""
    return replace(segment, annotations=merged(stated, segment.annotations))
