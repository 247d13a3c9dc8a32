import numpy as np
import pytest
from scipy import ndimage

from lungworkup.anatomy.morphology import dilated, eroded


@pytest.mark.parametrize("seed", range(8))
def test_masks_grow_and_shrink_as_scipy_has_them(seed):
    rng = np.random.default_rng(seed)
    shape, steps = rng.integers(1, 14, 3), int(rng.integers(1, 4))
    mask, within = rng.random(shape) < 0.05, rng.random(shape) < 0.6
    assert np.array_equal(dilated(mask, steps), ndimage.binary_dilation(mask, iterations=steps))
    assert np.array_equal(dilated(mask, steps, within), ndimage.binary_dilation(mask, iterations=steps, mask=within))
    assert np.array_equal(eroded(~mask), ndimage.binary_erosion(~mask, border_value=1))
