"""Logistic regression by SPSS's "Forward: LR": a variable enters by its score test, and leaves by likelihood ratio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from scipy.stats import chi2, norm

from lungworkup.images.volume import Array
from lungworkup.stats.estimate import Estimate, Z
from lungworkup.stats.logistic import SEPARATED_LOG_LIKELIHOOD, LogisticFit, fit_logistic
from lungworkup.stats.sample import both_outcomes
from lungworkup.stats.variables import Variable, in_natural_order

P_TO_ENTER, P_TO_LEAVE = 0.05, 0.10


@dataclass(frozen=True)
class Ratio:
    """An odds or hazard ratio, for one unit more, or for a level against the reference. It may be empty."""

    term: str
    ratio: Estimate
    p: float


@dataclass(frozen=True)
class Term:
    """A column of the design. Numbers are z-scores, since volumes and ratios side by side upset the solver."""

    name: str
    column: Array
    unit: float = 1.0


@dataclass(frozen=True)
class Step:
    variable: int
    entered: bool
    p: float


def odds_ratios(
    truth: Array, values: Array, variables: Sequence[Variable], patients: ArrayLike | None = None
) -> list[Ratio]:
    """Fit one model of all the variables. `values` has a column for each, and no gaps."""
    truth = both_outcomes(truth)
    blocks = [terms_of(variable, column) for variable, column in zip(variables, values.T, strict=True)]
    terms = [term for block in blocks for term in block]
    fit = _fit(truth, terms, patients)
    errors = np.where(fit.estimable, fit.errors, np.nan)
    return [ratio_of(term, fit.coefficients[index], errors[index]) for index, term in enumerate(terms, 1)]


def ratio_of(term: Term, coefficient: float, error: float) -> Ratio:
    """Turn a coefficient into a ratio, with Wald's interval and P. An `error` of NaN gives an empty one."""
    if math.isnan(error):
        return Ratio(term.name, Estimate(), math.nan)
    with np.errstate(over="ignore"):
        ratio = Estimate(*np.exp((coefficient + np.array([0, -Z, Z]) * error) / term.unit).tolist())
    return Ratio(term.name, ratio, float(2 * norm.sf(abs(coefficient / error))))


def forward_steps(truth: Array, values: Array, variables: Sequence[Variable]) -> tuple[list[int], list[Step]]:
    """Select variables, and give the indices of those in the last model, with the steps that led there."""
    blocks = [terms_of(variable, column) for variable, column in zip(variables, values.T, strict=True)]

    def terms(indices: list[int]) -> list[Term]:
        return [term for index in indices for term in blocks[index]]

    chosen: list[int] = []
    steps: list[Step] = []
    seen: set[frozenset[int]] = set()
    while frozenset(chosen) not in seen:
        fit = _fit(truth, terms(chosen))
        if fit.log_likelihood >= SEPARATED_LOG_LIKELIHOOD:
            break
        seen.add(frozenset(chosen))
        leaving = {}
        for index in chosen:
            smaller = _fit(truth, terms([other for other in chosen if other != index]))
            leaving[index] = float(chi2.sf(2 * (fit.log_likelihood - smaller.log_likelihood), len(blocks[index])))
        if leaving and max(leaving.values()) > P_TO_LEAVE:
            chosen.remove(worst := max(leaving, key=leaving.__getitem__))
            steps.append(Step(worst, entered=False, p=leaving[worst]))
            continue
        design = _design(truth, terms(chosen))
        others = (index for index, block in enumerate(blocks) if block and index not in chosen)
        entering = {index: _score_test(truth, design, fit, blocks[index]) for index in others}
        if entering and min(entering.values()) < P_TO_ENTER:
            chosen.append(best := min(entering, key=entering.__getitem__))
            steps.append(Step(best, entered=True, p=entering[best]))
    return chosen, steps


def terms_of(variable: Variable, values: Array) -> list[Term]:
    if not variable.levels:
        return [Term(variable.title, (values - values.mean()) / values.std(), values.std())] if np.ptp(values) else []
    reference, *others = np.unique(values).astype(int)
    others = [variable.levels.index(level) for level in in_natural_order(variable.levels[index] for index in others)]
    return [
        Term(f"{variable.title}: {variable.levels[level]} against {variable.levels[reference]}", values == level)
        for level in others
    ]


def _design(truth: Array, terms: list[Term]) -> Array:
    return np.column_stack([np.ones(len(truth)), *(term.column for term in terms)])


def _fit(truth: Array, terms: list[Term], patients: ArrayLike | None = None) -> LogisticFit:
    return fit_logistic(truth, _design(truth, terms), patients)


def _score_test(truth: Array, design: Array, fit: LogisticFit, block: list[Term]) -> float:
    risk = expit(design @ fit.coefficients)
    wider = np.column_stack([design, *(term.column for term in block)])
    if np.linalg.matrix_rank(wider) < wider.shape[1]:
        return 1.0
    score = wider.T @ (truth - risk)
    information = wider.T @ (wider * (risk * (1 - risk))[:, None])
    return float(chi2.sf(score @ np.linalg.lstsq(information, score, rcond=None)[0], len(block)))
