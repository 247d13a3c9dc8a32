"""Maximum-likelihood logistic regression, through statsmodels."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.sandwich_covariance import cov_cluster

from lungworkup.images.volume import Array
from lungworkup.stats.estimate import Estimate, Z
from lungworkup.stats.sample import patient_codes

# Under separation the likelihood levels off, while each step still moves the coefficients that have no estimate.
MAX_LAST_STEP, MAX_ERROR = 1e-3, 100
SEPARATED_LOG_LIKELIHOOD = -1e-3


@dataclass(frozen=True)
class LogisticFit:
    """A fitted regression. A coefficient is not `estimable` if its column separates the outcomes or repeats others."""

    coefficients: Array
    errors: Array
    log_likelihood: float
    estimable: Array

    def estimate(self, index: int) -> Estimate:
        if not self.estimable[index]:
            return Estimate()
        value, margin = float(self.coefficients[index]), Z * float(self.errors[index])
        return Estimate(value, value - margin, value + margin)


def fit_logistic(
    truth: Array, design: Array, patients: ArrayLike | None = None, offset: Array | None = None
) -> LogisticFit:
    """Fit a `design` that holds its own column of ones. With several rows a patient, the errors are cluster-robust."""
    codes = patient_codes(patients, len(truth))
    with warnings.catch_warnings(action="ignore"):
        model = GLM(truth.astype(float), design, Binomial(), offset=offset)
        fit = model.fit()
        last_step = np.abs(np.subtract(*fit.fit_history["params"][-2:])) * np.abs(design).max(axis=0)
        is_aliased = np.abs(null_space(design.T @ design)).sum(axis=1) > 1e-6
        estimable = (last_step < MAX_LAST_STEP) & (fit.bse * design.std(axis=0) < MAX_ERROR) & ~is_aliased
        estimable &= fit.llf < SEPARATED_LOG_LIKELIHOOD
        errors = fit.bse
        if estimable.any() and 1 < codes.max() + 1 < len(codes):
            # Not fit(cov_type="cluster"), which inverts a Hessian that may be singular.
            errors = np.sqrt(np.diag(cov_cluster((design * (truth - fit.mu)[:, None], fit.cov_params()), codes)))
        return LogisticFit(fit.params, errors, float(np.nan_to_num(fit.llf, nan=0)), estimable)
