"""The intraclass correlation of single measurements, with McGraw and Wong's intervals."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import f

from lungworkup.schema.errors import InputError
from lungworkup.stats.estimate import ALPHA, Estimate

FORMS = {
    "agreement": "ICC(2,1), absolute agreement",
    "consistency": "ICC(3,1), consistency",
    "one_way": "ICC(1,1), one-way",
}


def icc(ratings: ArrayLike) -> dict[str, Estimate]:
    """Give each of the FORMS by name, from a row per case and a column per reader."""
    table = np.asarray(ratings, float)
    cases, readers = table.shape
    if cases < 3 or readers < 2 or np.isnan(table).any() or not np.ptp(table.mean(axis=1)):
        raise InputError("An ICC needs two or more readers, who all measured at least three different cases.")
    within_cases = table - table.mean(axis=1, keepdims=True)
    degrees = (cases - 1) * (readers - 1)
    of_cases, of_readers = readers * table.mean(axis=1).var(ddof=1), cases * table.mean(axis=0).var(ddof=1)
    residual = ((within_cases - within_cases.mean(axis=0)) ** 2).sum() / degrees
    within = (within_cases**2).sum() / (cases * (readers - 1))
    if within <= 1e-20 * of_cases:
        return dict.fromkeys(FORMS, Estimate(1.0, 1.0, 1.0))

    def estimate(error: float, spread: float, error_degrees: float) -> Estimate:
        scaled = of_cases / np.array([1, *f.ppf([1 - ALPHA / 2, ALPHA / 2], cases - 1, error_degrees)])
        return Estimate(*((scaled - error) / (scaled + spread)).tolist())

    spread = (readers - 1) * residual + readers * (of_readers - residual) / cases
    agreement = (of_cases - residual) / (of_cases + spread)
    # Satterthwaite's degrees of freedom for the mix of two mean squares.
    a = readers * agreement * of_readers
    b = (cases * (1 + (readers - 1) * agreement) - readers * agreement) * residual
    return {
        "agreement": estimate(residual, spread, (a + b) ** 2 / (a**2 / (readers - 1) + b**2 / degrees)),
        "consistency": estimate(residual, (readers - 1) * residual, degrees),
        "one_way": estimate(within, (readers - 1) * within, cases * (readers - 1)),
    }
