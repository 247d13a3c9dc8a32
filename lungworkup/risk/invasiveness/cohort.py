"""A labelled table as training and held-out samples. Only training rows say what a column is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION, patient_of, split_by_patient
from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.schema.batch import ERROR_COLUMN
from lungworkup.schema.errors import InputError
from lungworkup.stats.labelled_table import LabelledTable
from lungworkup.stats.variables import Variable, matrix_of, variable_in

# Ten leave eight for the inner folds, so that each of those still holds both outcomes.
FEWEST_PATIENTS = 10


@dataclass(frozen=True)
class Cohort:
    """`rows` and `samples` are by split, without the empty ones. `feature_sets` index the variables."""

    study: LabelledTable
    variables: list[Variable]
    feature_sets: dict[str, Array]
    rows: dict[str, list[Row]]
    samples: dict[str, Sample]
    split_was_drawn: bool

    @property
    def is_categorical(self) -> Array:
        return np.array([bool(variable.levels) for variable in self.variables])


def cohort_of(
    study: LabelledTable, sets: Mapping[str, Sequence[str]], categorical: Sequence[str], test_share: float, seed: int
) -> Cohort:
    if not 0 <= test_share <= 0.9:
        raise InputError(f"The test share is {test_share:g}, and must be from 0 to 0.9.")
    columns, key = [*dict.fromkeys(column for names in sets.values() for column in names)], study.table.header.key
    study.leave_out("that the batch could not measure", lambda row: bool(row[ERROR_COLUMN]))
    draw = not any(split_by_patient(study.rows, {}, seed)[name] for name in (TEST, VALIDATION))
    rows = split_by_patient(study.rows, {TEST: test_share} if draw else {}, seed, stratum=study.outcome)
    # Only now, or each choice of predictors would draw other test patients, and none would stay sealed.
    study.leave_out("that lack most predictors", lambda row: 2 * sum(map(row.is_missing, columns)) > len(columns))
    used = {row.line for row in study.rows}
    rows = {name: [row for row in members if row.line in used] for name, members in rows.items()}
    for outcome, word in ((True, "yes"), (False, "no")):
        if (count := len({patient_of(row) for row in rows[TRAIN] if study.outcome(row) == outcome})) < FEWEST_PATIENTS:
            raise InputError(
                f"'{study.label}' is {word} for {count} training patients, and nested cross-validation needs "
                f"at least {FEWEST_PATIENTS} of each outcome."
            )
    coded = set(map(key, categorical))
    variables = [variable_in(rows[TRAIN], column, categorical=key(column) in coded) for column in columns]
    rows = {name: members for name, members in rows.items() if members}
    samples = {
        name: Sample(matrix_of(members, variables), study.outcomes(members), np.array([*map(patient_of, members)]))
        for name, members in rows.items()
    }
    indices = {name: np.array([columns.index(column) for column in names]) for name, names in sets.items()}
    for name, at in indices.items():
        if not any(len(set(column[~np.isnan(column)])) > 1 for column in samples[TRAIN].values[:, at].T):
            raise InputError(f"None of the predictors {', '.join(sets[name][:5])} varies among the training rows.")
    return Cohort(study, variables, indices, rows, samples, draw)
