"""A batch's own files: one table and one contact sheet, put together from the cases' records."""

import csv
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from lungworkup.batch.fingerprints import content_of
from lungworkup.batch.record import Record, read_record
from lungworkup.batch.sheet import cards_of, sheet_html
from lungworkup.batch.table import Columns
from lungworkup.report.table import never_a_formula
from lungworkup.runtime.output_folder import A_BATCH, staged_report
from lungworkup.runtime.staging import staged
from lungworkup.schema.batch import BATCH_FILE, FAILED, OUTDATED, REVIEWED, UNREVIEWED, Batch, Case
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import REPORT_FILE, TABLE_FILE

NO_RECORD = "Its results are not in the batch's folder, which every worker must be able to reach."


@contextmanager
def holding(out: Path) -> Iterator[None]:
    """The system lets go of the lock when its holder dies, so a killed batch leaves none."""
    with staged(out):  # makes the folder, or says why it cannot be written
        lock = FileLock(out / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"A batch is running in {out}, so wait for it or stop it.") from None
    try:
        for leftover in out.glob(".partial-*"):
            shutil.rmtree(leftover)
        yield
    finally:
        lock.release()


def write_batch(batch: Batch, out: Path) -> None:
    with staged(out) as staging:
        (staging / BATCH_FILE).write_text(batch.as_json(), encoding="utf-8")


def write_overview(batch: Batch, out: Path, notes: Sequence[str] = ()) -> None:
    """Holds one record at a time, and so reads each twice: for the columns, and for the rows."""
    columns = Columns(batch.cases)
    cards: list[str] = []
    for case in batch.cases:
        if record := _record_of(case, out):
            columns.add(record)
        _take_stock(case, record)
        cards += cards_of(case, record) if record else ()
    batch.notes = [*notes, *columns.notes]
    # Without the byte-order mark, Excel garbles the cohort's own names.
    is_ascii = all(f"{cells}".isascii() for case in batch.cases for cells in case.cells)
    with staged_report(out, A_BATCH) as staging:
        with (staging / TABLE_FILE).open("w", newline="", encoding="utf-8" if is_ascii else "utf-8-sig") as file:
            table = csv.writer(file)
            table.writerow(map(never_a_formula, columns.names))
            for case in batch.cases:
                table.writerows(columns.lines_of(case, _record_of(case, out)))
        (staging / REPORT_FILE).write_text(sheet_html(batch, cards), encoding="utf-8")
        digest = content_of(staging / TABLE_FILE)
        if (out / TABLE_FILE).exists() and content_of(out / TABLE_FILE) not in (digest, batch.table_digest):
            batch.notes.append(f"{TABLE_FILE} had been edited, and that version is now {_keep_edited_table(out)}.")
    batch.table_digest, batch.is_finished = digest, True
    write_batch(batch, out)


def _record_of(case: Case, out: Path) -> Record | None:
    """A case that fails keeps its earlier files, in case its scan is only out of reach, but they are not used."""
    return None if case.failure else read_record(out / case.folder)


def _take_stock(case: Case, record: Record | None) -> None:
    if record is None:
        case.failure = case.failure or NO_RECORD
        case.state, case.problems, case.nodule_count = FAILED, [case.failure], 0
        return
    case.problems, case.nodule_count = [row.problem for row in record.rows if row.problem], len(record.nodules)
    reviews = {row.review for row in record.rows}
    if len(case.problems) == len(record.rows) and not record.nodules:
        case.state = FAILED
    else:
        case.state = next(state for state in (OUTDATED, UNREVIEWED, REVIEWED) if state in reviews)


def _keep_edited_table(out: Path) -> str:
    name = next(name for number in count(1) if not (out / (name := f"nodules-edited-{number}.csv")).exists())
    (out / TABLE_FILE).rename(out / name)
    return name
