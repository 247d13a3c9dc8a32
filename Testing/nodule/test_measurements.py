import numpy as np
import pytest

from benchmarks.phantoms import errors
from lungworkup import InputError
from lungworkup.anatomy.side import side_of
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.nodule.measure import measure
from lungworkup.schema.measurements import CTRV_THRESHOLDS_HU, MEASUREMENTS, ctrv_name, vsc_name
from Testing.builders import measured

MIDDLE = (0.1, 0.2, 0.3)
THIN, THICK = (0.7, 0.7, 0.7), (5, 0.7, 0.7)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spacing", [THIN, (1.0, 0.6, 0.8), (1.25, 0.7, 0.7)])
def test_rotated_ellipsoids_measure_within_half_a_voxel_and_three_per_cent(spacing, seed):
    found = errors(spacing, seed)
    assert abs(found.pop("volume_mm3")) <= 3
    assert found == pytest.approx(dict.fromkeys(found, 0), abs=max(spacing) / 2)


@pytest.mark.parametrize("seed", range(12))
def test_any_blob_obeys_the_definitions(seed):
    rng = np.random.default_rng(seed)
    blobs = [Ellipsoid(rng.uniform(-3, 3, 3), rng.uniform(6, 14, 3), rng.uniform(-650, 50)) for _ in range(3)]
    ct = scanned(blobs, size_mm=40, spacing=(rng.uniform(0.6, 3), 0.7, 0.7), seed=seed)
    mask = ct.with_array(np.any([resample_mask(blob.mask(ct), ct) for blob in blobs], axis=0))
    found = measure(Scan(ct), Segment("", mask), -300).findings
    assert found.values.keys() == MEASUREMENTS.keys()
    assert found["max_3d_diameter_mm"] + 1e-6 >= found["long_axis_mm"] >= found["axial_long_axis_mm"]
    assert 0 < found["short_axis_mm"] <= found["long_axis_mm"]
    assert 0 <= found["ctr"] <= 1.001
    long, short = found.calipers["long_axis_mm"], found.calipers["short_axis_mm"]
    assert np.subtract(long.end, long.start) @ np.subtract(short.end, short.start) == pytest.approx(0, abs=1e-6)
    across = 2 - ["axial", "coronal", "sagittal"].index(found["long_axis_plane"])
    assert np.ptp([end[across] for end in (long.start, long.end, short.start, short.end)]) < 1e-6
    assert np.all(np.diff([found[vsc_name(hu)] for hu in CTRV_THRESHOLDS_HU]) <= 0)


def test_a_nodule_that_is_longest_from_head_to_foot_is_measured_in_another_plane():
    found = measured([Ellipsoid(MIDDLE, (10, 8, 20))])
    assert found["long_axis_plane"] != "axial"
    assert [found["long_axis_mm"], found["axial_long_axis_mm"]] == pytest.approx([20, 10], abs=0.7)


def test_mass_and_thresholds_follow_their_formulas():
    hu = np.full((20, 20, 20), -900, np.int16)
    hu[5:15, 5:15, 5:15] = -700
    hu[5:10, 5:15, 5:15] = -300
    ct = Volume(hu, axial_affine([1, 1, 1]))
    found = measure(Scan(ct), Segment("", ct.with_array(hu > -800)), -300)
    assert [found["volume_mm3"], found["mean_hu"], found["mass_mg"]] == pytest.approx([1000, -500, 500])
    assert [found[vsc_name(-300)], found[ctrv_name(-300)], found[ctrv_name(-250)]] == pytest.approx([500, 0.5, 0])


@pytest.mark.parametrize(
    ("shapes", "spacing", "kind"),
    [
        ([Ellipsoid(MIDDLE, 12)], THIN, "solid"),
        ([Ellipsoid((0, 0, 0.5), 5)], THICK, "solid"),
        ([Ellipsoid(MIDDLE, 22), Ellipsoid(MIDDLE, 13, -960)], THIN, "solid"),
        ([Ellipsoid(MIDDLE, 12, -600), Ellipsoid(MIDDLE, 7)], THIN, "part-solid"),
        ([Ellipsoid(MIDDLE, 20, -650), Ellipsoid(MIDDLE, 4)], THIN, "part-solid"),
        ([Ellipsoid(MIDDLE, 12, -550)], THIN, "ground-glass"),
        ([Ellipsoid(MIDDLE, 12, -550)], THICK, "ground-glass"),
        ([Ellipsoid(MIDDLE, 14, -600), vessel((-30, 1, -6), (30, 0, 6), 2.5)], THIN, "ground-glass"),
    ],
    ids=["solid", "small on thick slices", "cavity", "large core", "small core", "pure", "pure on thick", "vessel"],
)
def test_type_follows_from_the_solid_part(shapes, spacing, kind):
    outline = Ellipsoid(shapes[0].centre, shapes[0].diameters + 1)
    assert measured(shapes, outline, spacing=spacing)["type"] == kind


def test_a_vessel_through_the_solid_part_does_not_lengthen_it():
    found = measured([Ellipsoid(MIDDLE, 20, -600), Ellipsoid(MIDDLE, 8), vessel((-30, 1, -3), (30, 0, 3), 2)])
    assert found["solid_long_axis_mm"] == pytest.approx(8, abs=1.5)


def test_noise_in_ground_glass_is_not_a_solid_part():
    assert measured([Ellipsoid(MIDDLE, 14, -480)], noise_hu=100)["type"] == "ground-glass"


def test_the_threshold_decides_what_is_solid():
    shapes = [Ellipsoid(MIDDLE, 20, -650), Ellipsoid(MIDDLE, 9, -230)]
    assert [measured(shapes, threshold_hu=hu)["type"] for hu in (-300, -160)] == ["part-solid", "ground-glass"]


def test_an_edited_solid_part_is_used_within_the_outline():
    ct = scanned([outline := Ellipsoid(MIDDLE, 16, -600)])
    drawn = Ellipsoid((6, 0, 0), (16, 5, 5)).mask(ct)
    found = measure(Scan(ct), Segment("", outline.mask(ct), drawn), -300)
    assert (found["type"], found["solid_part_source"]) == ("part-solid", "edited")
    assert found["solid_long_axis_mm"] == pytest.approx(10, abs=0.7)


@pytest.mark.parametrize(
    ("thickness", "diameter", "flag"), [(1.25, 5, "none"), (2.5, 25, "none"), (2.5, 6, "size, volume, density")]
)
def test_slices_too_thick_for_a_measure_are_flagged(thickness, diameter, flag):
    ct = scanned([shape := Ellipsoid(MIDDLE, diameter)])
    found = measure(Scan(ct, Header(slice_thickness_mm=thickness)), Segment("", shape.mask(ct)), -300).findings
    assert found["too_thick_for"] == flag
    assert bool(found.cautions) == (flag != "none")


def test_what_cannot_be_measured_is_empty_with_a_reason():
    found = measured([Ellipsoid(MIDDLE, 10)])
    assert {name for name, value in found.values.items() if value is None} == found.missing.keys()
    assert found.missing.keys() == {"side", "kernel", "contrast"}


def test_one_voxel_can_be_measured():
    assert measured([Ellipsoid((0, 0, 0), 0.5)], spacing=1, size_mm=21)["volume_mm3"] == pytest.approx(1)


def test_a_nodule_at_the_edge_of_the_image_gets_a_caution():
    assert "edge of the image" in measured([Ellipsoid((22, 0, 0), 10)]).cautions[0]


def test_an_outline_too_large_for_a_nodule_is_refused(chest):
    with pytest.raises(InputError, match="a lung and no tumour"):
        measure(Scan(chest), Segment("lung", chest.with_array(chest.array < -500)), -300)


@pytest.mark.parametrize("shift_mm", [-120, 0, 120])
def test_side_follows_the_patient_and_not_the_scanner(chest, shift_mm):
    moved = Volume(chest.array, chest.affine + np.outer([shift_mm, 0, 0, 0], [0, 0, 0, 1]))
    assert [side_of(moved, (x + shift_mm, 20, 0)) for x in (-40, 40)] == ["right", "left"]


@pytest.mark.parametrize("offset_mm", [0, 0.5, 1, 1.5])
def test_the_partly_filled_end_slices_of_a_solid_nodule_are_not_ground_glass(offset_mm):
    ct = scanned([Ellipsoid((0, 0, offset_mm), (16, 16, 8))], spacing=(3, 0.7, 0.7))
    assert measure(Scan(ct), Segment("", ct.with_array(ct.array > -720)), -300)["type"] == "solid"
