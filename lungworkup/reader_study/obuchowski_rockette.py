"""Means over readers, with both readers and cases taken as random.

Obuchowski and Rockette (1995), with Hillis's degrees of freedom (2007). The figures come a reader each, with the
covariance that the cases give them.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import t

from lungworkup.images.volume import Array
from lungworkup.stats.estimate import ALPHA, Estimate
from lungworkup.stats.sample import patient_codes


@dataclass(frozen=True)
class ReaderMean:
    """An estimate, with the test that it is zero: F on 1 and `freedom` degrees of freedom."""

    estimate: Estimate
    f: float = math.nan
    freedom: float = math.nan
    p: float = math.nan


def reader_mean(figures: Array, covariance: Array) -> ReaderMean:
    readers, mean = len(figures), float(figures.mean())
    if readers < 2:
        return ReaderMean(Estimate(mean))
    among_readers = float(figures.var(ddof=1))
    from_cases = float(np.maximum(covariance[~np.eye(readers, dtype=bool)].mean(), 0))
    spread = among_readers + readers * from_cases
    # Below this it is rounding error, and nothing varies from which to tell an interval.
    if not spread > 1e-20:
        return ReaderMean(Estimate(mean))
    freedom = (readers - 1) * (spread / among_readers) ** 2 if among_readers > 1e-20 else math.inf
    error = math.sqrt(spread / readers)
    margin, p = float(t.ppf(1 - ALPHA / 2, freedom)) * error, float(2 * t.sf(abs(mean) / error, freedom))
    return ReaderMean(Estimate(mean, mean - margin, mean + margin), (mean / error) ** 2, freedom, p)


def reader_difference(figures: Array, covariance: Array) -> ReaderMean:
    """Test the second half of the figures less the first, which are the same readers' in two rounds.

    With two rounds, the method's analysis of variance comes to the mean of the readers' differences.
    """
    identity = np.eye(len(figures) // 2)
    contrast = np.hstack([-identity, identity])
    return reader_mean(contrast @ figures, contrast @ covariance @ contrast.T)


def ratio_covariance(counts: Array, out_of: Array, patients: ArrayLike | None) -> tuple[Array, Array]:
    """Give sum(counts) / sum(out_of) for each row of `counts`, and their covariance from sampling patients."""
    ratios, codes = counts.sum(axis=1) / out_of.sum(), patient_codes(patients, len(out_of))
    sums = np.zeros((codes.max() + 1, len(counts)))
    np.add.at(sums, codes, (counts - ratios[:, None] * out_of).T / out_of.sum())
    sampled = len(np.unique(codes[out_of > 0]))
    return ratios, sums.T @ sums * (sampled / (sampled - 1) if sampled > 1 else np.nan)
