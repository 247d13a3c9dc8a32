"""`train fusion`, `predict` and `recalibrate` from end to end, on a generated cohort."""

import csv
import json
import pickle
import shutil
from functools import partial

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import logit

from benchmarks.indented_cohort import write_indented_cohort
from lungworkup import InputError, measure_nodules, predict, recalibrate, run_batch, train_fusion
from lungworkup.cli import main
from lungworkup.model_file import read_arrays
from lungworkup.nodule.segmenter.inference import BUNDLED as SEGMENTER
from lungworkup.risk.fusion.training.cases import CaseCache
from lungworkup.risk.models import load_risk_model
from lungworkup.runtime.pool import map_cases

QUICK = {"epochs": 1, "folds": 2}


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def changed(cohort, name, change):
    rows = [row | change(number, row) for number, row in enumerate(rows_of(cohort))]
    with (path := cohort.with_name(name)).open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return path


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    table = write_indented_cohort(tmp_path_factory.mktemp("cohort"), 48)
    return changed(table, "split.csv", lambda number, _: {"split": "test" if number >= 32 else "train"})


@pytest.fixture(scope="module")
def trained(cohort):
    out = cohort.with_name("model")
    arguments = ["--label", "Indented", "--out", str(out), "--epochs", "1", "--folds", "2"]
    assert main(["train", "fusion", str(cohort), *arguments]) == 0
    return out


@pytest.fixture
def out(trained, tmp_path, monkeypatch):
    """A folder that holds every row's features, so that measuring one again is a failure."""
    shutil.copytree(trained / "cache", tmp_path / "cache")
    monkeypatch.setattr(CaseCache, "_compute", lambda *_: pytest.fail("a cached row was measured again"))
    return tmp_path


def test_indentation_is_learned_where_size_tells_nothing(trained):
    figures = json.loads((trained / "fusion.json").read_text())["figures"]["test"]
    assert figures["Fusion"]["auc"]["value"] > 0.9
    assert figures["Long axis"]["auc"]["value"] < 0.7
    compared = [row["Model"] for row in rows_of(trained / "test-auc.csv")]
    assert compared == ["Fusion", "Network", "Radiomics", "CT findings", "Pleural measures", "Long axis"]
    assert rows_of(trained / "features.csv")[0]["Group"] == "Pleural measures"
    assert "To know a proportion of 50% to within 0.05 takes 385 patients" in (trained / "report.html").read_text()


def test_shuffled_labels_are_not_learned(cohort, out):
    found = train_fusion(cohort, out, label="shuffled", **QUICK)["figures"]["test"]["Fusion"]["auc"]
    assert found["low"] <= 0.5 <= found["high"]


def test_nothing_is_fitted_on_held_out_rows(cohort, trained, out):
    def swapped(number, row):
        other = 79 - number
        return (
            {"indented": number // 2 % 2, "ct": f"{other}.nrrd", "mask": f"{other}-mask.nrrd"} if number >= 32 else {}
        )

    shutil.copytree(trained / "checkpoints", out / "checkpoints")
    card = train_fusion(changed(cohort, "swapped.csv", swapped), out, label="indented", **QUICK)
    (before, old_card), (after, _) = (read_arrays(folder / "fusion.safetensors", "fusion") for folder in (trained, out))
    assert card["figures"]["test"] != old_card["figures"]["test"]
    assert card["threshold"] == old_card["threshold"]
    assert before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before)


@pytest.mark.parametrize("protocol", ["calibrated", "paper"])
def test_training_predict_and_nodules_give_one_probability(cohort, out, protocol):
    groups = ["deep"] if protocol == "paper" else []
    card = train_fusion(cohort, out, label="large", protocol=protocol, groups=groups, **QUICK)
    assert any(name.startswith("deep_") for name in card["columns"]) == (protocol == "paper")
    expected = next(float(row["Fusion"]) for row in rows_of(out / "predictions.csv") if row["line"] == "42")
    model = out / "fusion.safetensors"
    (nodule,) = measure_nodules(cohort.with_name("40.nrrd"), mask=cohort.with_name("40-mask.nrrd"), model=model)
    assert logit(nodule["large"]) == pytest.approx(logit(expected), abs=0.02, rel=1e-3)
    shutil.copytree(out / "cache", out / "new" / "cache")
    predict(cohort, out / "new", model=model)
    scored = rows_of(out / "new" / "predictions.csv")[40]
    assert scored["large"] == rows_of(cohort)[40]["large"]
    assert float(scored["large_probability"]) == pytest.approx(nodule["large"], abs=1e-4)
    assert rows_of(out / "new" / "rows.csv")[0]["Rows"] == "16"


def test_a_model_is_carried_to_another_prevalence_and_site(cohort, out, monkeypatch):
    monkeypatch.setattr("lungworkup.batch.run.map_cases", partial(map_cases, seconds_each=0))
    train_fusion(cohort, out, label="indented", combat=True, groups=["pleura"])
    ct, mask, model = cohort.with_name("41.nrrd"), cohort.with_name("41-mask.nrrd"), out / "fusion.safetensors"

    def prediction(model):
        return measure_nodules(ct, mask=mask, model=model)[0].predictions["indented"]

    before = prediction(model)
    assert any("none that it knows" in caution for caution in before.cautions)
    at_sites = []
    for site in "AB":
        (table := out / "one.csv").write_text(f"case,ct,mask,site\nP,{ct},{mask},{site}")
        run_batch(table, out=out / "batch", model=model)
        at_sites.append(float(rows_of(out / "batch" / "nodules.csv")[0]["indented"]))
        shutil.copytree(out / "cache", out / site / "cache")
        assert at_sites[-1] == pytest.approx(predict(table, out / site, model=model)[0].probability)
    assert at_sites[0] != at_sites[1]
    recalibrate(model, out / "rare", prevalence=0.1)
    after = prediction(out / "rare" / "fusion.safetensors")
    assert logit(after.probability) - logit(before.probability) == pytest.approx(logit(0.1))
    assert logit(after.threshold) - logit(before.threshold) == pytest.approx(logit(0.1))
    shutil.copytree(out / "cache", out / "c" / "cache")
    assert recalibrate(model, out / "c", site="C", cohort=cohort)["sites"] == ["a", "b", "c"]
    assert not any("none that it knows" in caution for caution in prediction(out / "c" / "fusion.safetensors").cautions)
    with pytest.raises(InputError, match="does not know the site 'D'"):
        recalibrate(model, out / "d", site="D")
    with pytest.raises(InputError, match="holds the report of 'train fusion'"):
        recalibrate(out / "rare" / "fusion.safetensors", out, prevalence=0.2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda n, _: {"indented": "yes"}, "needs both outcomes"),
        (lambda n, _: {"indented": int(n < 5)}, "Too few events: 'indented' is yes in . training patients"),
        (lambda n, _: {"patient": "same" if n in (0, 40) else n}, "'same' is in more than one split"),
        (lambda n, _: {"ct": "gone.nrrd"} if n == 47 else {}, "line 49: there is no CT at"),
        (lambda n, _: {"mask": ""}, "needs its nodule"),
        (lambda n, _: {"indented": "PL1" if n % 2 else "PL0"}, "`positive`"),
    ],
)
def test_an_unusable_cohort_is_refused_before_any_work(cohort, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        train_fusion(changed(cohort, "bad.csv", change), tmp_path / "out", label="indented")
    assert not (tmp_path / "out").exists()


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_damaged_or_foreign_model_is_refused_and_runs_nothing(trained, tmp_path):
    good = trained / "fusion.safetensors"
    arrays, card = read_arrays(good, "fusion")
    contents = {"pickle": pickle.dumps(Marker(tmp_path / "ran")), "cut": good.read_bytes()[:-40], "empty": b""}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    for name, (own_arrays, own_card) in {
        "nan": (arrays | {"linear": arrays["linear"] * np.nan}, card),
        "short": (arrays | {"linear": np.zeros(999)}, card),
        "unknown": (arrays, card | {"columns": ["__import__"] * len(card["columns"])}),
        "huge": (arrays, card | {"architecture": card["architecture"] | {"shape": [10**4] * 3}}),
        "networks": (arrays, card | {"networks": 4}),
    }.items():
        save_file(own_arrays, tmp_path / name, {"card": json.dumps(own_card | {"format_version": 1})})
    for path in list(tmp_path.iterdir()):
        with pytest.raises(InputError, match="damaged"):
            load_risk_model(path)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="is a segmenter model"):
        load_risk_model(SEGMENTER)
