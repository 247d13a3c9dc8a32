import os
import re
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from benchmarks.invasiveness import made_up_cohort, noise_auc
from benchmarks.lidc_subsolid import write_table
from lungworkup import InputError, predict
from lungworkup.cli import main
from lungworkup.cohort import read_table
from lungworkup.model_file import read_arrays, write_arrays
from lungworkup.report import study
from lungworkup.risk.invasiveness import learners
from lungworkup.risk.invasiveness.learners import LEARNERS
from lungworkup.risk.invasiveness.model import KIND, MODEL_FILE, InvasivenessModel
from lungworkup.risk.invasiveness.predictors import probability_of
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.risk.invasiveness.training.train import train_invasiveness
from Testing.stats.study_tables import load, save

QUICK = {"label": "High risk", "jobs": 1, "resamples": 200, "repeats": 1}


@pytest.fixture
def untuned(monkeypatch):
    """Grids of one point need no inner folds, and figures that nobody reads need no drawing."""
    for learner in LEARNERS.values():
        monkeypatch.setattr(type(learner), "axes", {name: values[:1] for name, values in learner.axes.items()})
    monkeypatch.setattr(learners, "FOREST_TREES", 30)
    monkeypatch.setattr(study, "rendered", lambda *_: b"")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder, columns = tmp_path_factory.mktemp("invasiveness"), made_up_cohort(234)
    giveaways = dict.fromkeys(("malignancy_suspicion", "z_mm", "slice_thickness_mm"), columns["High risk"])
    table = save(folder / "nodules.csv", columns | giveaways | {"solid_threshold_hu": [-300] * 234})
    options = [
        "--label",
        "High risk",
        "--algorithms",
        "lr",
        "--test-share",
        "0.25",
        "--jobs",
        "2",
        "--out",
        str(folder / "out"),
    ]
    assert main(["train", "invasiveness", str(table), *options]) == 0
    return table, folder / "out"


def test_the_papers_two_models_are_made_from_its_variables_alone(trained):
    _, out = trained
    cards = [InvasivenessModel(out / f"invasiveness-{name}.safetensors").card for name in ("2d", "3d")]
    chosen = InvasivenessModel(out / MODEL_FILE).card
    assert chosen == max(cards, key=lambda card: card["out_of_fold"]["auc"]["value"])
    assert (chosen["outcome"], chosen["test"]["threshold"]) == ("High risk", chosen["threshold"])
    assert 0.65 < chosen["test"]["auc"]["value"] < 0.95
    assert {column for card in cards for column in card["columns"]} <= made_up_cohort(9).keys()
    sides = {(row["patient"], row["split"]) for row in load(out / "predictions.csv")}
    assert len(sides) == len(dict(sides)) < 234
    for stem in ("test-roc", "test-calibration", "test-decision", "test-importance-3d", "algorithms-2d"):
        assert (out / f"{stem}.png").stat().st_size > 10_000


@pytest.mark.usefixtures("untuned")
@pytest.mark.parametrize("algorithm", LEARNERS)
def test_the_file_gives_the_reported_probabilities_whatever_the_test_rows_were(algorithm, tmp_path):
    columns, other = made_up_cohort(120), made_up_cohort(120, seed=1)
    columns["lobe"], other["lobe"] = (
        np.where(columns["ctr"] > 0.4, "upper", ["middle", "lower"] * 60),
        ["lingula"] * 120,
    )
    columns["ctr"] = np.where(np.arange(120) % 9, columns["ctr"].astype(str), "")
    is_test = np.arange(120) >= 90
    fixed = {"patient": np.arange(120) // 2, "split": np.where(is_test, "test", "train")}
    changed = {
        name: np.where(is_test, np.array(other[name], str), cells.astype(str)) for name, cells in columns.items()
    }
    options = QUICK | {"columns": ["ctr", "mass_mg", "mean_hu", "spiculation", "lobe"], "algorithms": [algorithm]}
    first, second = (
        train_invasiveness(save(tmp_path / f"{name}.csv", cells | fixed), tmp_path / name, **options)
        for name, cells in (("a", columns), ("b", changed))
    )
    assert {key for key in first if first[key] != second[key]} == {"test", "test_looks"}
    np.testing.assert_equal(*(load_file(tmp_path / name / MODEL_FILE) for name in "ab"))
    model, rows = InvasivenessModel(tmp_path / "a" / MODEL_FILE), read_table(tmp_path / "a.csv")[90:]
    reported = [float(row[algorithm.upper()]) for row in load(tmp_path / "a" / "predictions.csv")[90:]]
    predictions = [model.predict(row.cells) for row in rows]
    assert [prediction.probability for prediction in predictions] == pytest.approx(reported)
    starts = [logit(prediction.probability) - sum(prediction.drivers.values()) for prediction in predictions]
    assert starts == pytest.approx([starts[0]] * 30)


@pytest.mark.usefixtures("untuned")
def test_noise_has_an_auc_of_a_half_unless_it_is_screened_first():
    # One cohort's AUC has an SD of 0.075, so this allows three standard errors.
    assert np.mean([noise_auc(80, ["lr"], seed) for seed in range(20)]) == pytest.approx(0.5, abs=0.05)
    assert noise_auc(80, ["lr"], 0, screen_first=True) > 0.75


def test_the_arrays_predict_as_the_libraries_do(monkeypatch):
    monkeypatch.setattr(learners, "FOREST_TREES", 200)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 4)).round(1).astype(np.float32)
    sample = Sample(rows, rows[:, 0] * rows[:, 1] + rows[:, 2] + rng.normal(size=150) > 0.3, np.arange(150))
    for name in ("xgb", "lgbm"):
        learner = LEARNERS[name]
        for settings, own in list(zip(learner.grid, learner.scores(sample, rows, 0), strict=True))[::5]:
            assert learner.fit(sample, settings, 0)(rows) == pytest.approx(own, abs=1e-4)
    margins = SVC(gamma=1 / 4, C=16, class_weight="balanced").fit(rows, sample.truth).decision_function(rows)
    assert LEARNERS["svm"].scores(sample, rows, 0)[-1] == pytest.approx(margins, abs=1e-6)
    assert np.corrcoef(LEARNERS["svm"].fit(sample, LEARNERS["svm"].grid[-1], 0)(rows), margins)[0, 1] > 0.999
    for settings, own in list(zip(LEARNERS["rf"].grid, LEARNERS["rf"].scores(sample, rows, 0), strict=True))[::5]:
        theirs = RandomForestClassifier(200, random_state=0, **settings).fit(rows, sample.truth).predict_proba(rows)
        assert np.abs(probability_of(own) - theirs[:, 1]).mean() < 0.03


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_patients_whole_and_hold_both_outcomes(seed):
    rng = np.random.default_rng(seed)
    patients = np.concatenate([np.arange(30), rng.integers(30, size=20)])
    truth = (patients < 5) & ((np.arange(50) < 30) | (rng.random(50) < 0.5))
    folds = Sample(np.zeros((50, 1)), truth, patients).folds(seed)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(50))
    assert all(len(set(truth[held])) == 2 and not set(patients[fit]) & set(patients[held]) for fit, held in folds)


def test_a_nodule_unlike_the_training_data_gets_a_caution_or_a_reason(trained):
    table, out = trained
    model, usual = InvasivenessModel(out / "invasiveness-2d.safetensors"), read_table(table)[0].cells
    column = next(name for name in ("ctr", "solid_long_axis_mm") if name in model.columns)
    assert model.predict(usual | {column: 0}).cautions == ()
    cautioned = {
        "outside the training range": {column: 900.0},
        "is empty": {column: None},
        "was -300": {"solid_threshold_hu": -160},
    }
    for words, change in cautioned.items():
        assert words in " ".join(model.predict(usual | change).cautions)
    without = {name: cell for name, cell in usual.items() if name != column}
    refused = {"subsolid nodules only": usual | {"type": "solid"}, "also needs": without}
    refused |= {"as a number": usual | {column: "big"}, "Too much is unknown": dict.fromkeys(usual)}
    for words, values in refused.items():
        assert (model.predict(values).probability, words in model.predict(values).missing) == (None, True)


@pytest.mark.usefixtures("untuned")
@pytest.mark.parametrize("columns", [["ctr", "mass_mg", "mean_hu"], ["age"]])
def test_training_rows_are_recognised_however_the_table_is_saved_again(columns, tmp_path):
    def coin_tosses(count, seed):
        rng = np.random.default_rng(seed)
        drawn = {"High risk": rng.integers(2, size=count), "age": rng.integers(30, 90, count)}
        return pd.DataFrame(made_up_cohort(count, seed) | drawn | {"patient": 1000 * seed + np.arange(count)})

    def validated_rows(table):
        said = []
        scored = predict(table, tmp_path / "scored", model=tmp_path / "model" / MODEL_FILE, say=said.append)
        assert scored.to_dataframe()["High risk_probability"].tolist() == pytest.approx([p.probability for p in scored])
        found = re.search(r"on (\d+) rows", " ".join(said))
        return int(found[1]) if found else 0

    own, other = coin_tosses(120, 1), coin_tosses(60, 2)
    train_invasiveness(own, tmp_path / "model", **QUICK, columns=columns, algorithms=["rf"])
    resaved = own.sample(frac=1, random_state=0).assign(patient=np.arange(120))[[*columns, "High risk", "patient"]]
    resaved.to_csv(tmp_path / "resaved.csv", sep=";", decimal=",", float_format="%.9g", index=False)
    assert validated_rows(tmp_path / "resaved.csv") == 0
    assert validated_rows(other) == 60
    if len(columns) > 1:
        assert validated_rows(pd.concat([own[:7], other])) == 60


@pytest.mark.usefixtures("untuned")
def test_each_model_is_scored_in_each_named_set_in_training_and_in_predict(tmp_path):
    frame = pd.DataFrame(made_up_cohort(160) | {"patient": np.arange(160), "note": "mine"})
    frame["split"] = np.repeat(["train", "train", "internal test", "北京"], 40)
    card = train_invasiveness(frame, tmp_path / "model", **QUICK, algorithms=["lr"], by="type")
    predict(frame, tmp_path / "new", model=tmp_path / "model" / MODEL_FILE)
    trained, again = (
        {
            (row["Set"], row["Model"].replace("Model", card["name"])): row["AUC"]
            for row in load(tmp_path / name / "comparison.csv")
        }
        for name in ("model", "new")
    )
    assert again.keys() == set(product(["internal test", "北京"], ["2D-LR", "3D-LR", "Long axis"]))
    assert again.items() <= trained.items()
    last = load(tmp_path / "model" / "predictions.csv")[-1]
    assert (last["split"], last["note"]) == ("北京", "mine")


@pytest.mark.usefixtures("untuned")
def test_without_a_split_every_patient_is_cross_validated_and_learned_from(tmp_path):
    options = QUICK | {"repeats": 2, "algorithms": ["lr", "svm"], "columns": ["ctr", "mean_hu"]}
    card = train_invasiveness(pd.DataFrame(made_up_cohort(90)), tmp_path, **options, where="long_axis_mm>10")
    assert (card["test"], card["out_of_fold"]["cases"]) == (None, sum(made_up_cohort(90)["long_axis_mm"] > 10))
    assert "repeated 2 times" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_predicting_imports_no_research_package(trained):
    script = (
        "import sys; from lungworkup.risk.invasiveness.model import InvasivenessModel as M; m = M(sys.argv[1]);"
        "assert m.predict(dict.fromkeys(m.columns, 1)).probability;"
        "assert not {'sklearn', 'xgboost', 'lightgbm', 'statsmodels', 'matplotlib', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script, trained[1] / MODEL_FILE], check=True)


@pytest.mark.usefixtures("untuned")
def test_a_damaged_file_is_refused(trained, tmp_path):
    train_invasiveness(trained[0], tmp_path, **QUICK, columns=["ctr", "mass_mg"], algorithms=["rf"])
    arrays, card = read_arrays(path := tmp_path / MODEL_FILE, KIND)
    damaged = [(arrays | {name: array.ravel()[1:]}, card) for name, array in arrays.items() if "roots" not in name]
    damaged += [(arrays | {name: arrays[name] + 10**6}, card) for name in ("predictor.feature", "encoding.source")]
    damaged += [(arrays | {"predictor.left": np.zeros_like(arrays["predictor.left"])}, card)]
    damaged += [(arrays | {"predictor.value": arrays["predictor.value"] * np.nan}, card)]
    damaged += [(arrays, card | {key: None}) for key in ("columns", "inputs", "threshold", "predictor")]
    for content, description in damaged:
        write_arrays(path, KIND, content, description)
        with pytest.raises(InputError, match="damaged"):
            InvasivenessModel(path)


@pytest.mark.usefixtures("untuned")
def test_a_sealed_test_set_stays_unseen_and_a_second_look_is_called_out(trained, tmp_path):
    def page(*columns, **options):
        train_invasiveness(trained[0], tmp_path, **QUICK, algorithms=["lr"], columns=columns, **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    assert "gives the label away" in page("malignancy_suspicion", "ctr", sealed=True)
    assert not list(tmp_path.glob("*test*"))
    assert {row["LR"] for row in load(tmp_path / "predictions.csv") if row["split"] == "test"} == {""}
    assert "different test results" not in page("ctr", test_share=0.25) + page("ctr", test_share=0.25)
    assert "2 different test results" in page("ctrv_*", test_share=0.25)


@pytest.mark.usefixtures("untuned")
def test_the_test_patients_are_the_same_whichever_predictors_are_tried(tmp_path):
    more = {"cT": ["T1a", "T1b"] * 50, "cea": ["", *range(99)], "batch_error": [""] * 99 + ["No scan."]}
    table, splits, said = save(tmp_path / "t.csv", made_up_cohort(100) | more), [], []
    for columns in (["ctr", "cT"], ["cea"]):
        train_invasiveness(table, tmp_path, **QUICK, algorithms=["lr"], columns=columns, sealed=True, say=said.append)
        splits.append({row["line"]: row["split"] for row in load(tmp_path / "predictions.csv")})
    assert (splits[0].keys() - splits[1].keys(), splits[0] | splits[1]) == ({"2"}, splits[0])
    assert "Left out: 1 that the batch could not measure." in said[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"High risk": [1] * 8 + [0] * 92}, {}, r"yes in \d training patients"),
        ({"patient": np.arange(100) // 2, "split": ["train", "test"] * 50}, {}, "more than one split"),
        ({"patient": None, "Hospital no.": np.arange(100) // 2}, {}, "`patient`"),
        ({"patient": None, "case": np.arange(100), "HospitalID": np.arange(100) // 2}, {}, "`patient`"),
        ({"ctr": [0.5] * 99 + ["small"]}, {}, "line 101"),
        ({"date": [f"{day} May" for day in range(100)]}, {"also": ["date"]}, "different texts"),
        ({"same": [3] * 100}, {"columns": ["same"]}, "varies"),
        ({}, {"columns": ["ctr", "high risk"]}, "cannot be a predictor"),
        ({}, {"algorithms": ["cnn"]}, "no algorithm"),
        ({}, {"test_share": 1}, "test share"),
    ],
)
def test_bad_input_is_refused_before_any_long_work(tmp_path, change, options, message):
    columns = {name: cells for name, cells in (made_up_cohort(100) | change).items() if cells is not None}
    with pytest.raises(InputError, match=message):
        train_invasiveness(save(tmp_path / "t.csv", columns), tmp_path / "out", **QUICK | options)
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("untuned")
def test_a_booster_that_cannot_be_loaded_is_named_and_stops_no_other_algorithm(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(InputError, match="LightGBM cannot be loaded"):
        train_invasiveness(trained[0], tmp_path, **QUICK, columns=["ctr"])
    assert train_invasiveness(trained[0], tmp_path, **QUICK, columns=["ctr"], algorithms=["rf"])["name"] == "RF"


def test_the_radiogenomics_table_is_used_as_its_authors_saved_it(data, tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "FOREST_TREES", 20)
    table, label = data / "tables" / "nsclc-radiogenomics.csv", "Pleural invasion (elastic, visceral, or parietal)"
    with pytest.raises(InputError, match="`columns`"):
        train_invasiveness(table, tmp_path, label=label)
    columns = ["Age*", "Weight (lbs)", "Gender", "Ethnicity", "Smoking status", "Pack Years", "%GG", "Tumor Location*"]
    card = train_invasiveness(table, tmp_path, label=label, columns=columns, jobs=1, test_share=0.25)
    assert card["out_of_fold"]["cases"] + card["test"]["cases"] == 159
    assert "Left out: 52 without a value" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert [row["Model"] for row in load(tmp_path / "algorithms.csv")] == ["LR", "SVM", "RF", "XGB", "LGBM"]


@pytest.mark.usefixtures("data", "untuned")
@pytest.mark.skipif("LUNGWORKUP_CORPUS" not in os.environ, reason="LUNGWORKUP_CORPUS is not set")
def test_our_measurements_of_lidc_nodules_predict_the_readers_rating(tmp_path):
    write_table(Path(os.environ["LUNGWORKUP_CORPUS"]), tmp_path / "lidc.csv", splits=("train",), min_readers=3)
    card = train_invasiveness(tmp_path / "lidc.csv", tmp_path, label="suspicious", jobs=1)
    assert card["out_of_fold"]["auc"]["low"] > 0.5
