"""Diameters as the Fleischner Society defines them (Bankier et al., Radiology 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform

from lungworkup.images.volume import Array, Volume
from lungworkup.schema.results import AXES, PLANES, Caliper

TIE_MM = 1e-3
THIN_SLICE_MM = 1.5
# A diameter across thicker slices is believed only if it spans this many.
SLICES_FOR_A_DIAMETER = 5
SMOOTHING_VOXELS = 0.8
# How far the surface may lie beyond the centre of an outer voxel, in voxels. No spicule is smoothed away.
SURFACE_OFFSETS = 0.1, 0.5
# Few edge points face each other exactly, and asking for that shortens the short axis.
OPPOSITE_SLACK_PIXELS = 1.5


@dataclass(frozen=True)
class Axes:
    """Two calipers in one plane. `by_reader` names those of `AXES` that the reader drew."""

    long: Caliper
    short: Caliper
    by_reader: tuple[str, ...] = ()

    @property
    def long_mm(self) -> float:
        """The longer of the two, since a reader may drag the short caliper beyond the long one."""
        return max(self.long.length_mm, self.short.length_mm)

    @property
    def short_mm(self) -> float:
        return min(self.long.length_mm, self.short.length_mm)

    @property
    def mean_mm(self) -> float:
        return (self.long.length_mm + self.short.length_mm) / 2


class Surface:
    """Points on the smooth surface of a mask, which is on a canonical grid."""

    def __init__(self, mask: Volume) -> None:
        self._mask = mask
        self._indices = _surface_indices(mask)
        self._points = mask.to_physical(self._indices)

    def max_diameter_mm(self) -> float:
        return float(pdist(self._points[ConvexHull(self._points).vertices]).max())

    def axes_by_plane(self) -> list[Axes]:
        """The long and short axes in each of `PLANES`, on the slice where the long axis is longest."""
        return [self._axes(plane) for plane in PLANES]

    def with_readers(self, found: Axes, drawn: Mapping[str, Caliper]) -> Axes:
        """Put the reader's calipers, by their names in `AXES`, in place of those that were found in their plane."""
        long, short = (drawn.get(name) for name in AXES)
        if long and not short:
            short = _no_longer_than(self._across(long) or found.short, long.length_mm)
        return Axes(long or found.long, short or found.short, tuple(drawn))

    def _across(self, long: Caliper) -> Caliper | None:
        """Measure the short axis on the slice of a long one, if the outline reaches that slice."""
        axis = PLANES.index(long.plane)
        points = self._points[self._indices[:, axis] == self._mask.nearest_voxel(long.middle)[axis]]
        if not len(points):
            return None
        return _caliper(long.plane, *self._widest_across(points, np.subtract(long.end, long.start), axis))

    def _axes(self, plane: str) -> Axes:
        axis = PLANES.index(plane)
        areas = self._mask.array.sum(axis=tuple({0, 1, 2} - {axis}))
        levels = self._indices[:, axis]
        on_a_slice = np.flatnonzero(levels == np.rint(levels))
        by_slice = on_a_slice[np.argsort(levels[on_a_slice], kind="stable")]
        slices = np.split(self._points[by_slice], np.searchsorted(levels[by_slice], np.arange(1, len(areas))))
        longest, best = 0.0, self._points
        for index in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)]:
            if len(ends := _far_enough_out(slices[index], longest)) > 1:
                length = pdist(ends).max()
                longest, best = (length, slices[index]) if length > longest + TIE_MM else (longest, best)
        ends = _far_enough_out(best, longest - 2 * TIE_MM)
        start, end = ends[list(_first_largest(squareform(pdist(ends))))]
        return Axes(_caliper(plane, start, end), _caliper(plane, *self._widest_across(best, end - start, axis)))

    def _widest_across(self, points: Array, long_axis: Array, axis: int) -> tuple[Array, Array]:
        steps = np.delete(self._mask.affine[:3, :3], axis, axis=1).T
        along = long_axis / np.linalg.norm(long_axis)
        across = np.cross(np.cross(*steps), along)
        across /= np.linalg.norm(across)
        apart_along, apart_across = (at[None] - at[:, None] for at in (points @ along, points @ across))
        slack_mm = np.abs(steps @ along).sum() / 2 + OPPOSITE_SLACK_PIXELS * self._mask.spacing.min()
        opposite = np.abs(apart_along) <= slack_mm + TIE_MM
        # Of equal widths, take the one whose ends are nearest to the middle of the nodule.
        off_centre = np.abs((points - points.mean(axis=0)) @ along)
        score = np.abs(apart_across) - 0.01 * np.maximum.outer(off_centre, off_centre)
        first, second = _first_largest(np.where(opposite, score, -np.inf))
        middle, half = (points[first] + points[second]) / 2, across * apart_across[first, second] / 2
        return middle - half, middle + half


def slice_axis(spacing: Array) -> int:
    """The axis across the slices: head to foot, unless another is clearly coarser."""
    return int(spacing.argmax()) if spacing.max() > 1.5 * spacing[0] else 0


def reported_axes(by_plane: list[Axes], spacing: Array, thickness_mm: float) -> Axes:
    """Choose the plane of the slices, unless another shows the nodule longer than their thickness can explain."""
    in_slice = by_plane[slice_axis(spacing)]
    longest = by_plane[_first_largest(np.array([axes.long.length_mm for axes in by_plane]))[0]]
    if thickness_mm <= THIN_SLICE_MM:
        least_mm = in_slice.long.length_mm + thickness_mm / 4
    else:
        least_mm = max(in_slice.long.length_mm + thickness_mm / 2, SLICES_FOR_A_DIAMETER * thickness_mm)
    return longest if longest.long.length_mm > least_mm else in_slice


def _surface_indices(mask: Volume) -> Array:
    """Return a fractional index at each outer face, where the blurred mask falls through a half."""
    inside, spacing = np.pad(mask.array, 1), mask.spacing
    # Each axis has a blur as wide as its own voxels, so thick slices do not smooth away what a slice shows.
    blurs = {
        mm: ndimage.gaussian_filter(inside, SMOOTHING_VOXELS * mm / spacing, output="f", mode="constant", truncate=3)
        for mm in set(spacing.round(3))
    }
    indices = []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        blurred, lower = blurs[spacing.round(3)[axis]], np.argwhere(np.diff(inside, axis=axis))
        is_lower_inside = inside[tuple(lower.T)][:, None]
        inner, outward = np.where(is_lower_inside, lower, lower + step), np.where(is_lower_inside, step, -step)
        here, beyond = blurred[tuple(inner.T)], blurred[tuple((inner + outward).T)]
        offsets = np.clip((here - 0.5) / np.maximum(here - beyond, 1e-3), *SURFACE_OFFSETS).astype(float)
        indices.append(inner - 1 + outward * offsets[:, None])
    return np.concatenate(indices)


def _far_enough_out(points: Array, length_mm: float) -> Array:
    """Keep the points that could be an end of a diameter of this length."""
    radii = np.linalg.norm(points - points.mean(axis=0), axis=1)
    return points[radii + radii.max() >= length_mm]


def _first_largest(lengths: Array) -> tuple[int, ...]:
    """Index the first of the largest, so that rounding in a file's header does not decide a tie."""
    return tuple(np.argwhere(lengths >= lengths.max() - TIE_MM)[0].tolist())


def _no_longer_than(caliper: Caliper, most_mm: float) -> Caliper:
    if caliper.length_mm <= most_mm:
        return caliper
    half = np.subtract(caliper.end, caliper.start) * most_mm / caliper.length_mm / 2
    return _caliper(caliper.plane, caliper.middle - half, caliper.middle + half)


def _caliper(plane: str, start: Array, end: Array) -> Caliper:
    return Caliper(plane, tuple(start.tolist()), tuple(end.tolist()))
