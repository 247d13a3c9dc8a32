"""Yes-or-no calls against the truth. A score at or above the threshold is a call of yes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import beta, binomtest, chi2

from lungworkup.stats.estimate import ALPHA, Estimate
from lungworkup.stats.sample import as_booleans, both_outcomes, patient_codes, score_rows

MEASURES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "accuracy": "Accuracy",
    "f1": "F1",
}


def exact_interval(successes: float, trials: float) -> Estimate:
    """Give a proportion with its Clopper-Pearson interval."""
    if not trials:
        return Estimate()
    low = beta.ppf(ALPHA / 2, successes, trials - successes + 1) if successes > 0 else 0
    high = beta.ppf(1 - ALPHA / 2, successes + 1, trials - successes) if successes < trials else 1
    return Estimate(successes / trials, float(low), float(high))


def proportion(hits: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """Give the share of hits, with an exact interval on the effective sample size (Korn and Graubard)."""
    hit = as_booleans(hits)
    if not len(hit):
        return Estimate()
    codes, share = patient_codes(patients, len(hit)), float(hit.mean())
    if 0 < share < 1:
        design_effect = max(1, (np.bincount(codes, hit - share) ** 2).sum() / (len(hit) * share * (1 - share)))
    else:
        design_effect = len(hit) / (codes.max() + 1)
    interval = exact_interval(hit.sum() / design_effect, len(hit) / design_effect)
    return Estimate(share, interval.low, interval.high)


def threshold_measures(labels: ArrayLike, calls: ArrayLike, patients: ArrayLike | None = None) -> dict[str, Estimate]:
    """Give sensitivity, specificity and the other MEASURES of the calls, by name."""
    truth, called = as_booleans(labels), as_booleans(calls)
    right, codes = truth == called, patient_codes(patients, len(truth))
    among = (truth, ~truth, called, ~called, np.ones_like(truth), truth | called)
    measures = {name: proportion(right[rows], codes[rows]) for name, rows in zip(MEASURES, among, strict=True)}
    # F1 rises with TP / (TP + FP + FN), which is a proportion and so has an exact interval.
    return measures | {"f1": Estimate(*(2 * share / (1 + share) for share in vars(measures["f1"]).values()))}


def youden_threshold(labels: ArrayLike, scores: ArrayLike) -> float:
    """Find the threshold with the best Youden index: midway between two scores as in pROC, and the lowest of ties."""
    truth = both_outcomes(labels)
    levels, level = np.unique(score_rows(scores, len(truth))[0], return_inverse=True)
    if len(levels) == 1:
        return float(levels[0])
    gain = np.bincount(level, np.where(truth, -(~truth).sum(), truth.sum())).cumsum()
    best = int(gain[:-1].argmax())
    return float(max((levels[best] + levels[best + 1]) / 2, np.nextafter(levels[best], np.inf)))


def mcnemar(first_right: ArrayLike, second_right: ArrayLike, patients: ArrayLike | None = None) -> float:
    """Give McNemar's exact P, or that of Durkalski's test where a patient has several discordant rows."""
    gains = as_booleans(first_right).astype(int) - as_booleans(second_right)
    if not gains.any():
        return 1.0
    codes = patient_codes(patients, len(gains))
    if np.bincount(codes[gains != 0]).max() == 1:
        return float(binomtest(int((gains > 0).sum()), int((gains != 0).sum())).pvalue)
    means = np.bincount(codes, gains) / np.bincount(codes)
    return float(chi2.sf(means.sum() ** 2 / (means**2).sum(), 1)) if means.any() else 1.0
