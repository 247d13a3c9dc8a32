from dataclasses import replace

import numpy as np
import pytest

from lungworkup import InputError
from lungworkup.batch.cases import nodules_of
from lungworkup.batch.review import open_case, review_case, solid_threshold_of
from lungworkup.cohort import read_table
from lungworkup.cohort.cases import read_scan
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.pleura.examine import with_lobe_boundary
from lungworkup.pleura.proposal import propose
from Testing.batch.cohorts import ABOVE, LEFT, ball, lines_of, redone, run, write_cohort, write_scan, write_table

pytestmark = pytest.mark.usefixtures("in_process")
SAID = {"signs": {"pleural_relation": "tag"}, "ct_signs": {"spiculation": "yes"}}


def shown(out, *columns):
    return [tuple(line[column] for column in columns) for line in lines_of(out)]


def corrected(out, case="c0"):
    scan, (segment,) = open_case(out, case)
    return scan, [replace(segment, mask=ball(LEFT, 10).mask(scan.hu), annotations=SAID)]


def test_corrections_update_the_table_survive_reruns_and_reach_training(tmp_path):
    table, out = write_cohort(tmp_path, 2, ",vpi", ",1"), tmp_path / "out"
    run(table)
    before = lines_of(out)
    assert review_case(out, "c0", corrected(out)[1]).summary == "2 cases, 2 nodules, 1 reviewed"
    line, other = lines_of(out)
    assert other == before[1]
    assert float(line["volume_mm3"]) > 3 * float(before[0]["volume_mm3"])
    columns = "vpi", "review_status", "pleural_relation", "spiculation", "volume_mm3"
    assert shown(out, *columns)[0] == (expected := ("1", "reviewed", "tag", "yes", line["volume_mm3"]))

    assert redone(table) == []
    assert redone(table, solid_threshold_hu=-400) == ["c0", "c1"]
    assert shown(out, *columns)[0] == expected
    (out / "c0" / "case.json").unlink()
    run(table)
    assert shown(out, *columns)[0] == expected

    row = read_table(out / "nodules.csv")[0]
    (trained_on,) = nodules_of(row, read_scan(row), predictions=False)
    assert tuple(str(trained_on[column]) for column in columns[2:]) == expected[2:]

    review_case(out, "c0", None)
    assert lines_of(out) == before


def test_labels_stay_with_their_nodules(tmp_path):
    write_scan(tmp_path, "a")
    lines = "a,a.nrrd,a_mask.nrrd,1,,,,P,left", "a,a.nrrd,a_mask.nrrd,2,,,,P,right"
    table, out = write_table(tmp_path, "case,ct,mask,segment,x,y,z,patient,label", *lines), tmp_path / "out"
    run(table)
    scan, (left, right) = open_case(out, "a")
    added = Segment("new", ball(ABOVE, 5).mask(scan.hu))
    review_case(out, "a", [added, replace(right, name=left.name), replace(left, name="=tumour")])
    expected = [("'=tumour", "P", "left"), ("Label 1", "P", "right"), ("new", "P", "")]
    assert shown(out, "segment", "patient", "label") == expected
    rows = read_table(out / "nodules.csv")
    centres = [nodules_of(row, scan, predictions=False, pleura=False)[0]["x_mm"] for row in rows]
    assert centres == pytest.approx([-9, 9, 0], abs=0.3)

    review_case(out, "a", [right, added])
    assert shown(out, "nodule", "label") == [("", "left"), ("Label 2", "right"), ("new", "")]
    review_case(out, "a", [])
    run(table, solid_threshold_hu=-400)
    assert shown(out, "mask", "review_status") == [("none", "reviewed")] * 2
    assert open_case(out, "a")[1] == []


def test_the_reader_can_outline_what_a_row_failed_to(tmp_path):
    write_scan(tmp_path, "a")
    lines = "a,a.nrrd,a_mask.nrrd,2,,,,right", "a,a.nrrd,,,-19,0,0,left"
    table, out = write_table(tmp_path, "case,ct,mask,segment,x,y,z,label", *lines), tmp_path / "out"
    assert "outside" in run(table).cases[0].problems[0]
    scan, segments = open_case(out, "a")
    review_case(out, "a", [Segment("mine", ball(LEFT, 8).mask(scan.hu)), *segments])
    assert shown(out, "nodule", "label", "batch_error") == [("Label 2", "right", ""), ("mine", "left", "")]


def test_a_review_waits_while_its_scan_is_another(tmp_path):
    table, out = write_cohort(tmp_path, 1), tmp_path / "out"
    run(table)
    scan, segments = corrected(out)
    review_case(out, "c0", segments)
    reviewed = lines_of(out)
    write_scan(tmp_path, "c0", 6, seed=5)
    with pytest.raises(InputError, match="has changed"):
        open_case(out, "c0")
    assert "1 changed since their review" in run(table).summary
    assert shown(out, "review_status", "spiculation") == [("outdated", "no")]
    with pytest.raises(InputError, match="has changed"):
        review_case(out, "c0", segments, scan=scan)
    write_scan(tmp_path, "c0", 6, seed=0)
    run(table)
    assert lines_of(out) == reviewed


def test_outlines_edited_in_the_cases_folder_count_as_its_review(tmp_path):
    table, out = write_cohort(tmp_path, 1), tmp_path / "out"
    run(table)
    scan, segments = corrected(out)
    outlines = out / "c0" / "nodules.seg.nrrd"
    outlines.write_text("half saved")
    assert "damaged" in run(table).cases[0].failure
    assert outlines.read_text() == "half saved"
    write_seg_nrrd(segments, scan.hu, outlines)
    for threshold_hu in (-300, -400):
        run(table, solid_threshold_hu=threshold_hu)
        assert shown(out, "review_status", "pleural_relation") == [("reviewed", "tag")]


def test_the_table_gives_the_rules_their_facts_and_the_reader_has_the_last_word(tmp_path):
    table, out = write_cohort(tmp_path, 1, ",Age,sex,lobe", ",61,2,RUL"), tmp_path / "out"
    assert "sex ('2')" in run(table).notes[0]
    _, (segment,) = open_case(out, "c0")
    assert segment.annotations["facts"] == {"age": 61, "lobe": "RUL"}
    review_case(out, "c0", [replace(segment, annotations={"facts": {"age": 61, "lobe": "RLL"}})])
    table.write_text(table.read_text().replace(",61,", ",71,"))
    run(table)
    assert open_case(out, "c0")[1][0].annotations["facts"] == {"age": 71, "lobe": "RLL"}
    assert shown(out, "given_lobe", "lobe") == [("RUL", "RLL")]


def test_a_review_while_the_mask_was_another_leaves_no_stale_result(tmp_path):
    table, out = write_cohort(tmp_path, 1), tmp_path / "out"
    run(table)
    before, mask = lines_of(out), (tmp_path / "c0_mask.nrrd").read_bytes()
    write_scan(tmp_path / "other", "c0", diameter=10)
    (tmp_path / "other" / "c0_mask.nrrd").replace(tmp_path / "c0_mask.nrrd")
    review_case(out, "c0", None)
    assert lines_of(out) != before
    (tmp_path / "c0_mask.nrrd").write_bytes(mask)
    run(table)
    assert lines_of(out) == before


def test_a_review_keeps_the_readers_cancer_mark_and_not_the_batchs(tmp_path):
    table, out = write_cohort(tmp_path, 2), tmp_path / "out"
    run(table)
    _, (segment,) = open_case(out, "c0")
    review_case(out, "c0", [replace(segment, annotations={"cancer": True})])
    run(table, cancer=True)
    review_case(out, "c1", open_case(out, "c1")[1])
    assert [bool(line["clinical_t"]) for line in lines_of(out)] == [True, True]
    run(table)
    assert [bool(line["clinical_t"]) for line in lines_of(out)] == [True, False]


def test_a_nodule_that_the_reader_unmarked_is_no_cancer_whatever_the_batch_says(tmp_path):
    table, out = write_cohort(tmp_path, 2), tmp_path / "out"
    run(table, cancer=True)
    _, (segment,) = open_case(out, "c0")
    review_case(out, "c0", [replace(segment, annotations={"cancer": False})])
    run(table, cancer=True, solid_threshold_hu=-400)
    assert [bool(line["clinical_t"]) for line in lines_of(out)] == [False, True]


def test_a_solid_threshold_chosen_in_a_review_stays_with_its_case(tmp_path):
    table, out = write_cohort(tmp_path, 2), tmp_path / "out"
    run(table)
    review_case(out, "c0", open_case(out, "c0")[1], solid_threshold_hu=-160)
    review_case(out, "c0", open_case(out, "c0")[1])
    review_case(out, "c1", open_case(out, "c1")[1], solid_threshold_hu=solid_threshold_of(out, "c1"))
    run(table, solid_threshold_hu=-400)
    assert [float(line["solid_threshold_hu"]) for line in lines_of(out)] == [-160, -400]
    assert solid_threshold_of(out, "c0") == -160


def test_lobes_chosen_in_a_review_keep_giving_its_fissure(tmp_path):
    table, out = write_cohort(tmp_path, 1), tmp_path / "out"
    run(table)
    scan, (segment,) = open_case(out, "c0")
    heights = scan.hu.to_physical(np.argwhere(np.ones(scan.hu.shape)))[:, 2].reshape(scan.hu.shape)
    lobes = [scan.hu.with_array(heights > -2.5), scan.hu.with_array(heights <= -2.5)]
    assert shown(out, "pleural_relation") != [("fissure",)]
    review_case(out, "c0", [with_lobe_boundary(scan, segment, lobes)])
    run(table, cancer=True)
    assert shown(out, "pleural_relation") == [("fissure",)]
    assert propose(scan, open_case(out, "c0")[1][0]).traces == propose(scan, segment, lobes).traces


def test_rows_that_share_a_mask_get_the_nodules_at_their_points(tmp_path):
    write_scan(tmp_path, "a")
    header, lines = (
        "case,ct,segmentation,coordX,coordY,coordZ",
        ["a,a.nrrd,a_mask.nrrd,9,0,0", "a,a.nrrd,a_mask.nrrd,-9,0,0"],
    )
    run(write_table(tmp_path, header, *lines))
    out = tmp_path / "out"
    assert shown(out, "coordX", "segment") == [("9", "Label 2"), ("-9", "Label 1")]
    review_case(out, "a", open_case(out, "a")[1])
    run(write_table(tmp_path, header, *reversed(lines)))
    assert shown(out, "coordX", "segment") == [("-9", "Label 1"), ("9", "Label 2")]
