"""What training keeps of the scans: nodules in their surroundings, tumours to paste, and chests to paste into."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.masks import crop_to_bbox, resample_mask
from lungworkup.images.resample import padded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

SURROUNDINGS_MM = 35
SMALLEST_HOST_MM = 90
# An image that is no larger than its tumour by this much is a tight box, and shows no surroundings.
BOX_MARGIN_MM = 8
SITES = ("lung", "wall", "hilum", "mediastinum", "diaphragm")


@dataclass(frozen=True, eq=False)
class NoduleExample:
    ct: Volume
    mask: Array
    voxels: Array
    other_nodules: Array
    weight: float

    @property
    def centre(self) -> Array:
        return (self.voxels.min(axis=0) + self.voxels.max(axis=0)) / 2

    @property
    def extent_mm(self) -> float:
        return float(((np.ptp(self.voxels, axis=0) + 1) * self.ct.spacing).max())


@dataclass(frozen=True, eq=False)
class Donor:
    """A real tumour, centred on the origin. `depth` is the distance from its surface, positive inside."""

    hu: Volume
    depth: Volume
    extent_mm: float
    weight: float


@dataclass(frozen=True, eq=False)
class Host:
    """A chest, which supplies clicks on all that is no nodule, and places for a pasted tumour.

    `from_wall` is positive in the lungs. Each of `sites` has rows of an LPS point and the direction into the lung.
    """

    ct: Volume
    nodule_voxels: Array
    from_wall: Volume
    sites: dict[str, Array]
    midline_x: float
    noise_hu: float


def is_tight_box(ct: Volume, mask: Volume) -> bool:
    return bool(np.all(ct.size_mm - mask.size_mm < BOX_MARGIN_MM))


def nodule_example(ct: Volume, mask: Volume, every_mask: list[Volume], weight: float) -> NoduleExample:
    patch = ct.around(mask, max(SURROUNDINGS_MM, 0.6 * mask.size_mm.max()))
    outline = resample_mask(_with_cavities(mask), patch)
    others = _voxels([other for other in every_mask if other is not mask], patch)
    return NoduleExample(patch.with_array(patch.array.astype(np.int16)), outline, np.argwhere(outline), others, weight)


def donor(ct: Volume, mask: Volume, weight: float = 1) -> Donor:
    outline = padded(padded(_with_cavities(mask)))
    inside, outside = (ndimage.distance_transform_edt(side, mask.spacing) for side in (outline.array, ~outline.array))
    depth = ndimage.gaussian_filter((inside - outside).astype(np.float32), 0.6)
    to_origin = np.eye(4)
    to_origin[:3, 3] = -mask.corners().mean(axis=0)
    patch = ct.around(mask, 3)
    hu = Volume(patch.array.astype(np.int16), to_origin @ patch.affine)
    return Donor(hu, Volume(depth, to_origin @ outline.affine), float(mask.size_mm.max()), weight)


def host(scan: Scan, masks: list[Volume]) -> Host | None:
    """None for a crop, or for a scan without lungs."""
    if scan.hu.size_mm.min() < SMALLEST_HOST_MM:
        return None
    to_pleura = lungs_of(scan).from_wall
    lung = to_pleura.array > 0
    if not lung.any() or lung.all():
        return None
    beyond = 1.5 - ndimage.distance_transform_edt(~lung, to_pleura.spacing)
    from_wall = to_pleura.with_array(np.where(lung, to_pleura.array, beyond).astype(np.float32))
    box = crop_to_bbox(to_pleura.with_array(lung))
    ct = scan.hu.around(box, 80)
    ct = ct.with_array(np.ascontiguousarray(ct.array, np.int16))
    midline_x = float(box.corners()[:, 0].mean())
    return Host(ct, _voxels(masks, ct), from_wall, _sites(from_wall, midline_x), midline_x, _noise_hu(ct))


def _sites(from_wall: Volume, midline_x: float) -> dict[str, Array]:
    slope = np.stack(np.gradient(ndimage.gaussian_filter(from_wall.array, 2)), axis=-1)
    cells = np.argwhere(from_wall.array > 0)
    inward = slope[tuple(cells.T)] / from_wall.spacing**2 @ from_wall.affine[:3, :3].T
    inward /= np.linalg.norm(inward, axis=1, keepdims=True) + 1e-6
    points, on_pleura = from_wall.to_physical(cells), from_wall.array[tuple(cells.T)] < 4
    side = np.sign(points[:, 0] - midline_x)
    is_medial = on_pleura & (inward[:, 0] * side > 0.4)
    is_basal = on_pleura & (inward[:, 2] > 0.6)
    _, middle_y, middle_z = points.mean(axis=0)
    from_root = np.linalg.norm(points - [midline_x, middle_y - 8, middle_z + 12], axis=1)
    chosen = (
        ~on_pleura,
        on_pleura & ~is_medial & ~is_basal,
        is_medial & (from_root < 65),
        is_medial,
        is_basal,
    )
    rows = np.stack([points, inward], axis=1)
    return {site: rows[where] for site, where in zip(SITES, chosen, strict=True) if where.any()}


def _noise_hu(ct: Volume) -> float:
    rows = ct.array[::4, ::4, ::3].astype(np.float32)
    is_soft = np.abs(rows[..., 1:] + rows[..., :-1] - 80) < 120
    return float(np.median(np.abs(np.diff(rows)[is_soft]))) if is_soft.any() else 0.0


def _with_cavities(mask: Volume) -> Volume:
    """An outline includes its cavities, though readers often leave them out."""
    return mask.with_array(np.stack([ndimage.binary_fill_holes(plane) for plane in mask.array]))


def _voxels(masks: list[Volume], grid: Volume) -> Array:
    indices = [grid.nearest_voxel(mask.to_physical(np.argwhere(mask.array))) for mask in masks]
    return np.concatenate([np.empty((0, 3), int), *indices])
