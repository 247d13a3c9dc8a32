import numpy as np
import pytest

from lungworkup import InputError
from lungworkup.anatomy.lobes import lobe_at, lobe_masks
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.phantom import BONE_HU, LUNG_HU, Ellipsoid, scanned, vessel
from lungworkup.images.scan import Scan

TRUNK, SPINE = Ellipsoid((0, 0, 0), (300, 210, 2000)), Ellipsoid((0, 62, 0), (32, 30, 2000), BONE_HU)
COUCH = [Ellipsoid((0, 135, 0), (330, 50, 2000), 0), Ellipsoid((0, 135, 0), (324, 44, 2000), -900)]


def lung(x, z=0, hu=LUNG_HU):
    feet = np.random.default_rng(0).uniform(-1, 1, (14, 3)) * [30, 45, 0] + [x, 0, z]
    up = np.array([0, 0, 60])
    return [Ellipsoid((x, 0, z), (108, 156, 200), hu), *(vessel(foot - up, foot + up, 4) for foot in feet)]


def body(shapes, height_mm=240):
    return scanned([*COUCH, *shapes], size_mm=(height_mm, 340, 360), spacing=3, background_hu=-1000)


def is_lung(lungs, point):
    return lungs.from_wall.contains(point) and lungs.from_wall.array[tuple(lungs.from_wall.nearest_voxel(point))] > 0


@pytest.fixture(scope="module")
def trunk():
    stomach = Ellipsoid((60, -20, -100), 90, -990)
    return body([TRUNK, SPINE, *lung(-68, 80), *lung(68, 80), stomach], height_mm=420)


def test_the_stomach_and_the_couch_are_not_lung(trunk):
    lungs = lungs_of(Scan(trunk))
    places = [(-68, 0, 80), (68, 0, 80), (60, -20, -100), (0, 135, 80)]
    assert [bool(is_lung(lungs, place)) for place in places] == [True, True, False, False]
    assert (lungs.coverage_caution, lungs.midline_x) == (None, pytest.approx(0, abs=3))


@pytest.mark.parametrize("seed", range(4))
def test_an_abdomen_is_refused_however_much_gas_it_holds(seed):
    rng = np.random.default_rng(seed)
    loops = [Ellipsoid(rng.uniform(-1, 1, 3) * [70, 30, 120], rng.uniform(30, 110, 3), -985) for _ in range(9)]
    with pytest.raises(InputError, match="no lung"):
        lungs_of(Scan(body([TRUNK, SPINE, *loops]))).require_lung()


def test_the_air_between_two_thighs_is_not_lung():
    thighs = [Ellipsoid((x, 0, 0), (150, 170, 2000)) for x in (-82, 82)]
    assert not lungs_of(Scan(body(thighs))).has_lung


def test_one_emphysematous_lung_is_enough():
    lungs = lungs_of(Scan(body([TRUNK, SPINE, *lung(-68, hu=-965)])))
    assert is_lung(lungs, (-68, 0, 0))


def test_a_point_far_below_the_lungs_is_refused(trunk):
    lungs = lungs_of(Scan(trunk))
    lungs.require_lung((68, 0, -60))
    with pytest.raises(InputError, match="below the lungs"):
        lungs.require_lung((68, 0, -190))


@pytest.mark.parametrize(
    ("box", "edges"),
    [
        (np.s_[0:80, 0:113, 0:120], "top"),
        (np.s_[85:110, 0:113, 0:120], "top and bottom"),
        (np.s_[0:140, 0:113, 0:85], "side"),
    ],
)
def test_a_scan_of_part_of_the_lungs_says_which(trunk, box, edges):
    assert f"beyond the {edges} of the image" in lungs_of(Scan(trunk.crop(box))).coverage_caution


def test_a_crop_is_neither_refused_nor_cautioned():
    lungs = lungs_of(Scan(scanned([], size_mm=40, spacing=2, background_hu=-970)))
    assert (lungs.has_lung, lungs.coverage_caution) == (True, None)


def test_one_lung_is_not_split_in_two_after_a_pneumonectomy():
    scan = Scan(body([TRUNK, SPINE, *lung(-68)]))
    assert [lobe_at(scan, (-68, y, z), "right")[0] for y, z in ((0, 85), (50, -60))] == ["RUL", "RLL"]
    assert lobe_at(scan, (68, 0, 0), "left") is None
    masks = lobe_masks(scan)
    assert list(masks) == ["RUL", "RML", "RLL"]
    for name, mask in masks.items():
        points = mask.to_physical(np.argwhere(mask.array)[::500])
        assert {lobe_at(scan, point, "right")[0] for point in points} == {name}
