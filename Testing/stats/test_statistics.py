import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.metrics import f1_score, precision_score, roc_auc_score, roc_curve
from statsmodels.stats.contingency_tables import mcnemar as statsmodels_mcnemar

from lungworkup import InputError
from lungworkup.stats.auc import auc, delong_auc, delong_covariance, paired_delong
from lungworkup.stats.bootstrap import bootstrap_auc, percentile_comparison, resampled_aucs
from lungworkup.stats.calibration import calibration, calibration_curve, net_benefit
from lungworkup.stats.groups import compare_counts, compare_numbers, mann_whitney
from lungworkup.stats.icc import icc
from lungworkup.stats.lasso import lasso_path
from lungworkup.stats.stepwise import forward_steps, odds_ratios
from lungworkup.stats.threshold import mcnemar, threshold_measures, youden_threshold
from lungworkup.stats.variables import Variable


def scored(seed, count=80):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(count) < 0.4 * count
    return truth, (truth + rng.normal(size=count)).round(1), (truth + rng.normal(size=count)).round(1)


@pytest.mark.parametrize("seed", range(10))
def test_auc_youden_and_the_threshold_measures_agree_with_the_libraries(seed):
    truth, first, second = scored(seed)
    assert auc(truth, first) == pytest.approx(roc_auc_score(truth, first))
    calls = first >= youden_threshold(truth, first)
    found, (false_rate, true_rate, _) = threshold_measures(truth, calls), roc_curve(truth, first)
    assert found["sensitivity"].value + found["specificity"].value - 1 == pytest.approx((true_rate - false_rate).max())
    assert found["f1"].low < found["f1"].value == pytest.approx(f1_score(truth, calls))
    assert found["ppv"].value == pytest.approx(precision_score(truth, calls))
    assert found["npv"].value == pytest.approx(precision_score(~truth, ~calls))
    right, other = calls == truth, (second > 0.5) == truth
    pairs = [[np.sum((right == a) & (other == b)) for b in (0, 1)] for a in (0, 1)]
    assert mcnemar(right, other) == pytest.approx(statsmodels_mcnemar(pairs).pvalue)


def test_copies_of_a_patients_nodule_narrow_no_interval():
    truth, first, second = scored(0)
    patients = np.repeat(np.arange(len(truth)), 3)
    y, a, b = truth[patients], first[patients], second[patients]
    assert vars(delong_auc(y, a, patients)) == pytest.approx(vars(delong_auc(truth, first)))
    assert paired_delong(y, a, b, patients).p == pytest.approx(paired_delong(truth, first, second).p)
    assert vars(bootstrap_auc(y, a, patients)) == pytest.approx(vars(bootstrap_auc(truth, first)), abs=0.004)
    for name, once in threshold_measures(truth, first > 0.5).items():
        assert vars(threshold_measures(y, a > 0.5, patients)[name]) == pytest.approx(vars(once))
    assert mcnemar(a > 0, b > 0, patients) == pytest.approx(mcnemar(first > 0, second > 0), abs=0.16)
    slope = calibration(truth, expit(first)).slope
    assert calibration(y, expit(a), patients).slope.low == pytest.approx(slope.low, abs=0.12)
    assert delong_auc(y, a).low > delong_auc(y, a, patients).low + 0.03


def test_clustered_delong_and_the_bootstrap_give_the_real_spread_of_the_auc():
    rng, patients, areas, variances = np.random.default_rng(0), np.repeat(np.arange(60), 4), [], []
    for _ in range(400):
        truth = rng.normal(size=60)[patients] + 0.5 * rng.normal(size=240) > 0
        scores = truth + rng.normal(size=60)[patients] + 0.5 * rng.normal(size=240)
        area, covariance = delong_covariance(truth, scores, patients)
        areas.append(area[0])
        variances.append((covariance[0, 0], resampled_aucs(truth, scores, patients, resamples=100).var()))
    assert np.sqrt(np.mean(variances, axis=0)) == pytest.approx(np.std(areas), rel=0.1)


def paired_bootstrap(truth, first, second, **options):
    drawn = resampled_aucs(truth, [first, second], **options)
    return percentile_comparison(auc(truth, first) - auc(truth, second), drawn[0] - drawn[1])


def test_the_paired_bootstrap_agrees_with_delong():
    truth, first, second = scored(3, 300)
    drawn, derived = paired_bootstrap(truth, first, second), paired_delong(truth, first, second)
    assert vars(drawn.difference) == pytest.approx(vars(derived.difference), abs=0.004)
    assert drawn.p == pytest.approx(derived.p, abs=0.02)
    assert paired_bootstrap(truth, first, first, resamples=100).p == paired_delong(truth, first, first).p == 1


def test_what_the_data_cannot_give_is_empty_or_refused():
    assert str(threshold_measures([0, 1], [0, 0])["ppv"]) == ""
    assert str(delong_auc([0, 0, 1], [1, 2, 3])) == "1.000"
    assert str(calibration([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).slope) == ""
    assert str(calibration([0, 0, 1, 1], [0.3] * 4, patients=[1, 1, 2, 3]).slope) == ""
    (ratio,) = odds_ratios(np.arange(20) < 10, (np.arange(20) < 4)[:, None], [Variable("x", "x", ("no", "yes"))])
    assert str(ratio.ratio) == ""
    assert icc([[1, 1], [2, 2], [5, 5]])["agreement"].low == 1
    assert icc([[1, 2], [2, 3], [5, 6]])["consistency"].value == pytest.approx(1)
    with pytest.raises(InputError, match="one without"):
        auc([1, 1], [0.2, 0.4])


def test_calibration_finds_overconfidence_and_net_benefit_follows_its_definition():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.95, 4000)
    truth = rng.random(4000) < risk
    assert calibration(truth, expit(2 * logit(risk))).slope.value == pytest.approx(0.5, abs=0.04)
    assert calibration(truth, expit(logit(risk) + 1)).intercept.value == pytest.approx(-1, abs=0.1)
    assert max(abs(predicted - seen.value) for predicted, seen in calibration_curve(truth, risk)) < 0.06
    assert net_benefit([1, 1, 0, 0], [0.9, 0.1, 0.2, 0.1], np.array([0.2])) == pytest.approx(1 / 4 - 1 / 4 * 0.25)


def test_each_variable_gets_the_test_that_suits_it():
    group = np.arange(90)
    normal = norm.ppf((group + 0.5) / 90)
    skewed = np.exp(normal)
    tests = [compare_numbers(values, group % count).test for count in (2, 3) for values in (normal, skewed)]
    assert tests == ["Welch's t", "Mann–Whitney", "ANOVA", "Kruskal–Wallis"]
    tables = [[20, 30], [25, 25]], [[3, 40], [5, 30]], [[3, 8], [9, 2]], [[20, 20], [9, 12], [15, 8]], [[4, 9]]
    assert [compare_counts(np.array(table)).test for table in tables] == [
        "χ²",
        "χ², Yates",
        "Fisher",
        "χ²",
        "none possible",
    ]
    gappy = np.where(group < 10, np.nan, skewed)
    p = mann_whitney(np.column_stack([gappy, np.ones(90), np.full(90, np.nan)]), group % 2 == 0)
    assert p == pytest.approx([compare_numbers(skewed[10:], group[10:] % 2).p, np.nan, np.nan], nan_ok=True)


def test_forward_selection_drops_a_proxy_once_its_causes_are_in():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 1500))
    values = np.column_stack([a, b, a + b + 0.6 * rng.normal(size=1500), noise])
    chosen, steps = forward_steps(rng.random(1500) < expit(a + b), values, [Variable(n, n) for n in "abpn"])
    assert sorted(chosen) == [0, 1]
    assert [(step.variable, step.entered) for step in (steps[0], steps[-1])] == [(2, True), (2, False)]


@pytest.mark.parametrize("seed", range(12))
def test_the_lasso_path_is_optimal_on_collinear_wide_and_separable_data(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(20, 150), rng.integers(2, 60)
    values = rng.normal(size=(rows, 1)) + rng.choice([0.01, 0.3, 3]) * rng.normal(size=(rows, columns))
    values[:, -1] = values[:, 0]
    truth = values[:, 0] + rng.choice([0, 1]) * rng.normal(size=rows) > 0
    design = np.column_stack([np.ones(rows), (values - values.mean(axis=0)) / values.std(axis=0)])
    lambdas = np.geomspace(0.5, 5e-4, 50)
    for penalty, fit in zip(lambdas, lasso_path(design, truth, lambdas), strict=True):
        pull = (truth - expit(design @ fit)) @ design[:, 1:] / rows
        assert np.abs(pull).max() < penalty + 2e-5
        assert pull[fit[1:] != 0] == pytest.approx(penalty * np.sign(fit[1:][fit[1:] != 0]), abs=2e-5)


@pytest.mark.parametrize("label", [np.nan, None, 2, "no"])
def test_a_label_that_is_neither_one_nor_zero_is_refused(label):
    labels, scores = [0, 1, 0, 1, label], [0.1, 0.8, 0.3, 0.6, 0.2]
    for statistic in (delong_auc, bootstrap_auc, youden_threshold, calibration, net_benefit):
        with pytest.raises(InputError, match="Each label"):
            statistic(labels, scores)
    with pytest.raises(InputError, match="Each label"):
        threshold_measures(labels, [0, 1, 0, 1, 0])
