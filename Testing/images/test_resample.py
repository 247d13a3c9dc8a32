import numpy as np
import pytest
from scipy import ndimage

from lungworkup.images.resample import interpolated


@pytest.mark.parametrize("outside", [None, 0, -2000])
def test_parallel_grids_give_what_scipy_gives(outside):
    rng = np.random.default_rng(0)
    mode = "nearest" if outside is None else "grid-constant"
    for _ in range(200):
        array = rng.integers(-1000, 1000, rng.integers(1, 12, 3)).astype(np.int16)
        matrix, shape = np.diag([*rng.uniform(-2.4, 2.4, 3), 1]), tuple(rng.integers(1, 9, 3))
        matrix[:3, 3] = rng.uniform(-6, 16, 3).round(rng.integers(3))
        expected = ndimage.affine_transform(array, matrix, 0, shape, float, order=1, mode=mode, cval=outside or 0)
        np.testing.assert_allclose(interpolated(array, matrix, shape, outside), expected, atol=1e-3)


def test_an_even_area_stays_exactly_even():
    matrix = np.diag([0.37, 0.91, 1.3, 1])
    assert (interpolated(np.full((9, 9, 9), -877.3, np.float32), matrix, (7, 7, 7)) == np.float32(-877.3)).all()
