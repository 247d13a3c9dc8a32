"""What LungWorkup saved before it had predictions, facts and searches still opens whole.

The archive was written by commit bbca88d, from a phantom whose reader renamed the nodule, set the solid threshold to
-250 HU, marked it as cancer, corrected the tag's type and dragged the indentation's depth.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from lungworkup import measure_nodules
from lungworkup.images.masks import dice
from lungworkup.nodule.segmenter.inference import BUNDLED, FIRST_KERNEL
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import TRACE, named_drawings
from PleuraFindingsLib.logic import PleuraFindingsLogic


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    shutil.unpack_archive(Path(__file__).with_name("saved-format-1.zip"), folder := tmp_path_factory.mktemp("saved"))
    return folder


def assert_same_table(saved, out):
    def cells(folder):
        (row,) = csv.DictReader((folder / "nodules.csv").read_text(encoding="utf-8").splitlines())
        return {
            column: float(cell) if cell[-1:].isdigit() and " " not in cell else cell for column, cell in row.items()
        }

    before, now = cells(saved), cells(out)
    assert (before["nodule"], before["set_by_reader"]) == ("Tumour", "tag_type indentation_depth_mm pif")
    for column in ("cautions", "not_measured"):
        assert before.pop(column) in now[column]
    # That release measured diameters along the voxels' steps. The nodule is a ball, so any plane may be the longest.
    del before["long_axis_plane"]
    for column in [column for column in before if column.endswith(("_axis_mm", "_diameter_mm"))]:
        assert now[column] == pytest.approx(before.pop(column), abs=0.5)
    assert {column: now[column] for column in before} == pytest.approx(before, abs=1e-3)


def test_a_scene_opens_with_its_corrections_and_exports_the_same(saved, scene, worker, tmp_path):
    scene.SetURL(str(saved / "scene.mrml"))
    assert scene.Connect()
    logic, volume = PleuraFindingsLogic(worker), scene.GetFirstNodeByClass("vtkMRMLScalarVolumeNode")
    (nodule,) = logic.nodules(volume)
    depth = named_drawings(PleuraStore(volume).segmentation, TRACE, nodule.segment_id)["indentation_depth_mm"]
    assert depth.GetLineLengthWorld() == pytest.approx(nodule["indentation_depth_mm"], abs=1e-3)
    logic.export(volume, tmp_path)
    assert_same_table(saved, tmp_path)


def test_outlines_give_the_same_table(saved, tmp_path):
    mask = saved / "nodules.seg.nrrd"
    measure_nodules(saved / "ct.nrrd", mask=mask, solid_threshold_hu=-250, predictions=False, out=tmp_path)
    assert_same_table(saved, tmp_path)


def test_a_fine_tuned_segmenter_outlines(saved, tmp_path):
    """To keep the archive small, it has the file's card and layout, and the values are the bundled ones."""
    header, values = json.loads((saved / "segmenter-header.json").read_text()), load_file(BUNDLED)
    values[FIRST_KERNEL] = values[FIRST_KERNEL][:, :2]
    arrays = {name: values[name].astype(dtype).reshape(shape) for name, (dtype, shape) in header["tensors"].items()}
    save_file(arrays, model := tmp_path / "segmenter.safetensors", {"card": json.dumps(header["card"])})
    options = {"predictions": False, "pleura": False}
    (drawn,) = measure_nodules(saved / "ct.nrrd", mask=saved / "nodules.seg.nrrd", **options)
    (clicked,) = measure_nodules(saved / "ct.nrrd", at=[drawn.findings.centre], model=model, **options)
    assert dice(clicked.segment.mask, drawn.segment.mask) > 0.8
