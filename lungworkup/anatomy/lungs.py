"""The lungs of a whole scan or a crop, on a coarse grid. Worked out once per scan."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.anatomy.airways import carina_of, central_airways, hila_of, is_hilar
from lungworkup.anatomy.lung_air import body_of, crop_shows_lung, enclosed_by, lung_cores, room_in_crop
from lungworkup.anatomy.morphology import dilated
from lungworkup.images.masks import crop_to_bbox, edge_points
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

CELL_MM = 3.0
AIR_HU, PADDING_HU, BONE_HU = -500, -1020, 200
# Tissue counts as wall if a ball of this radius fits in it, which no vessel within the lung allows.
WALL_RADIUS_MM = 8.0
WHOLE_CHEST_MM = 150
# A smaller crop shows too little to say that it holds no lung.
LARGE_CROP_MM = 125
# A scan that cuts off less lung than this has lost only the tip of a recess.
SMALLEST_CUT_MM2 = 1000
# How far above or below all aerated lung a point of a tumour may lie, as in a collapsed lobe.
BEYOND_LUNG_MM = 100
LEAST_SHARE_ON_LUNG = 0.08
VERTEBRA_MM = 30


@dataclass(frozen=True, eq=False)
class Lungs:
    """The aerated lungs. `from_wall` is in millimetres, and negative in the chest wall, mediastinum and abdomen.

    `other_air` is the trachea, bowel gas and the room. `pleura` holds LPS points about a cell apart.
    `is_whole_chest` says that the image is as wide as a body, and not a crop. Only then are the spine's
    `midline_x` and `cut_off` known: the area of lung, in mm², at the image's "top", "bottom" and "side".
    """

    other_air: Volume
    from_wall: Volume
    hila: Array
    carina: Array | None
    pleura: Array
    is_whole_chest: bool
    has_lung: bool
    midline_x: float | None
    cut_off: dict[str, float]

    def is_hilar(self, points: Array) -> Array:
        return is_hilar(points, self.hila)

    def borders(self, mask: Volume) -> bool:
        """Whether aerated lung meets an outline, unlike a lymph node or a tumour in collapse. True in a crop."""
        if not self.is_whole_chest:
            return True
        edge = edge_points(mask)
        indices = self.from_wall.to_index(edge[:: len(edge) // 500 + 1]).T
        depths = ndimage.map_coordinates(self.from_wall.array, indices, order=1, cval=-WALL_RADIUS_MM)
        return bool(np.mean(depths > -CELL_MM) > LEAST_SHARE_ON_LUNG)

    @property
    def coverage_caution(self) -> str | None:
        """A sentence for a scan that leaves out part of the lungs. None for whole lungs, and for a crop."""
        edges = [edge for edge, area in self.cut_off.items() if area >= SMALLEST_CUT_MM2]
        if not edges:
            return None
        where = " and ".join([", ".join(edges[:-1]), edges[-1]]) if len(edges) > 1 else edges[0]
        return f"The scan covers only part of the lungs: they go on beyond the {where} of the image."

    def require_lung(self, point: ArrayLike | None = None) -> None:
        """Refuse an image with no lung, and an LPS point that lies far above or below the lungs."""
        if not self.has_lung:
            raise InputError("The image shows no lung, so it cannot be read for lung nodules. Give a CT of the chest.")
        if point is None or not self.is_whole_chest or not len(self.pleura):
            return
        height, levels = np.asarray(point)[2], self.pleura[:, 2]
        for gap_mm, where in ((height - levels.max(), "above"), (levels.min() - height, "below")):
            if gap_mm > BEYOND_LUNG_MM:
                raise InputError(f"That place is {gap_mm:.0f} mm {where} the lungs, so it is not a lung nodule.")


_found: WeakKeyDictionary[Scan, Lungs] = WeakKeyDictionary()


def lungs_of(scan: Scan) -> Lungs:
    if scan not in _found:
        _found[scan] = _find_lungs(scan.hu)
    return _found[scan]


def _find_lungs(ct: Volume) -> Lungs:
    cells, highest = _cells(ct)
    width_mm = ct.size_mm[1:].min()
    is_whole_chest = bool(width_mm >= WHOLE_CHEST_MM)
    is_padding = highest <= PADDING_HU
    if is_whole_chest:
        # Some scanners fill the corners outside the field of view with air's own value.
        is_padding |= highest.max(axis=0) <= -1000
    air = (cells.array < AIR_HU) & ~is_padding
    hila, carina, midline_x = np.empty((0, 3)), None, None
    if is_whole_chest:
        body = body_of(cells)
        enclosed = enclosed_by(body)
        lung, other_cores = lung_cores(cells, air, enclosed)
        if lung.any():
            midline_x = _midline_x(cells.with_array(body), highest > BONE_HU, lung)
            airways = _airways(cells, lung, air & enclosed, midline_x)
            # The cores get their rim back, and their thin edges.
            usable = air & ~dilated(airways) & (lung | ~dilated(other_cores))
            lung, hila = dilated(lung & usable, steps=4, within=usable), hila_of(cells.with_array(airways))
            carina = carina_of(cells.with_array(airways))
        has_lung, cut_off = bool(lung.any()), _cut_off(lung, is_padding, cells.spacing)
    else:
        lung = air & ~dilated(room_in_crop(cells, air, is_padding), steps=2)
        has_lung, cut_off = bool(width_mm < LARGE_CROP_MM or crop_shows_lung(cells, air)), {}

    box: tuple[slice, ...] = np.s_[0:1, 0:1, 0:1]
    if lung.any():
        box = cells.box_around(crop_to_bbox(cells.with_array(lung)), 2 * WALL_RADIUS_MM)
    grid, lung, air, is_padding = cells.crop(box), lung[box], air[box], is_padding[box]
    if (dilated(lung, steps=2) & is_padding).any():
        # The edge of the field of view is not a pleura: the lung goes on beyond it.
        unsure = dilated(is_padding)
        lung = lung[tuple(ndimage.distance_transform_edt(unsure, return_distances=False, return_indices=True))]
    from_wall = _from_wall(lung, grid.spacing)
    pleura = grid.to_physical(np.argwhere((from_wall <= 0) & dilated(from_wall > 0) & ~is_padding))
    return Lungs(
        other_air=grid.with_array((air | is_padding) & ~dilated(lung)),
        from_wall=grid.with_array(from_wall),
        hila=hila,
        carina=carina,
        pleura=pleura[~is_hilar(pleura, hila)],
        is_whole_chest=is_whole_chest,
        has_lung=has_lung,
        midline_x=midline_x,
        cut_off=cut_off,
    )


def _cells(ct: Volume) -> tuple[Volume, Array]:
    """The scan on a coarse grid, and each cell's highest value.

    A cell is the mean of eight samples, so the cost hardly grows with the scan's resolution.
    """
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
    return Volume(total / pairs.prod(), ct.affine @ to_ct), highest


def _airways(cells: Volume, lung: Array, air: Array, midline_x: float) -> Array:
    """The central airways, looked for in the box of the lungs and the mediastinum."""
    levels, rows, _ = cells.box_around(crop_to_bbox(cells.with_array(lung)), 15)
    middle, reach = (
        cells.to_index(cells.corners().mean(axis=0) * [0, 1, 1] + [midline_x, 0, 0])[2],
        100 / cells.spacing[2],
    )
    box = levels, rows, slice(max(int(middle - reach), 0), int(middle + reach))
    airways = np.zeros_like(air)
    airways[box] = central_airways(cells.crop(box), air[box], midline_x)
    return airways


def _cut_off(lung: Array, is_padding: Array, spacing: Array) -> dict[str, float]:
    """The area of lung at each edge of the image, in mm²."""
    # Padding that is in every slice is the edge of the field of view. Emphysema can be as dark in places.
    at_side = ndimage.binary_dilation(is_padding.all(axis=0), iterations=2, border_value=1)
    depth, height, width = spacing.tolist()
    return {
        "top": np.count_nonzero(lung[-1]) * height * width,
        "bottom": np.count_nonzero(lung[0]) * height * width,
        "side": np.count_nonzero(lung[:, at_side]) * depth * width / 2,
    }


def _midline_x(body: Volume, bone: Array, lung: Array) -> float:
    """Where the spine runs: the column near the body's middle that has the most bone, at the lungs' levels."""
    levels = lung.any(axis=(1, 2))
    row, column = ndimage.center_of_mass((body.array | lung)[levels].sum(axis=0))
    behind = (bone & body.array)[levels, int(row) :].sum(axis=(0, 1), dtype=float)
    behind = ndimage.gaussian_filter1d(behind, VERTEBRA_MM / 3 / body.spacing[2])
    behind[np.abs(np.arange(len(behind)) - column) * body.spacing[2] > 2 * VERTEBRA_MM] = 0
    return float(body.to_physical([np.flatnonzero(levels).mean(), row, behind.argmax() if behind.any() else column])[0])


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
