"""A case's reviewed outlines and signs, kept apart from its results so that no rerun touches them."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from lungworkup.batch.facts import with_facts
from lungworkup.batch.record import REVIEW_FILE, REVIEW_FILES, REVIEWED_OUTLINES_FILE, Record
from lungworkup.images.files import read_image
from lungworkup.images.labelmaps import segments_in, write_seg_nrrd
from lungworkup.images.masks import Segment, nodules_in
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.runtime.staging import staged
from lungworkup.schema.batch import FORMAT_VERSION, DamagedError, read_json
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import of_the_patient
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU

# How far outside a new outline a row's point may lie, and still have meant it.
NEAR_MISS_MM = 10


@dataclass(frozen=True)
class Review:
    """The keys of the scan and rows that the reader saw, and by each nodule's name the key of its row, if any."""

    scan: str
    rows: list[str]
    nodules: dict[str, str | None]


def read_review(folder: Path) -> Review | None:
    if not (folder / REVIEW_FILE).exists():
        return None
    try:
        return Review(**read_json(folder / REVIEW_FILE))
    except TypeError as error:
        raise DamagedError(f"{folder / REVIEW_FILE} is damaged.") from error


def write_review(segments: Iterable[Segment], scan: Scan, record: Record, folder: Path) -> None:
    """`segments` are all of the case's nodules, as the reader left those of `record`."""
    parts = named_apart([part for whole in segments if whole.mask.array.any() for part in nodules_in(whole, scan.hu)])
    findings = [measure(scan, part, SOLID_THRESHOLD_HU).findings for part in parts]
    rows = _rows_for([(found.centre, found["max_3d_diameter_mm"] / 2) for found in findings], record)
    keys = {part.name: None if row is None else record.rows[row].key for part, row in zip(parts, rows, strict=True)}
    parts = [_without_the_cohorts_facts(part, row, record) for part, row in zip(parts, rows, strict=True)]
    review = Review(record.scan, [row.key for row in record.rows], keys)
    with staged(folder) as staging:
        write_seg_nrrd(parts, scan.hu, staging / REVIEWED_OUTLINES_FILE)
        (staging / REVIEW_FILE).write_text(json.dumps({"format": FORMAT_VERSION, **vars(review)}), encoding="utf-8")


def remove_review(folder: Path) -> None:
    for name in REVIEW_FILES:
        (folder / name).unlink(missing_ok=True)


def outlines_in(path: Path) -> list[Segment]:
    """Unlike a mask, this may well be empty."""
    try:
        return [segment for segment in segments_in(read_image(path), path) if segment.mask.array.size]
    except InputError as error:
        raise InputError(f"{str(error).removesuffix('.')}; mend it, or delete it to have it made again.") from error


def named_apart(segments: Sequence[Segment]) -> list[Segment]:
    names = distinct([segment.name for segment in segments])
    return [replace(segment, name=name) for segment, name in zip(segments, names, strict=True)]


def distinct(names: Sequence[str]) -> list[str]:
    """Names that a cohort table's `segment` can tell apart."""
    chosen: dict[str, str] = {}
    for name in (" ".join(name.split()) or "Nodule 1" for name in names):
        pattern = "Nodule {1}" if name.removeprefix("Nodule ").isdigit() and not name.isdigit() else "{0} ({1})"
        spares = map(partial(pattern.format, name), count(2))
        while (key := name.lower().removeprefix("label ")) in chosen:
            name = next(spares)
        chosen[key] = name
    return list(chosen.values())


def _without_the_cohorts_facts(segment: Segment, row: int | None, record: Record) -> Segment:
    """Only what the reader said is kept, so that the table can still mend an age."""
    given = of_the_patient(record.rows[0].facts) | ({} if row is None else record.rows[row].facts)
    said = segment.annotations.get("facts", {})
    return with_facts(segment, {name: value for name, value in said.items() if given.get(name) != value})


def _rows_for(places: list[tuple[Sequence[float], float]], record: Record) -> list[int | None]:
    """By position, since the reader may rename, delete and redraw. A row's labels must never go to another nodule."""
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
