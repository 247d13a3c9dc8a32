"""An array that knows where it lies in the patient."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array, and the 4×4 matrix that takes its indices to LPS millimetres."""

    array: Array
    affine: Array

    def __repr__(self) -> str:
        return f"Volume({' × '.join(map(str, self.shape))} {self.array.dtype})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def spacing(self) -> Array:
        # Rounded, because NIfTI keeps geometry in single precision and must not change a result.
        return np.round(np.linalg.norm(self.affine[:3, :3], axis=0), 6)

    @property
    def size_mm(self) -> Array:
        return self.spacing * self.shape

    @property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3])))

    def to_physical(self, indices: ArrayLike) -> Array:
        return np.asarray(indices) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_index(self, points: ArrayLike) -> Array:
        return (np.asarray(points) - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def nearest_voxel(self, points: ArrayLike) -> Array:
        # The excess over a half settles points midway between voxels alike in every file format.
        return np.floor(self.to_index(points) + 0.501).astype(int)

    def contains(self, point: ArrayLike) -> bool:
        index = self.to_index(point)
        return bool(np.all((index >= -0.5) & (index < np.array(self.shape) - 0.501)))

    def corners(self) -> Array:
        """The eight outer corners, in LPS."""
        return self.to_physical(list(product(*[(-0.5, n - 0.5) for n in self.shape])))

    def with_array(self, array: Array) -> Volume:
        return Volume(array, self.affine)

    def crop(self, box: Box) -> Volume:
        affine = self.affine.copy()
        affine[:3, 3] = self.to_physical([side.start for side in box])
        return Volume(self.array[box], affine)

    def box_around(self, other: Volume, margin_mm: float = 0.0) -> Box:
        """The voxels of this volume that lie under `other` or within the margin of it."""
        corners = self.to_index(other.corners())
        margin = np.ceil(margin_mm / self.spacing)
        low = np.clip(np.ceil(corners.min(axis=0) - 0.01) - margin, 0, self.shape)
        high = np.clip(np.floor(corners.max(axis=0) + 0.01) + margin + 1, low, self.shape)
        return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))

    def around(self, other: Volume, margin_mm: float = 0.0) -> Volume:
        return self.crop(self.box_around(other, margin_mm))

    def canonical(self) -> Volume:
        """A view whose axes run most nearly to the head, the back and the patient's left."""
        directions = (self.affine[:3, :3] / self.spacing)[::-1]
        order = max(permutations(range(3)), key=lambda axes: np.abs(directions[range(3), axes]).sum())
        array, affine = self.array.transpose(order), self.affine[:, [*order, 3]].copy()
        for axis in np.flatnonzero(directions[range(3), order] < 0).tolist():
            array = np.flip(array, axis)
            affine[:, 3] += affine[:, axis] * (array.shape[axis] - 1)
            affine[:, axis] *= -1
        return Volume(array, affine)


def axial_affine(spacing: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> Array:
    """The matrix of a canonical grid, from its spacing by array axis and its origin in LPS."""
    affine = np.eye(4)
    affine[:3, :3] = np.diag(np.asarray(spacing, float))[::-1]
    affine[:3, 3] = origin
    return affine
