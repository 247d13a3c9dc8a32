"""How much a new outline shares with the nodules that are listed already."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from lungworkup.schema.jobs import PackedMask
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.placement import Array
from LungWorkupLib.scene.segments import unpacked

GAP_TURNS = 4


@dataclass(frozen=True)
class Overlap:
    """The volumes of a new outline, of a listed one, and of what they share."""

    segment_id: str
    new_mm3: float
    listed_mm3: float
    shared_mm3: float

    @property
    def dice(self) -> float:
        return 2 * self.shared_mm3 / (self.new_mm3 + self.listed_mm3)

    @property
    def added_share(self) -> float:
        """What the new outline would add, as a share of the listed one."""
        return (self.new_mm3 - self.shared_mm3) / self.listed_mm3


def same_nodule(store: NoduleStore, mask: PackedMask, among: Iterable[str]) -> Overlap | None:
    """Find the listed nodule that best fits the mask, of those where the two share most of the smaller."""
    overlaps = []
    for segment_id in among:
        listed = store.outline(segment_id)
        if _boxes_meet(mask, listed):
            points = _to_physical(mask, np.argwhere(unpacked(mask)))
            shared_mm3 = np.count_nonzero(contains(listed, points)) * _voxel_mm3(mask)
            overlap = Overlap(segment_id, _volume_mm3(mask), _volume_mm3(listed), shared_mm3)
            if shared_mm3 > min(overlap.new_mm3, overlap.listed_mm3) / 2:
                overlaps.append(overlap)
    return max(overlaps, key=lambda overlap: overlap.dice, default=None)


def distance_mm(mask: PackedMask, point: Sequence[float]) -> float:
    """Measure the distance from a point in LPS to a mask's nearest voxel."""
    return float(np.linalg.norm(_to_physical(mask, np.argwhere(unpacked(mask))) - point, axis=1).min(initial=np.inf))


def gap_mm(first: PackedMask, second: PackedMask) -> float:
    """Measure the distance between two masks' nearest voxels."""
    a, b = (_to_physical(mask, np.argwhere(unpacked(mask))) for mask in (first, second))
    nearest = b.mean(axis=0)
    # Each turn comes nearer, and for shapes as round as nodules a few are enough.
    for _ in range(GAP_TURNS):
        start = a[np.linalg.norm(a - nearest, axis=1).argmin()]
        nearest = b[np.linalg.norm(b - start, axis=1).argmin()]
    return float(np.linalg.norm(nearest - start))


def contains(mask: PackedMask, points: Array) -> Array:
    """Tell for each point in LPS whether the mask covers it."""
    to_index = np.linalg.inv(mask["affine"])
    indices = np.rint(points @ to_index[:3, :3].T + to_index[:3, 3]).astype(int)
    inside = ((indices >= 0) & (indices < mask["shape"])).all(axis=1)
    inside[inside] = unpacked(mask)[tuple(indices[inside].T)]
    return inside


def _boxes_meet(first: PackedMask, second: PackedMask) -> bool:
    a, b = _corners(first), _corners(second)
    return bool((a.min(axis=0) < b.max(axis=0)).all() and (b.min(axis=0) < a.max(axis=0)).all())


def _corners(mask: PackedMask) -> Array:
    edges = [(-0.5, length - 0.5) for length in mask["shape"]]
    return _to_physical(mask, np.array(list(product(*edges))))


def _to_physical(mask: PackedMask, indices: Array) -> Array:
    affine = np.array(mask["affine"])
    return indices @ affine[:3, :3].T + affine[:3, 3]


def _voxel_mm3(mask: PackedMask) -> float:
    return abs(float(np.linalg.det(mask["affine"])))


def _volume_mm3(mask: PackedMask) -> float:
    return np.count_nonzero(unpacked(mask)) * _voxel_mm3(mask)
