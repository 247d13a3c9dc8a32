"""Whether a variable differs between groups, by the test that suits it. NaN values are left out."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from lungworkup.images.volume import Array
from lungworkup.stats.estimate import ALPHA

RANDOM_TABLES = 20_000
NORMAL_FROM_CASES = 8


@dataclass(frozen=True)
class Difference:
    test: str = "none possible"
    p: float = math.nan
    is_normal: bool = False


def cross_table(values: Array, groups: Array) -> Array:
    known = ~np.isnan(values)
    return stats.contingency.crosstab(values[known], groups[known]).count if known.any() else np.zeros((0, 0))


def chi_square(counts: ArrayLike, *, yates: bool = False) -> float:
    return float(stats.chi2_contingency(counts, correction=yates).pvalue)


def compare_counts(counts: Array) -> Difference:
    """Test a table of counts by χ² or by Fisher's test, as Cochran's rule for the expected counts asks."""
    if min(counts.shape) < 2:
        return Difference()
    expected = stats.contingency.expected_freq(counts)
    if counts.shape != (2, 2):
        if expected.min() >= 1 and (expected < 5).mean() <= 0.2:
            return Difference("χ²", chi_square(counts))
        return Difference("Fisher, Monte Carlo", _fisher_freeman_halton(counts))
    if counts.sum() < 40 or expected.min() < 1:
        return Difference("Fisher", float(stats.fisher_exact(counts).pvalue))
    if expected.min() < 5:
        return Difference("χ², Yates", chi_square(counts, yates=True))
    return Difference("χ²", chi_square(counts))


def compare_numbers(values: Array, groups: Array) -> Difference:
    """Compare groups by their means where Shapiro-Wilk finds every group normal, and by ranks otherwise."""
    known = ~np.isnan(values)
    samples = [values[known & (groups == group)] for group in np.unique(groups[known])]
    if len(samples) < 2 or not np.ptp(values[known]):
        return Difference()
    with warnings.catch_warnings(action="ignore"):
        is_normal = all(
            len(sample) >= NORMAL_FROM_CASES and np.ptp(sample) and stats.shapiro(sample).pvalue > ALPHA
            for sample in samples
        )
    if len(samples) == 2:
        if is_normal:
            return Difference("Welch's t", float(stats.ttest_ind(*samples, equal_var=False).pvalue), is_normal=True)
        return Difference("Mann–Whitney", float(mann_whitney(values[:, None], groups == groups[known][0])[0]))
    if is_normal:
        return Difference("ANOVA", float(stats.f_oneway(*samples).pvalue), is_normal=True)
    return Difference("Kruskal–Wallis", float(stats.kruskal(*samples).pvalue))


def mann_whitney(columns: Array, truth: Array) -> Array:
    """Give the P of each column as SPSS does: asymptotic, corrected for ties and not for continuity."""
    p = np.full(columns.shape[1], np.nan)
    patterns, pattern_of = np.unique(~np.isnan(columns), axis=1, return_inverse=True)
    for index, known in enumerate(patterns.T):
        if truth[known].any() and not truth[known].all():
            alike = (pattern_of.ravel() == index) & (np.ptp(columns[known], axis=0) > 0)
            if alike.any():
                sides = (columns[known & side][:, alike] for side in (truth, ~truth))
                p[alike] = stats.mannwhitneyu(*sides, use_continuity=False, method="asymptotic").pvalue
    return p


def spearman(first: Array, second: Array) -> tuple[float, float]:
    """Give Spearman's r and its P, on the rows that have both values."""
    known = ~(np.isnan(first) | np.isnan(second))
    if known.sum() < 3 or not (np.ptp(first[known]) and np.ptp(second[known])):
        return math.nan, math.nan
    result = stats.spearmanr(first[known], second[known])
    return float(result.statistic), float(result.pvalue)


def _fisher_freeman_halton(counts: Array) -> float:
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
    as_rare = tables.logpmf(tables.rvs(RANDOM_TABLES)) <= tables.logpmf(counts) + 1e-7
    return (int(as_rare.sum()) + 1) / (RANDOM_TABLES + 1)
