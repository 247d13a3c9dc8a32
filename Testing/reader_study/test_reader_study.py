"""A study from its cohort to its report, with made-up readers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from lungworkup import measure_nodules
from lungworkup.cli import main
from lungworkup.images.files import write_volume
from lungworkup.images.read import read_ct
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.reader_study.analysis import analyse_reader_study
from lungworkup.reader_study.assistance import ModelOutput
from lungworkup.reader_study.collect import collect
from lungworkup.reader_study.create import create_reader_study
from lungworkup.reader_study.key import read_key
from lungworkup.reader_study.long_table import read_long_table
from lungworkup.reader_study.measures import measures_of
from lungworkup.risk.training_rows import for_card, scan_digest
from lungworkup.schema.demo import PART_SOLID_AT
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_answers import answers_in, standing, worklist
from lungworkup.schema.reader_study import open_study, scan_file
from Testing.reader_study.made_up_study import (
    LESIONS,
    Clock,
    cohort_rows,
    lesion_rows,
    read_csv,
    read_round,
    write_table,
)

SAMPLE = Path(__file__).with_name("study-format-1")


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    monkeypatch.setattr("lungworkup.reader_study.create.SECONDS_PER_SCAN", 0)


@pytest.fixture
def rows(tmp_path):
    return cohort_rows(tmp_path)


@pytest.fixture
def create(tmp_path):
    return lambda rows, **plan: create_reader_study(write_table(tmp_path / "c.csv", rows), tmp_path / "s", **plan)[0]


@pytest.fixture
def study(rows, create):
    return create(rows, label="vpi", score="risk", show=["age"])


def plain(_case):
    return 2, 3.0, ()


def test_the_readers_folder_has_no_name_no_truth_and_no_telling_order(study, rows, tmp_path):
    for file in filter(Path.is_file, study.folder.rglob("*")):
        text = str(file.relative_to(study.folder)) + file.read_bytes().decode(errors="ignore")
        assert not [word for word in ("invaded", "spared", "Müller", "vpi", "truth", str(tmp_path)) if word in text]
    key = read_key(study)
    assert [one.truth for one in key] != sorted((one.truth for one in key), reverse=True)
    for case, solution in zip(study.cases, key, strict=True):
        (row,) = (row for row in rows if row["case"] == solution.case)
        assert np.array_equal(
            read_ct(scan_file(study.folder, case.scan)).hu.array, read_ct(tmp_path / row["ct"]).hu.array
        )
        assert (case.notes, case.target, solution.truth) == ({"Age": str(row["Age"])}, (5, 6, 12), row["vpi"] == "yes")
    alone = open_study(shutil.copytree(study.folder, tmp_path / "elsewhere" / "copy"))
    read_round(alone, "AB", plain)
    with pytest.raises(InputError, match="stays with its organiser"):
        analyse_reader_study(alone.folder)
    shutil.copytree(alone.folder / "answers", study.folder / "answers")
    assert len(collect(study).series) == 1
    with pytest.raises(InputError, match="holds the truth"):
        analyse_reader_study(study.folder, study.folder / "report")


@pytest.mark.parametrize(
    ("change", "plan", "message"),
    [
        ({}, {"show": ["VPI"]}, "would give the answer away"),
        ({}, {"show": ["stage"]}, "would give the answer away"),
        ({}, {"show": ["risk"], "score": "risk"}, "would give the answer away"),
        ({}, {"score": "vpi"}, "is the truth"),
        ({}, {"washout_days": -1}, "The washout must be"),
        ({}, {"split": "test"}, "at least two cases with the outcome"),
        ({"risk": ""}, {"score": "risk"}, "line 13: the column 'risk' is empty"),
        ({"ct": "gone.nrrd"}, {}, "line 13: there is no file"),
        ({"ct": "c.csv"}, {}, "line 13: .* is damaged"),
        ({"z": 500}, {}, "line 13: .*outside"),
    ],
)
def test_a_study_that_could_not_hold_is_refused_and_leaves_nothing(rows, create, tmp_path, change, plan, message):
    rows = [row | {"stage": "IB" if row["vpi"] == "yes" else "IA"} for row in (*rows[:-1], rows[-1] | change)]
    with pytest.raises(InputError, match=message):
        create(rows, label="vpi", **plan)
    assert not list(tmp_path.glob("s/*"))


def test_only_test_rows_are_read_by_default_and_a_study_is_never_overwritten(rows, create):
    rows = [row | {"split": "test" if n % 2 else "train"} for n, row in enumerate(rows)]
    assert {one.case for one in read_key(create(rows, label="vpi"))} == {row["case"] for row in rows[1::2]}
    with pytest.raises(InputError, match="holds a study already"):
        create(rows, label="vpi")


def test_each_reader_and_round_has_an_order_of_its_own_that_survives_a_break(study):
    first = read_round(study, "AB", plain, limit=5) + read_round(study, " ab ", plain)
    orders = [first, read_round(study, "AB", plain, days=32), read_round(study, "CD", plain)]
    assert first == [case.number for case in worklist(study, "AB", "unassisted")]
    assert len(set(map(tuple, orders))) == 3
    assert all(sorted(order) == list(range(1, 13)) for order in orders)


def test_the_model_shows_only_after_the_washout(study):
    assert Clock().sitting(study, "AB").assistance is None
    read_round(study, "AB", plain, limit=6)
    read_round(study, "AB", plain, days=10)
    with pytest.raises(InputError, match="The assisted round opens on 2025-02-1"):
        Clock(days=41).sitting(study, "AB")
    assert "the threshold of 0.5" in Clock(days=41.01).sitting(study, "AB").assistance.lines[0]


def test_time_leaves_out_loading_pauses_and_sleep_and_a_crash_keeps_the_draft(study):
    clock = Clock()
    sitting = clock.sitting(study, "../A/B")
    steps = [(60, sitting.start_clock), (4, sitting.stop_clock), (7, sitting.tick), (1, sitting.start_clock)]
    for seconds, step in [*steps, (3600, sitting.tick), (6, sitting.tick), (0, lambda: sitting.rate(3))]:
        clock.seconds += seconds
        step()
    again = clock.sitting(study, "../A/B")
    assert (again.case, again.answer.rating, again.answer.seconds) == (sitting.case, 3, 10)
    again.start_clock()
    clock.seconds += 2
    again.finish_case()
    with pytest.raises(InputError, match="answered this case already"):
        sitting.rate(0)
    with pytest.raises(InputError, match="Rate the case first"):
        again.finish_case()
    assert [(answer.rating, answer.seconds) for answer in answers_in(study)] == [(3, 12)]


def test_the_report_has_what_the_readers_did(study, tmp_path, capsys):
    truth = {one.number: one.truth for one in read_key(study)}
    missed = [number for number in truth if truth[number]]
    for n, (reader, group) in enumerate([("<b>A", "junior"), ("=B", "junior"), ("C", "senior")], 1):
        read_round(study, reader, lambda c, n=n: (3 * (truth[c] and c not in missed[:n]), 8.0 + n / 2, ()), group=group)
        read_round(study, reader, lambda c: (4 * truth[c], 5.0, ()), group=group, days=40)
    read_round(study, "D", plain)
    read_round(study, "D", plain, days=40, limit=2)
    assert main(["reader-study", "status", str(tmp_path / "s")]) == 0
    assert "D: 2 of 12 cases read in the assisted round." in capsys.readouterr().out
    report, _ = analyse_reader_study(tmp_path / "s")
    table = {row["Measure"]: row for row in read_csv(report.with_name("comparison.csv"))}
    means = {name: [float(row["Unassisted"]), float(row["Assisted"])] for name, row in table.items()}
    assert means["Sensitivity"] == pytest.approx([4 / 6, 1])
    assert means["AUC"] == means["Accuracy"] == pytest.approx([5 / 6, 1])
    assert means["Seconds per case"] == pytest.approx([9, 5])
    by_reader = {row["Reader"]: row["Unassisted"] for row in read_csv(report.with_name("sensitivity.csv"))}
    assert (float(by_reader["'=B"]), float(by_reader["Mean: junior"])) == pytest.approx((4 / 6, 0.75))
    assert float(read_csv(report.with_name("model.csv"))[0]["Accuracy"]) == pytest.approx(10 / 12)
    page = report.read_text(encoding="utf-8")
    assert "assisted round, with 2 of 12 cases read" in page
    assert "shortest washout was 40.0 days" in page
    assert "<b>A" not in page
    again = read_long_table(report.with_name("readings.csv"))
    for measure in measures_of(again):
        assert measure.difference(again.pairs()).estimate.value == pytest.approx(
            float(table[measure.title]["Difference"])
        )


def test_marks_are_judged_against_the_outlined_lesions(tmp_path, create):
    study = create(lesion_rows(tmp_path), task="lesions", outlines="found", washout_days=0)
    truth = {one.number: one.truth for one in read_key(study)}
    twice_on_one_and_a_miss = [LESIONS[0], (6, 7, 16.4), (5, 6, 20)]
    read_round(study, "A", lambda case: (2, 1.0, twice_on_one_and_a_miss))
    read_round(study, "A", lambda case: (4, 1.0, LESIONS) if truth[case] else (0, 1.0, ()))
    readings = collect(study)
    figures = {measure.name: [measure.of(one).value for one in readings.series] for measure in measures_of(readings)}
    assert figures["lesions_found"] == [0.5, 1]
    assert figures["false_marks"] == [2, 0]
    assert figures["specificity"] == [0, 1]
    assert sorted(len(study.assistance(case).places) for case in study.cases) == [0, 0, 0, 2, 2, 2]


def test_a_mask_of_zeros_is_a_case_without_lesions(tmp_path, create):
    write_volume(Volume(np.zeros((12, 20, 20), np.uint8), axial_affine((3, 1, 1))), tmp_path / "zeros.nrrd")
    rows = [
        row | {"mask": row["mask"].replace("none", "zeros.nrrd"), "found": "zeros.nrrd"}
        for row in lesion_rows(tmp_path)
    ]
    with pytest.raises(InputError, match="disagree on whether there are lesions"):
        create([row | {"mets": int(n < 4)} for n, row in enumerate(rows)], task="lesions", label="mets")
    study = create(rows, task="lesions", outlines="found")
    assert sorted((one.truth, one.lesions) for one in read_key(study)) == [(False, 0)] * 3 + [(True, 2)] * 3
    assert study.assistance(study.cases[0]).lines == ("Findings outlined: 0.",)


def test_readers_are_shown_what_the_model_says_elsewhere(chest_file, tmp_path, create):
    measurements = [
        {"case": n, "long_axis_mm": 5 + n / 4 + n % 7, "sex": "FM"[n > 40], "invasive": int(n > 30)} for n in range(60)
    ]
    train = ["train", "invasiveness", str(write_table(tmp_path / "t.csv", measurements)), "--label", "invasive"]
    quick = ["--columns", "long_axis_mm", "sex", "--algorithms", "lr", "--resamples", "100", "--jobs", "1"]
    assert main([*train, *quick, "--out", str(tmp_path / "m")]) == 0
    model, (x, y, z) = tmp_path / "m" / "invasiveness.safetensors", PART_SOLID_AT
    rows = [{"case": "c", "ct": chest_file, "x": x, "y": y, "z": z, "truth": n % 2} for n in range(4)]
    with pytest.raises(InputError, match="'invasiveness', and this task needs bone"):
        create(rows, label="truth", model=model, task="lesions")
    with pytest.raises(InputError, match="can score no case"):
        create(rows, label="truth", model=model)
    with pytest.raises(InputError, match="needs a mask, a line or a point"):
        create([row | {"mask": "none"} for row in rows], label="truth", model=model)
    study = create([row | {"sex": "F"} for row in rows], label="truth", model=model)
    (nodule,) = measure_nodules(chest_file, at=[PART_SOLID_AT], model=model, facts={"sex": "female"})
    expected = nodule.predictions["invasive"]
    assert study.assistance(study.cases[0]).lines[0] == f"Invasive: {expected.display}, {expected.verdict}."
    assert read_key(study)[0].model_score == pytest.approx(expected.probability)
    assert (len({case.scan for case in study.cases}), len({one.case for one in read_key(study)})) == (1, 4)


def test_the_truths_outlines_are_never_the_assistance(tmp_path, create):
    with pytest.raises(InputError, match="is the truth"):
        create(lesion_rows(tmp_path), task="lesions", outlines="mask")


def test_a_study_in_the_first_format_still_opens_and_goes_on(tmp_path):
    study = open_study(shutil.copytree(SAMPLE, tmp_path / "s"))
    sitting = Clock(days=40).sitting(study, "Zoë")
    assert (sitting.round, sitting.standing.done, sitting.answer.marks) == ("assisted", 1, (LESIONS[1],))
    assert [case.number for case in worklist(study, "Zoë", "assisted")] == [3, 4, 2, 1]
    assert sitting.assistance.lines[0].startswith("Findings outlined")
    readings = collect(study)
    assert {m.name: m.of(readings.series[0]).value for m in measures_of(readings)}["lesions_found"] == 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "a later version"), ({"rating": 7}, "damaged"), ({"study": "x"}, "another study")],
)
def test_an_answer_that_cannot_be_trusted_is_refused_by_name(study, change, message):
    read_round(study, "A", plain, limit=1)
    (file,) = study.folder.glob("answers/*/*.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=f"{file.name} .*{message}"):
        standing(study, "A", Clock().now())


def test_a_study_says_which_of_its_scans_trained_the_model(rows, create, tmp_path, monkeypatch, caplog):
    card = {"kind": "fusion", **for_card({"scan": [scan_digest(read_ct(tmp_path / row["ct"])) for row in rows[:3]]})}
    for module in ("plan", "assistance"):
        monkeypatch.setattr(f"lungworkup.reader_study.{module}.read_card", lambda _: card)
    monkeypatch.setattr("lungworkup.reader_study.create.model_output", lambda *_: ModelOutput([], [], 0.5, True))
    study = create(rows, label="vpi", model="mine.safetensors")
    assert {one.case for one in read_key(study) if one.was_in_training} == {row["case"] for row in rows[:3]}
    read_round(study, "Ann", plain)
    assert "3 of the 12 cases" in caplog.text
    assert "3 of the 12 cases" in collect(study).cautions[-1]
