"""Which lobe a point is in, from smooth surfaces through the gaps between the lobes' vessels.

Fissures themselves vanish on thick slices, but no vessel of any size crosses them.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.anatomy.sheet import frame_around
from lungworkup.images.coarse import coarsened
from lungworkup.images.resample import resampled
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.facts import LOBES

SHORTEST_LUNG_MM, MOST_CUT_OFF_MM2 = 130, 9000
MOST_SHIFT_MM, SMALLEST_LUNG_MM3 = 40, 300_000
FINE_MM, VESSEL_HU, RIND_MM = 1.5, 110, 5
# Towards the upper lobe, and the share of the lung, or of what is left of it, that usually lies below.
OBLIQUE = {"right": ((0, -0.70, 0.71), 0.48), "left": ((0, -0.79, 0.61), 0.47)}
HORIZONTAL = ((0, 0, 1), 0.3)
# How far a fissure strays from that plane, in mm at REACH_MM: as a whole, by two tilts and by three bends.
REACH_MM, STRAYING_MM = 60, np.array([9.0, 14, 14, 7, 9, 7])
PRIOR_WEIGHT = 0.012
SURROUNDINGS_MM = 51
NODE_MM, ROUNDS, TRIES, KEPT = 6, 10, 300, 30


@dataclass(frozen=True, eq=False)
class _Fissure:
    origin: Array
    axes: Array
    coefficients: Array

    def height_above(self, points: Array) -> Array:
        local = (points - self.origin) @ self.axes.T
        return local[..., 2] - _terms(local) @ self.coefficients


class _Chest:
    def __init__(self, scan: Scan) -> None:
        self._ct, self._lungs = scan.hu, lungs_of(scan)
        self._depth = self._lungs.from_wall
        self._fissures: dict[str, list[_Fissure]] = {}

    @cached_property
    def shows_whole_lungs(self) -> bool:
        levels = (self._depth.array > 0).sum(axis=(1, 2)) * self._depth.spacing[1:].prod()
        is_long = np.count_nonzero(levels) * self._depth.spacing[0] >= SHORTEST_LUNG_MM
        return bool(self._lungs.is_whole_chest and is_long and max(levels[0], levels[-1]) < MOST_CUT_OFF_MM2)

    @cached_property
    def _is_left_column(self) -> Array:
        """The lungs part where there is least of them near the spine. Only one of them may be aerated."""
        amounts = ndimage.uniform_filter1d((self._depth.array > 0).sum(axis=(0, 1), dtype=float), 5)
        middle = np.array(self._depth.shape) / 2 * [1, 1, 0]
        x = self._depth.to_physical(middle + np.outer(range(len(amounts)), [0, 0, 1]))[:, 0]
        is_near = np.abs(x - self._lungs.midline_x) < MOST_SHIFT_MM
        return x > (x[is_near][amounts[is_near].argmin()] if is_near.any() else self._lungs.midline_x)

    def fissures(self, side: str) -> list[_Fissure]:
        """The oblique fissure, and on the right the horizontal one. Empty where there is no lung."""
        if side not in self._fissures:
            self._fissures[side] = self._found(side)
        return self._fissures[side]

    def lung(self, side: str) -> Array:
        return (self._depth.array > 0) & (self._is_left_column == (side == "left"))

    def _found(self, side: str) -> list[_Fissure]:
        inside = self.lung(side)
        cells = np.argwhere(inside)
        if len(cells) * self._depth.voxel_mm3 < SMALLEST_LUNG_MM3:
            return []
        box = ndimage.find_objects(inside.astype(np.uint8))[0]
        vessels = _vessel_density(self._ct, self._depth.with_array(self._depth.array * inside).crop(box))
        points = self._depth.to_physical(cells)
        fissures = [_fitted(vessels, points, *OBLIQUE[side])]
        if side == "right":
            everywhere = vessels.to_physical(np.moveaxis(np.indices(vessels.shape), 0, -1))
            in_front = vessels.with_array(np.where(fissures[0].height_above(everywhere) > 6, vessels.array, np.nan))
            fissures.append(_fitted(in_front, points[fissures[0].height_above(points) > 0], *HORIZONTAL))
        return fissures


_chests: WeakKeyDictionary[Scan, _Chest] = WeakKeyDictionary()


def lobe_at(scan: Scan, point: ArrayLike, side: str) -> tuple[str, float] | None:
    """The lobe, such as "RUL", and the distance to the nearest other. None unless the scan shows the whole lung."""
    chest = _chest_of(scan)
    if not chest.shows_whole_lungs or not (fissures := chest.fissures(side)):
        return None
    lobes, distances = _lobes_at(np.reshape(point, (1, 3)), side, fissures)
    return str(lobes[0]), float(distances[0])


def lobe_masks(scan: Scan) -> dict[str, Volume]:
    """The aerated lung on a coarse grid: by lobe, or as one "lung" unless the scan shows the whole of it."""
    chest, depth = _chest_of(scan), lungs_of(scan).from_wall
    names = np.where(depth.array > 0, "lung", "")
    for side in ("right", "left") if chest.shows_whole_lungs else ():
        if fissures := chest.fissures(side):
            lung = chest.lung(side)
            names[lung] = _lobes_at(depth.to_physical(np.argwhere(lung)), side, fissures)[0]
    return {name: depth.with_array(mask) for name in (*LOBES, "lung") if (mask := names == name).any()}


def _chest_of(scan: Scan) -> _Chest:
    if scan not in _chests:
        _chests[scan] = _Chest(scan)
    return _chests[scan]


def _lobes_at(points: Array, side: str, fissures: list[_Fissure]) -> tuple[Array, Array]:
    oblique = fissures[0].height_above(points)
    horizontal = fissures[1].height_above(points) if side == "right" else np.inf
    lobes = np.where(oblique < 0, f"{side[0].upper()}LL", np.where(horizontal < 0, "RML", f"{side[0].upper()}UL"))
    return lobes, np.where(oblique < 0, -oblique, np.minimum(oblique, np.abs(horizontal)))


def _vessel_density(ct: Volume, depth: Volume) -> Volume:
    """The density of vessels relative to what is usual at that depth under the pleura. NaN outside the lung."""
    fine = coarsened(ct.around(depth), FINE_MM, (-1000, -300))
    # Lung is denser where it hangs down, by 200 HU in expiration, so each depth from the front has its own level.
    lung = ndimage.uniform_filter(np.minimum(fine.array, _lung_hu_by_row(fine, depth)[:, None] + 60), 9)
    vessels = ndimage.uniform_filter(
        (fine.array > lung + VESSEL_HU).astype(np.float32), np.rint(4.5 / fine.spacing).astype(int)
    )
    density = np.sqrt(np.maximum(resampled(fine.with_array(vessels), depth), 0))
    layers = np.clip(depth.array // 3, 0, 15).astype(int)
    usual = np.bincount(layers.ravel(), density.ravel()) / np.maximum(np.bincount(layers.ravel()), 1)
    return depth.with_array(np.where(depth.array > RIND_MM, density / np.maximum(usual, 1e-3)[layers], np.nan))


def _lung_hu_by_row(ct: Volume, depth: Volume) -> Array:
    """The lung's median attenuation in each coronal plane of the CT."""
    cells = np.argwhere(depth.array > 0)
    voxels = np.clip(ct.nearest_voxel(depth.to_physical(cells)), 0, np.array(ct.shape) - 1)
    rows = np.unique(voxels[:, 1])
    medians = ndimage.median(ct.array[tuple(voxels.T)], voxels[:, 1], rows)
    return ndimage.uniform_filter1d(np.interp(np.arange(ct.shape[1]), rows, medians), 9).astype(np.float32)


def _relative_to_surroundings(profiles: Array) -> Array:
    """How much each density differs from those before and behind it, since some lobes have more vessels. 0 for NaN."""
    is_known = np.isfinite(profiles)
    total, weight = (
        ndimage.uniform_filter1d(np.where(is_known, values, 0.0), SURROUNDINGS_MM, mode="constant")
        for values in (profiles, 1.0)
    )
    return np.where(is_known, profiles - total / np.maximum(weight, 1e-3), 0)


def _terms(local: Array) -> Array:
    u, v = local[..., 0] / REACH_MM, local[..., 1] / REACH_MM
    return np.stack([np.ones_like(u), u, v, u * u - 0.5, u * v, v * v - 0.5], axis=-1)


def _fitted(vessels: Volume, lung: Array, normal: ArrayLike, share_below: float) -> _Fissure:
    """The surface that meets the fewest vessels without straying far, by the cross-entropy method."""
    axes, centre = frame_around(np.asarray(normal, float)), lung.mean(axis=0)
    local = (lung - centre) @ axes.T
    level = np.quantile(local[:, 2], share_below)
    nodes = np.unique(np.rint(local[np.abs(local[:, 2] - level) < 20, :2] / NODE_MM), axis=0) * NODE_MM
    origin = centre + level * axes[2] + nodes.mean(axis=0) @ axes[:2]
    nodes -= nodes.mean(axis=0)
    heights = np.arange(-60, 61)
    along = origin + (nodes @ axes[:2])[:, None] + heights[:, None] * axes[2]
    profiles = ndimage.map_coordinates(vessels.array, np.moveaxis(vessels.to_index(along), -1, 0), order=0, cval=np.nan)
    profiles, terms, rng = _relative_to_surroundings(profiles), _terms(nodes), np.random.default_rng(0)
    mean, spread = np.zeros(6), np.diag(STRAYING_MM**2)
    for _ in range(ROUNDS):
        tries = rng.multivariate_normal(mean, spread, TRIES, method="cholesky")
        met = profiles[np.arange(len(nodes)), np.clip(np.rint(tries @ terms.T).astype(int) + 60, 0, 120)]
        best = tries[np.argsort(met.mean(axis=1) + PRIOR_WEIGHT * ((tries / STRAYING_MM) ** 2).sum(axis=1))[:KEPT]]
        mean, spread = best.mean(axis=0), 0.7 * np.cov(best.T) + 0.3 * spread
    return _Fissure(origin, axes, mean)
