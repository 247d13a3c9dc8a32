"""Growing and shrinking a mask by its face neighbours. On a chest, scipy.ndimage takes two to three times as long."""

import numpy as np

from lungworkup.images.volume import Array


def dilated(mask: Array, steps: int = 1, within: Array | None = None) -> Array:
    """The mask grown by some steps, into cells that are `within`."""
    for _ in range(steps):
        grown = mask.copy()
        for axis in range(mask.ndim):
            before, after = np.moveaxis(mask, axis, 0), np.moveaxis(grown, axis, 0)
            after[1:] |= before[:-1]
            after[:-1] |= before[1:]
        mask = grown if within is None else grown & within | mask
    return mask


def eroded(mask: Array) -> Array:
    """The mask less its rim. What reaches the edge of the grid is taken to go on beyond it."""
    return ~dilated(~mask)
