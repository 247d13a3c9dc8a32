"""Calibration of probabilities, and decision-curve analysis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.logistic import fit_logistic
from lungworkup.stats.sample import both_outcomes, patient_codes, score_rows
from lungworkup.stats.threshold import proportion

DECISION_THRESHOLDS = np.arange(5, 96) / 100
EPSILON = 1e-6


@dataclass(frozen=True)
class Calibration:
    """`intercept` is calibration in the large: with the slope held at 1. The ideal is 0, and a slope of 1."""

    brier: float
    slope: Estimate
    intercept: Estimate


def calibration(labels: ArrayLike, probabilities: ArrayLike, patients: ArrayLike | None = None) -> Calibration:
    truth, risk = _checked(labels, probabilities)
    log_odds, ones = logit(risk.clip(EPSILON, 1 - EPSILON)), np.ones((len(truth), 1))
    return Calibration(
        brier=float(np.mean((risk - truth) ** 2)),
        slope=fit_logistic(truth, np.column_stack([ones, log_odds]), patients).estimate(1),
        intercept=fit_logistic(truth, ones, patients, offset=log_odds).estimate(0),
    )


def platt_scaling(scores: Array, truth: Array, *, may_invert: bool = False) -> tuple[float, float]:
    """Fit the slope and intercept that turn scores into log-odds. Platt's softened targets keep both finite.

    Scores that rank worse than chance get a slope of 0, unless they `may_invert`.
    """
    events, others = truth.sum(), (~truth).sum()
    targets, spread = np.where(truth, (events + 1) / (events + 2), 1 / (others + 2)), scores.std()
    if spread > EPSILON:
        intercept, slope = fit_logistic(targets, np.column_stack([np.ones(len(truth)), scores / spread])).coefficients
        if slope > 0 or may_invert:
            return float(slope / spread), float(intercept)
    return 0.0, float(np.log(events / others))


def calibration_curve(
    labels: ArrayLike, probabilities: ArrayLike, patients: ArrayLike | None = None
) -> list[tuple[float, Estimate]]:
    """Give the mean probability and the observed share in 3 to 10 equal groups, of 15 cases or more if possible."""
    truth, risk = _checked(labels, probabilities)
    edges = np.quantile(risk, np.linspace(0, 1, int(np.clip(len(risk) // 15, 3, 10)) + 1)[1:-1])
    group, codes = np.searchsorted(edges, risk), patient_codes(patients, len(truth))
    members = (group == index for index in np.unique(group))
    return [(float(risk[rows].mean()), proportion(truth[rows], codes[rows])) for rows in members]


def net_benefit(labels: ArrayLike, probabilities: ArrayLike, thresholds: Array = DECISION_THRESHOLDS) -> Array:
    """Give the net benefit at each threshold. Probabilities of 1 give that of treating all."""
    truth, risk = _checked(labels, probabilities)
    treated = risk >= thresholds[:, None]
    return (treated & truth).mean(axis=1) - (treated & ~truth).mean(axis=1) * thresholds / (1 - thresholds)


def are_probabilities(scores: ArrayLike) -> bool:
    return bool(np.all((np.asarray(scores) >= 0) & (np.asarray(scores) <= 1)))


def _checked(labels: ArrayLike, probabilities: ArrayLike) -> tuple[Array, Array]:
    truth = both_outcomes(labels)
    if not are_probabilities(risk := score_rows(probabilities, len(truth))[0]):
        raise InputError("Calibration and net benefit need probabilities between 0 and 1.")
    return truth, risk
