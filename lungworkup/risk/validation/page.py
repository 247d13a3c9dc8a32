"""The part of `predict`'s report that validates a model, and its comparators, on the patients that it never saw."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import TRAIN, patient_of, split_of
from lungworkup.model_file import Card
from lungworkup.report import methods
from lungworkup.report.baseline import add_acquisition
from lungworkup.report.sets import SIZE_ALONE, ScoredSet, add_comparison, add_set, add_subgroups, conclusion_of
from lungworkup.report.study import StudyReport
from lungworkup.report.study_rows import add_rows_used
from lungworkup.risk.training_rows import CARD_KEY, among_public_patients, is_training_file, seen_in_training
from lungworkup.risk.validation.scoring import Scored
from lungworkup.schema.errors import InputError
from lungworkup.stats.bootstrap import RESAMPLES
from lungworkup.stats.design import file_stems, named_sets, title_of_set
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import LabelledTable
from lungworkup.stats.variables import number_in

MODEL = "Model"
ITS_OWN_TABLE = "The model was trained from this very table, so take its figures from the training report."
ITS_OWN_PATIENTS = "The model learnt from these public patients, so they cannot validate it."
FROZEN = "The model and its threshold are frozen. These figures validate it only if it never saw these patients."


def add_validation(
    report: StudyReport,
    study: LabelledTable,
    scored: Mapping[int, Scored],
    card: Card,
    comparator_thresholds: Mapping[str, float],
    by: Sequence[str],
    say: Callable[[str], None],
) -> None:
    """Validate on the study's rows that are in `scored`, in each of its sets but training."""
    if obstacle := _keep_new_rows(study, scored, card):
        report.conclusion.append(obstacle)
        say(obstacle)
        return
    groups = named_sets(study.rows)
    # Comparisons are paired, so a comparator that cannot score every row is left out.
    others = [
        name
        for name in comparator_thresholds
        if all(scored[row.line].comparators.get(name) is not None for row in study.rows)
    ]
    has_size = SIZE_ALONE not in others and all(row.is_number("long_axis_mm") for row in study.rows)

    def scored_set(stem: str, title: str, rows: list[Row]) -> ScoredSet:
        scores = {MODEL: np.array([scored[row.line].prediction.probability for row in rows], float)}
        scores |= {name: np.array([scored[row.line].comparators[name] for row in rows], float) for name in others}
        if has_size:
            scores[SIZE_ALONE] = np.array([number_in(row, "long_axis_mm") for row in rows])
        return ScoredSet(stem, title, rows, study.outcomes(rows), scores, FROZEN)

    if len(groups) == 1:
        sets = [scored_set("validation", "Validation", study.rows)]
    else:
        sets = [
            scored_set(stem, title_of_set(name, groups[name]), groups[name])
            for name, stem in file_stems(groups).items()
        ]
    thresholds = {MODEL: card["threshold"]} | {name: comparator_thresholds[name] for name in others}
    report.conclusion += [conclusion_of(one) for one in sets if one.has_both_outcomes]
    say(" ".join([*study.account(), *report.conclusion]))
    report.heading(f"Against '{study.label}'")
    add_comparison(report, sets, thresholds)
    add_rows_used(report, study, {one.title: one.rows for one in sets})
    add_acquisition(
        report,
        study.rows,
        {one.title: np.isin([r.line for r in study.rows], [r.line for r in one.rows]) for one in sets},
    )
    for one in sets:
        if figures := add_set(report, one, thresholds):
            name, area = f", {one.title}" if len(sets) > 1 else "", Estimate.from_json(figures[MODEL]["auc"])
            say(f"AUC against '{study.label}' on {len(one.rows)} rows{name}: {area}")
    add_subgroups(report, sets, thresholds, by)
    report.heading("Methods")
    report.text(
        "The model and its threshold were applied unchanged.", methods.of_discrimination(RESAMPLES), methods.GENERAL
    )


def _keep_new_rows(study: LabelledTable, scored: Mapping[int, Scored], card: Card) -> str:
    """Leave out the rows that cannot validate the model, and return the reason if too few remain."""
    splits, obstacle = (
        set(map(split_of, study.rows)),
        "The scored rows do not have both outcomes, so there is nothing to compare.",
    )
    if len(splits) == 1 and is_training_file(card, study.table.path):
        return ITS_OWN_TABLE
    with suppress(InputError):  # no row remains
        trained = {patient_of(row) for row in study.rows if split_of(row) == TRAIN} if len(splits) > 1 else set()
        study.leave_out("of patients in the split train", lambda row: patient_of(row) in trained)
        study.leave_out("that were not chosen", lambda row: row.line not in scored)
        digests = {
            kind: [scored[row.line].digests.get(kind, "") for row in study.rows] for kind in card.get(CARD_KEY, ())
        }
        is_own = seen_in_training(card, digests, len(study.rows))
        is_seen = is_own | among_public_patients(card, study.rows, [scored[row.line].measured for row in study.rows])
        if seen := {patient_of(row) for row in compress(study.rows, is_seen)}:
            obstacle = ITS_OWN_TABLE if is_own.any() else ITS_OWN_PATIENTS
            study.leave_out("of patients that the model was trained on", lambda row: patient_of(row) in seen)
        study.leave_out("not scored", lambda row: scored[row.line].prediction.probability is None)
    return obstacle if len(set(study.outcomes(study.rows))) < 2 else ""
