"""Labels, scores and patients as checked arrays."""

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError


def as_booleans(labels: ArrayLike) -> Array:
    """Convert labels or calls, and refuse any but 1 and 0. NumPy alone would take NaN, 2 and "no" for true."""
    try:
        numbers = np.asarray(labels, float)
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if numbers.ndim != 1 or not np.isin(numbers, (0, 1)).all():
        raise InputError("Each label must be 1 or 0, or True or False, so leave out the cases whose label is missing.")
    return numbers == 1


def both_outcomes(labels: ArrayLike) -> Array:
    """Convert labels, and refuse them if all are alike."""
    truth = as_booleans(labels)
    if truth.all() or not truth.any():
        raise InputError("The statistics need at least one case with the outcome and one without it.")
    return truth


def score_rows(scores: ArrayLike, count: int) -> Array:
    """Convert one model's scores, or several models', to an array with a row for each model."""
    try:
        rows = np.atleast_2d(np.asarray(scores, float))
    except (TypeError, ValueError):
        rows = np.array([[np.nan]])
    if rows.shape[1] != count or np.isnan(rows).any():
        raise InputError("The statistics need one score for each case.")
    return rows


def patient_codes(patients: ArrayLike | None, count: int) -> Array:
    """Number each row's patient from 0. Without `patients`, each row is its own."""
    if patients is None:
        return np.arange(count)
    names = np.asarray(patients)
    names = names.astype(str) if names.dtype == object else names
    distinct, codes = np.unique(names, return_inverse=True)
    if names.shape != (count,) or {"nan", "None", "<NA>"} & set(distinct.astype(str)):
        raise InputError("The statistics need one patient for each case.")
    return codes
