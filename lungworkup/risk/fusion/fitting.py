"""Fitting a head: z-scores, the LASSO with its stability rule, and discriminant analysis."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from lungworkup.images.volume import Array
from lungworkup.risk.fusion.combat import fitted_sites
from lungworkup.risk.fusion.features import COLUMNS, FINDINGS, PLEURA
from lungworkup.risk.fusion.head import Form, Head, Scales
from lungworkup.stats.calibration import platt_scaling
from lungworkup.stats.folds import FOLDS, patient_folds

ALPHAS = (10, 1, 0.1, 0.05, 0.01, 0.001)
STABLE_SHARE = 0.8
CORRECTABLE = {*COLUMNS[FINDINGS], *COLUMNS[PLEURA]}
QUANTILES = np.linspace(0, 1, 41)
FARTHEST_Z = 1e3


@dataclass(frozen=True)
class Rules:
    """A feature that the reader can correct is also kept if its own association reaches a z of `correctable_from`.

    The LASSO tends to swap such a feature for a radiomic twin, and a correction would then change nothing.
    """

    alphas: tuple[float, ...]
    correctable_from: float
    pooled_share: float
    regulariser: float


PUBLISHED_RULES = Rules(ALPHAS, correctable_from=np.inf, pooled_share=0, regulariser=0.1)
# The weakest alphas add dozens of fragile features for no gain.
# One covariance for both outcomes keeps each feature's effect in one direction.
CAUTIOUS_RULES = Rules(ALPHAS[:-2], correctable_from=3, pooled_share=1, regulariser=0.25)


@dataclass(frozen=True, eq=False)
class Sample:
    """A row per nodule. `sites` count from 0, or are all -1."""

    columns: list[str]
    table: Array
    labels: Array
    patients: Array
    sites: Array

    def rows(self, indices: Array) -> "Sample":
        return Sample(self.columns, *(own[indices] for own in (self.table, self.labels, self.patients, self.sites)))

    def columns_of(self, head: Head) -> Array:
        return self.table[:, [self.columns.index(name) for name in head.columns]]

    def log_odds(self, head: Head) -> Array:
        return head.log_odds(self.columns_of(head), self.sites)


def published_head(sample: Sample, seed: int) -> Head:
    return _fitted(sample, _z_scores(sample.table), seed, PUBLISHED_RULES)


def calibrated_head(sample: Sample, seed: int) -> tuple[Head, Array]:
    """Also the log-odds of each row from a head that never saw its patient, which set the calibration."""

    def fit(rows: Sample) -> Head:
        return _fitted(rows, _normal_scores(rows.table), seed, CAUTIOUS_RULES)

    held_out = np.zeros(len(sample.labels))
    for inside, outside in patient_folds(sample.labels, sample.patients, FOLDS, seed + 1):
        held_out[outside] = sample.rows(outside).log_odds(fit(sample.rows(inside)))
    slope, intercept = platt_scaling(held_out, sample.labels)
    return fit(sample).recalibrated(slope, intercept), slope * held_out + intercept


def stable_features(scaled: Array, sample: Sample, seed: int, alphas: tuple[float, ...] = ALPHAS) -> Array:
    """At the alpha of least cross-validated error, those that most folds keep."""
    errors, kept = np.zeros(len(alphas)), np.zeros((scaled.shape[1], len(alphas)))
    for inside, outside in patient_folds(sample.labels, sample.patients, FOLDS, seed):
        means, share = scaled[inside].mean(axis=0), sample.labels[inside].mean()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            centred = (scaled[inside] - means).astype(np.float32), (sample.labels[inside] - share).astype(np.float32)
            _, weights, _ = lasso_path(*centred, alphas=alphas, precompute=False, tol=1e-3, max_iter=300)
        errors += (((scaled[outside] - means) @ weights + share - sample.labels[outside, None]) ** 2).sum(axis=0)
        kept += weights != 0
    counts = kept[:, errors.argmin()]
    # On a small cohort, twins take turns and none may reach the share; then those that come nearest are kept.
    return np.flatnonzero(counts >= np.clip(counts.max(), 2, STABLE_SHARE * FOLDS))


def discriminant(scaled: Array, labels: Array, rules: Rules = PUBLISHED_RULES) -> Form:
    """QDA with the training priors. Each outcome's covariance moves by `pooled_share` towards their common one."""
    classes, identity = [scaled[~labels], scaled[labels]], np.eye(scaled.shape[1])
    scatters = [(rows - rows.mean(axis=0)).T @ (rows - rows.mean(axis=0)) for rows in classes]
    pooled, forms = sum(scatters) / (len(labels) - 2), []
    for rows, scatter in zip(classes, scatters, strict=True):
        covariance = (1 - rules.pooled_share) * scatter / max(len(rows) - 1, 1) + rules.pooled_share * pooled
        precision = np.linalg.inv((1 - rules.regulariser) * covariance + rules.regulariser * identity)
        mean = rows.mean(axis=0)
        constant = np.log(len(rows)) + (np.linalg.slogdet(precision)[1] - mean @ precision @ mean) / 2
        forms.append((-precision / 2, precision @ mean, constant))
    return Form(*(np.asarray(yes - no) for no, yes in zip(*forms, strict=True)))


def _fitted(sample: Sample, scales: Scales, seed: int, rules: Rules) -> Head:
    scaled, is_unknown = scales(sample.table), np.isnan(sample.table)
    sites = fitted_sites(scaled, sample.labels, sample.sites, int(sample.sites.max()) + 1)
    scaled = np.where(is_unknown, 0, sites.harmonised(scaled, sample.sites))
    association = np.abs(scaled.T @ (sample.labels - sample.labels.mean())) / sample.labels.std() / np.sqrt(len(scaled))
    is_correctable = np.array([name in CORRECTABLE for name in sample.columns])
    kept = np.union1d(
        stable_features(scaled, sample, seed, rules.alphas),
        np.flatnonzero(is_correctable & (association >= rules.correctable_from)),
    )
    known = _filled(sample.table[:, kept])
    return Head(
        [sample.columns[index] for index in kept],
        np.column_stack([known.min(axis=0), known.max(axis=0)]),
        scales.only(kept),
        sites.only(kept),
        discriminant(scaled[:, kept], sample.labels, rules),
    )


def _z_scores(table: Array) -> Scales:
    filled = _filled(table)
    mean, spread = filled.mean(axis=0), filled.std(axis=0)
    ends = np.array([-FARTHEST_Z, FARTHEST_Z])
    return Scales(mean[:, None] + spread[:, None] * ends, (spread > 1e-9 * np.abs(mean))[:, None] * ends)


def _normal_scores(table: Array) -> Scales:
    """By rank. Discriminant analysis takes features for normal, and many radiomic ones have tails of 20 deviations."""
    filled = np.sort(_filled(table), axis=0)
    knots = filled[np.rint(QUANTILES * (len(filled) - 1)).astype(int)].T
    ranks = [
        np.searchsorted(column, own, "left") + np.searchsorted(column, own, "right")
        for column, own in zip(filled.T, knots, strict=True)
    ]
    scales = Scales(knots, ndtri(np.clip(np.array(ranks) / (2 * len(filled)), 0.01, 0.99)))
    scaled = scales(filled)
    return Scales(knots, (scales.scores - scaled.mean(axis=0)[:, None]) / np.maximum(scaled.std(axis=0), 1e-6)[:, None])


def _filled(table: Array) -> Array:
    medians = np.ma.median(np.ma.masked_invalid(table), axis=0).filled(0) if np.isnan(table).any() else 0
    return np.where(np.isnan(table), medians, table)
