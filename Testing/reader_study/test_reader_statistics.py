"""The analysis, against published figures and plain calculations."""

import numpy as np
import pytest
from scipy import stats

from lungworkup.cli import main
from lungworkup.reader_study.long_table import read_long_table
from lungworkup.reader_study.measures import Measure, measures_of
from lungworkup.reader_study.obuchowski_rockette import ratio_covariance, reader_difference
from lungworkup.schema.errors import InputError
from lungworkup.stats.auc import delong_covariance
from Testing.reader_study.made_up_study import read_csv, write_table


def long_rows(readers=3, cases=20, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {"reader": reader, "treatment": name, "case": case, "truth": case % 2}
        | {"rating": int(np.clip(round(rng.normal(1 + gain * (case % 2), 1.2)), 0, 4))}
        for reader in range(1, readers + 1)
        for name, gain in (("assisted", 2.2), ("unassisted", 1.2))
        for case in range(cases)
    ]


def test_van_dykes_study_gives_the_published_result(data, tmp_path, capsys):
    assert main(["reader-study", "analyse", str(data / "tables" / "van-dyke.csv"), "--out", str(tmp_path)]) == 0
    (row,) = read_csv(tmp_path / "comparison.csv")
    published = {"Treatment 1": 0.897037, "Treatment 2": 0.940837, "F": 4.484854, "P": 0.051233}
    assert {name: float(row[name]) for name in published} == pytest.approx(published, abs=5e-7)
    assert float(row["df"]) == pytest.approx(15.06611, abs=5e-6)
    assert "P = 0.051" in capsys.readouterr().out
    # Its scale is 1 to 5, where 3 does not mean what it does of 0 to 4.
    assert "give --positive-from" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("seed", range(5))
def test_the_test_is_that_of_the_analysis_of_variance(seed):
    rng = np.random.default_rng(seed)
    readers, truth = int(rng.integers(2, 8)), np.arange(40) % 2 == 0
    scores = truth + rng.normal(size=(2, 1, 40)) * (seed % 2) + rng.normal(size=(2, readers, 40))
    areas, covariance = delong_covariance(truth, scores.reshape(-1, 40))
    table, blocks, others = areas.reshape(2, -1), covariance.reshape(2, readers, 2, -1), ~np.eye(readers, dtype=bool)
    treatments = readers * table.mean(axis=1).var(ddof=1)
    residue = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    interaction = (residue**2).sum() / (readers - 1)
    cov2, cov3 = np.mean([blocks[n, :, n][others] for n in (0, 1)]), blocks[0, :, 1][others].mean()
    denominator = interaction + readers * max(cov2 - cov3, 0)
    freedom = denominator**2 / (interaction**2 / (readers - 1))
    test = reader_difference(areas, covariance)
    assert (test.f, test.freedom) == pytest.approx((treatments / denominator, freedom))
    assert test.p == pytest.approx(stats.f.sf(test.f, 1, freedom))


def test_without_an_effect_about_one_study_in_twenty_is_significant():
    rng, truth, significant = np.random.default_rng(0), np.arange(80) % 2 == 0, []
    for _ in range(600):
        skill = 1.2 + rng.normal(0, 0.3, (1, 5, 1)) + rng.normal(0, 0.25, (2, 5, 1))
        scores = skill * truth + sum(rng.normal(0, 0.6, shape) for shape in (80, (2, 1, 80), (2, 5, 80)))
        significant.append(reader_difference(*delong_covariance(truth, scores.reshape(10, 80))).p < 0.05)
    assert 0.025 < np.mean(significant) < 0.08


def test_repeating_a_patients_cases_adds_no_certainty():
    counts = np.random.default_rng(0).integers(2, size=(3, 30)).astype(float)
    _, once = ratio_covariance(counts, np.ones(30), None)
    _, twice = ratio_covariance(np.tile(counts, 2), np.ones(60), np.tile(np.arange(30), 2))
    assert once == pytest.approx(np.cov(counts) / 30)
    assert twice == pytest.approx(once)


def test_a_readers_sensitivity_and_its_test_are_the_textbooks(tmp_path):
    readings = read_long_table(write_table(tmp_path / "t.csv", long_rows(cases=60)))
    (first, second), sensitivity = readings.pairs()[0], measures_of(readings)[2]
    assert (first.round, second.round) == ("unassisted", "assisted")
    before, after = (series.ratings[readings.truth] >= 3 for series in (first, second))
    assert sensitivity.of(first).value == before.mean()
    exact = stats.binomtest(int((after & ~before).sum()), int((after != before).sum())).pvalue
    assert sensitivity.p(first, second) == pytest.approx(exact)


def test_the_order_of_the_rows_and_the_spelling_of_names_change_nothing(tmp_path):
    rows = long_rows()
    mixed = [
        rows[n] | {"treatment": rows[n]["treatment"].upper() if n % 3 else rows[n]["treatment"]}
        for n in np.random.default_rng(0).permutation(len(rows))
    ]
    tests = [
        Measure(readings).difference(readings.pairs()).p
        for readings in (read_long_table(write_table(tmp_path / "t.csv", table)) for table in (rows, mixed))
    ]
    assert tests[0] == pytest.approx(tests[1])


def test_gaps_are_left_out_and_said(tmp_path):
    rows = long_rows()[:-15]
    rows[0]["rating"] = "NA"
    readings = read_long_table(write_table(tmp_path / "t.csv", rows))
    assert (len(readings.cases), len(readings.series), len(readings.pairs())) == (19, 5, 2)
    assert readings.cautions == [
        "Left out: Reader 3 in 'unassisted', with 5 of 20 cases rated.",
        "Cases left out for lack of the truth or of a rating: 1.",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": 1}, "has another truth on line"),
        ({"case": 2}, "is also on line"),
        ({"rating": "high"}, "is not a number"),
        ({"reader": ""}, "the reader or the case is empty"),
        ({"treatment": "third"}, "choose two with `compare`"),
    ],
)
def test_a_table_that_contradicts_itself_is_refused(tmp_path, change, message):
    rows = long_rows()
    with pytest.raises(InputError, match=message):
        read_long_table(write_table(tmp_path / "t.csv", [rows[0] | change, *rows[1:]]))


def test_one_reader_gets_no_interval_for_readers_in_general(tmp_path):
    readings = read_long_table(write_table(tmp_path / "t.csv", long_rows(readers=1)))
    assert np.isnan(Measure(readings).difference(readings.pairs()).p)
    assert main(["reader-study", "analyse", str(tmp_path / "t.csv"), "--out", str(tmp_path)]) == 0
    (row,) = read_csv(tmp_path / "auc.csv")
    assert 0 < float(row["P"]) <= 1


def test_a_given_threshold_counts_for_more_than_the_tables_calls(tmp_path):
    table = write_table(tmp_path / "t.csv", [row | {"call": int(row["rating"] >= 3)} for row in long_rows()])
    for least in (None, 2):
        series = read_long_table(table, positive_from=least).series[0]
        assert series.calls.tolist() == (series.ratings >= (least or 3)).tolist()
