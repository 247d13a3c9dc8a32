"""`lungworkup predict`: a frozen model on a new cohort, with its performance where the cohort has the label."""

import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.cohort import Row, Table, TableSource
from lungworkup.cohort.cases import names_a_scan
from lungworkup.cohort.portable import carried, portable_cells
from lungworkup.cohort.rows import category_of
from lungworkup.model_file import Card
from lungworkup.report.study import Cell, StudyReport
from lungworkup.risk.models import BUNDLED, load_risk_model
from lungworkup.risk.validation.page import add_validation
from lungworkup.risk.validation.predictions_table import PREDICTIONS
from lungworkup.risk.validation.scoring import Scored, comparator_thresholds, score_rows, table_for
from lungworkup.runtime.csv_file import csv_bytes
from lungworkup.runtime.output_folder import PREDICTION, check_folder
from lungworkup.schema.errors import InputError
from lungworkup.schema.patients import PATIENT_COLUMNS
from lungworkup.schema.prediction import DECLARED, Prediction, column_for, usual_meaning
from lungworkup.stats.labelled_table import (
    LabelledTable,
    check_columns,
    check_condition,
    has_fractions,
    labelled,
    with_measured,
)
from lungworkup.stats.row_filter import Condition, conditions_in
from lungworkup.stats.variables import Pairs, as_list

if TYPE_CHECKING:
    import pandas as pd


class Predictions(list[Prediction]):
    """A prediction for each row of a table."""

    def __init__(self, predictions: Iterable[Prediction], csv: bytes) -> None:
        super().__init__(predictions)
        self._csv = csv

    def to_dataframe(self) -> "pd.DataFrame":
        """Give the rows and columns of predictions.csv."""
        import pandas as pd

        names = dict.fromkeys(("case", *PATIENT_COLUMNS), str)
        return pd.read_csv(io.BytesIO(self._csv), encoding="utf-8-sig", dtype=names)


def predict(
    table: TableSource,
    out: str | Path,
    *,
    model: str | Path | None = None,
    label: str | None = None,
    positive: Sequence[str] = (),
    patient: str | None = None,
    by: str | Sequence[str] = (),
    where: Pairs = (),
    say: Callable[[str], None] = lambda sentence: None,
) -> Predictions:
    """Score each row, and write predictions.csv and report.html. Without `model`, the bundled one is used.

    `label` is by default the column that is named as the model's outcome, if the table has it.
    """
    out, frozen = Path(out), load_risk_model(model or BUNDLED)
    check_folder(out, PREDICTION)
    card, source, conditions = frozen.card, table_for(frozen, table), conditions_in(where)
    named = [*as_list(by), *(condition.column for condition in conditions)]
    check_columns(source, (column for column in named if column.lower() not in DECLARED))
    on_measured = [condition for condition in conditions if not source.has(condition.column)]
    rows = _meeting([condition for condition in conditions if condition not in on_measured], source)
    study = _labelled(source, card, label, positive, patient, say)
    cells_by_line = zip(source, portable_cells(source, has_scans=any(map(names_a_scan, source))), strict=True)
    given = {row.line: cells for row, cells in cells_by_line}
    scored = score_rows(frozen, source, rows, out)
    rows = _meeting(on_measured, [with_measured(row, scored[row.line].measured) for row in rows])
    check_columns(rows, named)
    predictions = [scored[row.line].prediction for row in rows]
    if not (count := sum(prediction.probability is not None for prediction in predictions)):
        raise InputError(f"No row of {source.path} can be scored. {predictions[0].missing if rows else 'It has none.'}")

    column, thresholds = column_for(card["outcome"], source.columns), comparator_thresholds(frozen)
    report = StudyReport(f"Predictions of '{card['outcome']}'", source.path.name)
    say(summary := f"{count} of {len(rows)} rows are scored, in the column '{column}' of {PREDICTIONS}.csv.")
    report.text(card.get("meaning") or usual_meaning(card["outcome"]), summary)
    report.text(f"Training data: {card.get('training_data')}. Labelled by: {card.get('labelled_by')}.")
    if flagged := sum(bool(prediction.cautions) for prediction in predictions):
        report.caution(f"{flagged} rows are unlike the training data; their cautions say how.")
    added = [column, *(f"{column}_{part}" for part in ("call", "cautions", "not_scored")), *thresholds]
    cells = [[*given[row.line].values(), *_cells(scored[row.line], thresholds)] for row in rows]
    header = [*carried(source.columns, added).values(), *added]
    report.data(PREDICTIONS, header, cells)
    if study:
        study.rows = [
            with_measured(row, scored[row.line].measured) if row.line in scored else row for row in study.rows
        ]
        chosen = {row.line for row in rows}
        add_validation(report, study, {line: scored[line] for line in chosen}, card, thresholds, as_list(by), say)
    report.write(out, PREDICTION, [source.path])
    return Predictions(predictions, csv_bytes(header, cells))


def _meeting(conditions: Sequence[Condition], rows: Sequence[Row]) -> list[Row]:
    for condition in conditions:
        check_condition(rows, condition)
    return [row for row in rows if all(condition.holds(row) for condition in conditions)]


def _labelled(
    rows: Table, card: Card, label: str | None, positive: Sequence[str], patient: str | None, say: Callable[[str], None]
) -> LabelledTable | None:
    column = label or card["outcome"]
    values = {category_of(row[column]) for row in rows if not row.is_missing(column)}
    # A batch's table has earlier predictions under the outcome's name, and they are no label.
    if not label and (not values or has_fractions(values)):
        return None
    if not positive and rows.header.key(column) == rows.header.key(card["outcome"]):
        # A new cohort need not have each of the values that meant yes in training, or any.
        trained_on = card.get("positive_values", ())
        positive = [value for value in trained_on if category_of(value) in values]
        if trained_on and not positive and not label:
            say(
                f"No row's '{column}' is {' or '.join(trained_on)}, so nothing is validated unless you name the "
                "values that mean yes."
            )
            return None
    return labelled(rows, column, patient=patient, positive=positive, missing=card.get("missing_texts", ()))


def _cells(scored: Scored, comparators: Iterable[str]) -> list[Cell]:
    prediction, call = scored.prediction, None
    if prediction.probability is not None:
        call = "yes" if prediction.probability >= prediction.threshold else "no"
    others = map(scored.comparators.get, comparators)
    return [prediction.probability, call, " ".join(prediction.cautions), prediction.missing, *others]
