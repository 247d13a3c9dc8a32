"""Time to an event: Kaplan-Meier curves, the log-rank test and Cox regression from statsmodels, and Harrell's C."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.stats.estimate import Estimate, Z
from lungworkup.stats.sample import as_booleans, score_rows
from lungworkup.stats.stepwise import Ratio, ratio_of, terms_of
from lungworkup.stats.variables import Variable

# The standard error, per standard deviation, above which a coefficient is running off to infinity.
MAX_ERROR = 20
NEWTON_STEPS = 12


class MedianTime(Estimate):
    """A median time, which is written with NR for each figure that is not reached."""

    def __format__(self, spec: str) -> str:
        value, low, high = ("NR" if math.isnan(time) else format(time, spec or ".5g") for time in vars(self).values())
        return value if low == "NR" else f"{value} ({low}–{high})"


@dataclass(frozen=True)
class SurvivalCurve:
    """The share without the event from each of `times` on, with Greenwood's 95% band on the log scale."""

    times: Array
    survival: Array
    low: Array
    high: Array

    @property
    def median(self) -> Estimate:
        """A median or a limit that is not reached is NaN."""
        return MedianTime(*map(self._halved_at, (self.survival, self.low, self.high)))

    def _halved_at(self, curve: Array) -> float:
        reached, passed = self.times[curve <= 0.5 + 1e-9], self.times[curve < 0.5 - 1e-9]
        if not reached.size:
            return math.nan
        return float((reached[0] + passed[0]) / 2 if passed.size else reached[0])


def kaplan_meier(times: ArrayLike, events: ArrayLike) -> SurvivalCurve:
    times, events = _checked(times, events)
    with np.errstate(divide="ignore", invalid="ignore"):
        fit = SurvfuncRight(times, events)
        factor = np.exp(Z * fit.surv_prob_se / fit.surv_prob)
    return SurvivalCurve(fit.surv_times, fit.surv_prob, fit.surv_prob / factor, np.minimum(fit.surv_prob * factor, 1))


def log_rank(times: ArrayLike, events: ArrayLike, groups: ArrayLike) -> float:
    """Give the P of the log-rank test, or NaN if there is nothing to compare."""
    times, events = _checked(times, events)
    if len(np.unique(groups)) < 2 or not events.any():
        return math.nan
    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(survdiff(times, events.astype(int), np.asarray(groups))[1])
    except np.linalg.LinAlgError:  # a group in which nobody was followed until the first event
        return math.nan


def hazard_ratios(times: ArrayLike, events: ArrayLike, values: Array, variables: Sequence[Variable]) -> list[Ratio]:
    """Fit one Cox model of all the variables, with Efron's method for ties. `values` has no gaps."""
    times, events = _checked(times, events)
    terms = [term for variable, column in zip(variables, values.T, strict=True) for term in terms_of(variable, column)]
    if not terms:
        return []
    design = np.column_stack([term.column for term in terms]).astype(float)
    coefficients, errors = np.full((2, len(terms)), np.nan)
    if events.any() and np.linalg.matrix_rank(design - design.mean(axis=0)) == len(terms):
        with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
            model = PHReg(times, design, events.astype(int), ties="efron")
            # Newton's method alone overshoots on a small group at high risk, and never stops on one with no event.
            fit = model.fit(start_params=model.fit(method="bfgs").params, maxiter=NEWTON_STEPS)
            coefficients, errors = fit.params, fit.bse
    errors = np.where(errors * design.std(axis=0) < MAX_ERROR, errors, np.nan)
    return [ratio_of(term, value, error) for term, value, error in zip(terms, coefficients, errors, strict=True)]


def c_index(times: ArrayLike, events: ArrayLike, scores: ArrayLike) -> Estimate:
    """Give Harrell's C, where a higher score means an earlier event, with the infinitesimal jackknife's interval."""
    times, events = _checked(times, events)
    risk, (concordant, compared) = score_rows(scores, len(times))[0], np.zeros((2, len(times)))
    for case in np.flatnonzero(events):
        later = (times > times[case]) | ((times == times[case]) & ~events)
        agrees = later * ((risk[case] > risk) + 0.5 * (risk[case] == risk))
        for total, pairs in ((concordant, agrees), (compared, later)):
            total += pairs
            total[case] += pairs.sum()
    if not compared.any():
        return Estimate()
    value = concordant.sum() / compared.sum()
    margin = Z * np.linalg.norm(2 * (concordant - value * compared) / compared.sum())
    return Estimate(*np.clip([value, value - margin, value + margin], 0, 1).tolist())


def _checked(times: ArrayLike, events: ArrayLike) -> tuple[Array, Array]:
    happened, elapsed = as_booleans(events), np.asarray(times, float)
    if elapsed.shape != happened.shape or not (np.isfinite(elapsed) & (elapsed >= 0)).all():
        raise InputError("The statistics need a time of 0 or more for each case.")
    return elapsed, happened
