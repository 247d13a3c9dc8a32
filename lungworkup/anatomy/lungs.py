"""The lungs of a whole scan or a crop, on a coarse grid. Worked out once per scan."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.airways import central_airways, hila_of, is_hilar
from lungworkup.anatomy.morphology import dilated, eroded
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

CELL_MM = 3.0
AIR_HU, PADDING_HU = -500, -1020
# Tissue counts as wall if a ball of this radius fits in it, which no vessel within the lung allows.
WALL_RADIUS_MM = 8.0
WHOLE_CHEST_MM = 150
SMALLEST_LUNG_ML = 100


@dataclass(frozen=True, eq=False)
class Lungs:
    """`from_wall` is in millimetres, and negative in the chest wall, mediastinum and abdomen.

    `other_air` is the trachea, bowel gas and the room. `pleura` holds LPS points about a cell apart.
    """

    other_air: Volume
    from_wall: Volume
    hila: Array
    pleura: Array
    is_whole_chest: bool

    def is_hilar(self, points: Array) -> Array:
        return is_hilar(points, self.hila)

    def surface_name(self, point: Array, inward: Array) -> str | None:
        """Which pleura a point is on, given its normal into the lung. None in a crop."""
        if not self.is_whole_chest:
            return None
        above = self.pleura[:, 2] - point[2]
        level = -above.min() / max(np.ptp(above), 1)
        # The heart's upper border faces the head too, but less squarely and higher up.
        if level < 0.55 and inward[2] > (0.45 if level < 0.3 else 0.8):
            return "diaphragmatic"
        ring = self.pleura[np.abs(above) < 3 * CELL_MM]
        outward = -inward[:2] / max(float(np.linalg.norm(inward[:2])), 1e-6)
        is_outermost = ((ring[:, :2] - point[:2]) @ outward).max(initial=0) < 25
        is_beside_spine = len(ring) and point[1] > np.interp(0.75, [0, 1], [ring[:, 1].min(), ring[:, 1].max()])
        return "costal" if is_outermost or is_beside_spine or inward[2] < -0.8 else "mediastinal"


_found: WeakKeyDictionary[Scan, Lungs] = WeakKeyDictionary()


def lungs_of(scan: Scan) -> Lungs:
    if scan not in _found:
        _found[scan] = _find_lungs(scan.hu)
    return _found[scan]


def _find_lungs(ct: Volume) -> Lungs:
    cells, is_padding = _cells(ct)
    is_whole_chest = bool(ct.size_mm[1:].min() >= WHOLE_CHEST_MM)
    air = (cells.array < AIR_HU) & ~is_padding
    lung, hila = _lung_air(cells, air, is_padding, is_whole_chest)
    box = (
        cells.box_around(crop_to_bbox(cells.with_array(lung)), 2 * WALL_RADIUS_MM)
        if lung.any()
        else np.s_[0:1, 0:1, 0:1]
    )
    grid, lung, air, is_padding = cells.crop(box), lung[box], air[box], is_padding[box]
    if (dilated(lung, steps=2) & is_padding).any():
        # The edge of the field of view is not a pleura: the lung goes on beyond it.
        unsure = dilated(is_padding)
        lung = lung[tuple(ndimage.distance_transform_edt(unsure, return_distances=False, return_indices=True))]
    from_wall = _from_wall(lung, grid.spacing)
    on_pleura = (from_wall <= 0) & dilated(from_wall > 0) & ~is_padding
    pleura = grid.to_physical(np.argwhere(on_pleura))
    other_air = (air | is_padding) & ~dilated(lung)
    return Lungs(
        grid.with_array(other_air), grid.with_array(from_wall), hila, pleura[~is_hilar(pleura, hila)], is_whole_chest
    )


def _cells(ct: Volume) -> tuple[Volume, Array]:
    """Each cell is the mean of eight samples, so the cost hardly grows with the scan's resolution."""
    stride = np.clip(np.rint(CELL_MM / 2 / ct.spacing), 1, np.array(ct.shape) // 2).astype(int)
    samples = ct.array[:: stride[0], :: stride[1], :: stride[2]]
    pairs = np.where(ct.spacing < CELL_MM * 0.7, 2, 1)
    shape = np.array(samples.shape) // pairs
    total, highest = np.zeros(shape, np.float32), np.full(shape, -np.inf, np.float32)
    for start in np.ndindex(*pairs):
        part = samples[tuple(slice(at, n * step, step) for at, n, step in zip(start, shape, pairs, strict=True))]
        total += np.clip(part, -1000, 100)
        np.maximum(highest, part, out=highest)
    to_ct = np.diag([*stride * pairs, 1.0])
    to_ct[:3, 3] = stride * (pairs - 1) / 2
    return Volume(total / pairs.prod(), ct.affine @ to_ct), highest <= PADDING_HU


def _lung_air(cells: Volume, air: Array, is_padding: Array, is_whole_chest: bool) -> tuple[Array, Array]:
    """The air in the lungs, and the hila."""
    no_hila = np.empty((0, 3))
    cores, count = ndimage.label(eroded(air))
    is_room = _is_room(cells.array, cores, count, is_padding, is_whole_chest)
    if is_room[1:].all():
        return air, no_hila
    air = air & ~dilated(is_room[cores], steps=2)
    if not is_whole_chest:
        return air, no_hila
    sizes = np.bincount(cores[air], minlength=count + 1)
    sizes[0] = 0
    is_lung = sizes >= min(0.15 * sizes.max(), 1000 * SMALLEST_LUNG_ML / cells.voxel_mm3)
    airways = central_airways(cells, air)
    air &= ~dilated(airways)
    return dilated(is_lung[cores] & air, steps=4, within=air), hila_of(cells.with_array(airways))


def _is_room(hu: Array, cores: Array, count: int, is_padding: Array, is_whole_chest: bool) -> Array:
    """For each core of air, whether it is around the patient. A lung can reach the image's edge too."""

    def share(cells: Array) -> Array:
        return np.bincount(cores[cells], minlength=count + 1) / np.maximum(np.bincount(cores.ravel()), 1)

    at_edge = dilated(is_padding, steps=3)
    at_edge[:, [0, -1]] = at_edge[:, :, [0, -1]] = True
    body = eroded(hu > AIR_HU)
    between = [
        np.maximum.accumulate(body, axis) & np.flip(np.maximum.accumulate(np.flip(body, axis), axis), axis)
        for axis in (1, 2)
    ]
    # Even an emphysematous lung has vessels; but the room has clothes and cushions.
    is_empty = share(hu > -960) < 0.15
    is_outside = (share(between[0] | between[1]) < 0.5) & (share(hu > -900) < 0.5)
    is_room = (share(at_edge) > 0) & (is_outside if is_whole_chest else is_empty)
    is_room[0] = False
    return is_room


def _from_wall(lung: Array, spacing: Array) -> Array:
    if not lung.any():
        return np.full(lung.shape, -WALL_RADIUS_MM, np.float32)
    labels, count = ndimage.label(
        ndimage.distance_transform_edt(~lung, sampling=spacing) >= WALL_RADIUS_MM + CELL_MM / 2
    )
    # A mass that lung surrounds is an island, and the wall reaches the edge of the grid.
    is_wall = np.zeros(count + 1, bool)
    for axis in range(3):
        is_wall[labels.take([0, -1], axis)] = True
    is_wall[0] = False
    if not is_wall.any():
        return np.full(lung.shape, 1000, np.float32)
    return (ndimage.distance_transform_edt(~is_wall[labels], sampling=spacing) - WALL_RADIUS_MM).astype(np.float32)
