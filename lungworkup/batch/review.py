"""Stepping through a finished batch: a case as it stands, and what the reader makes of it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lungworkup.batch.cohort import rows_of
from lungworkup.batch.corrections import outlines_in, remove_review, write_review
from lungworkup.batch.fingerprints import scan_key
from lungworkup.batch.folder import holding, write_overview
from lungworkup.batch.measuring import write_case
from lungworkup.batch.record import Record, inputs_of, read_record
from lungworkup.batch.result import FinishedBatch
from lungworkup.cohort.cases import read_scan, with_stated_thickness
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.schema.batch import Batch, Case, finished_batch
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import SEGMENTS_FILE


def open_case(out: str | Path, name: str) -> tuple[Scan, list[Segment]]:
    """Read a case's scan, and its nodules with their solid parts and annotations."""
    batch = finished_batch(out)
    case = batch.case(name)
    _, scan = _checked(batch, case, Path(out), None)
    scan = with_stated_thickness(scan, rows_of(case, batch.source))
    return scan, outlines_in(Path(out, case.folder, SEGMENTS_FILE))


def review_case(
    out: str | Path, name: str, segments: Iterable[Segment] | None, *, scan: Scan | None = None
) -> FinishedBatch:
    """Take `segments` as all of the case's nodules from now on, and update its files and the batch's table.

    None discards the review. `scan` saves reading the case's scan again.
    """
    finished_batch(out)
    with holding(out := Path(out).resolve()):
        batch = finished_batch(out)
        case = batch.case(name)
        record, scan = _checked(batch, case, out, scan)
        if segments is None:
            remove_review(out / case.folder)
        else:
            write_review(segments, scan, replace(record, cancer=batch.settings.cancer), out / case.folder)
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
