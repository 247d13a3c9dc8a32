"""The fusion's statistics, against scikit-learn and on made-up features."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import Lasso

from lungworkup.risk.fusion.combat import fitted_sites
from lungworkup.risk.fusion.fitting import (
    ALPHAS,
    Sample,
    calibrated_head,
    discriminant,
    published_head,
    stable_features,
)
from lungworkup.stats.auc import auc
from lungworkup.stats.calibration import calibration
from lungworkup.stats.folds import patient_folds


def sample(seed, rows=300, features=30, strength=1.0):
    """The first three features carry the outcome, and two nodules share a patient."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(rows, features))
    labels = rng.random(rows) < expit(strength * table[:, :3] @ [1.5, -1, 1] - 1)
    return Sample([f"f{n}" for n in range(features)], table, labels, np.arange(rows) // 2, np.full(rows, -1))


@pytest.mark.parametrize("seed", range(3))
def test_the_discriminant_is_scikit_learns_qda(seed):
    rows = sample(seed, rows=2000, features=6)
    expected = QuadraticDiscriminantAnalysis(reg_param=0.1).fit(rows.table, rows.labels).predict_proba(rows.table)[:, 1]
    # Its releases differ in whether they divide the scatter by n or by n - 1.
    assert expit(discriminant(rows.table, rows.labels)(rows.table)) == pytest.approx(expected, abs=2e-3)


def test_the_stability_rule_is_that_of_a_plain_grid_search():
    rows = sample(1)
    folds = patient_folds(rows.labels, rows.patients, 5, 0)
    fits = {a: [Lasso(a).fit(rows.table[inside], rows.labels[inside]) for inside, _ in folds] for a in ALPHAS}

    def error(alpha):
        pairs = zip(fits[alpha], folds, strict=True)
        return sum(((fit.predict(rows.table[out]) - rows.labels[out]) ** 2).sum() for fit, (_, out) in pairs)

    expected = np.flatnonzero(sum(fit.coef_ != 0 for fit in fits[min(ALPHAS, key=error)]) >= 4)
    assert stable_features(rows.table, rows, 0).tolist() == expected.tolist()
    assert {0, 1, 2} <= set(expected)
    assert all(not set(rows.patients[inside]) & set(rows.patients[outside]) for inside, outside in folds)


@pytest.mark.parametrize("seed", range(3))
def test_probabilities_are_calibrated_on_new_rows_despite_long_tails_and_gaps(seed):
    training, new = sample(seed, rows=600), sample(seed + 10, rows=4000)
    for rows in (training, new):
        rows.table[:] = np.exp(1.5 * rows.table)
        rows.table[::37, 1] = np.nan
    head, _ = calibrated_head(training, 0)
    assert 0.8 < calibration(new.labels, expit(new.log_odds(head))).slope.value < 1.25
    assert auc(new.labels, new.log_odds(head)) > max(0.84, auc(new.labels, new.log_odds(published_head(training, 0))))


def test_twins_that_take_turns_in_the_folds_are_not_all_lost():
    rng, labels = np.random.default_rng(0), np.arange(30) % 2 == 0
    table = labels[:, None] + rng.normal(0, 0.3, (30, 1)) + rng.normal(0, 0.03, (30, 400))
    rows = Sample([f"f{n}" for n in range(400)], table, labels, np.arange(30), np.full(30, -1))
    assert auc(labels, rows.log_odds(published_head(rows, 0))) > 0.9


def test_noise_is_not_learned():
    rows = [sample(seed, rows=80, features=300, strength=0) for seed in range(4)]
    held_out = [auc(own.labels, calibrated_head(own, 0)[1]) for own in rows]
    assert np.mean(held_out) < 0.58


def test_the_drivers_add_up_to_the_log_odds():
    rows = sample(0)
    head = published_head(rows, 0)
    drivers = head.form.drivers(head.scaled(rows.columns_of(head), rows.sites))
    assert drivers.sum(axis=1) + head.form(np.zeros(len(head.columns))) == pytest.approx(rows.log_odds(head))


@pytest.mark.parametrize("seed", range(3))
def test_combat_removes_a_scanner_but_not_a_higher_prevalence(seed):
    rng, sites = np.random.default_rng(seed), np.arange(2000) % 2
    labels = rng.random(2000) < np.where(sites, 0.7, 0.2)
    noise = rng.normal(size=(2000, 20)) * np.where(sites, 1.6, 1)[:, None]
    table = noise + np.outer(sites, rng.normal(1, 0.5, 20))
    table[:, 0] = rng.normal(size=2000) + labels
    after = fitted_sites(table := table - table.mean(axis=0), labels, sites, 2).harmonised(table, sites)
    gaps = after[sites == 1].mean(axis=0) - after[sites == 0].mean(axis=0)
    assert np.abs(gaps[1:]).max() < 0.2
    assert gaps[0] == pytest.approx(0.5, abs=0.12)
    assert after[sites == 1, 1:].std() == pytest.approx(after[sites == 0, 1:].std(), rel=0.05)
