"""A row's labels and readings reach its own nodule, and no other."""

from dataclasses import replace

import pandas as pd
import pytest

from lungworkup import measure_nodules, run_batch
from lungworkup.batch.review import open_case, review_case
from Testing.batch.cohorts import lines_of, redone, run, write_cohort, write_scan, write_table

pytestmark = pytest.mark.usefixtures("in_process")


def shown(out, *columns):
    return [tuple(line[column] for column in columns) for line in lines_of(out)]


def test_a_pyradiomics_table_gives_each_label_its_own_nodule(tmp_path):
    write_scan(tmp_path, "a")
    batch = run(
        write_table(tmp_path, "ID,Image,Mask,Label,vpi", "A,a.nrrd,a_mask.nrrd,2,1", "A,a.nrrd,a_mask.nrrd,1,0")
    )
    assert shown(tmp_path / "out", "case", "nodule", "vpi") == [("A", "Label 2", "1"), ("A", "Label 1", "0")]
    assert "Label as segment" in batch.notes[0]


@pytest.mark.parametrize(("mask", "cause"), [("", "which nodule"), ("a_mask.nrrd", "the same 2 nodules")])
def test_rows_that_nothing_tells_apart_are_not_paired_with_every_nodule(mask, cause, tmp_path):
    write_scan(tmp_path, "a")
    run(write_table(tmp_path, "case,ct,mask,vpi", f"A,a.nrrd,{mask},1", f"A,a.nrrd,{mask},0"))
    assert [(nodule, cause in error) for nodule, error in shown(tmp_path / "out", "nodule", "batch_error")] == [
        ("", True)
    ] * 2


def test_the_radiologists_readings_win_and_the_reviewer_has_the_last_word(tmp_path):
    heading, out = ",Spiculation,Type,Pleural indentation,slice_thickness_mm", tmp_path / "out"
    table = write_cohort(tmp_path, 1, heading, ",+,GGN,yes,5")
    run(table)
    columns = "spiculation", "type", "pleural_indentation", "slice_thickness_mm"
    assert shown(out, *columns) == [("yes", "ground-glass", "yes", "5.0")]
    assert set(lines_of(out)[0]["set_by_reader"].split()) == set(columns[:3])

    _, (segment,) = open_case(out, "c0")
    review_case(out, "c0", [replace(segment, annotations=segment.annotations | {"ct_signs": {"spiculation": "no"}})])
    table.write_text(table.read_text().replace("GGN,yes,5", "solid,no,2"))
    assert redone(table) == ["c0"]
    assert shown(out, *columns) == [("no", "solid", "no", "2.0")]


def test_a_reading_is_not_spread_over_several_nodules(tmp_path):
    write_scan(tmp_path, "a")
    batch = run(write_table(tmp_path, "case,ct,mask,spiculation", "A,a.nrrd,a_mask.nrrd,yes"))
    assert shown(tmp_path / "out", "given_spiculation", "set_by_reader") == [("yes", "")] * 2
    assert "several nodules, as in A" in batch.notes[-1]


def test_a_line_and_its_corrections_give_the_single_cases_outline(tmp_path):
    write_scan(tmp_path, "a")
    run(write_table(tmp_path, "case,ct,across,exclude", 'A,a.nrrd,"-13,0,0:-5,0,0","-9,0,3"'))
    prompts = {"across": [((-13, 0, 0), (-5, 0, 0))], "exclude": [(-9, 0, 3)]}
    (alone,) = measure_nodules(tmp_path / "a.nrrd", predictions=False, **prompts)
    run(tmp_path / "out" / "nodules.csv", out=tmp_path / "again")
    for out in ("out", "again"):
        assert float(lines_of(tmp_path / out)[0]["volume_mm3"]) == pytest.approx(alone["volume_mm3"])


def test_a_batch_takes_a_dataframe_and_gives_one(tmp_path, monkeypatch):
    write_scan(tmp_path, "a")
    monkeypatch.chdir(tmp_path)
    cohort = pd.DataFrame({"case": ["007"], "ct": [tmp_path / "a.nrrd"], "mask": ["a_mask.nrrd"], "segment": [2.0]})
    first = run_batch(cohort, out="out", predictions=False).to_dataframe()
    assert (first["case"][0], first["nodule"][0], first["volume_mm3"].dtype) == ("007", "Label 2", float)
    assert run_batch(first, out="again", predictions=False).to_dataframe()["volume_mm3"].equals(first["volume_mm3"])
