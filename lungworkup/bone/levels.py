"""The side and level of a place in the skeleton. Ribs are counted, and give their numbers to the vertebrae."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.skeleton import CELL_MM, skeleton_of
from lungworkup.bone.sites import site_mask
from lungworkup.images.masks import resample_mask
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import LEFT, LEVELS, PAIRED_SITES, RIGHT

CERVICAL, RIBS, LUMBAR = 7, 12, 5
SMALLEST_SPINE_MM2, SHORTEST_SPINE_MM = 250, 50
MIDLINE_MM = 20
# A rib's root is where it crosses this band beside the spine, and no further forwards than this from the spine's front.
ROOT_MM, ROOT_BEFORE_MM, SMALLEST_ROOT_MM3 = (28, 44), 5, 200
PITCH_MM, LUMBAR_PITCH_MM = (11, 42), 37
# A body's middle lies this far below its ribs' roots, and the arch begins this far behind its front.
BELOW_ROOT_MM, ARCH_MM = 3, 48
BODY_MM, ODD_HEIGHT = 12, 0.45
# The first rib reaches no further than this from the midline, and two ribs of one number leave the spine this near.
FIRST_RIB_MM, TWINS_APART_MM = 75, 15
# In steps: the gap that one missing rib leaves.
DOUBLE_GAP = (1.65, 2.5)
# This much of a lesion must lie on one rib or vertebra.
AGREEMENT = 0.65


@dataclass(frozen=True, eq=False)
class Count:
    """On the grid of `Skeleton.hu`. By slice: the spine's `middle` column, its `front` row, and the `vertebra`.

    Vertebrae count from 1 for C1, and `ribs` has each rib's number. Both are 0 where the count is unsure.
    """

    middle: Array
    front: Array
    vertebra: Array
    ribs: Volume


_found: WeakKeyDictionary[Scan, Count | None] = WeakKeyDictionary()


def side_and_level(scan: Scan, mask: Volume, site: str) -> tuple[str | None, str | None]:
    """Each is None where the site has none, or the scan leaves it open."""
    if (count := count_of(scan)) is None:
        return None, None
    voxels = count.ribs.nearest_voxel(mask.to_physical(np.argwhere(mask.array)))
    slices, rows, columns = voxels.clip(0, np.array(count.ribs.shape) - 1).T
    aside_mm = CELL_MM * np.mean(columns - count.middle[slices])
    side = (LEFT if aside_mm > 0 else RIGHT) if site in PAIRED_SITES and abs(aside_mm) > MIDLINE_MM else None
    if site == "rib":
        near = count.ribs.around(mask, 2 * CELL_MM)
        numbers = near.array[ndimage.maximum_filter(resample_mask(mask, near), 5)]
        return side, _agreed(numbers[numbers > 0], LEVELS[site])
    # A spinous process slopes down to the height of the next vertebra.
    if site == "spine" and CELL_MM * np.mean(rows - count.front[slices]) < ARCH_MM:
        return side, _agreed(count.vertebra[slices], LEVELS[site])
    return side, None


def count_of(scan: Scan) -> Count | None:
    """None if the scan shows too little spine to tell even left from right."""
    if scan not in _found:
        _found[scan] = counted(skeleton_of(scan).hu, site_mask(scan, "spine").array, site_mask(scan, "rib").array)
    return _found[scan]


def counted(hu: Volume, spine: Array, ribs: Array) -> Count | None:
    """Count from masks of the spine and the ribs, all on voxels of CELL_MM."""
    pieces = ndimage.label(spine)[0]
    sizes = np.bincount(pieces[spine], minlength=1)
    spine = (sizes > sizes.max() / 8)[pieces]
    areas = spine.sum(axis=(1, 2))
    slices = np.flatnonzero(areas * CELL_MM**2 > SMALLEST_SPINE_MM2)
    if len(slices) * CELL_MM < SHORTEST_SPINE_MM:
        return None
    middle, front = (
        ndimage.gaussian_filter1d(np.interp(range(len(spine)), slices, ndimage.median_filter(values, 15)), 3)
        for values in (
            spine[slices].sum(axis=1) @ np.arange(spine.shape[2]) / areas[slices],
            (spine[slices].sum(axis=2) > 3).argmax(axis=1),
        )
    )
    aside_mm = CELL_MM * (np.arange(spine.shape[2]) - middle[:, None, None])
    behind_mm = CELL_MM * (np.arange(spine.shape[1]) - front[:, None])
    # Where the spine leans, a rib lies higher or lower than its vertebra's body.
    lean = ndimage.gaussian_filter1d(np.gradient(front), 6)[:, None].clip(-0.7, 0.7)
    heights_mm = CELL_MM * np.arange(len(spine))[:, None] + (behind_mm - BODY_MM) * lean / (1 + lean**2)
    sides = [_Side(ribs, sign * aside_mm, behind_mm > -ROOT_BEFORE_MM, heights_mm) for sign in (1, -1)]
    numbers, vertebra = np.zeros(spine.shape, np.uint8), np.zeros(len(spine), np.uint8)
    if firsts := _first_numbers(sides, slices[0] * CELL_MM, slices[-1] * CELL_MM):
        roots: dict[int, list[float]] = {}
        for side, first in zip(sides, firsts, strict=True):
            for step, height in zip(side.steps, side.heights, strict=True):
                roots.setdefault(first + step, []).append(height)
        agreed = {number: at for number, at in roots.items() if number <= RIBS and np.ptp(at) < TWINS_APART_MM}
        if len(agreed) < max(AGREEMENT * len(roots), 3):
            return Count(middle, front, vertebra, hu.with_array(numbers))
        numbers = np.maximum(*(side.numbered(first, agreed) for side, first in zip(sides, firsts, strict=True)))
        middles = {number: float(np.mean(heights)) - BELOW_ROOT_MM for number, heights in agreed.items()}
        vertebra[slices[0] : slices[-1]] = _vertebrae(middles, _disc_signal(hu, middle, front))[slices[0] : slices[-1]]
    return Count(middle, front, vertebra, hu.with_array(numbers))


class _Side:
    """One side's ribs from the top: their roots' `heights` in millimetres, and their `steps` below the first."""

    def __init__(self, ribs: Array, aside_mm: Array, is_back: Array, heights_mm: Array) -> None:
        ribs = ribs & (aside_mm > ROOT_MM[0])
        self._ribs = ndimage.label(ribs)[0]
        roots = ndimage.label(ribs & (aside_mm < ROOT_MM[1]) & is_back[..., None])[0]
        voxels = np.nonzero(roots)
        labels, owners, heights = roots[voxels], self._ribs[voxels], heights_mm[voxels[:2]]
        large = np.flatnonzero(np.bincount(labels) * CELL_MM**3 >= SMALLEST_ROOT_MM3)
        tops = {root: float(np.percentile(heights[labels == root], 75)) for root in large}
        order = sorted(tops, key=lambda root: -tops[root])
        self.heights = np.array([tops[root] for root in order])
        self._owners = [int(owners[labels == root][0]) for root in order]
        gaps = -np.diff(self.heights)
        self.pitches = ndimage.median_filter(gaps, 5, mode="mirror").clip(*PITCH_MM)
        # A destroyed rib leaves a gap of two steps.
        ratios = gaps / self.pitches
        steps = np.where((ratios < DOUBLE_GAP[0]) | (len(order) == RIBS), 1, 2)
        steps[-1:] = 1  # the last rib slopes steeply
        self.steps: list[int] = [0, *np.cumsum(steps).tolist()]
        self.is_even = len(gaps) >= 2 and bool(
            np.all((ratios < DOUBLE_GAP[1]) & (np.arange(len(gaps)) * (ratios < 0.5) == 0))
        )
        # The first rib is a much tighter arch than the second.
        reach = [(aside_mm * (self._ribs == owner).any(axis=1, keepdims=True)).max() for owner in self._owners[:1]]
        self.has_first = self.is_even and reach[0] < FIRST_RIB_MM

    def numbered(self, first: int, sure: Container[int]) -> Array:
        """Each rib's number on its voxels. Two ribs that have run together get none."""
        numbers = np.zeros(self._ribs.max() + 1, np.uint8)
        for owner, step in zip(self._owners, self.steps, strict=True):
            numbers[owner] = (first + step) * (self._owners.count(owner) == 1 and first + step in sure)
        return numbers[self._ribs]


def _first_numbers(sides: list[_Side], lowest_mm: float, highest_mm: float) -> list[int] | None:
    """The number of each side's top rib. An end of the cage counts if both sides end there and the spine goes on."""
    if not all(side.is_even for side in sides):
        return None
    left, right = sides
    shift = round(
        float(
            np.median(
                [
                    left.steps[np.abs(left.heights - at).argmin()] - step
                    for at, step in zip(right.heights, right.steps, strict=True)
                ]
            )
        )
    )
    tops = np.array([max(-shift, 0), max(shift, 0)])
    bottoms = tops + [side.steps[-1] for side in sides]
    pairs = int(bottoms.max()) + 1
    top, bottom = sides[tops.argmin()], sides[bottoms.argmax()]
    sees_top = top.has_first or highest_mm - top.heights[0] > 1.5 * top.pitches[0]
    sees_bottom = bottom.heights[-1] - lowest_mm > 1.7 * bottom.pitches[-1]
    is_whole = any(
        at == 0 and len(side.steps) == side.steps[-1] + 1 == RIBS for at, side in zip(tops, sides, strict=True)
    )
    if is_whole or pairs == RIBS or (pairs < RIBS and sees_top and not sees_bottom):
        return (tops + 1).tolist()
    if pairs < RIBS and sees_bottom and not sees_top and bottoms[0] == bottoms[1]:
        return (tops + 1 + RIBS - pairs).tolist()
    return None


def _disc_signal(hu: Volume, middle: Array, front: Array) -> Array:
    """By slice, how sharply the vertebral column is layered, as it is at a disc between its end plates."""
    rows, columns = np.mgrid[3:9, -3:4].reshape(2, 1, -1)
    at = np.broadcast_arrays(np.arange(len(middle))[:, None], front[:, None] + rows, middle[:, None] + columns)
    columns_hu = ndimage.map_coordinates(hu.array, at, order=1, mode="nearest").clip(40, 500)
    bends = np.abs(ndimage.gaussian_filter1d(columns_hu, 0.8, axis=0, order=2))
    return ndimage.gaussian_filter1d(bends.mean(axis=1), 1.2)


def _vertebrae(middles_mm: dict[int, float], discs: Array) -> Array:
    """By slice, the vertebra. Discs are sought between the ribs' vertebrae, and from there down to L5 and up to C7."""
    numbers = np.arange(min(middles_mm), max(middles_mm) + 1)
    known = sorted(middles_mm)
    middles = np.interp(numbers, known, [middles_mm[number] for number in known]) / CELL_MM

    def disc_near(at: float, pitch: float) -> float:
        offsets = (np.arange(len(discs)) - at) / pitch
        return float((discs * np.maximum(1 - (offsets / 0.6) ** 2, 0)).argmax()) if 0 < at < len(discs) else at

    bounds = [disc_near((above + below) / 2, above - below) for above, below in pairwise(middles)]
    pitch = float(np.mean(-np.diff(middles)[-3:]))
    for _ in range(1 + LUMBAR * (numbers[-1] == RIBS)):
        bounds.append(disc_near(bounds[-1] - (pitch := min(1.05 * pitch, LUMBAR_PITCH_MM / CELL_MM)), pitch))
    pitch, above = float(np.mean(-np.diff(middles)[:3])), 1 + (numbers[0] == 1)
    for _ in range(above):
        bounds.insert(0, disc_near(bounds[0] + (pitch := 0.92 * pitch), pitch))
    vertebra = np.zeros(len(discs), np.uint8)
    heights = -np.diff(bounds)
    # Such a body has taken in its neighbour, or has been cut in two.
    is_odd = np.abs(np.log(heights.clip(1) / ndimage.median_filter(heights, 5, mode="nearest").clip(1))) > ODD_HEIGHT
    for index, (top, bottom) in enumerate(pairwise(bounds)):
        number = CERVICAL + numbers[0] + 1 - above + index
        vertebra[max(round(bottom), 0) : max(round(top), 0)] = 0 if is_odd[index] else number
    return vertebra


def _agreed(numbers: Array, names: tuple[str, ...]) -> str | None:
    votes = np.bincount(numbers, minlength=1)
    return names[votes.argmax() - 1] if votes.argmax() and votes.max() >= AGREEMENT * len(numbers) else None
