"""A case's reviewed outlines and signs, kept apart from its results so that no rerun touches them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from lungworkup.batch.record import REVIEW_FILE, REVIEW_FILES, REVIEWED_OUTLINES_FILE, Record
from lungworkup.cohort.stated import merged, of_the_patient_only, without
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.read import read_segments
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.runtime.staging import staged
from lungworkup.schema.batch import DamagedError, read_json, write_json
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.schema.stored import atomic_path

# How far outside a new outline a row's point may lie, and still have meant it.
NEAR_MISS_MM = 10


@dataclass(frozen=True)
class Review:
    """The keys of the scan and rows that the reader saw, and by each nodule's name the key of its row, if any.

    `batch_marks` names the nodules whose cancer mark came from the batch's setting, and not from the reader. Format 1
    did not say. `solid_threshold_hu` is set if the reader chose another than the batch's.
    """

    scan: str
    rows: list[str]
    nodules: dict[str, str | None]
    batch_marks: list[str] | None = None
    solid_threshold_hu: float | None = None


def read_review(folder: Path) -> Review | None:
    if not (folder / REVIEW_FILE).exists():
        return None
    try:
        return Review(**read_json(folder / REVIEW_FILE))
    except TypeError as error:
        raise DamagedError(f"{folder / REVIEW_FILE} is damaged.") from error


def reviewed_threshold(folder: Path, scan: str) -> float | None:
    """Give the solid threshold that the reader chose for this case, if its review is of the scan with that key."""
    review = read_review(folder)
    return review.solid_threshold_hu if review and review.scan == scan else None


def write_review(
    segments: Iterable[Segment], scan: Scan, record: Record, folder: Path, solid_threshold_hu: float | None
) -> None:
    """Store `segments` as all of the case's nodules, as the reader left those of `record`."""
    parts = named_apart([part for whole in segments if whole.mask.array.any() for part in nodules_in(whole, scan.hu)])
    findings = [measure(scan, part, SOLID_THRESHOLD_HU).findings for part in parts]
    rows = _rows_for([(found.centre, found["max_3d_diameter_mm"] / 2) for found in findings], record)
    keys = {part.name: None if row is None else record.rows[row].key for part, row in zip(parts, rows, strict=True)}
    parts = [_without_what_was_stated(part, row, record) for part, row in zip(parts, rows, strict=True)]
    review = Review(
        record.scan, [row.key for row in record.rows], keys, _batch_marks(parts, record), solid_threshold_hu
    )
    with staged(folder) as staging:
        write_seg_nrrd(parts, scan.hu, staging / REVIEWED_OUTLINES_FILE)
        write_json(staging / REVIEW_FILE, vars(review))


def reviewed_outlines(review: Review, folder: Path) -> list[Segment]:
    """Read the reader's outlines, without the cancer marks that each run makes anew from its own setting."""
    segments = outlines_in(folder / REVIEWED_OUTLINES_FILE)
    for segment in segments:
        if segment.name in (review.batch_marks or ()):
            segment.annotations.pop("cancer", None)
            segment.annotations.pop("most_suspicious_of", None)
    return segments


def migrate_review(folder: Path, *, cancer: bool) -> None:
    """Bring a review of format 1 up to date, from the `cancer` setting of its batch, which marked every nodule."""
    if (review := read_review(folder)) and review.batch_marks is None:
        with atomic_path(folder / REVIEW_FILE) as partial_file:
            write_json(partial_file, vars(replace(review, batch_marks=list(review.nodules) if cancer else [])))


def remove_review(folder: Path) -> None:
    for name in REVIEW_FILES:
        (folder / name).unlink(missing_ok=True)


def outlines_in(path: Path) -> list[Segment]:
    """Read one of the batch's own files of outlines, which may be empty."""
    try:
        return [segment for segment in read_segments(path, None, may_be_empty=True) if segment.mask.array.size]
    except InputError as error:
        raise InputError(f"{str(error).removesuffix('.')}; mend it, or delete it to have it made again.") from error


def named_apart(segments: Sequence[Segment]) -> list[Segment]:
    names = distinct([segment.name for segment in segments])
    return [replace(segment, name=name) for segment, name in zip(segments, names, strict=True)]


def distinct(names: Sequence[str]) -> list[str]:
    """Change repeated names, so that a cohort table's `segment` can tell them apart."""
    chosen: dict[str, str] = {}
    for name in (" ".join(name.split()) or "Nodule 1" for name in names):
        pattern = "Nodule {1}" if name.removeprefix("Nodule ").isdigit() and not name.isdigit() else "{0} ({1})"
        spares = map(partial(pattern.format, name), count(2))
        while (key := name.lower().removeprefix("label ")) in chosen:
            name = next(spares)
        chosen[key] = name
    return list(chosen.values())


def _without_what_was_stated(segment: Segment, row: int | None, record: Record) -> Segment:
    """Keep only what the reader said, so that the table can still mend an age or a sign."""
    stated = of_the_patient_only({"facts": record.rows[0].facts})
    if row is not None:
        stated = merged(stated, {"facts": record.rows[row].facts}) | (record.rows[row].readings or {})
    return replace(segment, annotations=without(segment.annotations, stated))


def _batch_marks(segments: Sequence[Segment], record: Record) -> list[str]:
    """Name the nodules that the batch marked as cancer: the most suspicious of a search, or else all."""
    marked = [segment for segment in segments if segment.annotations.get("cancer")]
    if record.cancer and not any("detection_score" in segment.annotations for segment in segments):
        return [segment.name for segment in marked]
    return [segment.name for segment in marked if "most_suspicious_of" in segment.annotations]


def _rows_for(places: list[tuple[Sequence[float], float]], record: Record) -> list[int | None]:
    """Find each nodule's row by its centre and radius, since the reader may rename, delete and redraw."""
    rows: list[int | None] = [None] * len(places)
    pairs = sorted(
        (math.dist(centre, old.centre), new, number)
        for new, (centre, radius) in enumerate(places)
        for number, old in enumerate(record.nodules)
        if math.dist(centre, old.centre) <= max(radius, old.radius_mm)
    )
    matched: dict[int, int] = {}
    for _, new, number in pairs:
        if new not in matched and number not in matched.values():
            matched[new], rows[new] = number, record.nodules[number].row
    added = [new for new in range(len(places)) if new not in matched]
    for index, row in enumerate(record.rows):
        if row.point and added and index not in rows:
            gaps = [math.dist(places[new][0], row.point) - places[new][1] for new in added]
            if min(gaps) <= NEAR_MISS_MM:
                rows[added.pop(int(np.argmin(gaps)))] = index
    is_a_replacement = len(record.rows) == len(places) == 1
    for new in added:
        rows[new] = 0 if is_a_replacement else next((n for n, row in enumerate(record.rows) if row.searches), None)
    return rows
