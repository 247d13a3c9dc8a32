"""Diameters as the Fleischner Society defines them (Bankier et al., Radiology 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform

from lungworkup.images.masks import edge_indices
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.results import PLANES, Caliper

TIE_MM = 1e-3
# Few edge points face each other exactly, and asking for that shortens the short axis.
OPPOSITE_SLACK_PIXELS = 1.5


@dataclass(frozen=True)
class Axes:
    long: Caliper
    short: Caliper

    @property
    def mean_mm(self) -> float:
        return (self.long.length_mm + self.short.length_mm) / 2


class Surface:
    """The edge points of a mask on a canonical grid."""

    def __init__(self, mask: Volume) -> None:
        self._mask = mask
        self._indices = edge_indices(mask.array)
        self._points = mask.to_physical(self._indices)

    def max_diameter_mm(self) -> float:
        return float(pdist(self._points[ConvexHull(self._points).vertices]).max())

    def axes_by_plane(self) -> list[Axes]:
        return [self._axes(plane) for plane in PLANES]

    def _axes(self, plane: str) -> Axes:
        axis = PLANES.index(plane)
        areas = self._mask.array.sum(axis=tuple({0, 1, 2} - {axis}))
        longest, best = 0.0, self._points
        for index in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]:
            points = self._points[self._indices[:, axis] == index]
            if np.linalg.norm(np.ptp(points, axis=0)) > longest and (length := pdist(points).max()) > longest + TIE_MM:
                longest, best = length, points
        start, end = best[list(_first_largest(squareform(pdist(best))))]
        return Axes(_caliper(plane, start, end), _caliper(plane, *self._widest_across(best, end - start, axis)))

    def _widest_across(self, points: Array, long_axis: Array, axis: int) -> tuple[Array, Array]:
        steps = np.delete(self._mask.affine[:3, :3], axis, axis=1).T
        along = long_axis / np.linalg.norm(long_axis)
        across = np.cross(np.cross(*steps), along)
        across /= np.linalg.norm(across)
        offsets = points[None] - points[:, None]
        slack_mm = np.abs(steps @ along).sum() / 2 + OPPOSITE_SLACK_PIXELS * self._mask.spacing.min()
        opposite = np.abs(offsets @ along) <= slack_mm + TIE_MM
        # Of equal widths, take the one whose ends are nearest to the middle of the nodule.
        off_centre = np.abs((points - points.mean(axis=0)) @ along)
        score = np.abs(offsets @ across) - 0.01 * np.maximum.outer(off_centre, off_centre)
        first, second = _first_largest(np.where(opposite, score, -np.inf))
        middle, half = (points[first] + points[second]) / 2, across * (offsets[first, second] @ across) / 2
        return middle - half, middle + half


def largest(by_plane: list[Axes]) -> Axes:
    """In the plane that shows the nodule longest; axial in a tie."""
    return by_plane[_first_largest(np.array([axes.long.length_mm for axes in by_plane]))[0]]


def _first_largest(lengths: Array) -> tuple[int, ...]:
    """Rounding in a file's header must not decide between equal lengths."""
    return tuple(np.argwhere(lengths >= lengths.max() - TIE_MM)[0].tolist())


def _caliper(plane: str, start: Array, end: Array) -> Caliper:
    return Caliper(plane, tuple(start.tolist()), tuple(end.tolist()))
