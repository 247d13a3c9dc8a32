"""A filter along one axis as a matrix product, which is many times faster than a recursion by lines."""

import numpy as np

from lungworkup.images.volume import Array


def along(axis: int, matrix: Array, voxels: Array) -> Array:
    """Multiply the voxels by a matrix along one axis, in double precision."""
    voxels = np.ascontiguousarray(voxels, float)
    slices, rows, columns = voxels.shape
    if axis == 0:
        return (matrix @ voxels.reshape(slices, -1)).reshape(-1, rows, columns)
    if axis == 1:
        return matrix @ voxels
    return (voxels.reshape(-1, columns) @ matrix.T).reshape(slices, rows, -1)
