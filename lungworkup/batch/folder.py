"""A batch's own files: one table and one contact sheet, put together from the cases' records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from lungworkup.batch.record import Record, read_record
from lungworkup.batch.sheet import Card, cards_of, sheet_html
from lungworkup.batch.table import Columns
from lungworkup.runtime.csv_file import write_rows
from lungworkup.runtime.output_folder import A_BATCH, staged_report
from lungworkup.runtime.staging import remove_abandoned_staging, staged
from lungworkup.schema.batch import BATCH_FILE, FAILED, OUTDATED, REVIEWED, UNREVIEWED, Batch, Case, write_json
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import REPORT_FILE, TABLE_FILE

EDITED_TABLES = "nodules-edited-*.csv"
NO_RECORD = "Its results are not in the batch's folder, which every worker must be able to reach."


@contextmanager
def holding(out: Path) -> Iterator[None]:
    """Lock the batch's folder. The system frees the lock when its holder dies, so a killed batch leaves none."""
    with ExitStack() as held:
        # This makes the folder, or says why it cannot be written. It would remove the folder again if it stayed empty.
        with staged(out):
            try:
                held.enter_context(FileLock(out / ".lock").acquire(blocking=False))
            except Timeout:
                raise InputError(f"A batch is running in {out}, so wait for it or stop it.") from None
        remove_abandoned_staging(out)
        yield


def write_batch(batch: Batch, out: Path) -> None:
    with staged(out) as staging:
        write_json(staging / BATCH_FILE, batch.as_stored())


def write_overview(batch: Batch, out: Path, notes: Sequence[str] = ()) -> None:
    """Write the table and the sheet. Each record is read twice, for the columns and the rows, to hold only one."""
    columns = Columns(batch.cases)
    cards: list[Card] = []
    unassigned = []
    for case in batch.cases:
        record = _record_of(case, out)
        _set_state(case, record)
        if record:
            columns.add(record)
            cards += cards_of(case, record)
            if _has_unassigned_readings(record):
                unassigned.append(case.name)
    batch.notes = [*notes, *columns.notes]
    if unassigned:
        batch.notes.append(
            f"A row's type and signs were not used where it gave several nodules, as in {unassigned[0]}, so give each "
            "nodule a row with its point or segment."
        )
    edited_before = set(out.glob(EDITED_TABLES))
    with staged_report(out, A_BATCH) as staging:
        lines = (line for case in batch.cases for line in columns.lines_of(case, _record_of(case, out)))
        write_rows(staging / TABLE_FILE, columns.names, lines)
        (staging / REPORT_FILE).write_text(sheet_html(batch, cards), encoding="utf-8")
    for edited in set(out.glob(EDITED_TABLES)) - edited_before:
        batch.notes.append(f"{TABLE_FILE} had been edited, and that version is now {edited.name}.")
    batch.is_finished = True
    write_batch(batch, out)


def _has_unassigned_readings(record: Record) -> bool:
    counts = Counter(nodule.row for nodule in record.nodules)
    return any(row.readings and counts[index] > 1 for index, row in enumerate(record.rows))


def _record_of(case: Case, out: Path) -> Record | None:
    """Read a case's record. One that failed keeps its earlier files, as its scan may only be out of reach."""
    return None if case.failure else read_record(out / case.folder)


def _set_state(case: Case, record: Record | None) -> None:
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
