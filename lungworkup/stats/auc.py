"""The area under the ROC curve, with DeLong's variance. A higher score always means the outcome."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm, rankdata

from lungworkup.images.volume import Array
from lungworkup.stats.estimate import Comparison, Estimate, Z
from lungworkup.stats.sample import both_outcomes, patient_codes, score_rows


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    return float(aucs(labels, scores)[0])


def aucs(labels: ArrayLike, scores: ArrayLike) -> Array:
    """Give the AUC of each row of `scores`."""
    truth = both_outcomes(labels)
    ranks = rankdata(score_rows(scores, len(truth)), axis=1)
    return (ranks[:, truth].mean(axis=1) - (truth.sum() + 1) / 2) / (~truth).sum()


def delong_covariance(labels: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None) -> tuple[Array, Array]:
    """Give the AUC of each row of `scores`, and their covariance matrix.

    With several rows a patient it is Obuchowski's extension (Biometrics 1997), which is DeLong's with one.
    """
    truth = both_outcomes(labels)
    rows, codes = score_rows(scores, len(truth)), patient_codes(patients, len(truth))
    ranks, areas = rankdata(rows, axis=1), aucs(truth, rows)
    parts = []
    for side in (truth, ~truth):
        outranked = (ranks[:, side] - rankdata(rows[:, side], axis=1)) / (~side).sum()
        placements = outranked if side is truth else 1 - outranked
        sums = np.zeros((codes.max() + 1, len(rows)))
        np.add.at(sums, codes[side], (placements - areas[:, None]).T / side.sum())
        parts.append((sums, len(np.unique(codes[side]))))
    (positive, with_outcome), (negative, without) = parts
    if min(with_outcome, without) < 2:
        return areas, np.full((len(rows), len(rows)), np.nan)
    shared = positive.T @ negative * len(positive) / (len(positive) - 1)
    own = sum(sums.T @ sums * count / (count - 1) for sums, count in parts)
    return areas, own + shared + shared.T


def delong_auc(labels: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """Give the AUC with DeLong's 95% interval."""
    areas, covariance = delong_covariance(labels, scores, patients)
    margin = Z * np.sqrt(np.maximum(covariance[0, 0], 0))
    return Estimate(*np.clip([areas[0], areas[0] - margin, areas[0] + margin], 0, 1).tolist())


def paired_delong(
    labels: ArrayLike, first: ArrayLike, second: ArrayLike, patients: ArrayLike | None = None
) -> Comparison:
    """Compare two scores' AUCs on the same cases by DeLong's test."""
    areas, covariance = delong_covariance(labels, np.array([first, second]), patients)
    difference = float(areas[0] - areas[1])
    error = float(np.sqrt(np.maximum(covariance[0, 0] + covariance[1, 1] - 2 * covariance[0, 1], 0)))
    p_without_variance = 1.0 if difference == 0 else np.nan
    p = float(2 * norm.sf(abs(difference) / error)) if error else p_without_variance
    return Comparison(Estimate(difference, difference - Z * error, difference + Z * error), p)
