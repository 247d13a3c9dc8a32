"""Regression tests on LIDC-IDRI's `test` patients."""

import csv

import numpy as np
import pytest

from benchmarks.lidc import rated_nodules
from benchmarks.segmenter import scores
from lungworkup import NoNoduleError, measure_nodules, read_ct
from lungworkup.cli import main
from lungworkup.images.files import write_volume

POINT = (56.2, 86.3, -116.1)


@pytest.fixture(scope="module")
def series(data):
    return data / "series" / "LIDC-IDRI-0001"


@pytest.fixture(scope="module")
def scan(series):
    return read_ct(series / "CT")


def test_a_click_gives_a_volume_within_the_four_readers_range(series, scan, tmp_path):
    readers = [nodule["volume_mm3"] for nodule in measure_nodules(scan, mask=series.glob("SEG/*"))]
    assert len(readers) == 4
    assert main(["nodules", str(series / "CT"), "--at", "56.2,86.3,-116.1", "--out", str(tmp_path)]) == 0
    with (tmp_path / "nodules.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert min(readers) <= float(row["volume_mm3"]) <= max(readers)
    assert [row[name] for name in ("type", "side", "kernel", "contrast")] == ["solid", "left", "STANDARD", "yes"]


def test_dicom_and_its_nifti_give_the_same_numbers(scan, tmp_path):
    write_volume(scan.hu, tmp_path / "ct.nii")
    (from_dicom,), (from_nifti,) = (measure_nodules(ct, at=[POINT]) for ct in (scan, tmp_path / "ct.nii"))
    expected = {**from_dicom.findings.values, "kernel": None, "contrast": None}
    assert from_nifti.findings.values == pytest.approx(expected)


def test_dicom_seg_lands_on_a_nifti_by_position(data):
    folder = data / "series" / "LIDC-IDRI-0003"
    listed = np.array([nodule.point for nodule in rated_nodules("test") if nodule.patient == folder.name])
    nodules = measure_nodules(folder / "ct.nii.gz", mask=folder.glob("SEG/*"))
    assert len(nodules) == 13
    assert all(np.linalg.norm(listed - nodule.findings.centre, axis=1).min() < 5 for nodule in nodules)


@pytest.mark.parametrize("point", [(-70, 20, -116), (-125, 20, -116), (0, -150, -116)], ids=["lung", "wall", "air"])
def test_a_click_elsewhere_finds_no_nodule(scan, point):
    with pytest.raises(NoNoduleError):
        measure_nodules(scan, at=[point])


def test_the_segmenter_agrees_with_the_readers_on_the_test_crops(data):
    results = scores(rated_nodules("test", min_readers=3), data)
    assert len(results) == 125
    assert np.mean([score.dice for score in results]) >= 0.83
    assert np.median([abs(score.axis_error_mm) for score in results]) <= 1.5


@pytest.mark.parametrize(
    ("ct", "point", "expected"),
    [
        pytest.param(
            *("LIDC-IDRI-0001/CT", POINT, {"pleural_relation": "tag", "pleural_indentation": "yes"}),
            marks=pytest.mark.xfail(reason="the click's outline closes a gap of 0.8 mm, as two of four readers' do"),
        ),
        (
            "LIDC-IDRI-0003/ct.nii.gz",
            (-47.5, -30.4, -169.8),
            {"pleural_relation": "attached", "pleural_surface": "mediastinal"},
        ),
        ("LIDC-IDRI-0003/ct.nii.gz", (72.3, 77.1, -190.3), {"pleural_relation": "none"}),
    ],
)
def test_model_labelled_pleural_relations(data, ct, point, expected):
    (nodule,) = measure_nodules(data / "series" / ct, at=[point])
    assert {name: nodule[name] for name in expected} == expected
