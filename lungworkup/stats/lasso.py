"""The cross-validated binomial LASSO, on glmnet's scale.

scikit-learn starts liblinear afresh at every lambda, and a nested cross-validation needs some 20,000 of them. Here
each starts from the last, and Newton's method moves only the coefficients that are not zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from lungworkup.images.volume import Array
from lungworkup.stats.folds import Folds
from lungworkup.stats.sample import patient_codes

LAMBDAS = 50
TOLERANCE = 1e-6
MAX_STEPS = 500
HOPELESS_DEVIANCE = 1.1
# In log-odds per SD. This only keeps an unpenalised coefficient finite where its column separates the outcomes.
PRIOR_SD = 5


@dataclass(frozen=True, eq=False)
class LassoFit:
    """A cross-validated path. `path` has a row of coefficients for each of `lambdas`, and `chosen` indexes those.

    `errors` are the standard errors of `deviances`, and the coefficients are those of z-scored columns. `held_out` has
    each row's cross-validated log-odds at the chosen lambda.
    """

    lambdas: Array
    deviances: Array
    errors: Array
    path: Array
    chosen: int
    intercept: float
    held_out: Array

    @property
    def coefficients(self) -> Array:
        return self.path[self.chosen]


def cross_validated_lasso(
    values: Array,
    truth: Array,
    folds: Folds,
    *,
    penalties: Array | None = None,
    proof: float = 0,
    patients: Array | None = None,
    whole_path: bool = False,
) -> LassoFit:
    """Fit the path, and choose the lambda with the least cross-validated deviance.

    `penalties` are factors on each column's lambda, with 0 for none. No penalised column enters unless some lambda
    gains more than `proof` standard errors over the unpenalised ones alone. The path ends at the chosen lambda, unless
    the `whole_path` is wanted for a figure.
    """
    design, factors = (
        _standardised(values, values),
        np.append(0, np.ones(values.shape[1]) if penalties is None else penalties),
    )
    (start,) = lasso_path(design, truth, np.array([1e6]), factors)
    pull = np.abs((truth - expit(design @ start)) @ design)[factors > 0] / factors[factors > 0] / len(truth)
    lambdas = max(pull.max(initial=0), 1e-6) * np.geomspace(1, 1e-2 if values.shape[1] >= len(truth) else 1e-3, LAMBDAS)
    # At the greatest lambda of all rows, a fold's own fit may already have a penalised column.
    tried = np.append(1e6, lambdas[1:]) if proof else lambdas
    paths = [lasso_path(_standardised(values[fit], values[fit]), truth[fit], tried, factors) for fit, _ in folds]
    held_rows = [_standardised(values[held], values[fit]) for fit, held in folds]
    log_odds, deviances = list[Array](), list[Array]()
    for fits in zip(*paths, strict=True):
        log_odds.append(np.empty(len(truth)))
        for (_, held), rows, fit in zip(folds, held_rows, fits, strict=True):
            log_odds[-1][held] = rows @ fit
        deviances.append(2 * np.logaddexp(0, np.where(truth, -1, 1) * log_odds[-1]))
        if not pull.size or deviances[-1].mean() > HOPELESS_DEVIANCE * min(map(np.mean, deviances)):
            break
    codes = patient_codes(patients, len(truth))
    gains = np.array([np.bincount(codes, deviances[0] - own) for own in deviances])
    is_proven = (gains.mean(axis=1) > proof * gains.std(axis=1) / np.sqrt(gains.shape[1])).any()
    chosen = int(gains.mean(axis=1).argmax()) if is_proven else 0
    path = np.array(list(lasso_path(design, truth, lambdas[: len(deviances) if whole_path else chosen + 1], factors)))
    path[0] = start
    errors = np.std(deviances, axis=1) / np.sqrt(len(truth))
    return LassoFit(
        lambdas[: len(deviances)],
        np.mean(deviances, axis=1),
        errors,
        path[:, 1:],
        chosen,
        path[chosen, 0],
        log_odds[chosen],
    )


def lasso_path(design: Array, truth: Array, lambdas: Array, factors: Array | None = None) -> Iterator[Array]:
    """Minimise mean log loss + lambda × Σ factor × |coefficient|. The first column is ones, and is not penalised."""
    coefficients, signs = np.zeros((2, design.shape[1]))
    factors = np.append(0, np.ones(design.shape[1] - 1)) if factors is None else factors
    coefficients[0], active = logit(truth.mean()), np.flatnonzero(factors == 0).tolist()
    ridge = np.append(0, factors[1:] == 0) / (len(truth) * PRIOR_SD**2)
    for penalty in lambdas:
        for _ in range(MAX_STEPS):
            columns, current = design[:, active], coefficients[active]
            risk = expit(columns @ current)
            gradient = (risk - truth) @ design / len(truth) + ridge * coefficients
            slope = gradient[active] + penalty * factors[active] * signs[active]
            if np.abs(slope).max() < TOLERANCE:
                excess = np.abs(gradient) - penalty * factors
                excess[active] = 0
                if excess[entering := int(excess.argmax())] <= 10 * TOLERANCE:
                    break
                active.append(entering)
                signs[entering] = -np.sign(gradient[entering])
                continue
            curvature = columns.T @ (columns * (risk * (1 - risk))[:, None]) / len(truth)
            curvature.flat[:: len(active) + 1] += 1e-10 + ridge[active]
            step = -np.linalg.solve(curvature, slope)
            # Newton's step is trusted for a few log-odds, and ends where a coefficient reaches zero.
            step /= max(1, np.abs(columns @ step).max() / 4)
            if (crossing := np.flatnonzero((current + step) * signs[active] < 0)).size:
                leaving = crossing[(-current[crossing] / step[crossing]).argmin()]
                coefficients[active] += step * (-current[leaving] / step[leaving])
                coefficients[active.pop(leaving)] = 0
            else:
                coefficients[active] += step
        yield coefficients.copy()


def _standardised(values: Array, like: Array) -> Array:
    spread = np.where(np.ptp(like, axis=0) > 0, like.std(axis=0), np.inf)
    return np.column_stack([np.ones(len(values)), (values - like.mean(axis=0)) / spread])
