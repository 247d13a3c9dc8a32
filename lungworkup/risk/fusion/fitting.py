"""A sample of features, and the paper's fit of it: z-scores, the LASSO with its stability rule, and QDA."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from lungworkup.images.volume import Array
from lungworkup.risk.fusion.combat import Sites, fitted_sites
from lungworkup.risk.fusion.head import Form, Head, Scales
from lungworkup.stats.folds import FOLDS, patient_folds

ALPHAS = (10, 1, 0.1, 0.05, 0.01, 0.001)
STABLE_SHARE = 0.8
QDA_REGULARISER = 0.1
FARTHEST_Z = 1e3


@dataclass(frozen=True, eq=False)
class Sample:
    """A table of features with a row per nodule. `sites` count from 0, or are all -1."""

    columns: list[str]
    table: Array
    labels: Array
    patients: Array
    sites: Array
    site_count: int = 0

    def only(self, columns: Sequence[str]) -> "Sample":
        return replace(self, columns=list(columns), table=self.table[:, self.indices_of(columns)])

    def indices_of(self, columns: Sequence[str]) -> Array:
        position = {name: index for index, name in enumerate(self.columns)}
        return np.array([position[name] for name in columns], int)

    def head_of(self, kept: Array, scales: Scales, sites: Sites, form: Form) -> Head:
        """Make a head of the `kept` columns, from the scales and sites of all."""
        known = with_medians(self.table[:, kept])
        ranges = np.column_stack([known.min(axis=0), known.max(axis=0)])
        return Head([self.columns[index] for index in kept], ranges, scales.only(kept), sites.only(kept), form)

    def log_odds(self, head: Head) -> Array:
        return head.log_odds(self.only(head.columns).table, self.sites)


def published_head(sample: Sample, seed: int) -> Head:
    scales = _z_scores(sample.table)
    scaled = scales(sample.table)
    sites = fitted_sites(scaled, sample.labels, sample.sites, sample.site_count)
    scaled = np.where(np.isnan(sample.table), 0, sites.harmonised(scaled, sample.sites))
    kept = stable_features(scaled, sample, seed)
    return sample.head_of(kept, scales, sites, discriminant(scaled[:, kept], sample.labels))


def identity_head(sample: Sample) -> Head:
    """Make a head that takes its one column for the log-odds."""
    ends, sites = np.array([[-FARTHEST_Z, FARTHEST_Z]]), np.zeros((sample.site_count, 1))
    form = Form(np.zeros((1, 1)), np.ones(1), np.zeros(()))
    return sample.head_of(np.array([0]), Scales(ends, ends), Sites(sites, 1 + sites, np.zeros(1)), form)


def stable_features(scaled: Array, sample: Sample, seed: int) -> Array:
    """Select the features that most folds keep, at the alpha with the least cross-validated error."""
    errors, kept = np.zeros(len(ALPHAS)), np.zeros((scaled.shape[1], len(ALPHAS)))
    for inside, outside in patient_folds(sample.labels, sample.patients, FOLDS, seed):
        means, share = scaled[inside].mean(axis=0), sample.labels[inside].mean()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            centred = (scaled[inside] - means).astype(np.float32), (sample.labels[inside] - share).astype(np.float32)
            _, weights, _ = lasso_path(*centred, alphas=ALPHAS, precompute=False, tol=1e-3, max_iter=300)
        errors += (((scaled[outside] - means) @ weights + share - sample.labels[outside, None]) ** 2).sum(axis=0)
        kept += weights != 0
    counts = kept[:, errors.argmin()]
    # On a small cohort, twins take turns and none may reach the share; then those that come nearest are kept.
    return np.flatnonzero(counts >= np.clip(counts.max(), 2, STABLE_SHARE * FOLDS))


def discriminant(scaled: Array, labels: Array) -> Form:
    """Fit quadratic discriminant analysis, with the training priors."""
    forms = []
    for rows in (scaled[~labels], scaled[labels]):
        covariance = (rows - rows.mean(axis=0)).T @ (rows - rows.mean(axis=0)) / max(len(rows) - 1, 1)
        precision = np.linalg.inv((1 - QDA_REGULARISER) * covariance + QDA_REGULARISER * np.eye(scaled.shape[1]))
        mean = rows.mean(axis=0)
        constant = np.log(len(rows)) + (np.linalg.slogdet(precision)[1] - mean @ precision @ mean) / 2
        forms.append((-precision / 2, precision @ mean, constant))
    return Form(*(np.asarray(yes - no) for no, yes in zip(*forms, strict=True)))


def _z_scores(table: Array) -> Scales:
    filled = with_medians(table)
    mean, spread = filled.mean(axis=0), filled.std(axis=0)
    ends = np.array([-FARTHEST_Z, FARTHEST_Z])
    return Scales(mean[:, None] + spread[:, None] * ends, (spread > 1e-9 * np.abs(mean))[:, None] * ends)


def with_medians(table: Array) -> Array:
    """Fill each column's gaps with its median."""
    medians = np.ma.median(np.ma.masked_invalid(table), axis=0).filled(0) if np.isnan(table).any() else 0
    return np.where(np.isnan(table), medians, table)
