import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from lungworkup import InputError
from lungworkup.cli import main
from lungworkup.cohort import read_table
from lungworkup.evaluation.evaluate import evaluate
from lungworkup.report import study
from lungworkup.stats.threshold import youden_threshold
from lungworkup.stats.variables import variable_in
from Testing.stats.study_tables import load, save


@pytest.fixture
def columns():
    rng = np.random.default_rng(0)
    truth, size = np.arange(120) % 3 == 0, rng.lognormal(2, 0.4, 120)
    return {
        "patient": np.arange(120) // 2,
        "invasion": np.where(truth, "Yes", "No"),
        "model": expit(2 * truth + rng.normal(size=120) - 1.5),
        "reader": np.where(truth + rng.normal(size=120) > 0.5, "yes", "no"),
        "size": (size + 4 * truth).round(1),
        "size again": (size + 4 * truth + rng.normal(size=120)).round(1),
        "site": rng.choice(["A", "B", "C"], 120),
    }


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(study, "rendered", lambda *_: b"")


def test_a_rerun_leaves_no_figure_of_the_earlier_one_and_a_reader_study_keeps_out(columns, tmp_path, undrawn, capsys):
    table, out = save(tmp_path / "t.csv", columns), tmp_path / "out"
    evaluate(table, out, label="invasion", scores=["model", "reader"])
    assert (out / "scores-mcnemar.csv").exists()
    for folder in (out, tmp_path / "fresh"):
        evaluate(table, folder, label="invasion", scores=["size"])
    assert {file.name for file in out.iterdir()} == {file.name for file in (tmp_path / "fresh").iterdir()}
    ratings = {"reader": [1] * 120, "treatment": [1] * 120, "case": np.arange(120), "rating": columns["model"]}
    long = save(tmp_path / "long.csv", ratings | {"truth": columns["invasion"]})
    assert main(["reader-study", "analyse", str(long), "--out", str(out)]) == 2
    assert "holds the report of 'evaluate'" in capsys.readouterr().err


def test_a_file_of_the_users_own_is_not_replaced_by_a_result_of_its_name(columns, tmp_path, undrawn):
    table, own = save(tmp_path / "t.csv", columns), tmp_path / "baseline.csv"
    own.write_text("mine")
    evaluate(table, tmp_path, label="invasion", scores=["model"])
    evaluate(table, tmp_path, label="invasion", variables=["size"])
    assert (tmp_path / "baseline-kept-1.csv").read_text() == "mine"


def test_one_command_gives_every_table_and_figure(columns, tmp_path):
    name = "=<script>$x$"
    table, out = save(tmp_path / "t.csv", columns | {name: columns["size"]}), tmp_path / "out"
    options = ["--score", "model", "reader", name, "--variables", "size", "size again", "reader", "site"]
    options += ["--group", "site", "--agreement", "size", "size again", "--out", str(out)]
    assert main(["evaluate", str(table), "--label", "invasion", *options]) == 0
    model, reader, size = load(out / "metrics.csv")
    assert float(model["auc"]) == pytest.approx(roc_auc_score(columns["invasion"] == "Yes", columns["model"]))
    assert float(model["auc_low"]) < float(model["auc"]) < float(model["auc_high"])
    assert (model["patients"], reader["threshold"], reader["brier"], size["score"]) == ("60", "0.5", "", f"'{name}")
    for figure in ("scores-roc", "scores-calibration", "scores-decision", "odds-ratios"):
        assert b"<svg" in (out / f"{figure}.svg").read_bytes()
        assert (out / f"{figure}.png").read_bytes().startswith(b"\x89PNG")
    for stem in ("scores-auc-differences", "scores-mcnemar", "baseline", "baseline-groups", "spearman", "odds-ratios"):
        assert load(out / f"{stem}.csv")
    assert float(load(out / "icc.csv")[0]["ICC(2,1), absolute agreement"]) > 0.9
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "optimistic" in page


@pytest.mark.usefixtures("undrawn")
def test_with_a_split_only_test_rows_count_and_the_threshold_is_from_the_others(columns, tmp_path):
    is_test, truth = np.arange(120) >= 80, columns["invasion"] == "Yes"
    table = save(tmp_path / "t.csv", columns | {"split": np.where(is_test, "test", "train")})
    found = evaluate(table, tmp_path, label="invasion", scores=["model"])["model"]
    assert found["auc"]["value"] == pytest.approx(roc_auc_score(truth[is_test], columns["model"][is_test]))
    assert found["threshold"] == youden_threshold(truth[~is_test], columns["model"][~is_test])
    found = evaluate(table, tmp_path, label="invasion", scores=["model"], split="all", thresholds=[0.3])["model"]
    assert (found["cases"], found["threshold"]) == (120, 0.3)


@pytest.mark.usefixtures("undrawn")
def test_grades_gaps_and_measurements_are_read_for_what_they_are(columns, tmp_path):
    grades = np.where(columns["invasion"] == "Yes", "G3", "G1")
    ctr = ["Not collected", "n.d.", *columns["model"][2:]]
    table = save(tmp_path / "t.csv", {"grade": grades, "ctr": ctr})
    found = evaluate(table, tmp_path, label="Grade", scores=["ctr"], positive=["g3"], missing=["N.D."])["ctr"]
    assert (found["cases"], found["with_outcome"], "brier" in found) == (118, 39, False)
    assert [row["Line"] for row in load(tmp_path / "left-out.csv")] == ["2", "3"]


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(
    ("changed", "options", "message"),
    [
        ({"invasion": ["Yes"] * 120}, {}, "yes in all 120"),
        ({"invasion": ["high", "low"] * 60}, {}, "`positive`"),
        ({"model": ["0.2"] * 119 + ["high"]}, {}, "line 121: 'high' .* not a number"),
        ({"split": ["train", "test"] * 60}, {}, "in both the test and the train"),
        ({"split": ["internal"] * 60 + ["external"] * 60}, {}, "`split`"),
        ({"patient": ["unknown"] * 120}, {}, "who the patient is"),
        ({}, {"positive": ["G3"]}, "No row has the value 'G3'"),
        ({}, {"thresholds": [0.1, 0.2]}, "one threshold"),
        ({}, {"scores": ["model", "Model"]}, "named twice"),
        ({}, {"scores": ["absent"]}, "absent"),
        ({}, {"scores": []}, "nothing to evaluate"),
        ({}, {"resamples": 0}, "resamples"),
        ({}, {"agreement": [["size"]]}, "two or more readers"),
        ({}, {"where": "site=D"}, "No row has the value 'D' in the column 'site', which has A, B, C"),
        ({}, {"where": "size>big"}, "needs a number"),
        ({}, {"where": "site"}, "must be a condition"),
        ({}, {"regression": ["site"], "reference": "site=D"}, "can be one of"),
        ({}, {"time": "size"}, "one row a patient"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(columns, tmp_path, changed, options, message):
    table = save(tmp_path / "t.csv", columns | changed)
    with pytest.raises(InputError, match=message):
        evaluate(table, tmp_path / "out", **{"label": "invasion", "scores": ["model"], "resamples": 100} | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("undrawn")
def test_a_table_that_has_the_name_of_a_result_is_not_overwritten(columns, tmp_path):
    before = (table := save(tmp_path / "metrics.csv", columns)).read_bytes()
    with pytest.raises(InputError, match="overwrite"):
        evaluate(table, tmp_path, label="invasion", scores=["model"])
    assert (list(tmp_path.iterdir()), table.read_bytes()) == ([table], before)


def test_an_empty_score_is_named_and_a_category_is_one_however_it_is_typed(tmp_path):
    kinds = ("solid", "Solid.", "\uff53\uff4f\uff4c\uff49\uff44", "hazy")
    lines = ["y,size,brock,kind", *(f"{n % 2},{n},,{kinds[n % 4]}" for n in range(8))]
    (table := tmp_path / "table.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match="8 without a value of 'brock'"):
        evaluate(table, tmp_path / "out", label="y", scores=["size", "brock"])
    assert variable_in(read_table(table), "kind").levels == ("solid", "hazy")


@pytest.mark.usefixtures("undrawn")
def test_a_rare_level_loses_only_its_own_odds_ratio(columns, tmp_path):
    kind = np.where(columns["model"] > 0.5, "b", "a").astype("U4")
    kind[[0, 3]] = "rare"
    frame = pd.DataFrame(columns | {"kind": kind})
    evaluate(frame, tmp_path / "with", label="invasion", variables=["size", "kind"])
    evaluate(frame[kind != "rare"], tmp_path / "without", label="invasion", variables=["size", "kind"])
    found, expected = (
        {row["Term"]: row["Odds ratio"] for row in load(tmp_path / name / "odds-ratios.csv")}
        for name in ("with", "without")
    )
    assert found.pop("kind: rare against a") == ""
    assert len(found) == 2
    assert {term: float(ratio) for term, ratio in found.items()} == pytest.approx(
        {term: float(ratio) for term, ratio in expected.items()}, rel=1e-4
    )


@pytest.mark.usefixtures("undrawn")
def test_a_laboratory_limit_ranks_beyond_the_measured_values(columns, tmp_path):
    cea = columns["size"].clip(5.9, 15.1)
    cells = np.select([cea < 6, cea > 15], ["<6", "> 15"], cea.astype(str))
    figures = evaluate(
        pd.DataFrame(columns | {"CEA": cells}), tmp_path, label="invasion", scores=["CEA"], variables=["CEA"]
    )
    (row,) = figures.to_dataframe().to_dict("records")
    assert (row["cases"], row["auc"]) == (120, pytest.approx(roc_auc_score(columns["invasion"] == "Yes", cea)))
    assert "given as a limit" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("theirs", ["given_Spiculation", "Spiculated"])
def test_the_radiologists_sign_wins_over_the_proposal_beside_it(columns, theirs, tmp_path):
    signs = {theirs: np.where(columns["invasion"] == "Yes", "+", "-"), "spiculation": columns["reader"]}
    frame = pd.DataFrame(columns | signs | {"set_by_reader": ""})
    assert evaluate(frame, tmp_path, label="invasion", scores=["spiculation"])["spiculation"]["auc"]["value"] == 1
    assert evaluate(frame, tmp_path, label=theirs, scores=["spiculation"])["spiculation"]["auc"]["value"] < 0.9


@pytest.mark.usefixtures("undrawn")
def test_a_filter_and_a_subgroup_give_what_the_table_of_those_rows_gives(columns, tmp_path):
    frame, options = pd.DataFrame(columns), {"label": "invasion", "scores": ["model"], "resamples": 100}
    evaluate(frame, tmp_path / "by", by="site", regression=["size"], **options)
    for where, query in (
        (["site=b"], "site == 'B'"),
        (["site=A", "site=C", "size <= 9.5"], "site != 'B' and size <= 9.5"),
        (["site!=A", "reader=1"], "site != 'A' and reader == 'yes'"),
    ):
        assert evaluate(frame, tmp_path / "a", where=where, **options) == evaluate(
            frame.query(query), tmp_path / "b", **options
        )
    found = evaluate(frame, tmp_path / "b", where={"site": "B"}, regression=["size"], **options)
    subgroup = load(tmp_path / "by" / "subgroups.csv")[1]
    assert (subgroup["Subgroup"], float(subgroup["AUC"])) == ("site: B", found["model"]["auc"]["value"])
    ratios = "odds-ratios-prespecified.csv"
    assert load(tmp_path / "by" / f"by-site-b-{ratios}") == load(tmp_path / "b" / ratios)


@pytest.mark.usefixtures("undrawn")
def test_table_1_has_a_total_stages_in_order_and_each_patients_age_once(columns, tmp_path):
    patients = np.minimum(np.arange(120), 59)
    more = {"patient": patients, "age": 30 + patients, "stage": ["T2a", "T2a", "T10", "T1a", "Tis", "T1b"] * 20}
    evaluate(
        pd.DataFrame(columns | more), tmp_path, label="invasion", variables=["age", "stage"], reference={"stage": "t1a"}
    )
    age, _, *stages = load(tmp_path / "baseline.csv")
    assert (age["Variable"], age["All (n=120)"].split()[0]) == ("age (per patient)", "59.5")
    assert [row["Variable"].strip() for row in stages] == ["Tis", "T1a", "T1b", "T2a", "T10"]
    assert stages[3]["All (n=120)"] == "40 (33.3%)"
    assert load(tmp_path / "odds-ratios-univariable.csv")[1]["Term"] == "stage: Tis against T1a"


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(("rows", "verdict"), [(4, "is not shown to be better"), (12, "is better")])
def test_a_perfect_score_beats_chance_only_on_enough_rows(rows, verdict, tmp_path):
    evaluate(pd.DataFrame({"y": np.arange(rows) >= rows / 2, "x": np.arange(rows)}), tmp_path, label="y", scores="x")
    assert f"and {verdict} than chance" in (tmp_path / "report.html").read_text(encoding="utf-8")
