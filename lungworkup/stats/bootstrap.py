"""Stratified bootstrap of the AUC. A resample is a weight for each row, so the scores are sorted only once."""

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.stats.auc import aucs
from lungworkup.stats.estimate import ALPHA, Comparison, Estimate
from lungworkup.stats.sample import both_outcomes, patient_codes, score_rows

RESAMPLES = 30_000
WEIGHTS_AT_ONCE = 200_000


def check_resampling(resamples: int, seed: int) -> None:
    if not 100 <= resamples <= 1_000_000:
        raise InputError(f"The bootstrap takes from 100 to 1,000,000 resamples, and not {resamples}.")
    if not 0 <= seed < 2**31:
        raise InputError(f"The seed must be from 0 to {2**31 - 1}.")


def resampled_aucs(
    labels: ArrayLike,
    scores: ArrayLike,
    patients: ArrayLike | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Array:
    """Give a row of AUCs for each row of `scores`, all from the same resamples of whole patients."""
    truth = both_outcomes(labels)
    rows, codes = score_rows(scores, len(truth)), patient_codes(patients, len(truth))
    strata, rng = _strata(truth, codes), np.random.default_rng(seed)
    sorted_negatives = []
    for row in rows:
        order = np.argsort(row[~truth])
        below, up_to = (np.searchsorted(row[~truth][order], row[truth], side) for side in ("left", "right"))
        sorted_negatives.append((codes[~truth][order], below, up_to))
    areas = np.empty((len(rows), resamples))
    step = max(1, WEIGHTS_AT_ONCE // len(truth))
    for start in range(0, resamples, step):
        weights = _times_drawn(strata, min(step, resamples - start), rng)
        positive = weights[:, codes[truth]]
        cumulative = np.zeros((len(weights), (~truth).sum() + 1), np.int64)
        for area, (negatives, below, up_to) in zip(areas, sorted_negatives, strict=True):
            np.cumsum(weights[:, negatives], axis=1, out=cumulative[:, 1:])
            wins = np.einsum("ij,ij->i", positive, cumulative[:, below] + cumulative[:, up_to])
            area[start : start + step] = wins / (2 * positive.sum(axis=1) * cumulative[:, -1])
    return areas


def bootstrap_auc(
    labels: ArrayLike,
    scores: ArrayLike,
    patients: ArrayLike | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Estimate:
    resampled = resampled_aucs(labels, scores, patients, resamples=resamples, seed=seed)
    return percentile_interval(aucs(labels, scores)[0], resampled[0])


def percentile_interval(value: float, resampled: Array) -> Estimate:
    return Estimate(float(value), *np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2]).tolist())


def percentile_comparison(difference: float, resampled: Array) -> Comparison:
    """Test a resampled difference. P is the level at which its percentile interval would just reach zero."""
    beyond = min((resampled <= 0).sum(), (resampled >= 0).sum())
    return Comparison(
        percentile_interval(difference, resampled), min(1.0, 2 * (int(beyond) + 1) / (len(resampled) + 1))
    )


def _strata(truth: Array, codes: Array) -> list[Array]:
    """Group the patients without the outcome, those with it, and those with nodules of both kinds."""
    kinds = (np.bincount(codes, ~truth) > 0) + 2 * (np.bincount(codes, truth) > 0)
    return [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]


def _times_drawn(strata: list[Array], resamples: int, rng: np.random.Generator) -> Array:
    drawn = np.hstack([members[rng.integers(len(members), size=(resamples, len(members)))] for members in strata])
    drawn += np.arange(resamples)[:, None] * drawn.shape[1]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
