"""A piece of pleura or fissure, as heights over a plane."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from lungworkup.images.volume import Array, Volume

FINEST_PITCH_MM = 0.8
MOST_STEPS_FROM_CENTRE = 32


@dataclass(frozen=True, eq=False)
class Sheet:
    """A surface on a square grid. The rows of `axes` are two directions in the plane, and its normal.

    `contour` is the smooth, undisturbed shape and `height` the real one. Both are known where `seen`.
    """

    origin: Array
    axes: Array
    steps: Array
    contour: Array
    height: Array
    seen: Array

    @classmethod
    def fitted(cls, origin: Array, normal: Array, radius_mm: float, points: Array, weights: Array) -> Sheet:
        """A smooth sheet through the points, with outliers discounted."""
        pitch = max(FINEST_PITCH_MM, radius_mm / MOST_STEPS_FROM_CENTRE)
        count = round(radius_mm / pitch)
        axes, steps = frame_around(normal), pitch * np.arange(-count, count + 1)
        contour = quadratic_terms(*np.meshgrid(steps, steps, indexing="ij")) @ fit_quadratic(
            (points - origin) @ axes.T, weights
        )
        return cls(origin, axes, steps, contour, contour, np.ones(contour.shape, bool))

    @property
    def pitch(self) -> float:
        return float(self.steps[1] - self.steps[0])

    @property
    def normal(self) -> Array:
        return self.axes[2]

    @cached_property
    def plane(self) -> Array:
        """The two in-plane coordinates of each grid node."""
        return np.stack(np.meshgrid(self.steps, self.steps, indexing="ij"), axis=-1)

    @cached_property
    def points(self) -> Array:
        return self.place(self.plane, self.height)

    def place(self, plane: Array, height: Array | float) -> Array:
        return self.origin + plane @ self.axes[:2] + np.asarray(height)[..., None] * self.normal

    def local(self, points: Array) -> Array:
        return (points - self.origin) @ self.axes.T

    def at(self, values: Array, plane: Array) -> Array:
        """Grid values at in-plane coordinates."""
        indices = np.moveaxis((plane - self.steps[0]) / self.pitch, -1, 0)
        flat = ndimage.map_coordinates(values, indices.reshape(2, -1), output=float, order=1, mode="nearest")
        return flat.reshape(plane.shape[:-1])

    def height_above(self, points: Array) -> Array:
        """Each point's height above the sheet, or NaN if it is not over the part that was seen."""
        local = self.local(points)
        is_over = (np.abs(local[..., :2]).max(axis=-1) <= self.steps[-1]) & (self.at(self.seen, local[..., :2]) > 0.5)
        return np.where(is_over, local[..., 2] - self.at(self.height, local[..., :2]), np.nan)

    def profiles(self, volume: Volume, offsets: Array, outside: float, around: Array | None = None) -> Array:
        """The volume along the normal through each node, at offsets from the contour or `around`."""
        starts = volume.to_index(self.place(self.plane, self.contour if around is None else around))
        direction = volume.to_index(self.normal) - volume.to_index(np.zeros(3))
        indices = np.moveaxis(starts, -1, 0)[..., None] + (direction[:, None] * offsets)[:, None, None]
        return ndimage.map_coordinates(volume.array, indices, output=np.float32, order=1, cval=outside)

    def with_heights(self, height: Array, measured: Array, bridged: Array) -> Sheet:
        """Refits the contour to the measured nodes, and carries the surface across the bridged ones."""
        if not measured.any():
            return replace(self, seen=bridged)
        contour = self.contour_through(height, measured)
        height = contour + _membrane(np.where(measured, height - contour, 0), measured, bridged & ~measured)
        return replace(self, contour=contour, height=height, seen=measured | bridged)

    def contour_through(self, height: Array, nodes: Array) -> Array:
        local = np.column_stack([self.plane[nodes], height[nodes]])
        return quadratic_terms(*np.moveaxis(self.plane, -1, 0)) @ fit_quadratic(local, np.ones(len(local)))

    def flipped(self) -> Sheet:
        return replace(self, axes=self.axes * [[1], [1], [-1]], contour=-self.contour, height=-self.height)

    def node_normals(self) -> Array:
        """The unit normal of the contour at each node."""
        along, across = np.gradient(self.contour, self.pitch)
        normals = np.stack([-along, -across, np.ones_like(along)], axis=-1) @ self.axes
        return normals / np.linalg.norm(normals, axis=-1, keepdims=True)

    def node_areas(self) -> Array:
        along, across = np.gradient(self.height, self.pitch)
        return self.pitch**2 * np.sqrt(1 + along**2 + across**2)


def frame_around(normal: Array) -> Array:
    """Three unit vectors at right angles as rows, the last along the normal. Takes one or many."""
    normal = normal / np.linalg.norm(normal, axis=-1, keepdims=True)
    first = np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=-1)])
    first /= np.linalg.norm(first, axis=-1, keepdims=True)
    return np.stack([first, np.cross(normal, first), normal], axis=-2)


def quadratic_terms(u: Array, v: Array) -> Array:
    return np.stack([np.ones_like(u), u, v, u * u / 20, u * v / 20, v * v / 20], axis=-1)


def fit_quadratic(local: Array, weights: Array, scale_mm: float = 0.7) -> Array:
    terms, trust = quadratic_terms(local[:, 0], local[:, 1]), weights
    # A slight pull towards a plane, for points too few or too one-sided to show curvature.
    stiffness = np.diag([1e-9, 1e-4, 1e-4, 0.02, 0.02, 0.02]) * weights.sum()
    for _ in range(5):
        coefficients = np.linalg.solve((terms.T * trust) @ terms + stiffness, (terms.T * trust) @ local[:, 2])
        trust = weights / (1 + ((terms @ coefficients - local[:, 2]) / scale_mm) ** 2)
    return coefficients


def _membrane(values: Array, known: Array, wanted: Array) -> Array:
    """Fill in unknown nodes: each wanted one becomes the mean of its neighbours, any other the nearest value."""
    if wanted.any():
        numbers, used = np.arange(values.size).reshape(values.shape), (known | wanted).ravel()
        first = np.concatenate([numbers[:-1].ravel(), numbers[:, :-1].ravel()])
        second = np.concatenate([numbers[1:].ravel(), numbers[:, 1:].ravel()])
        links = sparse.csr_array(((used[first] & used[second]) * 1.0, (first, second)), shape=(values.size,) * 2)
        rows = (links + links.T)[np.flatnonzero(wanted)]
        system = sparse.diags(rows.sum(axis=1) + 1e-4) - rows[:, np.flatnonzero(wanted)]
        values = values.copy()
        values[wanted] = spsolve(sparse.csc_array(system), rows @ values.ravel())
    return values[tuple(ndimage.distance_transform_edt(~(known | wanted), return_distances=False, return_indices=True))]


def crossing(profiles: Array, offsets: Array) -> Array:
    """Where each profile first rises through zero, or NaN."""
    first = (profiles > 0).argmax(axis=-1)[..., None]
    after, before = (np.take_along_axis(profiles, index, -1)[..., 0] for index in (first, np.maximum(first - 1, 0)))
    back = np.divide(after, after - before, out=np.zeros_like(after), where=after > before)
    return np.where(after > 0, offsets[first[..., 0]] - back * (offsets[1] - offsets[0]), np.nan)
