"""Linear interpolation between grids."""

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array, Volume


def resampled(volume: Volume, grid: Volume, outside: float | None = None) -> Array:
    """The volume's values on the grid. Beyond the volume, its edge is repeated unless `outside` is given."""
    result = np.full(grid.shape, outside or 0, np.float32)
    box = tuple(map(slice, (0, 0, 0), grid.shape)) if outside is None else grid.box_around(volume, volume.spacing.max())
    matrix = np.linalg.inv(volume.affine) @ grid.crop(box).affine
    mode = "nearest" if outside is None else "grid-constant"
    ndimage.affine_transform(volume.array, matrix, output=result[box], order=1, mode=mode, cval=outside or 0)
    return result


def padded(mask: Volume) -> Volume:
    """The mask with a rim of zeros, so that interpolation finds its outermost faces."""
    affine = mask.affine.copy()
    affine[:3, 3] = mask.to_physical([-1, -1, -1])
    return Volume(np.pad(mask.array, 1), affine)
