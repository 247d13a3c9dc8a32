import numpy as np
import pytest

from lungworkup.bone.unrolled import straightened_spine, unrolled_ribs
from lungworkup.images.volume import Volume, axial_affine

BONE_HU, LESION_HU = 300, 1200


@pytest.fixture(scope="module", params=[0, 1])
def chest(request):
    """A bent column, and oval hoops with a dense spot on the patient's left."""
    bend, tilt = np.random.default_rng(request.param).uniform(-20, 20, 2)
    grid = Volume(np.empty((70, 120, 150)), axial_affine((2, 2, 2), (-150, -120, 0)))
    x, y, z = np.moveaxis(grid.to_physical(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    spine = np.hypot(x - bend * np.sin(z / 45), y - 50 - tilt * z / 140) < 16
    ribs = (abs(np.hypot(x, 1.25 * y) - 115) < 5) & (abs(z % 28 - 14) < 6) & (y > -60)
    hu = np.where(spine | ribs, BONE_HU, 0)
    hu[np.linalg.norm([x - 115, y, z - 70], axis=0) < 5] = LESION_HU
    return map(grid.with_array, (hu.astype(np.int16), spine, ribs))


def test_a_bent_spine_is_straight_and_every_rib_is_whole(chest):
    ct, spine, ribs = chest
    for cut in straightened_spine(ct, spine):
        edges = (cut.hu[5:-5] > BONE_HU / 2).argmax(axis=1)
        assert edges.min() > 0
        assert np.ptp(edges) <= 5

    (flat,) = unrolled_ribs(ct, ribs, spine)
    along_ribs = (abs(flat.points[..., 2] % 28 - 14) < 2) & (flat.points[..., 1] > -50)
    assert (flat.hu[along_ribs] > 0.8 * BONE_HU).mean() > 0.99
    spot = np.argwhere(flat.hu > 0.8 * LESION_HU)
    assert spot[:, 1].min() > flat.hu.shape[1] / 2
    assert flat.points[tuple(spot.T)].mean(axis=0) == pytest.approx([115, 0, 70], abs=2)
    assert flat.points[0, 0, 2] > flat.points[-1, 0, 2]
