"""Agreement between readers on categories, through statsmodels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats.contingency import crosstab
from statsmodels.stats import inter_rater

from lungworkup.stats.estimate import Estimate


def cohens_kappa(first: ArrayLike, second: ArrayLike, weights: str | None = None) -> Estimate:
    """Give two readers' kappa with its large-sample interval. `weights` are "linear" or "quadratic", for grades."""
    levels = np.union1d(first, second)
    if len(levels) < 2:
        return Estimate()
    with np.errstate(divide="ignore", invalid="ignore"):
        found = inter_rater.cohens_kappa(crosstab(first, second, levels=(levels, levels)).count, wt=weights)
    low, high = np.nan_to_num([found.kappa_low, found.kappa_upp], nan=found.kappa).clip(-1, 1).tolist()
    return Estimate(float(found.kappa), low, high)


def fleiss_kappa(ratings: ArrayLike) -> Estimate:
    """Give the kappa of three or more readers, from a row per case and a column per reader."""
    counts, levels = inter_rater.aggregate_raters(np.asarray(ratings))
    return Estimate(float(inter_rater.fleiss_kappa(counts))) if len(levels) > 1 else Estimate()
