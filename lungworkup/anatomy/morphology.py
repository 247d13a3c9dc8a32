"""Growing and shrinking by shifted copies, which takes half the time of scipy.ndimage, or less."""

import numpy as np

from lungworkup.images.volume import Array


def dilated(mask: Array, steps: int = 1, within: Array | None = None) -> Array:
    """The mask grown by some steps to its face neighbours, into cells that are `within`."""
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


def in_cube(extreme: np.ufunc, values: Array, side: int) -> Array:
    """The `np.minimum` or `np.maximum` within a cube of an odd side around each cell."""
    for axis in range(values.ndim):
        lines = np.moveaxis(values, axis, 0)
        for _ in range(side // 2):
            before, lines = lines, lines.copy(order="K")
            extreme(lines[1:], before[:-1], out=lines[1:])
            extreme(lines[:-1], before[1:], out=lines[:-1])
        values = np.moveaxis(lines, 0, axis)
    return values
