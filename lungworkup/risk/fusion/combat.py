"""ComBat (Johnson et al., 2007): each site's shift and stretch of each feature, shrunk towards that site's others."""

from dataclasses import dataclass

import numpy as np

from lungworkup.images.volume import Array

ROUNDS = 20
LEAST_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Sites:
    """Each site's shift and stretch of each z-score. `outcome_effect` is how much higher each is with the outcome."""

    shift: Array
    stretch: Array
    outcome_effect: Array

    def harmonised(self, scaled: Array, sites: Array) -> Array:
        """Remove each row's site effect. A site of -1 gets the row of no change that is appended here."""
        unchanged = np.zeros((1, scaled.shape[1]))
        return (scaled - np.vstack([self.shift, unchanged])[sites]) / np.vstack([self.stretch, 1 + unchanged])[sites]

    def only(self, features: Array) -> "Sites":
        return Sites(*(array[..., features] for array in vars(self).values()))

    def sparing(self, features: Array) -> "Sites":
        """Leave these features as they are, since a site's patients really can be older or their tumours larger."""
        return Sites(np.where(features, 0, self.shift), np.where(features, 1, self.stretch), self.outcome_effect)

    def with_site(self, scaled: Array, excess_prevalence: float) -> "Sites":
        """Add a site from its unlabelled cases, whose outcome is commoner than in training by `excess_prevalence`."""
        shift = scaled.mean(axis=0) - excess_prevalence * self.outcome_effect
        return Sites(
            np.vstack([self.shift, shift]), np.vstack([self.stretch, np.ones_like(shift)]), self.outcome_effect
        )


def fitted_sites(scaled: Array, labels: Array, sites: Array, count: int) -> Sites:
    """Fit ComBat with the outcome as a covariate, so that a site with more of it is not corrected for that."""
    outcome = labels - labels.mean()
    design = np.column_stack([outcome, sites[:, None] == np.arange(count)] if count else [outcome])
    effects = np.linalg.lstsq(design, scaled, rcond=None)[0]
    spread = np.sqrt(np.maximum(np.mean((scaled - design @ effects) ** 2, axis=0), LEAST_VARIANCE))
    standard = (scaled - np.outer(outcome, effects[0])) / spread
    shrunk = np.reshape([_posterior(standard[sites == site]) for site in range(count)], (count, 2, scaled.shape[1]))
    return Sites(shrunk[:, 0] * spread, shrunk[:, 1], effects[0])


def _posterior(standard: Array) -> Array:
    """Give the posterior mean and deviation, under normal and inverse-gamma priors fitted across features."""
    count, features = standard.shape
    if count < 3:
        return np.array([np.zeros(features), np.ones(features)])
    means, variances = standard.mean(axis=0), standard.var(axis=0, ddof=1) + LEAST_VARIANCE
    prior_variance = means.var() + LEAST_VARIANCE
    shape = variances.mean() ** 2 / (variances.var() + LEAST_VARIANCE) + 2
    scale = variances.mean() * (shape - 1)
    mean, variance = means, variances
    for _ in range(ROUNDS):
        mean = (count * prior_variance * means + variance * means.mean()) / (count * prior_variance + variance)
        variance = (scale + ((standard - mean) ** 2).sum(axis=0) / 2) / (count / 2 + shape - 1)
    return np.array([mean, np.sqrt(variance)])
