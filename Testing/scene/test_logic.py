import sys
import tempfile

import numpy as np
import pytest
import slicer
from vtkmodules.vtkCommonTransforms import vtkTransform

from lungworkup import InputError, NoNoduleError, measure_nodules
from lungworkup.images.phantom import Ellipsoid
from lungworkup.schema import tags
from lungworkup.schema.demo import CLICKS, PART_SOLID_AT, SOLID_AT
from lungworkup.schema.jobs import pack
from LungWorkupLib.process.worker_client import Python, WorkerClient, WorkerError
from LungWorkupLib.scene.drawings import CALIPER, drawings, named_drawings
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import voxels_of
from LungWorkupLib.scene.segments import solid_part_id, write_mask
from NoduleRiskLib.logic import NoduleRiskLogic


def ras(lps):
    return [-lps[0], -lps[1], lps[2]]


def draw(store, segment_id, shape, chest):
    mask = shape.mask(chest)
    packed = {"shape": list(mask.shape), "affine": mask.affine.tolist(), "voxels": pack(mask.array.tobytes())}
    write_mask(store.segmentation, segment_id, packed, store.scan)


def put_under(node, transform):
    parent = node.GetScene().AddNewNodeByClass("vtkMRMLLinearTransformNode")
    parent.SetMatrixTransformToParent(transform.GetMatrix())
    node.SetAndObserveTransformNodeID(parent.GetID())


def test_clicks_give_the_command_lines_numbers_and_files(logic, volume, chest_file, tmp_path):
    expected = measure_nodules(chest_file, at=CLICKS, out=tmp_path / "library")
    for point, nodule in zip(CLICKS, expected, strict=True):
        assert logic.outline_at(volume, ras(point)).findings.values == pytest.approx(nodule.findings.values)
    logic.export(volume, tmp_path / "scene")
    from_scene = measure_nodules(chest_file, mask=tmp_path / "scene" / "nodules.seg.nrrd")
    assert [nodule.findings for nodule in from_scene] == [nodule.findings for nodule in expected]


def test_a_miss_or_a_second_click_adds_nothing(logic, volume, scene):
    first = logic.outline_at(volume, ras(SOLID_AT))
    nodes = scene.GetNumberOfNodes()
    with pytest.raises(NoNoduleError):
        logic.outline_at(volume, (130, 0, 0))
    assert logic.outline_at(volume, ras(np.add(SOLID_AT, 2))) == first
    assert (logic.nodules(volume), scene.GetNumberOfNodes()) == ([first], nodes)


def test_numbers_and_lines_follow_an_edited_outline(logic, volume, chest):
    nodule, store = logic.outline_at(volume, ras(SOLID_AT)), NoduleStore(volume)
    draw(store, nodule.segment_id, Ellipsoid(SOLID_AT, (9, 6, 6)), chest)
    (edited,) = logic.nodules(volume)
    assert edited["long_axis_mm"] == pytest.approx(9, abs=0.5)
    assert edited["solid_part_source"] == "automatic"
    line = named_drawings(store.segmentation, CALIPER, nodule.segment_id)["long_axis_mm"]
    assert line.GetLineLengthWorld() == pytest.approx(edited["long_axis_mm"])


def test_an_edit_made_while_measuring_is_not_overwritten(logic, volume, chest):
    nodule, store = logic.outline_at(volume, ras(PART_SOLID_AT)), NoduleStore(volume)
    store.solid_threshold_hu = -200
    logic.start_update(volume)
    draw(store, solid_part_id(store.segmentation, nodule.segment_id), Ellipsoid(PART_SOLID_AT, 13), chest)
    (edited,) = logic.nodules(volume)
    assert (edited["solid_part_source"], edited["solid_long_axis_mm"]) == ("edited", pytest.approx(13, abs=0.6))
    store.reset_solid_part(nodule.segment_id)
    assert logic.nodules(volume)[0]["solid_long_axis_mm"] < 10


def test_an_erased_outline_has_a_reason_instead_of_numbers(logic, volume):
    nodule, store = logic.outline_at(volume, ras(SOLID_AT)), NoduleStore(volume)
    store.segmentation.GetSegmentation().ClearSegment(nodule.segment_id)
    (erased,) = logic.nodules(volume)
    assert erased.findings is None
    assert "empty" in erased.problem
    assert not drawings(store.segmentation, CALIPER)


def test_a_changed_volume_is_measured_again(logic, volume):
    before = logic.outline_at(volume, ras(SOLID_AT))
    voxels_of(volume.GetImageData())[...] += 25
    volume.GetImageData().Modified()
    assert logic.nodules(volume)[0]["mean_hu"] == pytest.approx(before["mean_hu"] + 25)


@pytest.mark.parametrize("seed", range(3))
def test_an_edit_of_any_one_voxel_of_the_scan_is_noticed(logic, volume, seed):
    nodule, voxels = logic.outline_at(volume, ras(SOLID_AT)), voxels_of(volume.GetImageData())
    voxels[tuple(np.random.default_rng(seed).integers(voxels.shape))] += 1
    volume.GetImageData().Modified()
    assert not NoduleStore(volume).is_current(nodule.segment_id)


def test_the_readers_type_changes_the_measurements_until_it_is_taken_back(logic, volume):
    nodule, store = logic.outline_at(volume, ras(PART_SOLID_AT)), NoduleStore(volume)
    store.set_type(nodule.segment_id, "ground-glass")
    assert logic.nodules(volume)[0]["type"] == "ground-glass"
    store.set_type(nodule.segment_id, None)
    assert logic.nodules(volume) == [nodule]


def test_deleting_an_outline_takes_its_solid_part_and_lines(logic, volume, scene):
    nodule, store = logic.outline_at(volume, ras(PART_SOLID_AT)), NoduleStore(volume)
    store.segmentation.RemoveSegment(nodule.segment_id)
    assert logic.nodules(volume) == []
    assert store.segmentation.GetSegmentation().GetNumberOfSegments() == 0
    assert scene.GetNumberOfNodesByClass("vtkMRMLMarkupsLineNode") == 0


def test_results_follow_a_volume_under_a_rigid_transform(logic, volume, chest_file):
    transform = vtkTransform()
    transform.Translate(40, -15, 100)
    transform.RotateZ(30)
    put_under(volume, transform)
    world = transform.TransformPoint(ras(SOLID_AT))
    nodule = logic.outline_at(volume, world)
    assert nodule.findings.values == pytest.approx(measure_nodules(chest_file, at=[SOLID_AT])[0].findings.values)
    bounds = [0] * 6
    NoduleStore(volume).segmentation.GetRASBounds(bounds)
    assert np.reshape(bounds, (3, 2)).mean(axis=1) == pytest.approx(world, abs=1.5)


def test_a_transform_that_scales_is_refused(logic, volume):
    transform = vtkTransform()
    transform.Scale(1, 1, 2)
    put_under(volume, transform)
    with pytest.raises(InputError, match="harden"):
        logic.outline_at(volume, ras(SOLID_AT))


def test_a_moved_segmentation_is_adopted_where_it_is_shown(logic, volume, load, chest_file, tmp_path):
    expected = measure_nodules(chest_file, at=CLICKS, out=tmp_path)
    source = load(tmp_path / "nodules.seg.nrrd")
    transform = vtkTransform()
    transform.Translate(0, 0, 5)
    put_under(source, transform)
    adopted = logic.adopt(volume, source)
    assert [n["z_mm"] for n in adopted] == pytest.approx([n["z_mm"] + 5 for n in expected])
    assert [n["volume_mm3"] for n in adopted] == pytest.approx([n["volume_mm3"] for n in expected])


def test_findings_survive_slicers_own_file_format(logic, volume, tmp_path):
    before = [logic.outline_at(volume, ras(point)) for point in CLICKS]
    node = NoduleStore(volume).segmentation
    node.AddDefaultStorageNode(str(tmp_path / "saved.seg.nrrd"))
    assert node.GetStorageNode().WriteData(node)
    node.GetSegmentation().RemoveAllSegments()
    assert node.GetStorageNode().ReadData(node)
    assert logic.start_update(volume) == []
    assert logic.nodules(volume) == before


def test_a_scene_from_a_later_version_is_refused(logic, volume):
    logic.outline_at(volume, ras(SOLID_AT))
    NoduleStore(volume).segmentation.SetAttribute(tags.FORMAT, str(tags.FORMAT_VERSION + 1))
    with pytest.raises(InputError, match="later version"):
        logic.nodules(volume)


def test_a_volume_that_is_not_a_ct_is_refused(logic, volume):
    voxels_of(volume.GetImageData())[...] += 2000
    with pytest.raises(InputError, match="Hounsfield"):
        logic.outline_at(volume, ras(SOLID_AT))


def test_a_whole_chest_without_geometry_is_refused_as_its_file_is(logic, volume, chest):
    voxels = np.pad(chest.array[::4], [(0, 0), *((0, 384 - n) for n in chest.shape[1:])], constant_values=-1000)
    slicer.util.updateVolumeFromArray(volume, voxels)
    volume.SetOrigin(0, 0, 0)
    volume.SetSpacing(1, 1, 1)
    for directions in (np.eye(3), np.diag([-1, -1, 1])):  # as from an array, and as from a file
        volume.SetIJKToRASDirections(directions.tolist())
        with pytest.raises(InputError, match=r"geometry|voxel size"):
            logic.worker.wait(logic.start_preparing(volume))


def test_a_volume_deleted_during_a_click_leaves_nothing(logic, volume, scene):
    future = logic.start_outline_at(volume, ras(SOLID_AT))
    logic.worker.poll()
    scene.RemoveNode(volume)
    while not future.done():
        logic.worker.poll()
    assert future.cancelled()
    assert scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 0


def test_cancelling_removes_the_scans_copy_and_the_next_click_works(logic, volume, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    future = logic.start_outline_at(volume, ras(SOLID_AT))
    logic.worker.poll()
    assert list(tmp_path.iterdir())
    logic.worker.cancel()
    assert future.cancelled()
    assert not list(tmp_path.iterdir())
    assert logic.outline_at(volume, ras(SOLID_AT))["type"] == "solid"


def test_a_worker_that_dies_says_why(volume, tmp_path):
    (tmp_path / "numpy.py").write_text("raise ImportError('numpy is broken')")
    logic = NoduleRiskLogic(WorkerClient(lambda: Python(sys.executable, [tmp_path])))
    with pytest.raises(WorkerError, match="numpy is broken"):
        logic.outline_at(volume, ras(SOLID_AT))
