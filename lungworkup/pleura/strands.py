"""Lines of tissue that run unbroken from the nodule to the pleura."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from cc3d import connected_components
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from lungworkup.anatomy.morphology import dilated
from lungworkup.anatomy.sheet import Sheet, frame_around
from lungworkup.images.volume import Array, Volume
from lungworkup.pleura.neighbourhood import SOFT_TISSUE_HU, TISSUE_HU, Neighbourhood

FAINTEST_HU = 85
NOISE_MULTIPLE = 3.0
WALL_ZONE_MM = (1.0, 3.0)
LONGEST_MM = 25
MOST_WINDING = 1.35
MOST_LINES, TRIES_PER_LINE = 8, 4
# Nearer than this, brightness is the blur of the nodule's own edge.
HALO_MM = 1.3
STEP_MM = 0.5
APART_MM = 2.0
WIDEST_LINE_MM = 2.0
RADII_MM = np.arange(0, 4.1, 0.4)
SPOKES = 12
NEIGHBOURS = np.array([offset for offset in product((-1, 0, 1), repeat=3) if offset > (0, 0, 0)])


@dataclass(frozen=True, eq=False)
class Strand:
    """A line of tissue, whose `path` starts on the nodule and ends in the wall."""

    path: Array
    width_mm: float


def find_strands(around: Neighbourhood, fissure: Sheet | None) -> list[Strand]:
    if not len(around.wall_points):
        return []
    faintest = max(FAINTEST_HU, NOISE_MULTIPLE * around.noise_hu)
    strands = []
    for paths in _candidate_paths(around, faintest):
        off_fissure = (p for p in paths if not fissure or np.mean(np.abs(fissure.height_above(p)) < 1.5) <= 0.6)
        # A path along a cord's edge also passes, and makes it look thin.
        if unbroken := list(filter(None, (_strand_if_unbroken(around, path, faintest) for path in off_fissure))):
            strands.append(max(unbroken, key=lambda strand: strand.width_mm > WIDEST_LINE_MM))
    return strands


def _candidate_paths(around: Neighbourhood, faintest: float) -> list[Iterator[Array]]:
    """For each separate line that meets the wall, its few brightest and shortest ways from the nodule."""
    hu, lines, voxel_mm = around.smooth, around.lines, around.voxel_mm
    bright = (lines > 0.7 * faintest) & (hu > around.lung_hu + faintest) | (hu > TISSUE_HU)
    rim = dilated(around.nodule) & ~around.nodule
    usable = (bright | rim) & ~around.nodule & around.in_scan & (around.wall_distance > WALL_ZONE_MM[0])
    labels, count = connected_components(usable, return_N=True)
    from_nodule = np.zeros(count + 1, bool)
    from_nodule[labels[rim & usable]] = True
    usable[usable] = from_nodule[labels[usable]]
    voxels = np.argwhere(usable)
    is_start, is_foot = rim[usable], (around.wall_distance[usable] <= WALL_ZONE_MM[1]) & bright[usable]
    if not is_foot.any():
        return []

    cost = 1 + 300 / np.clip(hu[usable] - around.lung_hu, 30, None)
    totals, previous, _ = dijkstra(_graph(usable, voxels, cost), False, np.flatnonzero(is_start), True, min_only=True)
    # A tag is often a fold of pleura, which meets the wall along a line and still counts once.
    is_free = bright[usable] & (around.from_nodule(around.hu.to_physical(voxels)) > HALO_MM)
    usable[tuple(voxels[~is_free].T)] = False
    line_of = connected_components(usable)[tuple(voxels.T)]
    feet = np.flatnonzero(is_foot & is_free & (totals * voxel_mm < 4 * LONGEST_MM))
    # Short, deep into the wall's zone, and in the middle of its line.
    at_feet = tuple(voxels[feet].T)
    demerits = totals[feet] * voxel_mm + 3 * around.wall_distance[at_feet] - np.minimum(lines[at_feet], 600) / 30
    feet = feet[np.argsort(demerits, kind="stable")]

    def paths_to(feet: Array) -> Iterator[Array]:
        for _ in range(TRIES_PER_LINE):
            if not len(feet):
                return
            nodes = [feet[0]]
            while previous[nodes[-1]] >= 0:
                nodes.append(previous[nodes[-1]])
            feet = feet[np.linalg.norm(voxels[feet] - voxels[feet[0]], axis=1) * voxel_mm > APART_MM]
            if (path := _completed(around, around.hu.to_physical(voxels[nodes[::-1]]))) is not None:
                yield path

    return [paths_to(feet[line_of[feet] == line]) for line in list(dict.fromkeys(line_of[feet]))[:MOST_LINES]]


def _graph(usable: Array, voxels: Array, cost: Array) -> sparse.csr_matrix:
    numbers = np.full(np.array(usable.shape) + 2, -1, np.int32)
    numbers[1:-1, 1:-1, 1:-1][usable] = np.arange(len(voxels))
    strides = np.array(numbers.strides) // numbers.itemsize
    others = numbers.ravel()[((voxels + 1) @ strides)[:, None] + NEIGHBOURS @ strides]
    first, direction = np.nonzero(others >= 0)
    second = others[first, direction]
    weights = np.linalg.norm(NEIGHBOURS, axis=1)[direction] * (cost[first] + cost[second]) / 2
    return sparse.csr_matrix((weights, (first, second)), shape=(len(voxels),) * 2)


def _completed(around: Neighbourhood, points: Array) -> Array | None:
    """The path, smoothed and continued to the nodule and the wall. None if too long, winding or at the hilum."""
    start = around.edge[np.linalg.norm(around.edge - points[0], axis=1).argmin()]
    if len(points) >= 3:
        points = _centred(around, _smoothed(np.vstack([start, points])))
        # Within the nodule's blur, a line has no middle of its own.
        points = points[max(min(round(1 / STEP_MM), len(points) - 2), 0) :]
    distances = np.linalg.norm(around.wall_points - points[-1], axis=1)
    if distances.min() > WALL_ZONE_MM[1] + 2:
        return None
    outward = -around.wall_normals[distances.argmin()]
    heading = points[-1] - (points[-8] if len(points) >= 8 else start)
    heading /= max(float(np.linalg.norm(heading)), 1e-6)
    if heading @ outward < 0.3 or len(points) < 3:
        heading = outward
    to_wall = max((around.wall_points[distances.argmin()] - points[-1]) @ outward, 0) + 1
    path = _smoothed(np.vstack([start, points, points[-1] + heading * to_wall / (heading @ outward)]))
    length = length_of(path)
    return path if length <= min(LONGEST_MM + 1, MOST_WINDING * np.linalg.norm(path[-1] - path[0])) else None


def _smoothed(path: Array) -> Array:
    path = resample_path(path, STEP_MM)
    line = np.linspace(path[0], path[-1], len(path))
    return line + ndimage.gaussian_filter1d(path - line, 0.7 / STEP_MM, axis=0, mode="constant")


def _centred(around: Neighbourhood, path: Array) -> Array:
    """The path drawn back to the middle of its line, since a shortest path cuts corners."""
    for _ in range(2):
        lines, spokes = cross_sections(around.hu.with_array(around.lines), path)
        weights = (
            np.clip(lines - 0.4 * lines.max(axis=(1, 2), keepdims=True), 0, None) * (RADII_MM + 0.1) * (RADII_MM < 2.1)
        )
        to_middle = (
            np.einsum("nsr,r,nsx->nx", weights, RADII_MM, spokes) / np.maximum(weights.sum(axis=(1, 2)), 1)[:, None]
        )
        path = path + ndimage.gaussian_filter1d(to_middle, 1.5, axis=0, mode="nearest")
    return path


def cross_sections(image: Volume, path: Array) -> tuple[Array, Array]:
    """Values by step, spoke and radius, and the direction of each spoke. The second half of them faces the first."""
    frames = frame_around(np.gradient(path, axis=0) + 1e-9)
    angles = 2 * np.pi * np.arange(SPOKES) / SPOKES
    spokes = np.cos(angles)[:, None] * frames[:, None, 0] + np.sin(angles)[:, None] * frames[:, None, 1]
    indices = np.moveaxis(image.to_index(path[:, None, None] + spokes[:, :, None] * RADII_MM[:, None]), -1, 0)
    return ndimage.map_coordinates(image.array, indices, output=np.float32, order=1, mode="nearest"), spokes


def _strand_if_unbroken(around: Neighbourhood, path: Array, faintest: float) -> Strand | None:
    """The path as a strand, if it stands out from both its sides at every step up to the wall's own blur."""
    hu, _ = cross_sections(around.hu.with_array(around.smooth), path)
    lowest = hu[:, :, RADII_MM >= 1.5].min(axis=2)
    peak, beside = (np.maximum(*np.split(part, 2, axis=1)) for part in (hu[:, :, RADII_MM <= 0.8].max(axis=2), lowest))
    in_lung = (beside.min(axis=1) < around.lung_hu + 200) & (around.from_nodule(path) > HALO_MM)
    if in_lung.sum() * STEP_MM < 1:
        return None
    # In its best directions only, because a fold of pleura is bright along its own plane.
    second_best, best = np.sort(peak - beside, axis=1)[in_lung, -2:].T
    if best.min() < 0.75 * faintest or np.median(second_best) < 1.2 * faintest:
        return None

    background = np.sort(beside, axis=1)[:, 1, None, None]
    widths = _widths(np.clip(hu - background, 0, None), background.ravel())
    return Strand(path, float(np.median(widths[in_lung])))


def _widths(excess: Array, background: Array) -> Array:
    # Along each spoke, only as far as it keeps falling: the next vessel is not part of the strand.
    excess[:, :, 2:] = np.minimum.accumulate(excess[:, :, 2:], axis=2)
    area = (excess.sum(axis=2) - excess[:, :, 0] / 2) * RADII_MM[1]
    across = np.add(*np.split(area, 2, axis=1)).min(axis=1)
    # As blurred it looks too wide, and as packed to soft tissue too thin. Between them it is right.
    as_blurred = across / np.maximum(excess[:, :, :2].max(axis=(1, 2)), 1)
    as_packed = across / np.maximum(SOFT_TISSUE_HU - background, 1)
    return np.sqrt(as_blurred * as_packed)


def length_of(path: Array) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def resample_path(path: Array, step_mm: float) -> Array:
    along = np.concatenate([[0], np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()])
    wanted = np.linspace(0, along[-1], max(round(along[-1] / step_mm), 1) + 1)
    return np.column_stack([np.interp(wanted, along, coordinate) for coordinate in path.T])
