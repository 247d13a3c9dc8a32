"""`train fusion`, `predict` and `recalibrate` from end to end, on a generated cohort."""

import csv
import json
import pickle
import shutil
from functools import partial
from itertools import product

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import logit

from benchmarks.indented_cohort import write_indented_cohort
from lungworkup import InputError, measure_nodules, predict, recalibrate, run_batch, train_fusion
from lungworkup.cli import main
from lungworkup.model_file import read_arrays, read_card
from lungworkup.nodule.segmenter.inference import BUNDLED as SEGMENTER
from lungworkup.risk.fusion.training.cases import CaseCache
from lungworkup.risk.models import BUNDLED, load_risk_model
from lungworkup.runtime.pool import map_cases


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
    arguments = ["--label", "Indented", "--out", str(out), "--by", "pleural_relation", "site"]
    assert main(["train", "fusion", str(cohort), *arguments]) == 0
    return out


@pytest.fixture
def out(trained, tmp_path, monkeypatch):
    """A folder that holds every row's features, so that measuring one again is a failure."""
    shutil.copytree(trained / "cache", tmp_path / "cache")
    monkeypatch.setattr("lungworkup.report.study.rendered", lambda *_: b"")
    monkeypatch.setattr(CaseCache, "_compute", lambda *_: pytest.fail("a cached row was measured again"))
    return tmp_path


def test_indentation_is_learned_where_size_tells_nothing(trained):
    figures = json.loads((trained / "fusion.json").read_text())["figures"]["test"]
    assert figures["Fusion"]["auc"]["value"] > 0.9
    assert figures["Long axis"]["auc"]["value"] < 0.7
    compared = [row["Model"] for row in rows_of(trained / "test-auc.csv")]
    assert compared == ["Fusion", "Long axis", "Network", "Radiomics", "CT findings", "Pleural measures"]
    assert {row["Subgroup"] for row in rows_of(trained / "subgroups.csv")} >= {"site: A", "pleural_relation: tag"}
    iccs = {row["Feature"]: float(row["ICC"] or 0) for row in rows_of(trained / "stability.csv")}
    assert 0 < sum(icc >= 0.75 for icc in iccs.values()) < len(iccs)
    assert rows_of(trained / "features.csv")[0]["Group"] == "Pleural measures"
    assert "To know a proportion of 50% to within 0.05 takes 385 patients" in (trained / "report.html").read_text()


def test_without_a_split_all_are_cross_validated_and_shuffled_labels_are_called_chance(cohort, out):
    table, said = cohort.with_name("cohort.csv"), []
    card = train_fusion(table, out, label="shuffled", groups=["findings", "pleura"], repeats=2, say=said.append)
    found = card["figures"]["train"]["Fusion"]
    assert (list(card["figures"]), found["cases"], card["training"]["nodules"]) == (["train"], 48, 48)
    assert found["auc"]["low"] <= 0.5
    for words in ("not shown to be better than chance", "no better than size"):
        assert words in said[-1]
        assert words in (out / "report.html").read_text(encoding="utf-8").partition("<h2>")[0]
    assert "no better than chance" in card["meaning"]
    shutil.copytree(out / "cache", out / "again" / "cache")
    renamed = changed(table, "renamed.csv", lambda number, _: {"case": f"X{number}"})
    predict(renamed, out / "again", model=out / "fusion.safetensors", say=said.append)
    assert "this very table" in said[-1]


def test_clinical_imaging_and_combined_models_are_scored_in_every_named_set(cohort, out):
    def change(number, row):
        split = "train" if number < 32 else "Internal test" if number < 40 else "Hospital B"
        age = 55 + 9 * int(row["shuffled"]) + number % 13
        return {
            "split": split,
            "Age (years)": age,
            "Gender": "MF"[number % 3 == 0],
            "CEA": ("<0.5", 2, 3, 4, 30)[number % 5],
        }

    table, model = changed(cohort, "sets.csv", change), out / "fusion.safetensors"
    train_fusion(table, out, label="shuffled", clinical=["age", "gender", "CEA"], groups=["findings"])
    compared = {(row["Set"], row["Model"]): row["AUC"] for row in rows_of(out / "comparison.csv")}
    models = ["Fusion", "Imaging", "Clinical", "Long axis", "CT findings"]
    assert list(compared) == list(product(["Training, cross-validated", "Internal test", "Hospital B"], models))
    shutil.copytree(out / "cache", out / "new" / "cache")
    predict(table, out / "new", model=model)
    again = {
        (row["Set"], row["Model"].replace("Model", "Fusion")): row["AUC"]
        for row in rows_of(out / "new" / "comparison.csv")
    }
    assert again == {key: area for key, area in compared.items() if "Training" not in key[0]}

    row, scan = (
        rows_of(out / "predictions.csv")[41],
        {"ct": cohort.with_name("41.nrrd"), "mask": cohort.with_name("41-mask.nrrd")},
    )
    assert (row["split"], row["Gender"], row["CEA"]) == ("Hospital B", "M", "2")
    (nodule,) = measure_nodules(**scan, model=model, facts={"age": row["Age (years)"], "sex": "male", "cea": 2})
    assert nodule["shuffled"] == pytest.approx(float(row["Fusion"]), abs=1e-4)
    terms = {"Constant": 1, "Age (years)": float(row["Age (years)"]), "Gender: F": 0, "ln(CEA)": np.log(2)}
    terms["ln(Long axis, mm)"] = np.log(nodule["long_axis_mm"])
    formula = {term["Term"]: float(term["Factor"]) for term in rows_of(out / "formula-fusion.csv")}
    assert sum(factor * terms[term] for term, factor in formula.items()) == pytest.approx(
        logit(nodule["shuffled"]), abs=0.02
    )
    unstated = measure_nodules(**scan, model=model, facts={"age": 60})[0].predictions["shuffled"]
    assert (unstated.missing, unstated.facts) == ("This model also needs: Gender; CEA.", ["age", "sex", "cea"])


def test_a_parameter_file_the_shell_and_a_second_readers_outlines_are_used(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("lungworkup.report.study.rendered", lambda *_: b"")
    monkeypatch.setattr("lungworkup.risk.fusion.training.cases.SECONDS_EACH", 0)
    table = changed(cohort, "twice.csv", lambda number, row: {"mask_2": row["mask"], "early": number < 20})
    params = {"featureClass": {"firstorder": ["Mean"]}}
    train_fusion(
        table,
        tmp_path,
        label="indented",
        groups=["radiomics"],
        params=params,
        regions=["shell"],
        where="early=yes",
        repeats=1,
    )
    iccs = {row["Feature"]: float(row["ICC"]) for row in rows_of(tmp_path / "stability.csv")}
    assert iccs == pytest.approx({"original_firstorder_Mean": 1, "shell_original_firstorder_Mean": 1})
    assert load_risk_model(tmp_path / "fusion.safetensors").radiomics.shell_columns == [
        "shell_original_firstorder_Mean"
    ]


def test_the_bundled_network_is_left_out_for_patients_that_it_learnt_from(cohort, out):
    names, said = list(read_card(BUNDLED)["public_patients"]), []
    table = changed(cohort, "public.csv", lambda number, _: {"case": f"{names[number].lower()}_n1"})
    card = train_fusion(table, out, label="large", say=said.append)
    assert (card["networks"], card["training"]["groups"]) == (0, ["radiomics", "findings", "pleura"])
    for text in (said[-1], (out / "report.html").read_text(encoding="utf-8").partition("<h2>")[0]):
        assert "has learnt from 48 of these patients" in text


def test_networks_are_not_carried_on_to_the_patients_that_trained_them(cohort, out):
    train_fusion(cohort, out, label="large", protocol="paper", groups=["deep"], epochs=1)
    shutil.copytree(out / "cache", out / "next" / "cache")
    with pytest.raises(InputError, match="have learnt from 32 of these patients"):
        train_fusion(cohort, out / "next", label="large", groups=["deep"], start_from=out / "fusion.safetensors")


def test_nothing_is_fitted_on_held_out_rows(cohort, trained, out):
    def swapped(number, row):
        other = 79 - number
        return (
            {"indented": number // 2 % 2, "ct": f"{other}.nrrd", "mask": f"{other}-mask.nrrd"} if number >= 32 else {}
        )

    card = train_fusion(changed(cohort, "swapped.csv", swapped), out, label="indented")
    (before, old_card), (after, _) = (read_arrays(folder / "fusion.safetensors", "fusion") for folder in (trained, out))
    assert card["figures"]["test"] != old_card["figures"]["test"]
    assert card["threshold"] == old_card["threshold"]
    assert before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before)


@pytest.mark.parametrize(("protocol", "epochs"), [("calibrated", None), ("calibrated", 1), ("paper", 1)])
def test_training_predict_and_nodules_give_one_probability(cohort, out, protocol, epochs):
    card = train_fusion(cohort, out, label="large", protocol=protocol, groups=["deep"], epochs=epochs, folds=2)
    assert (out / "loss.svg").exists() == bool(epochs)
    assert any(name.startswith("deep_") for name in card["columns"]) == (protocol == "paper")
    reported = next(row for row in rows_of(out / "predictions.csv") if row["line"] == "42")
    expected = float(reported["Fusion"])
    model = out / "fusion.safetensors"
    (nodule,) = measure_nodules(cohort.with_name("40.nrrd"), mask=cohort.with_name("40-mask.nrrd"), model=model)
    assert logit(nodule["large"]) == pytest.approx(logit(expected), abs=0.02, rel=1e-3)
    shutil.copytree(out / "cache", out / "new" / "cache")
    predict(cohort, out / "new", model=model)
    scored = rows_of(out / "new" / "predictions.csv")[40]
    assert scored["large"] == rows_of(cohort)[40]["large"]
    assert float(scored["large_probability"]) == pytest.approx(nodule["large"], abs=1e-4)
    for name in ("Network", "Long axis"):
        assert float(scored[name]) == pytest.approx(float(reported[name]), abs=1e-3)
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
