"""The default fit: a logistic model of size and the prespecified variables, to which other features add by LASSO."""

from collections.abc import Mapping, Sequence

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.risk.fusion.combat import fitted_sites
from lungworkup.risk.fusion.features import SIZE
from lungworkup.risk.fusion.fitting import Sample, with_medians
from lungworkup.risk.fusion.head import Form, Head, Scales
from lungworkup.schema.prediction import NETWORK
from lungworkup.stats.calibration import platt_scaling
from lungworkup.stats.folds import patient_folds
from lungworkup.stats.lasso import LassoFit, cross_validated_lasso

KNOTS = np.linspace(0, 1, 41)
TAIL = 0.025
SIZE_RANGE_MM = 1, 400
# A positive feature is taken as its logarithm if it is skewed and spans more than this ratio.
MIN_RATIO_FOR_LOG = 3
MIN_ICC = 0.75


class LogisticFitter:
    """Scales a training sample once, and then fits heads of any of its columns.

    `prespecified` columns are neither clipped nor harmonised between sites.
    """

    def __init__(self, sample: Sample, prespecified: Sequence[str], seed: int) -> None:
        self._sample, self._folds = sample, patient_folds(sample.labels, sample.patients, seed=seed)
        is_prespecified = np.isin(sample.columns, prespecified)
        self._scales = _scales(sample, is_prespecified | np.isin(sample.columns, [NETWORK]))
        scaled = self._scales(sample.table)
        self._sites = fitted_sites(scaled, sample.labels, sample.sites, sample.site_count).sparing(is_prespecified)
        self._scaled = np.where(np.isnan(sample.table), 0, self._sites.harmonised(scaled, sample.sites))
        self._varies = np.ptp(scaled, axis=0) > 0

    def fit(
        self,
        unpenalised: Sequence[str],
        groups: Sequence[Sequence[str]] = (),
        *,
        proof: float = 0,
        whole_path: bool = False,
    ) -> tuple[Head, LassoFit]:
        """Fit a head. A larger group has a higher penalty, since more of its features look good by chance."""
        penalty_of = {name: np.sqrt(1 + 2 * np.log(len(group))) for group in groups for name in group}
        penalty_of = dict.fromkeys(unpenalised, 0) | {n: p for n, p in penalty_of.items() if n not in unpenalised}
        indices = self._sample.indices_of(list(penalty_of))
        penalties, indices = (
            np.array(list(penalty_of.values()), float)[self._varies[indices]],
            indices[self._varies[indices]],
        )
        values, sample = self._scaled[:, indices], self._sample
        lasso = cross_validated_lasso(
            values,
            sample.labels,
            self._folds,
            penalties=penalties,
            proof=proof,
            patients=sample.patients,
            whole_path=whole_path,
        )
        kept = (lasso.coefficients != 0) | (penalties == 0)
        linear = lasso.coefficients[kept] / values[:, kept].std(axis=0)
        constant = lasso.intercept - values[:, kept].mean(axis=0) @ linear
        # The LASSO shrinks its features too far for the probabilities to be taken at their word.
        slope, intercept = platt_scaling(lasso.held_out, sample.labels) if lasso.chosen else (1, 0)
        form = Form(np.zeros((kept.sum(), kept.sum())), slope * linear, np.asarray(slope * constant + intercept))
        return sample.head_of(indices[kept], self._scales, self._sites, form), lasso


def agreement_iccs(first: Array, second: Array) -> Array:
    """Give each column's ICC(2,1) between two readings, on the rows that have both. One that never varies has NaN."""
    both = np.ma.masked_invalid(np.stack([first + 0 * second, second + 0 * first]))
    count, difference = both[0].count(axis=0), both[0] - both[1]
    of_cases, residual = 2 * both.mean(axis=0).var(axis=0, ddof=1), difference.var(axis=0, ddof=1) / 2
    of_readers = count * difference.mean(axis=0) ** 2 / 2
    return ((of_cases - residual) / (of_cases + residual + 2 * (of_readers - residual) / count)).filled(np.nan)


def formula_of(head: Head) -> tuple[float, Mapping[str, tuple[float, bool]]]:
    """Write a linear head in its features' own units: a constant, and each factor with whether it is of the log."""
    constant, terms = float(head.form.constant), {}
    for name, knots, scores, weight in zip(
        head.columns, head.scales.knots, head.scales.scores, head.form.linear, strict=True
    ):
        is_log = bool(knots[-1] - knots[-2] > 1.01 * (knots[1] - knots[0]))
        low, high = np.log(knots[[0, -1]]) if is_log else knots[[0, -1]]
        factor = weight * (scores[-1] - scores[0]) / (high - low)
        constant += weight * scores[0] - factor * low
        terms[name] = float(factor), is_log
    return constant, terms


def _scales(sample: Sample, is_unclipped: Array) -> Scales:
    """Make z-scores of each feature or of its logarithm. Many radiomic features have outliers, so tails are clipped."""
    table = with_medians(sample.table)
    low, median, high = np.quantile(table, [TAIL, 0.5, 1 - TAIL], axis=0, method="nearest")
    low, high = np.where(is_unclipped, table.min(axis=0), low), np.where(is_unclipped, table.max(axis=0), high)
    is_skewed = 2 * median < np.sqrt(np.abs(low * high)) + (low + high) / 2
    is_log = (low > 0) & (high > MIN_RATIO_FOR_LOG * low) & is_skewed
    room = is_unclipped * np.where(is_log, np.log(10), 10 * (high - low))
    size = np.array(sample.columns) == SIZE
    is_log |= size

    def transformed(values: Array) -> Array:
        return np.where(is_log, np.log(np.maximum(values, 1e-300)), values)

    low = np.where(size, np.log(SIZE_RANGE_MM[0]), transformed(low) - room)
    high = np.where(size, np.log(SIZE_RANGE_MM[1]), transformed(high) + room)
    known = np.ma.masked_array(transformed(table).clip(low, high), np.isnan(sample.table))
    mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    line = low + np.outer(KNOTS, high - low)
    scores = (line - mean) / np.where(spread > 1e-9 * np.abs(mean), spread, np.inf)
    return Scales(np.where(is_log, np.exp(line * is_log), line).T, scores.T)
