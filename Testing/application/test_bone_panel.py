"""BoneMetSeg in the real Slicer. The steps are in bone_scenarios.py."""

import json

import pytest
import torch
from test_application import pytestmark, run  # noqa: F401 (the marks skip these tests too)

from benchmarks.bone_phantom import BALLS, spine
from lungworkup import read_ct
from lungworkup.bone.search import find_bone_lesions
from lungworkup.cohort import read_table
from lungworkup.images.files import write_volume
from lungworkup.images.read import read_segments


def test_a_case_is_reviewed_by_keyboard_and_trained_on(tmp_path):
    write_volume(scan := spine(BALLS)[0], ct := tmp_path / "spine.nrrd")
    write_volume(scan.with_array(scan.array.clip(max=60)), tmp_path / "boneless.nrrd")
    # What a finished training on other cases leaves.
    (tmp_path / "model" / "checkpoints").mkdir(parents=True)
    torch.save({"run": "earlier"}, tmp_path / "model" / "checkpoints" / "model.pt")
    (tmp_path / "model" / "bone.safetensors").touch()
    run("bone_candidates_are_reviewed_corrected_and_kept", ct, tmp_path)
    expected = [pytest.approx(lesion.values) for lesion in find_bone_lesions(ct).lesions]
    assert json.loads((tmp_path / "found.json").read_text()) == expected
    (row,) = read_table(tmp_path / "set" / "cohort.csv")
    assert len(read_segments(row.path("mask"), None)) == 2
    exported = read_table(tmp_path / "exported" / "lesions.csv")
    assert [row["status"] for row in exported] == ["accepted", "rejected", "accepted"]


def test_the_spine_and_ribs_of_a_real_chest_lead_to_the_slices(data, tmp_path):
    write_volume(read_ct(data / "series" / "LIDC-IDRI-0001" / "CT").hu, tmp_path / "ct.nrrd")
    run("the_spine_and_ribs_lead_to_the_slices", tmp_path / "ct.nrrd", tmp_path)
