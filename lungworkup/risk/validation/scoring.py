"""A frozen model's prediction for each row of a cohort, from its scans or from its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.batch.cases import measure_rows
from lungworkup.cohort import Row, Table, TableSource, read_table
from lungworkup.cohort.cases import by_scan, has_no_nodule
from lungworkup.risk.fusion.clinical import clinical_features
from lungworkup.risk.fusion.training.cases import SECONDS_EACH, CaseCache, check_points_at_nodules, only_nodule
from lungworkup.risk.models import RiskModel
from lungworkup.risk.table_model import TableModel
from lungworkup.risk.training_rows import CARD_KEY, digest_of_cells
from lungworkup.runtime.outcome import attempt
from lungworkup.runtime.pool import map_cases
from lungworkup.runtime.progress import Progress
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Value
from lungworkup.schema.prediction import DECLARED, Prediction
from lungworkup.stats.labelled_table import with_measured, with_readers_values, without
from lungworkup.stats.variables import as_row, number_in

if TYPE_CHECKING:
    from lungworkup.risk.fusion.model import FusionModel


@dataclass(frozen=True)
class Scored:
    """A row's prediction, its comparators' probabilities, what was measured on its scan, and its digests by kind."""

    prediction: Prediction
    comparators: Mapping[str, float | None] = field(default_factory=dict)
    measured: Mapping[str, Value] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)


def table_for(model: RiskModel, source: TableSource) -> Table:
    """Read a table that has the model's own columns, or else scans that give them."""
    if not isinstance(model, TableModel):
        clinical = [variable.column for variable in model.clinical if variable.column not in DECLARED]  # type: ignore[attr-defined]
        return read_table(source, ["case", "ct", *clinical])
    try:
        return read_table(source, model.columns)
    except InputError as error:
        try:
            return read_table(source, ["case", "ct"])
        except InputError:
            raise error from None


def comparator_thresholds(model: RiskModel) -> dict[str, float]:
    if isinstance(model, TableModel):
        return {name: other.card["threshold"] for name, other in model.comparators.items()}
    return dict(model.card.get("comparator_thresholds", {}))


def score_rows(model: RiskModel, table: Table, chosen: Sequence[Row], out: Path) -> dict[int, Scored]:
    """Score the chosen rows of a table, by line. A fused model keeps its features in `out`."""
    rows = [without(model.card.get("missing_texts", ()), row) for row in chosen if not has_no_nodule(row)]
    rows = [with_readers_values(row, keep=model.card["columns"]) for row in rows]
    if isinstance(model, TableModel):
        scored, failures = _from_columns(model, table, rows)
    else:
        scored, failures = _from_scans(model, rows, out)  # type: ignore[arg-type]

    def unscored(row: Row) -> Scored:
        reason = failures.get(row.line) or row[ERROR_COLUMN] or "This row has no nodule."
        return Scored(Prediction(model.card["outcome"], None, model.card["threshold"], missing=reason))

    return {row.line: scored.get(row.line) or unscored(row) for row in chosen}


def _from_scans(model: "FusionModel", rows: list[Row], out: Path) -> tuple[dict[int, Scored], dict[int, str]]:
    check_points_at_nodules(rows)
    cache = CaseCache(out / "cache", model.card["preparation"], model.architecture, model.radiomics)
    failures = cache.fill(rows)
    rows = [row for row in rows if row.line not in failures]
    cases, progress, scored = cache.cases(rows), Progress("Scoring, row"), {}
    digests = cases.digests()
    for index, (row, values) in enumerate(zip(rows, cases.values, strict=True)):
        case, clinical = cases.case(index), clinical_features(model.clinical, with_measured(row, values))
        case = model.with_network_features(replace(case, features=case.features | clinical))
        prediction = model.predict(case, values["slice_thickness_mm"], row["site"])
        own_digests = {kind: own[index] for kind, own in digests.items()}
        scored[row.line] = Scored(prediction, model.compare(case, row["site"]), values, own_digests)
        progress(index + 1, len(rows))
    return scored, failures


def _from_columns(model: TableModel, table: Table, rows: list[Row]) -> tuple[dict[int, Scored], dict[int, str]]:
    def scored(inputs: Row, measured: Mapping[str, Value]) -> Scored:
        others = {name: other.predict(inputs).probability for name, other in model.comparators.items()}
        kinds = model.card.get(CARD_KEY, ())
        return Scored(
            model.predict(inputs), others, measured, {kind: digest_of_cells(inputs, model.card[kind]) for kind in kinds}
        )

    if all(map(table.has, model.columns)):
        return {row.line: scored(row, {}) for row in rows}, {}
    check_points_at_nodules(rows)
    taken = [column for one in (model, *model.comparators.values()) for column in one.columns]
    found, failures, scans, progress = {}, {}, by_scan(rows), Progress("Measuring, scan")
    for done, outcome in enumerate(map_cases(_measured, scans, seconds_each=SECONDS_EACH), 1):
        for row in outcome.item:
            values, failure = outcome.result[row.line] if outcome.result else (None, outcome.failure)
            if values is None:
                failures[row.line] = failure
                continue
            # The table's own value wins, and an empty cell gives way to the measurement.
            stated = {
                name: number_in(row, name) if row.is_number(name) else row[name]
                for name in taken
                if table.has(name) and not (name in values and row.is_missing(name))
            }
            found[row.line] = scored(as_row(values | stated), values)
        progress(done, len(scans))
    return found, failures


def _measured(rows: list[Row]) -> dict[int, tuple[dict[str, Value] | None, str]]:
    return {
        outcome.item.line: (None, outcome.failure)
        if outcome.result is None
        else attempt(lambda found: only_nodule(found).values, outcome.result)
        for outcome in measure_rows(rows, predictions=False)[1]
    }
