"""A filter along one axis as a matrix product, which is many times faster than a recursion by lines."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from lungworkup.images.volume import Array
from lungworkup.radiomics.chunks import CHUNK, chunks

BLOCK_ROWS, FEWEST_BLOCKS = 32, 3


class LineFilter:
    """Multiplies lines of voxels by a matrix, in double precision."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def along(self, axis: int, voxels: Array, kind: DTypeLike = float) -> Array:
        result = np.empty((*voxels.shape[:axis], len(self.matrix), *voxels.shape[axis + 1 :]), kind)
        source, target = (own.reshape(math.prod(own.shape[:axis]), own.shape[axis], -1) for own in (voxels, result))
        if axis == 2:
            source, target = source.T, target.T
        planes, length, lines = source.shape
        for some_planes in chunks(planes, max(CHUNK // (length * lines), 1)):
            for some_lines in chunks(lines, max(CHUNK // length, 1)):
                part = some_planes, slice(None), some_lines
                self._multiply(source[part].astype(float, copy=False), target[part])
        return result

    def _multiply(self, lines: Array, out: Array) -> None:
        out[...] = _product(self.matrix, lines, like=out)


class RecursiveFilter(LineFilter):
    """A long line's filter whose weights are sums of a few damped waves, as those of a recursion are.

    All the voxels beyond a block of rows then act on it through one number per wave and side, which saves most of
    the multiplications. Row 0 of the matrix is voxel `start` of the line, and `decays` are the waves' exponents.
    """

    def __init__(self, matrix: Array, start: int, decays: Array) -> None:
        super().__init__(matrix)
        self._blocks, to_waves = [], []
        for first, last in pairwise(np.linspace(0, len(matrix), len(matrix) // BLOCK_ROWS + 1).astype(int).tolist()):
            waves = np.exp(np.outer(np.arange(last - first), decays)).view(float)
            basis = np.linalg.qr(np.hstack([waves, waves[::-1]]))[0]
            near, far = slice(start + first, start + last), matrix[first:last].copy()
            self._blocks.append((slice(first, last), near, np.hstack([far[:, near], basis])))
            far[:, near] = 0
            to_waves.append(basis.T @ far)
        self._to_waves = np.vstack(to_waves)

    def _multiply(self, lines: Array, out: Array) -> None:
        waves = np.split(_product(self._to_waves, lines, like=out), len(self._blocks), axis=1)
        for (rows, near, matrix), beyond in zip(self._blocks, waves, strict=True):
            out[:, rows] = _product(matrix, np.concatenate([lines[:, near], beyond], axis=1), like=out)


def _product(matrix: Array, lines: Array, like: Array) -> Array:
    """Multiply, with the result laid out in memory as `like` is, since copying to another layout is slow."""
    if like.strides[1] == like.itemsize:
        return (lines.swapaxes(1, 2) @ matrix.T).swapaxes(1, 2)
    return matrix @ lines
