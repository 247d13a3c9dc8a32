"""Stepping through a finished batch: a case as it stands, and what the reader makes of it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lungworkup.batch.cohort import rows_of
from lungworkup.batch.corrections import outlines_in, remove_review, reviewed_threshold, write_review
from lungworkup.batch.fingerprints import scan_key
from lungworkup.batch.folder import holding, write_overview
from lungworkup.batch.measuring import settings_of_case, write_case
from lungworkup.batch.record import Record, inputs_of, read_record
from lungworkup.batch.result import FinishedBatch
from lungworkup.cohort.cases import read_scan, with_stated_thickness
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.schema.batch import Batch, Case, finished_batch
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import check_solid_threshold
from lungworkup.schema.results import SEGMENTS_FILE


def open_case(out: str | Path, name: str) -> tuple[Scan, list[Segment]]:
    """Read a case's scan, and its nodules with their solid parts and annotations."""
    batch = finished_batch(out)
    case = batch.case(name)
    _, scan = _checked(batch, case, Path(out), None)
    scan = with_stated_thickness(scan, rows_of(case, batch.source))
    return scan, outlines_in(Path(out, case.folder, SEGMENTS_FILE))


def solid_threshold_of(out: str | Path, name: str) -> float:
    """Give the solid threshold at which a case was measured: the reader's, or else the batch's."""
    batch = finished_batch(out)
    folder = Path(out, batch.case(name).folder)
    record = read_record(folder)
    return (settings_of_case(batch.settings, folder, record) if record else batch.settings).solid_threshold_hu


def review_case(
    out: str | Path,
    name: str,
    segments: Iterable[Segment] | None,
    *,
    scan: Scan | None = None,
    solid_threshold_hu: float | None = None,
) -> FinishedBatch:
    """Take `segments` as all of the case's nodules from now on, and update its files and the batch's table.

    None discards the review. `scan` saves reading the case's scan again. A `solid_threshold_hu` other than the
    batch's holds for this case in every later run.
    """
    finished_batch(out)
    with holding(out := Path(out).resolve()):
        batch = finished_batch(out)
        case = batch.case(name)
        record, scan = _checked(batch, case, out, scan)
        if segments is None:
            remove_review(out / case.folder)
        else:
            if solid_threshold_hu is None:
                solid_threshold_hu = reviewed_threshold(out / case.folder, record.scan)
            elif solid_threshold_hu == batch.settings.solid_threshold_hu:
                solid_threshold_hu = None
            else:
                check_solid_threshold(solid_threshold_hu)
            record = replace(record, cancer=batch.settings.cancer)
            write_review(segments, scan, record, out / case.folder, solid_threshold_hu)
        rows = rows_of(case, batch.source)
        stamp = inputs_of(rows, batch.settings)
        if record.stamp != stamp and record.content == inputs_of(rows, batch.settings, by_content=True):
            record = replace(record, stamp=stamp)  # the files were only moved or touched
        write_case(rows, scan, batch.settings, out / case.folder, record)
        write_overview(batch, out)
    return FinishedBatch(**vars(batch), out=out)


def _checked(batch: Batch, case: Case, out: Path, scan: Scan | None) -> tuple[Record, Scan]:
    if case.failure:
        raise InputError(f"'{case.name}' was not measured: {case.failure}")
    if (record := read_record(out / case.folder)) is None:
        raise InputError(f"The results of '{case.name}' are missing, so run the batch again.")
    scan = scan or read_scan(rows_of(case, batch.source)[0])
    if scan_key(scan) != record.scan:
        raise InputError(f"The CT of '{case.name}' has changed since the batch measured it.")
    return record, scan
