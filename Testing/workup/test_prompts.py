"""Lines, corrections and segments' names, on the command line and in Python."""

import argparse
from pathlib import Path

import numpy as np
import pytest

from lungworkup import InputError, NoNoduleError, Scan, measure_nodules
from lungworkup.cli import main
from lungworkup.cli.prompts import add_prompt_arguments, prompts_of
from lungworkup.follow_up import compare
from lungworkup.follow_up.registration import Registration
from lungworkup.images.files import write_volume
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.workup.prompts import Click, Correction, Line, Mask

LEFT, RIGHT = Ellipsoid((12, 0, 0), 12), Ellipsoid((-12, 0, 0), 10)
QUICK = {"predictions": False, "pleura": False}


@pytest.fixture(scope="module")
def scan():
    return Scan(scanned([LEFT, RIGHT], size_mm=56, spacing=1.0))


@pytest.fixture
def files(scan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_volume(scan.hu, Path("ct.nrrd"))
    segments = [Segment("Left", LEFT.mask(scan.hu)), Segment("Right", RIGHT.mask(scan.hu))]
    write_seg_nrrd(segments, scan.hu, Path("mask.seg.nrrd"))


def parsed(typed, prefix=""):
    parser = argparse.ArgumentParser()
    add_prompt_arguments(parser)
    add_prompt_arguments(parser, "prior-")
    return prompts_of(parser.parse_args(typed.split()).prompts, prefix)


def holds(nodule, point):
    mask = nodule.segment.mask
    return mask.contains(point) and bool(mask.array[tuple(mask.nearest_voxel(point))])


def test_each_correction_and_name_belongs_to_the_option_before_it():
    typed = (
        "--at 1,1,1 --exclude 2,2,2 --include 3,3,3 --mask a --mask b --segment x --include 4,4,4 --across 0,0,0:5,5,5"
    )
    assert parsed(typed) == [
        Click((1, 1, 1), [Correction((2, 2, 2), False), Correction((3, 3, 3), True)]),
        Mask(Path("a"), [], []),
        Mask(Path("b"), ["x"], [Correction((4, 4, 4), True)]),
        Line((0, 0, 0), (5, 5, 5), []),
    ]
    assert parsed("--segment x --mask a") == [Mask(Path("a"), ["x"], [])]


def test_in_a_follow_up_they_belong_to_either_scan():
    typed = "--prior-mask a --segment x --at 1,1,1 --prior-include 2,2,2"
    assert parsed(typed) == [Click((1, 1, 1), [])]
    assert parsed(typed, "prior-") == [Mask(Path("a"), ["x"], [Correction((2, 2, 2), True)])]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("--include -1,0,0 --at 12,0,0", "--include belongs to"),
        ("--at 12,0,0 --segment Left", "--segment belongs to the --mask"),
        ("--across -1,0,0", "two points"),
        ("--across -1,0,0:1,0", "three numbers"),
        ("--across 12,0,0:12,0,0", "0 mm long"),
        ("--across -1,0,900:9,0,900", "outside the image"),
        ("--mask mask.seg.nrrd --exclude -1,0,900", "outside the image"),
        ("--mask mask.seg.nrrd --segment Liver", "--segment among: Left, Right"),
        ("--at 0,20,20", "--across"),
    ],
)
def test_a_bad_prompt_is_refused_in_the_command_lines_words(files, capsys, typed, cause):
    assert main(["nodules", "ct.nrrd", *typed.split(), "--out", "out"]) == 2
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"at": (12, 0, 0)}, "Each point"),
        ({"at": ["12,0,0"]}, "Each point"),
        ({"across": [(6, 0, 0), (18, 0, 0)]}, "Each line"),
        ({"at": [(12, 0, 0)], "segment": "Left"}, "give `mask`"),
    ],
)
def test_a_bad_prompt_is_refused_in_pythons_words(scan, keywords, cause):
    with pytest.raises(InputError, match=cause):
        measure_nodules(scan, **keywords)


def test_a_click_on_nothing_offers_the_line_which_always_gives_an_outline(scan):
    with pytest.raises(NoNoduleError, match="`across`"):
        measure_nodules(scan, at=[(0, 20, 20)])
    (nodule,) = measure_nodules(scan, across=[((-4, 20, 20), (4, 20, 20))], **QUICK)
    assert holds(nodule, (0, 20, 20))


def test_in_python_a_correction_goes_to_the_nearest_outline(scan, files):
    left, right = measure_nodules(scan, mask="mask.seg.nrrd", include=[(-12, 7, 0)], exclude=[(12, 5, 0)], **QUICK)
    assert holds(right, (-12, 7, 0))
    assert not holds(left, (12, 5, 0))
    assert [nodule.segment.annotations["corrections"] for nodule in (left, right)] == [
        [[12, 5, 0, 0]],
        [[-12, 7, 0, 1]],
    ]


def test_points_and_lines_keep_a_row_each_before_the_masks(scan, files):
    line = ((6, 0, 0), (18, 0, 0))
    nodules = measure_nodules(scan, mask="mask.seg.nrrd", segment="right", across=[line], at=[(12, 0, 0)], **QUICK)
    assert [nodule.name for nodule in nodules] == ["Nodule 1", "Nodule 2", "Right"]
    assert "same nodule as 'Nodule 1'" in " ".join(nodules[1].cautions)


@pytest.mark.parametrize("prior_mask", ["mask.seg.nrrd", "left.seg.nrrd"])
def test_a_follow_ups_segment_also_chooses_on_the_prior_scan_if_that_has_it(scan, files, monkeypatch, prior_mask):
    unmoved = Registration(np.asarray, np.asarray, np.zeros((1, 3)), np.ones(1, bool))
    monkeypatch.setattr(compare, "register", lambda *_: unmoved)
    write_seg_nrrd([Segment("Tumour", LEFT.mask(scan.hu))], scan.hu, Path("left.seg.nrrd"))
    keywords = {"mask": "mask.seg.nrrd", "segment": "Left", "prior_mask": prior_mask, "predictions": False}
    table = compare.compare_scans(scan, scan, days=90, **keywords).to_dataframe()
    assert table[["nodule", "change"]].to_numpy().tolist() == [["Left", "stable"]]
