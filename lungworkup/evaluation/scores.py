"""Scores against the label, at thresholds that the evaluated rows had no say in wherever that is possible."""

from collections.abc import Sequence

import numpy as np

from lungworkup.cohort import LABELS, Row
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.report.performance import Figures, add_performance
from lungworkup.report.sets import ScoredSet, add_subgroups, verdict_on
from lungworkup.report.study import StudyReport
from lungworkup.schema.errors import InputError
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import LabelledTable
from lungworkup.stats.threshold import youden_threshold
from lungworkup.stats.variables import KNOWN, number_in


def add_scores(
    report: StudyReport,
    study: LabelledTable,
    columns: Sequence[str],
    given: Sequence[float],
    reference: Sequence[Row],
    resamples: int,
    seed: int,
    by: Sequence[str] = (),
) -> Figures:
    """Add the scores' figures, at the `given` thresholds, or else at Youden's on the `reference` rows or on these."""
    truth, scores = study.outcomes(study.rows), {column: scores_in(study.rows, column) for column in columns}
    report.heading("Scores")
    report.text(study.note_on_limits(columns))
    if given:
        thresholds = dict(zip(columns, np.broadcast_to(given, len(columns)).tolist(), strict=True))
        report.text("The thresholds were given beforehand.")
    else:
        rows = reference or study.rows
        graded = [column for column in columns if set(scores[column]) - {0, 1}]
        thresholds = dict.fromkeys(columns, 0.5)
        thresholds |= {column: youden_threshold(study.outcomes(rows), scores_in(rows, column)) for column in graded}
        if graded and reference:
            report.text(f"The thresholds are Youden's on the {len(rows)} {rows[0]['split'] or 'train'} rows.")
        elif graded:
            report.caution(
                "The thresholds are Youden's on these same rows, so the figures at them are optimistic. "
                "Give a threshold that was fixed beforehand with --threshold."
            )
    patients = [patient_of(row) for row in study.rows]
    measured = [column for column in columns if study.table.header.key(column) in KNOWN]
    figures = add_performance(
        report, "scores", truth, scores, thresholds, patients, resamples=resamples, seed=seed, not_risks=measured
    )
    for column in columns:
        if figures[column]["auc"]["value"] < 0.5:
            report.caution(f"'{column}' is lower with the outcome than without it. A score is never turned round.")
    scored = ScoredSet("scores", "Evaluated rows", study.rows, truth, scores)
    add_subgroups(report, [scored], thresholds, by)
    for column in columns:
        area = Estimate.from_json(figures[column]["auc"])
        verdict = verdict_on(area, min(truth.sum(), (~truth).sum()))
        report.conclusion.append(f"'{column}' has an AUC of {area:.2f}, and {verdict}.")
    return figures


def scores_in(rows: Sequence[Row], column: str) -> Array:
    """Read a column of scores, in which a reader's yes and no are 1 and 0."""
    try:
        return np.array([row.label(column) for row in rows], float)
    except InputError:
        if 2 * sum(row[column].lower() in LABELS and not row.is_number(column) for row in rows) > len(rows):
            raise
        return np.array([number_in(row, column) for row in rows])
