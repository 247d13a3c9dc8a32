"""From a batch's nodules.csv to models and their figures, and back."""

import csv

import numpy as np
import pytest

from lungworkup import InputError, evaluate, measure_nodules, predict, read_ct, train_fusion, train_invasiveness
from lungworkup.bone.folder import write_results
from lungworkup.cli import main
from lungworkup.cohort import read_table
from lungworkup.cohort.splits import split_by_patient
from lungworkup.schema.prediction import column_for
from lungworkup.stats.labelled_table import read_labelled
from Testing.batch.cohorts import lines_of, run, write_cohort, write_table

COLUMNS = ["long_axis_mm", "Age (years)", "Sex"]


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return path


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return [
        {
            "case": f"P{n}",
            "split": "test" * (n >= 48),
            "long_axis_mm": round(rng.normal(6 + 3 * (n % 2)), 1),
            "Age (years)": round(rng.normal(55 + 9 * (n % 2), 6)),
            "Sex": "MF"[(n % 2) ^ (n % 5 == 0)],
            "Stage Group": ("PL0", "PL1", "PL0", "PL2")[n % 4],
        }
        for n in range(60)
    ]


@pytest.fixture(scope="module")
def model(rows, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    options = {"positive": ["PL1", "PL2"], "columns": COLUMNS, "algorithms": ["lr"], "jobs": 1, "resamples": 200}
    card = train_invasiveness(write_rows(out / "table.csv", rows), out, label="stage_group", sealed=True, **options)
    assert len(card["columns"]) == len(COLUMNS)
    return out / "invasiveness.safetensors"


def test_a_batch_and_predict_give_one_probability_from_measurements_and_facts(model, tmp_path):
    run(write_cohort(tmp_path, 2, ",age (years),sex,stage_group", ",70,F,PL1"), model=model, predictions=True)
    first = lines_of(tmp_path / "out")[0]
    assert first["stage_group"] == "PL1"
    found = predict(tmp_path / "out" / "nodules.csv", tmp_path / "scored", model=model)
    assert float(first["Stage Group_probability"]) == pytest.approx(found[0].probability)
    scored = read_table(tmp_path / "scored" / "predictions.csv")[0]
    assert scored.number("Stage Group_probability") == pytest.approx(scored.number("given_Stage Group_probability"))
    (nodule, _) = measure_nodules(tmp_path / "c0.nrrd", mask=tmp_path / "c0_mask.nrrd", model=model, facts={"age": 70})
    assert nodule.missing["Stage Group"] == "This model also needs: Sex."


def test_a_batch_of_a_batch_has_the_new_prediction_under_the_usual_name(model, tmp_path):
    run(write_cohort(tmp_path, 1, ",age,sex,Stage Group", ",70,F,0.123"), model=model, predictions=True)
    (line,) = lines_of(tmp_path / "out")
    assert line["given_Stage Group"] == "0.123"
    assert line["Stage Group"] not in ("", "0.123")


def test_earlier_predictions_are_no_label(model, rows, tmp_path):
    table = write_rows(tmp_path / "table.csv", [row | {"Stage Group": 0.25} for row in rows[:2]])
    assert all(found.probability for found in predict(table, tmp_path / "out", model=model))


def test_rows_with_an_empty_split_were_trained_on_and_do_not_validate(model, rows, tmp_path):
    said = []
    table = write_rows(tmp_path / "table.csv", [row for row in rows if row["Stage Group"] != "PL2"])
    predict(table, tmp_path / "out", model=model, say=said.append)
    assert "on 9 rows" in said[-1]


def test_the_table_that_a_model_was_trained_from_does_not_validate_it(rows, tmp_path):
    table, said = write_rows(tmp_path / "t.csv", [row | {"split": "", "y": n % 2} for n, row in enumerate(rows)]), []
    options = {"columns": COLUMNS[:1], "algorithms": ["lr"], "jobs": 1, "resamples": 200, "sealed": True}
    train_invasiveness(table, tmp_path, label="y", positive=["0"], **options)
    predict(table, tmp_path / "out", model=tmp_path / "invasiveness.safetensors", say=said.append)
    assert "this very table" in said[-1]
    assert not list((tmp_path / "out").glob("validation*"))


def test_what_meant_yes_in_training_means_it_in_validation(model, rows, tmp_path):
    unseen = rows[48:]

    def yeses(stages, **options):
        cells = [row | {"split": "", "Stage Group": stage} for row, stage in zip(unseen, stages, strict=False)]
        assert all(predict(write_rows(tmp_path / "t.csv", cells), tmp_path / "out", model=model, **options))
        return [row["Yes"] for path in (tmp_path / "out").glob("rows.csv") for row in read_table(path)]

    assert yeses(["PL0", "PL1", "pl2."] * 2) == ["4"]
    assert yeses(["PL0", "PL1"] * 3, label="stage group") == ["3"]
    assert yeses(["PL0"] * 2, say=(said := []).append) == []
    assert "nothing is validated" in said[0]


def test_predictions_are_a_cohort_table_with_plain_numbers(model, tmp_path):
    write_cohort(tmp_path, 1)
    table = write_table(tmp_path, "case;CT;mask;segment;x;age (years);sex", "a;c0.nrrd;c0_mask.nrrd;1;-9,5;70;F")
    predict(table, tmp_path / "out", model=model)
    (row,) = csv.DictReader((tmp_path / "out" / "predictions.csv").read_text("utf-8-sig").splitlines())
    assert (row["x"], row["CT"]) == ("-9.5", str((tmp_path / "c0.nrrd").resolve()))


def test_no_study_replaces_the_report_of_a_batch_or_of_a_training(model, tmp_path):
    run(write_cohort(tmp_path, 1, ",label", ",1"))
    table, training = tmp_path / "out" / "nodules.csv", model.with_name("table.csv")
    for out, owner in ((table.parent, "a batch"), (tmp_path / "out" / "c0", "a case"), (model.parent, "invasiveness")):
        before = (out / "report.html").read_bytes()
        with pytest.raises(InputError, match=f"holds the report of .*{owner}"):
            predict(training, out, model=model)
        with pytest.raises(InputError, match=owner):
            evaluate(table, out, label="label", scores=["ctr"])
        with pytest.raises(InputError, match=owner):
            train_fusion(table, out, label="label")
        assert (out / "report.html").read_bytes() == before


def test_a_cases_report_replaces_neither_a_batchs_nor_that_on_its_bones(tmp_path):
    run(write_cohort(tmp_path, 1))
    write_results(read_ct(tmp_path / "c0.nrrd"), [], None, tmp_path / "bones", title="", reviewed=True)
    for folder, owner in (("out", "a batch"), ("bones", "bone lesions")):
        with pytest.raises(InputError, match=owner):
            measure_nodules(tmp_path / "c0.nrrd", mask=tmp_path / "c0_mask.nrrd", out=tmp_path / folder)


@pytest.mark.parametrize("column", ["MRN", "Subject ID"])
def test_every_training_keeps_a_patient_on_one_side(tmp_path, column):
    table = write_table(tmp_path, f"case,{column},split", "a,7,train", "b,7,test")
    with pytest.raises(InputError, match="'7' is in more than one split"):
        split_by_patient(read_table(table), {}, 0)


def test_a_fused_model_takes_the_patients_column_that_it_asks_for(tmp_path, capsys):
    lines = [f"c{n},{n}.nrrd,H{n // 2},{'train' if n < 29 else 'test'},{n % 2}" for n in range(30)]
    command = ["train", "fusion", str(write_table(tmp_path, "case,ct,record,split,y", *lines)), "--label", "y"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 2
    assert "--patient" in capsys.readouterr().err
    assert main([*command, "--out", str(tmp_path / "out"), "--patient", "record"]) == 2
    assert "'H14' is in more than one split" in capsys.readouterr().err


def test_a_radiomic_feature_is_no_identifier_and_unreviewed_finds_are_counted(tmp_path):
    lines = [f"c{n},0.{100 + n // 2},{n % 2},0.9,{'un' * (n < 4)}reviewed" for n in range(30)]
    table = write_table(tmp_path, "case,original_glcm_Id,y,detection_score,review_status", *lines)
    assert any(text.startswith("4 rows are unreviewed finds") for text in read_labelled(table, "y").account())


def test_a_label_keeps_its_column_however_the_model_spells_it():
    assert column_for("Pleural invasion", ["pleural_invasion"]) == "Pleural invasion_probability"
    assert column_for("侵袭", ["年龄"]) == "侵袭"
