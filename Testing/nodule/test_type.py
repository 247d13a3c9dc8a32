"""Type, solid part and diameters hold still against walls, paint, kernels and slices."""

import numpy as np
import pytest
import SimpleITK as sitk

from benchmarks.nodule_type import rescans, resected_tumours
from lungworkup import measure_nodules
from lungworkup.images.files import to_sitk
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from Testing.builders import measured, reordered

MIDDLE = (0.1, 0.2, 0.3)
# Each lies 6 mm from the middle: the direction to it, and its radius.
WALLS = {"chest wall": ((0.6, 0.8, 0), 400), "aorta": ((1, 0, 0), 16), "diaphragm": ((0, 0.28, -0.96), 60)}


def against_wall(shapes, name, slice_mm, overlap_mm=2):
    """The first shape, cut off by the wall, with an outline that runs into it."""
    direction, radius = np.array(WALLS[name][0]), WALLS[name][1]
    centre = direction * (6 + radius)
    ct = scanned([*shapes, Ellipsoid(centre, 2 * radius)], size_mm=48, spacing=(slice_mm, 0.8, 0.8))
    too_deep = resample_mask(Ellipsoid(centre, 2 * (radius - overlap_mm)).mask(ct), ct)
    return measure(Scan(ct), Segment("", ct.with_array(resample_mask(shapes[0].mask(ct), ct) & ~too_deep)), -300)


@pytest.mark.parametrize("slice_mm", [1, 3])
@pytest.mark.parametrize("wall", WALLS)
def test_wall_in_an_outline_is_no_solid_part(wall, slice_mm):
    halo = Ellipsoid(MIDDLE, 22, -620)
    pure = against_wall([halo], wall, slice_mm, overlap_mm=3)
    assert (pure["type"], pure["solid_long_axis_mm"]) == ("ground-glass", 0)
    assert pure["ctrv_m300"] < 0.01
    assert pure["mean_hu"] == pytest.approx(-630, abs=30)
    on_the_wall = Ellipsoid(4 * np.array(WALLS[wall][0]), 10)
    assert against_wall([halo, on_the_wall], wall, slice_mm)["solid_long_axis_mm"] == pytest.approx(10.5, abs=2)
    assert against_wall([Ellipsoid(MIDDLE, 22)], wall, slice_mm)["type"] == "solid"


def test_a_solid_part_on_the_wall_still_touches_it():
    shapes = [Ellipsoid(MIDDLE, 22, -620), Ellipsoid((3, 4, 0), 12)]
    solid = against_wall(shapes, "chest wall", 1).segment.solid
    assert (solid.to_physical(np.argwhere(solid.array)) @ WALLS["chest wall"][0]).max() > 5.5


@pytest.mark.parametrize("seed", range(8))
def test_a_stroke_of_paint_leaves_a_solid_nodule_solid(seed):
    rng = np.random.default_rng(seed)
    shape, direction = Ellipsoid(MIDDLE, rng.uniform(5, 14)), np.array([*rng.normal(size=2), 0])
    direction /= np.linalg.norm(direction)
    thin_vessel = vessel((0, 0, 0), 30 * direction, 1.5)
    ct = scanned([shape, thin_vessel], size_mm=44, spacing=(rng.choice([1, 2.5]), 0.7, 0.7), noise_hu=40, seed=seed)
    whole = resample_mask(shape.mask(ct), ct)
    stroke = resample_mask(vessel(direction * shape.diameters / 3, 16 * direction, 5).mask(ct), ct)
    outline = ct.with_array(whole | stroke)
    assert measure(Scan(ct), Segment("", outline), -300)["type"] == "solid"
    assert measure(Scan(ct), Segment("", outline, ct.with_array(whole & ~stroke)), -300)["type"] == "solid"


@pytest.mark.parametrize(
    "shapes",
    [[(7, 40)], [(14, -500)], [(18, -600), (8, 40)], [(20, -650), (14, 40)]],
    ids=["solid", "ground-glass", "part-solid", "thin halo"],
)
def test_kernel_dose_and_slices_do_not_change_the_type(shapes):
    ellipsoids = [Ellipsoid(MIDDLE, *size_and_hu) for size_and_hu in shapes]
    ct = scanned(ellipsoids, size_mm=36, spacing=(1, 0.7, 0.7))
    mask = ellipsoids[0].mask(ct)
    scans = [(ct, mask), *rescans(ct, mask, np.random.default_rng(0)).values()]
    assert len({measure(Scan(image), Segment("", outline), -300)["type"] for image, outline in scans}) == 1


@pytest.mark.usefixtures("data")
def test_resected_tumours_have_the_radiologists_type():
    agreed = {"0%": [], "a quarter or more": []}
    for _, share, (ct, mask) in resected_tumours():
        if share != ">0 - 25%":
            is_solid = measure(Scan(ct), Segment("", mask), -300)["type"] == "solid"
            agreed[share if share == "0%" else "a quarter or more"].append(is_solid == (share == "0%"))
    assert sum(agreed["0%"]) == 80
    assert sum(agreed["a quarter or more"]) >= 15


@pytest.mark.parametrize("height_mm", np.arange(0, 2.5, 0.5))
def test_a_small_nodule_on_thick_slices_is_not_measured_along_their_steps(height_mm):
    ct = scanned([Ellipsoid((0, 0, height_mm), 5.5)], size_mm=30, spacing=(2.5, 0.7, 0.7))
    found = measure(Scan(ct), Segment("", ct.with_array(ct.array > -600)), -300)
    assert found["long_axis_plane"] == "axial"
    assert found["mean_diameter_mm"] == pytest.approx(5.5, abs=0.45)


def test_a_long_tumour_is_measured_across_thick_slices():
    found = measured([Ellipsoid(MIDDLE, (18, 16, 36))], spacing=(3, 0.8, 0.8))
    assert found["long_axis_mm"] == pytest.approx(36, abs=2)


def test_a_part_solid_mass_is_measured_on_coarser_voxels():
    shapes = [Ellipsoid(MIDDLE, (150, 90, 80), -600), Ellipsoid(MIDDLE, 50)]
    found = measured(shapes, size_mm=(100, 110, 170), spacing=(1.2, 0.8, 0.8))
    assert [found["long_axis_mm"], found["solid_long_axis_mm"]] == pytest.approx([150, 50], abs=2)


@pytest.mark.parametrize("shapes", [[], [vessel((-20, 0, 0), (20, 1, 2), 3)]], ids=["lung", "lung with a vessel"])
def test_an_outline_in_plain_lung_is_no_solid_nodule_and_gets_no_advice(shapes):
    ct = scanned(shapes, size_mm=40)
    mask = [Segment("N", Ellipsoid(MIDDLE, 14).mask(ct))]
    (found,) = measure_nodules(Scan(ct), mask=mask, cancer=True, predictions=False, pleura=False)
    assert (found["ctr"], found["clinical_t"]) == (0, None)
    assert "only aerated lung" in found.cautions[0]


@pytest.mark.parametrize(("stated", "stage"), [("solid", "T1b"), ("Non solid", "Tis"), ("part-solid", "T1a")])
def test_the_readers_type_wins_and_the_rules_follow_it(stated, stage):
    ct = scanned([halo := Ellipsoid(MIDDLE, 16, -620), Ellipsoid(MIDDLE, 8, -420)], size_mm=36)
    options = {"cancer": True, "predictions": False, "pleura": False}
    (found,) = measure_nodules(Scan(ct), mask=[Segment("N", halo.mask(ct))], facts={"1:type": stated}, **options)
    assert (found["clinical_t"], found.set_by_reader) == (stage, ["type"])


def test_a_nodule_prints_as_a_line_and_turns_into_an_image_on_the_cts_grid():
    ct = reordered(scanned([shape := Ellipsoid((4, 0, -3), 10)], size_mm=(30, 36, 40)), np.random.default_rng(1))
    nodule = measure(Scan(ct), Segment("N", shape.mask(ct)), -300)
    assert repr(nodule).startswith("<Nodule 'N': solid, ")
    assert len(repr(nodule)) < 80
    statistics = sitk.LabelStatisticsImageFilter()
    statistics.Execute(to_sitk(ct.array, ct.affine), nodule.to_image())
    assert statistics.GetMean(1) == pytest.approx(nodule["mean_hu"])
