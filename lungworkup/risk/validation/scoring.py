"""A frozen model's prediction for each row of a cohort, from its scans or from its columns."""

from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.batch.cases import by_scan, measure_rows
from lungworkup.cohort import Row, Table, read_table
from lungworkup.risk.fusion.training.cases import (
    SECONDS_EACH,
    CaseCache,
    check_points_at_nodules,
    has_no_nodule,
    the_one,
)
from lungworkup.risk.models import RiskModel
from lungworkup.risk.table_model import TableModel
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import Prediction

if TYPE_CHECKING:
    from lungworkup.risk.fusion.model import FusionModel

# For each line of the table, a prediction or the reason that there is none.
Scored = dict[int, Prediction | str]


def table_for(model: RiskModel, path: str | Path) -> Table:
    """Of the model's own columns, or else of scans that give them."""
    if not isinstance(model, TableModel):
        return read_table(path, ["case", "ct"])
    try:
        return read_table(path, model.columns)
    except InputError as error:
        try:
            return read_table(path, ["case", "ct"])
        except InputError:
            raise error from None


def predictions_for(model: RiskModel, table: Table, out: Path) -> dict[int, Prediction]:
    """By line. A fused model keeps its features in `out`."""
    scored = _of_columns(model, table) if isinstance(model, TableModel) else _of_scans(model, table, out)  # type: ignore[arg-type]
    return {
        row.line: found
        if isinstance(found, Prediction)
        else Prediction(model.card["outcome"], None, model.card["threshold"], missing=found)
        for row in table
        for found in [scored.get(row.line, row[ERROR_COLUMN] or "This row has no nodule.")]
    }


def _of_scans(model: "FusionModel", table: Table, out: Path) -> Scored:
    check_points_at_nodules(rows := [row for row in table if not has_no_nodule(row)])
    cache = CaseCache(out / "cache", model.card["preparation"], model.architecture)
    scored: Scored = dict(cache.fill(rows))
    cases, progress = cache.cases(rows := [row for row in rows if row.line not in scored]), Progress("Scoring, row")
    for index, row in enumerate(rows):
        scored[row.line] = model.predict(cases.case(index), float(cases.slice_thickness_mm[index]), row["site"])
        progress(index + 1, len(rows))
    return scored


def _of_columns(model: TableModel, table: Table) -> Scored:
    if all(map(table.has, model.columns)):
        return {row.line: model.predict(row) for row in table if not has_no_nodule(row)}
    check_points_at_nodules(rows := [row for row in table if not has_no_nodule(row)])
    scored: Scored = {}
    scans, progress = by_scan(rows), Progress("Measuring, scan")
    for done, outcome in enumerate(map_cases(_measured, scans, seconds_each=SECONDS_EACH), 1):
        for row in outcome.item:
            values, failure = outcome.result[row.line] if outcome.result else (None, outcome.failure)
            own = {
                name: row.number(name) if row.is_number(name) else row[name]
                for name in model.columns
                if table.has(name)
            }
            scored[row.line] = failure if values is None else model.predict(values | own)
        progress(done, len(scans))
    return scored


def _measured(rows: list[Row]) -> dict[int, tuple[dict[str, Value] | None, str]]:
    return {
        outcome.item.line: (None, outcome.failure)
        if outcome.result is None
        else attempt(lambda found: the_one(found).values, outcome.result)
        for outcome in measure_rows(rows, predictions=False)[1]
    }
