"""A labelled table as training and held-out samples. Only training rows say what a column is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lungworkup.cohort.splits import TEST, TRAIN, patient_of, split_of
from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.schema.errors import InputError
from lungworkup.stats.design import Sets, check_events, remaining, sets_of
from lungworkup.stats.labelled_table import LabelledTable
from lungworkup.stats.variables import Variable, matrix_of, variables_in

# Ten leave eight for the inner folds, so that each of those still holds both outcomes.
FEWEST_PATIENTS = 10
SIZE = "long_axis_mm"


@dataclass(frozen=True)
class Cohort:
    """`rows` and `samples` are by set, with training first. `feature_sets` and `size` index the variables."""

    study: LabelledTable
    variables: list[Variable]
    feature_sets: dict[str, Array]
    size: int | None
    rows: Sets
    samples: dict[str, Sample]
    split_was_drawn: bool

    @property
    def is_categorical(self) -> Array:
        return np.array([bool(variable.levels) for variable in self.variables])


def cohort_of(
    study: LabelledTable, sets: Mapping[str, Sequence[str]], categorical: Sequence[str], test_share: float, seed: int
) -> Cohort:
    columns = [*dict.fromkeys(column for names in sets.values() for column in names)]
    rows = sets_of(study, {TEST: test_share}, seed)
    is_drawn = TEST in rows and split_of(rows[TEST][0]) == TRAIN
    # Only now, or each choice of predictors would draw other test patients, and none would stay sealed.
    study.leave_out("that lack most predictors", lambda row: 2 * sum(map(row.is_missing, columns)) > len(columns))
    rows = remaining(rows, study)
    check_events(study, rows.get(TRAIN, []), FEWEST_PATIENTS)
    has_size = all(row.is_number(SIZE) for row in study.rows) and len({row[SIZE] for row in rows[TRAIN]}) > 2
    variables = variables_in(
        rows[TRAIN], [*columns, SIZE] if has_size and SIZE not in columns else columns, categorical
    )
    samples = {
        name: Sample(matrix_of(members, variables), study.outcomes(members), np.array([*map(patient_of, members)]))
        for name, members in rows.items()
    }
    indices = {name: np.array([columns.index(column) for column in names]) for name, names in sets.items()}
    for name, at in indices.items():
        if not any(len(set(column[~np.isnan(column)])) > 1 for column in samples[TRAIN].values[:, at].T):
            raise InputError(f"None of the predictors {', '.join(sets[name][:5])} varies among the training rows.")
    size = next((at for at, one in enumerate(variables) if has_size and one.column == SIZE and not one.levels), None)
    return Cohort(study, variables, indices, size, rows, samples, is_drawn)
