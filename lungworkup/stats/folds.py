"""Cross-validation folds of whole patients."""

import numpy as np

from lungworkup.images.volume import Array

FOLDS = 5
Folds = list[tuple[Array, Array]]


def patient_folds(truth: Array, patients: Array, count: int = FOLDS, seed: int = 0) -> Folds:
    """Give each fold's rows to fit on and rows held out.

    Unlike StratifiedGroupKFold, it gives each fold its share of the patients with either outcome, to within one, so
    that no fold within a fold lacks an outcome.
    """
    _, codes = np.unique(patients, return_inverse=True)
    rows = np.column_stack([np.bincount(codes, ~truth), np.bincount(codes, truth)])
    shuffled, fold_of = np.random.default_rng(seed).permutation(len(rows)), np.empty(len(rows), int)
    dealt_patients, dealt_rows = np.zeros((2, count, 2))
    # First those with both outcomes, and the largest, each to the fold that is shortest of its kind.
    for patient in np.lexsort((shuffled, -rows.sum(axis=1), ~rows.all(axis=1))):
        has = rows[patient] > 0
        fold_of[patient] = fold = np.lexsort((dealt_rows @ rows[patient], dealt_patients @ has))[0]
        dealt_patients[fold] += has
        dealt_rows[fold] += rows[patient]
    return [(np.flatnonzero(fold_of[codes] != n), np.flatnonzero(fold_of[codes] == n)) for n in range(count)]


def repeated_folds(truth: Array, patients: Array, repeats: int, seed: int) -> Folds:
    """Give the folds of several cross-validations in a row. Users' seeds are under 2³¹, so no two share one."""
    return [fold for repeat in range(repeats) for fold in patient_folds(truth, patients, seed=seed + repeat * 2**31)]
