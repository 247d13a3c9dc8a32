"""The fusion's statistics, against scikit-learn and on made-up features."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import Lasso

from lungworkup.risk.fusion.combat import fitted_sites
from lungworkup.risk.fusion.features import SIZE
from lungworkup.risk.fusion.fitting import (
    ALPHAS,
    Sample,
    discriminant,
    published_head,
    stable_features,
)
from lungworkup.risk.fusion.logistic_head import LogisticFitter, agreement_iccs, formula_of
from lungworkup.risk.fusion.training.comparison import PROOF
from lungworkup.stats.auc import auc
from lungworkup.stats.calibration import calibration
from lungworkup.stats.folds import patient_folds
from lungworkup.stats.icc import icc
from lungworkup.stats.logistic import fit_logistic


def sample(seed, rows=300, features=30, strength=1.0):
    """The first three features carry the outcome, and two nodules share a patient."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(rows, features))
    labels = rng.random(rows) < expit(strength * table[:, :3] @ [1.5, -1, 1] - 1)
    return Sample([f"f{n}" for n in range(features)], table, labels, np.arange(rows) // 2, np.full(rows, -1))


def default_head(rows, prespecified=()):
    return LogisticFitter(rows, prespecified, 0).fit(prespecified, [rows.columns], proof=PROOF)[0]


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
    head = default_head(training)
    assert 0.8 < calibration(new.labels, expit(new.log_odds(head))).slope.value < 1.25
    assert auc(new.labels, new.log_odds(head)) > max(0.84, auc(new.labels, new.log_odds(published_head(training, 0))))


def test_twins_that_take_turns_in_the_folds_are_not_all_lost():
    rng, labels = np.random.default_rng(0), np.arange(30) % 2 == 0
    table = labels[:, None] + rng.normal(0, 0.3, (30, 1)) + rng.normal(0, 0.03, (30, 400))
    rows = Sample([f"f{n}" for n in range(400)], table, labels, np.arange(30), np.full(30, -1))
    assert auc(labels, rows.log_odds(published_head(rows, 0))) > 0.9


def test_noise_seldom_adds_to_size_and_costs_it_little():
    gains = []
    for seed in range(10):
        training, new = (
            sample(seed + offset, rows, features=400, strength=0) for offset, rows in ((0, 120), (99, 1500))
        )
        for rows in (training, new):
            rows.columns[0], rows.table[:, 0] = SIZE, 20 * np.exp(0.4 * (rows.table[:, 0] + 0.7 * rows.labels))
        head = default_head(training, [SIZE])
        assert head.columns[0] == SIZE
        gains.append(auc(new.labels, new.log_odds(head)) - auc(new.labels, new.table[:, 0]))
    assert np.median(gains) == 0
    assert np.mean(gains) > -0.01


def test_prespecified_variables_are_fitted_by_maximum_likelihood_and_the_formula_gives_the_log_odds():
    rows = sample(0, rows=500, features=6)
    rows.table[:, 1], rows.table[:, 2] = 5 * np.exp(rows.table[:, 1]), 60 + 8 * rows.table[:, 2]
    constant, terms = formula_of(LogisticFitter(rows, ["f0", "f1", "f2"], 0).fit(["f0", "f1", "f2"])[0])
    design = np.column_stack([np.ones(500), rows.table[:, 0], np.log(rows.table[:, 1]), rows.table[:, 2]])
    assert [is_log for _, is_log in terms.values()] == [False, True, False]
    assert [constant, *(factor for factor, _ in terms.values())] == pytest.approx(
        fit_logistic(rows.labels, design).coefficients, rel=0.01
    )
    head = default_head(rows, ["f0"])
    (constant, terms), values = formula_of(head), rows.only(head.columns).table.clip(*head.scales.knots[:, [0, -1]].T)
    total = sum(
        factor * (np.log(own) if is_log else own)
        for (factor, is_log), own in zip(terms.values(), values.T, strict=True)
    )
    assert len(terms) >= 3
    assert constant + total == pytest.approx(rows.log_odds(head), abs=0.01)


def test_the_iccs_of_many_features_are_those_of_each():
    rng = np.random.default_rng(0)
    first = rng.normal(size=(40, 4))
    second = first + [0, 0.2, 1, 0] + rng.normal(size=(40, 4)) * [0.1, 0.5, 0.3, 3]
    first[0] = np.nan
    expected = [icc(np.column_stack([a[1:], b[1:]]))["agreement"].value for a, b in zip(first.T, second.T, strict=True)]
    assert agreement_iccs(first, second) == pytest.approx(expected)


def test_the_drivers_add_up_to_the_log_odds():
    rows = sample(0)
    head = published_head(rows, 0)
    drivers = head.form.drivers(head.scaled(rows.only(head.columns).table, rows.sites))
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
