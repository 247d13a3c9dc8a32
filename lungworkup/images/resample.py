"""Linear interpolation between grids."""

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array, Volume

# Beyond this step, in source voxels, going axis by axis reads more than it saves.
LONGEST_SEPARABLE_STEP = 2.5


def resampled(volume: Volume, grid: Volume, outside: float | None = None) -> Array:
    """The volume's values on the grid. Beyond the volume, its edge is repeated unless `outside` is given."""
    if outside is None:
        return interpolated(volume.array, np.linalg.inv(volume.affine) @ grid.affine, grid.shape)
    result, box = np.full(grid.shape, outside, np.float32), grid.box_around(volume, volume.spacing.max())
    part = grid.crop(box)
    result[box] = interpolated(volume.array, np.linalg.inv(volume.affine) @ part.affine, part.shape, outside)
    return result


def interpolated(array: Array, matrix: Array, shape: tuple[int, ...], outside: float | None = None) -> Array:
    """Sample an array in float32, where a 4×4 matrix takes the result's indices to the array's."""
    steps = matrix.diagonal()[:3]
    is_parallel = np.abs(matrix[:3, :3] - np.diag(steps)).max() < 1e-9
    if is_parallel and min(shape) and np.abs(steps).max() <= LONGEST_SEPARABLE_STEP:
        positions = [start + step * np.arange(n) for start, step, n in zip(matrix[:3, 3], steps, shape, strict=True)]
        return _axis_by_axis(array, positions, outside)
    mode = "nearest" if outside is None else "grid-constant"
    return ndimage.affine_transform(array, matrix, 0, shape, np.float32, order=1, mode=mode, cval=outside or 0)


def _axis_by_axis(array: Array, positions: list[Array], outside: float | None) -> Array:
    """Interpolate between parallel grids, several times faster than scipy's general way."""
    last_indices = np.array(array.shape)[:, None] - 1
    ends = np.clip([[at.min(), at.max() + 1] for at in positions], 0, last_indices).astype(int)
    values, rim = array[tuple(slice(low, high + 1) for low, high in ends)].astype(np.float32), 0
    if outside is not None:
        values, rim = np.pad(values, 1, constant_values=outside), 1
    # The last axis is the dearest, so it comes while the array is smallest.
    for axis in (2, 1, 0) if values.size < np.prod([len(at) for at in positions]) else (0, 1, 2):
        last = values.shape[axis] - 1
        at = np.clip(positions[axis] - ends[axis][0] + rim, 0, last)
        below = at.astype(int)
        lower, values = values.take(below, axis), values.take(np.minimum(below + 1, last), axis)
        values -= lower
        values *= (at - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        values += lower
    return values


def padded(mask: Volume) -> Volume:
    """The mask with a rim of zeros, so that interpolation finds its outermost faces."""
    affine = mask.affine.copy()
    affine[:3, 3] = mask.to_physical([-1, -1, -1])
    return Volume(np.pad(mask.array, 1), affine)
