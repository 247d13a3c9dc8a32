"""`lungworkup predict`: a frozen model on a new cohort, with its performance where the cohort has the label."""

import codecs
import hashlib
import io
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lungworkup.cohort import Table, TableSource
from lungworkup.cohort.cases import names_a_scan
from lungworkup.cohort.portable import carried, portable_cells
from lungworkup.cohort.rows import category_of
from lungworkup.cohort.splits import TRAIN, VALIDATION, patient_of, split_of
from lungworkup.model_file import Card
from lungworkup.report.performance import add_performance
from lungworkup.report.study import Cell, StudyReport
from lungworkup.report.study_rows import add_rows_used
from lungworkup.risk.models import BUNDLED, load_risk_model
from lungworkup.risk.validation.scoring import Scored, score_rows, table_for
from lungworkup.runtime.csv_file import csv_bytes
from lungworkup.runtime.output_folder import PREDICTION, check_folder
from lungworkup.schema.errors import InputError
from lungworkup.schema.patients import PATIENT_COLUMNS
from lungworkup.schema.prediction import Prediction, column_for, usual_meaning
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import LabelledTable, has_fractions, labelled

if TYPE_CHECKING:
    import pandas as pd

PREDICTIONS = "predictions"
ITS_OWN_TABLE = "The model was trained from this very table, so take its figures from the training report."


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
    say: Callable[[str], None] = lambda sentence: None,
) -> Predictions:
    """Score each row, and write predictions.csv and report.html. Without `model`, the bundled one is used.

    `label` is by default the column that is named as the model's outcome, if the table has it.
    """
    out, frozen = Path(out), load_risk_model(model or BUNDLED)
    check_folder(out, PREDICTION)
    card, rows = frozen.card, table_for(frozen, table)
    study = _labelled(rows, card, label, positive, patient, say)
    given = list(portable_cells(rows, has_scans=any(map(names_a_scan, rows))))
    scored = score_rows(frozen, rows, out)
    predictions = {line: one.prediction for line, one in scored.items()}
    count = sum(prediction.probability is not None for prediction in predictions.values())
    if not count:
        first = next(iter(predictions.values()), None)
        raise InputError(f"No row of {rows.path} can be scored. {first.missing if first else 'It has none.'}")

    column = column_for(card["outcome"], rows.columns)
    report = StudyReport(f"Predictions of '{card['outcome']}'", rows.path.name)
    say(summary := f"{count} of {len(rows)} rows are scored, in the column '{column}' of {PREDICTIONS}.csv.")
    report.text(card.get("meaning") or usual_meaning(card["outcome"]), summary)
    report.text(f"Training data: {card.get('training_data')}. Labelled by: {card.get('labelled_by')}.")
    if flagged := sum(bool(prediction.cautions) for prediction in predictions.values()):
        report.caution(f"{flagged} rows are unlike the training data; their cautions say how.")
    added = [column, *(f"{column}_{part}" for part in ("call", "cautions", "not_scored"))]
    cells = [[*own.values(), *_cells(predictions[row.line])] for row, own in zip(rows, given, strict=True)]
    header = [*carried(rows.columns, added).values(), *added]
    report.data(PREDICTIONS, header, cells)
    if study:
        _validate(report, study, scored, card, say)
    report.write(out, PREDICTION, [rows.path])
    return Predictions(predictions.values(), csv_bytes(header, cells))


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


def _cells(prediction: Prediction) -> list[Cell]:
    call = None if prediction.probability is None else "yes" if prediction.probability >= prediction.threshold else "no"
    return [prediction.probability, call, " ".join(prediction.cautions), prediction.missing]


def _validate(
    report: StudyReport,
    study: LabelledTable,
    scored: dict[int, Scored],
    card: Card,
    say: Callable[[str], None],
) -> None:
    report.heading(f"Against '{study.label}'")
    # A table that a model was trained from still has its training rows, which would flatter it.
    splits = set(map(split_of, study.rows))
    if TRAIN in splits and len(splits) > 1:
        seen = {TRAIN, VALIDATION} if splits - {TRAIN, VALIDATION} else {TRAIN}
        study.leave_out(f"in the split {' or '.join(sorted(seen))}", lambda row: split_of(row) in seen)
    predictions = {line: one.prediction for line, one in scored.items()}
    seen_patients = {patient_of(row) for row in study.rows if scored[row.line].was_seen}
    unseen = [row for row in study.rows if patient_of(row) not in seen_patients]
    if (seen_patients and len(set(study.outcomes(unseen))) < 2) or (
        len(splits) == 1 and _is_training_file(card, study.table.path)
    ):
        report.caution(ITS_OWN_TABLE)
        say(ITS_OWN_TABLE)
        return
    if seen_patients:
        say(f"{len(study.rows) - len(unseen)} rows are of training patients, and are not validated.")
        study.leave_out("of patients that the model was trained on", lambda row: patient_of(row) in seen_patients)
    rows = [row for row in study.rows if predictions[row.line].probability is not None]
    if len(set(labels := study.outcomes(rows))) < 2:
        report.caution("The scored rows do not have both outcomes, so there is nothing to compare.")
        return
    study.leave_out("not scored", lambda row: predictions[row.line].probability is None)
    add_rows_used(report, study, {"Scored": rows})
    report.text(
        "The model and its threshold are frozen. These figures validate it only if it never saw these patients."
    )
    scores = {"Model": np.array([predictions[row.line].probability for row in rows], float)}
    thresholds = {"Model": card["threshold"]}
    figures = add_performance(report, "validation", labels, scores, thresholds, list(map(patient_of, rows)))
    say(f"AUC against '{study.label}' on {len(rows)} rows: {Estimate.from_json(figures['Model']['auc'])}")


def _is_training_file(card: Card, path: Path) -> bool:
    """A model of format 1 knows only the digest of its table's file, which is tried with each way to end a line."""
    if "table_digest" not in card or not path.is_file():
        return False
    content = path.read_bytes()
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    saved = (mark + end.join(lines) + end for mark in (b"", codecs.BOM_UTF8) for end in (b"\n", b"\r\n"))
    return any(hashlib.sha256(one).hexdigest() == card["table_digest"] for one in (content, *saved))
