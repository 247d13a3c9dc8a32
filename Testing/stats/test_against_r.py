"""Values from R 4.2.2 with pROC 1.18.0, psych 2.2.9 and glmnet 4.1-6. against_r.R prints them.

The last two tests' are from R 4.5.3 with survival 3.8-12, irr 0.84.1 and psych 2.6.1.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from lungworkup import InputError, evaluate
from lungworkup.stats.auc import delong_auc, delong_covariance, paired_delong
from lungworkup.stats.bootstrap import bootstrap_auc
from lungworkup.stats.calibration import calibration
from lungworkup.stats.estimate import Z
from lungworkup.stats.groups import compare_counts, mann_whitney
from lungworkup.stats.icc import icc
from lungworkup.stats.kappa import cohens_kappa
from lungworkup.stats.lasso import cross_validated_lasso
from lungworkup.stats.stepwise import forward_steps, odds_ratios
from lungworkup.stats.survival import hazard_ratios
from lungworkup.stats.threshold import youden_threshold
from lungworkup.stats.variables import Variable
from Testing.stats.study_tables import load

ROW = np.arange(120)
Y = ROW * 7 % 10 < 4
A = ROW * 37 % 23 + 6.0 * Y
B = ROW * 11 % 17 + A / 2 + Y
C = ROW * 5 % 13


def near(*values, within=1e-8):
    return pytest.approx(values, abs=within)


def parts(estimate):
    return estimate.value, estimate.low, estimate.high


@pytest.mark.parametrize("patients", [None, ROW[::-1]])
def test_delong(patients):
    assert parts(delong_auc(Y, A, patients)) == near(0.718026620370, 0.626519813289, 0.809533427451)
    assert parts(delong_auc(Y, B, patients)) == near(0.686342592593, 0.590314056130, 0.782371129055)
    covariance = delong_covariance(Y, [A, B], patients)[1]
    assert (*covariance[0], covariance[1, 1]) == near(0.00217976975233, 0.00119923412741, 0.00240051507658)
    paired = paired_delong(Y, A, B, patients)
    assert (paired.p, *parts(paired.difference)[1:]) == near(0.4975721423384, -0.0598657320455, 0.1232337876010)


def test_the_bootstrap_and_youden():
    assert parts(bootstrap_auc(Y, A))[1:] == near(0.621238425926, 0.804839409722, within=0.004)
    assert youden_threshold(Y, B) == 14.75


def test_icc():
    found = icc(np.column_stack([A, B, A + C / 2]))
    assert parts(found["one_way"]) == near(0.702471831360, 0.623406100650, 0.771593400574)
    assert parts(found["agreement"]) == near(0.706514060844, 0.602544742643, 0.786667530916)
    assert parts(found["consistency"]) == near(0.736533792686, 0.663858986270, 0.799128302368)


def test_calibration():
    found = calibration(Y, expit((A - 14) / 5))
    assert parts(found.slope) == near(0.616812443455, 0.313744914067, 0.919879972844, within=1e-4)
    assert parts(found.intercept) == near(-0.4503139423193, -0.8868357995329, -0.0137920851057, within=1e-4)


def test_odds_ratios_and_the_score_test():
    variables, values = [Variable("a", "A"), Variable("c", "C", ("x", "y", "z"))], np.column_stack([A, C % 3])
    a, _, z = odds_ratios(Y, values, variables)
    assert (*parts(a.ratio), a.p) == near(1.131331066856, 1.064796713598, 1.202022852333, 6.60194e-05, within=1e-5)
    assert (*parts(z.ratio), z.p) == near(0.855077287581, 0.325384761038, 2.247054119574, 0.750789, within=1e-4)
    assert z.term == "C: z against x"
    chosen, (step,) = forward_steps(Y, values, variables)
    assert (chosen, step.p) == ([0], pytest.approx(2.28213492821e-05, rel=1e-4))


def test_the_lasso_at_lambda_min():
    folds = [(np.flatnonzero(fold != ROW // 3 % 5), np.flatnonzero(fold == ROW // 3 % 5)) for fold in range(5)]
    fit = cross_validated_lasso(np.column_stack([A, B, C, A * B]), Y, folds)
    assert fit.lambdas[fit.chosen] == pytest.approx(0.0269165165481)
    assert tuple(fit.coefficients) == near(0.426945477153, 0.121812725861, 0, 0.262148388629, within=1e-4)


def test_mann_whitney_and_fisher():
    assert mann_whitney(A[:, None], Y)[0] == pytest.approx(5.34269129787e-05)
    assert compare_counts(np.array([[6, 1], [1, 5], [2, 3]])).p == pytest.approx(0.0555327025915, abs=0.005)


@pytest.fixture
def clinic(data):
    table = pd.read_csv(data / "tables" / "nsclc-radiogenomics.csv")
    last, scanned = (pd.to_datetime(table[name], format="%m/%d/%Y") for name in ("Date of Last Known Alive", "CT Date"))
    return table.assign(days=(last - scanned).dt.days, age=table["Age at Histological Diagnosis"])


def test_survival_on_the_real_clinical_table(clinic, tmp_path):
    options = {"time": "days", "scores": ["age"], "variables": ["Gender"], "regression": ["age", "Smoking status"]}
    figures = evaluate(
        clinic, tmp_path, label="Survival Status", positive=["Dead"], reference="Smoking status=nonsmoker", **options
    )
    value, margin = 0.5926233134262, Z * 0.0375275978754
    assert tuple(figures["age"]["c_index"].values()) == near(value, value - margin, value + margin)
    everyone, gender, *_ = load(tmp_path / "survival.csv")
    assert (everyone["Events"], everyone["Median"], float(everyone["Median 95% low"])) == ("63", "", 2408)
    assert float(gender["P, log-rank"]) == pytest.approx(0.000722507686446)
    ratios = {row.pop("Term"): tuple(map(float, row.values()))[:3] for row in load(tmp_path / "hazard-ratios.csv")}
    assert ratios == {
        "age": near(1.02355788762, 0.993387642495, 1.05464443536, within=1e-5),
        "Smoking status: Current against Nonsmoker": near(2.78447224507, 1.226068118569, 6.32369895779, within=1e-5),
        "Smoking status: Former against Nonsmoker": near(1.57853361674, 0.756084709073, 3.29562064842, within=1e-5),
    }
    assert (tmp_path / "kaplan-meier-gender.png").stat().st_size > 10_000
    with pytest.raises(InputError, match="last follow-up"):
        evaluate(clinic, tmp_path, label="Survival Status", positive=["Dead"], time="Time to Death (days)")


def test_a_stage_without_a_death_leaves_the_other_hazard_ratios_as_they_are_without_its_patients(clinic):
    staged = clinic[clinic["Pathological T stage"].str.startswith("T")]
    levels = ("T1a", "T1b", "T2a", "T2b", "T3", "T4", "Tis")
    variables = [Variable("age", "Age"), Variable("t", "T", levels)]

    def ratios(table):
        values = np.column_stack([table["age"], table["Pathological T stage"].map(levels.index)])
        found = hazard_ratios(table["days"], table["Survival Status"] == "Dead", values, variables)
        return {ratio.term: tuple(vars(ratio.ratio).values()) for ratio in found}

    staged = staged[(staged["Pathological T stage"] != "Tis") | (staged["Survival Status"] == "Alive")]
    whole, expected = ratios(staged), ratios(staged[staged["Pathological T stage"] != "Tis"])
    assert np.isnan(whole.pop("T: Tis against T1a")).all()
    assert whole == {term: near(*ratio, within=1e-4) for term, ratio in expected.items()}


def test_kappa_on_the_real_clinical_table(clinic, tmp_path):
    evaluate(clinic, tmp_path, label="Recurrence", agreement=[["Adjuvant Treatment", "Chemotherapy", "Radiation"]])
    three, _, outer, _ = load(tmp_path / "kappa.csv")
    assert float(three["Kappa"]) == pytest.approx(0.646572827417)
    found = (float(outer[f"Kappa{end}"]) for end in ("", " 95% low", " 95% high"))
    assert tuple(found) == near(0.426419466976, 0.279247359577, 0.573591574375, within=1e-6)
    assert cohens_kappa(A // 8, B // 8, "quadratic").value == pytest.approx(0.528795811518)
