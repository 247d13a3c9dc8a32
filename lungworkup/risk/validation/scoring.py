"""A frozen model's prediction for each row of a cohort, from its scans or from its columns."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.batch.cases import measure_rows
from lungworkup.cohort import Row, Table, TableSource, read_table
from lungworkup.cohort.cases import by_scan, has_no_nodule
from lungworkup.risk.fusion.training.cases import SECONDS_EACH, CaseCache, check_points_at_nodules, only_nodule
from lungworkup.risk.invasiveness.model import as_row
from lungworkup.risk.models import RiskModel
from lungworkup.risk.table_model import TableModel
from lungworkup.risk.training_rows import digest_of_cells, seen_in_training
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import Prediction
from lungworkup.stats.labelled_table import with_readers_values, without

if TYPE_CHECKING:
    from lungworkup.risk.fusion.model import FusionModel


@dataclass(frozen=True)
class Scored:
    """A row's prediction, and whether the model was developed on that row."""

    prediction: Prediction
    was_seen: bool = False


def table_for(model: RiskModel, source: TableSource) -> Table:
    """Read a table that has the model's own columns, or else scans that give them."""
    if not isinstance(model, TableModel):
        return read_table(source, ["case", "ct"])
    try:
        return read_table(source, model.columns)
    except InputError as error:
        try:
            return read_table(source, ["case", "ct"])
        except InputError:
            raise error from None


def score_rows(model: RiskModel, table: Table, out: Path) -> dict[int, Scored]:
    """Score each line of the table. A fused model keeps its features in `out`."""
    rows = [row for row in table if not has_no_nodule(row)]
    if isinstance(model, TableModel):
        scored, failures = _from_columns(model, table, rows)
    else:
        scored, failures = _from_scans(model, rows, out)  # type: ignore[arg-type]

    def unscored(row: Row) -> Scored:
        reason = failures.get(row.line) or row[ERROR_COLUMN] or "This row has no nodule."
        return Scored(Prediction(model.card["outcome"], None, model.card["threshold"], missing=reason))

    return {row.line: scored.get(row.line) or unscored(row) for row in table}


def _from_scans(model: "FusionModel", rows: list[Row], out: Path) -> tuple[dict[int, Scored], dict[int, str]]:
    check_points_at_nodules(rows)
    cache = CaseCache(out / "cache", model.card["preparation"], model.architecture)
    failures = cache.fill(rows)
    rows = [row for row in rows if row.line not in failures]
    cases, progress, scored = cache.cases(rows), Progress("Scoring, row"), {}
    seen = seen_in_training(model.card, cases.digests(), len(rows))
    for index, row in enumerate(rows):
        prediction = model.predict(cases.case(index), float(cases.slice_thickness_mm[index]), row["site"])
        scored[row.line] = Scored(prediction, seen[index])
        progress(index + 1, len(rows))
    return scored, failures


def _from_columns(model: TableModel, table: Table, rows: list[Row]) -> tuple[dict[int, Scored], dict[int, str]]:
    missing, failures = model.card["missing_texts"], dict[int, str]()
    inputs = {row.line: with_readers_values(without(missing, row), keep=model.columns) for row in rows}
    if not all(map(table.has, model.columns)):
        check_points_at_nodules(rows)
        scans, progress = by_scan(rows), Progress("Measuring, scan")
        for done, outcome in enumerate(map_cases(_measured, scans, seconds_each=SECONDS_EACH), 1):
            for line in (row.line for row in outcome.item):
                row = inputs.pop(line)
                values, failure = outcome.result[line] if outcome.result else (None, outcome.failure)
                if values is None:
                    failures[line] = failure
                    continue
                stated = (
                    name for name in model.columns if table.has(name) and not (name in values and row.is_missing(name))
                )
                inputs[line] = as_row(
                    values | {name: row.number(name) if row.is_number(name) else row[name] for name in stated}
                )
            progress(done, len(scans))
    digests = {
        kind: [digest_of_cells(row, model.card[kind]) for row in inputs.values()]
        for kind in ("candidates", "columns")
        if kind in model.card
    }
    seen = seen_in_training(model.card, digests, len(inputs))
    return {line: Scored(model.predict(row), seen[index]) for index, (line, row) in enumerate(inputs.items())}, failures


def _measured(rows: list[Row]) -> dict[int, tuple[dict[str, Value] | None, str]]:
    return {
        outcome.item.line: (None, outcome.failure)
        if outcome.result is None
        else attempt(lambda found: only_nodule(found).values, outcome.result)
        for outcome in measure_rows(rows, predictions=False)[1]
    }
