import numpy as np
import pytest
import slicer
from vtkmodules.vtkCommonCore import VTK_DOUBLE
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from lungworkup import InputError, measure_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.demo import CLICKS, SOLID_AT
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import voxels_of

TO_RAS = np.array([-1, -1, 1])


def displace(node, volume, shifts):
    """A grid transform as the DICOM module makes it: a shift in RAS at each corner of each of the volume's slices."""
    grid, (columns, rows, slices) = vtkImageData(), volume.GetImageData().GetDimensions()
    grid.SetDimensions(2, 2, slices)
    grid.SetOrigin(volume.GetOrigin())
    grid.SetSpacing(np.multiply(volume.GetSpacing(), [columns, rows, 1]).tolist())
    grid.AllocateScalars(VTK_DOUBLE, 3)
    voxels_of(grid)[...] = shifts
    transform = slicer.vtkOrientedGridTransform()
    volume.GetIJKToRASDirectionMatrix(directions := vtkMatrix4x4())
    transform.SetGridDirectionMatrix(directions)
    transform.SetDisplacementGridData(grid)
    parent = node.GetScene().AddNewNodeByClass("vtkMRMLGridTransformNode")
    parent.SetAndObserveTransformToParent(transform)
    node.SetAndObserveTransformNodeID(parent.GetID())


def as_slicer_loads(true, kept):
    """Evenly spaced and upright, and where each slice truly starts."""
    corners = true.to_physical([[n, 0, 0] for n in kept])
    affine = true.affine.copy()
    affine[:3, 0] = [0, 0, (corners[-1, 2] - corners[0, 2]) / (len(kept) - 1)]
    return Volume(true.array[kept], affine), corners


def tilted(chest, mm_per_slice):
    affine = chest.affine.copy()
    affine[1, 0], affine[1, 3] = mm_per_slice, affine[1, 3] - mm_per_slice * chest.to_index(SOLID_AT)[0]
    return Volume(chest.array, affine)


@pytest.mark.parametrize(("tilt", "missing"), [(0.3, []), (0, [1, 3, 5, 7]), (0.3, [2])])
def test_tilted_and_uneven_dicom_gives_the_command_lines_numbers(logic, load, chest, tmp_path, tilt, missing):
    true = tilted(chest, tilt)
    loaded, corners = as_slicer_loads(true, np.delete(range(len(true.array)), missing))
    write_volume(loaded, tmp_path / "ct.nrrd")
    volume = load(tmp_path / "ct.nrrd")
    shifts = corners - loaded.to_physical([[n, 0, 0] for n in range(len(corners))])
    displace(volume, volume, (shifts * TO_RAS)[:, None, None])

    (expected,) = measure_nodules(Scan(true), at=[SOLID_AT])
    assert logic.outline_at(volume, SOLID_AT * TO_RAS).findings.values == pytest.approx(
        expected.findings.values, abs=1e-3
    )
    NoduleStore(volume).segmentation.GetRASBounds(bounds := [0] * 6)
    assert np.reshape(bounds, (3, 2)).mean(axis=1) == pytest.approx(SOLID_AT * TO_RAS, abs=1.5)
    assert logic.start_update(volume) == []

    with pytest.raises(InputError, match="through the DICOM module"):
        Scan(loaded, Header(slice_corners=corners.tolist()))


def test_a_warped_volume_is_refused_with_both_ways_out(logic, volume):
    displace(volume, volume, np.array([[0, 0, 0], [9, 0, 0]]))
    with pytest.raises(InputError, match=r"remove it.*or harden it"):
        logic.outline_at(volume, SOLID_AT * TO_RAS)


def test_a_warped_segmentation_is_adopted_where_it_is_shown(logic, volume, load, chest_file, tmp_path):
    expected = measure_nodules(chest_file, at=CLICKS, out=tmp_path)
    source = load(tmp_path / "nodules.seg.nrrd")
    displace(source, volume, np.array([[0, 0, 4.9], [0, 0, 5.1]]))
    adopted = logic.adopt(volume, source)
    assert [n["z_mm"] for n in adopted] == pytest.approx([n["z_mm"] + 5 for n in expected], abs=0.3)
    assert [n["volume_mm3"] for n in adopted] == pytest.approx([n["volume_mm3"] for n in expected], rel=0.02)


def test_a_scene_closed_during_a_job_cancels_it(logic, volume, scene):
    futures = [logic.start_outline_at(volume, point * TO_RAS) for point in CLICKS]
    logic.worker.poll()
    scene.Clear(0)
    while logic.worker.activity:
        logic.worker.poll()
    assert all(future.cancelled() for future in futures)
    assert scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 0
