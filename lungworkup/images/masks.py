"""Masks: boolean volumes, kept cropped to what they cover."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array, Volume
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.errors import InputError

CORNER_CONNECTED = np.ones((3, 3, 3), bool)
PIECE_GAP_MM = 5
MAX_PIECES = 500
SPECK_VOXELS, SPECK_MM3, SPECK_GAP_MM = 2, 4, 1.5
# A longest or shortest line picks the voxels that stick out most. To their centres the mask is too
# small and to their faces too large; halfway between, it is unbiased on phantoms.
EDGE_OFFSET = 0.25


@dataclass(frozen=True)
class Segment:
    """A named mask, and its solid part if one came with it.

    A solid part that still has the fingerprint `solid_found_as` is unedited, and is found anew.
    """

    name: str
    mask: Volume
    solid: Volume | None = None
    solid_found_as: str | None = None
    annotations: Annotations = field(default_factory=Annotations)
    label: int = 1

    def __repr__(self) -> str:
        return f"<Segment {self.name!r} of {np.count_nonzero(self.mask.array) * self.mask.voxel_mm3:.0f} mm³>"


def crop_to_bbox(mask: Volume) -> Volume:
    """The mask cropped to its bounding box, which has no voxels if the mask is empty."""
    box = []
    for others in ((1, 2), (0, 2), (0, 1)):
        used = np.flatnonzero(mask.array.any(axis=others))
        box.append(slice(int(used[0]), int(used[-1]) + 1) if used.size else slice(0, 0))
    cropped = mask.crop(tuple(box))
    return cropped.with_array(cropped.array.astype(bool))


def resample_mask(mask: Volume, grid: Volume) -> Array:
    """The mask as an array of the grid's shape, matched by physical position."""
    painted = np.zeros(grid.shape, bool)
    box = grid.box_around(mask)
    if mask.array.size and painted[box].size:
        mask = mask.canonical()
        to_mask = np.linalg.inv(mask.affine) @ grid.crop(box).affine
        to_mask[:3, 3] += 0.001  # as in Volume.nearest_voxel
        painted[box] = ndimage.affine_transform(
            mask.array, to_mask, output_shape=painted[box].shape, order=0, mode="grid-constant"
        )
    return painted


def on_grid(segment: Segment, ct: Volume) -> Volume:
    """The segment's mask on the CT's own voxels."""
    mask = crop_to_bbox(segment.mask)
    if not mask.array.size:
        raise InputError(f"The segment '{segment.name}' is empty.")
    grid = ct.around(mask)
    matched = crop_to_bbox(grid.with_array(resample_mask(mask, grid)))
    if not matched.array.size:
        raise InputError(f"The segment '{segment.name}' covers no voxel of the CT, so it may belong to another scan.")
    return matched


def connected_components(mask: Volume) -> list[Volume]:
    """The parts of a mask that lie too far apart to be one nodule, the largest first."""
    reach = np.rint(PIECE_GAP_MM / mask.spacing).astype(int) + 1
    labels, count = ndimage.label(ndimage.maximum_filter(mask.array, reach, mode="constant"), CORNER_CONNECTED)
    if count < 2:
        return [mask]
    parts = [
        crop_to_bbox(mask.crop(box).with_array(mask.array[box] & (labels[box] == label)))
        for label, box in enumerate(ndimage.find_objects(labels), 1)
    ]
    return sorted(parts, key=lambda part: -np.count_nonzero(part.array))


def without_specks(mask: Volume) -> Volume:
    """The mask without stray voxels, which would pass for nodules or lengthen one. Those at its very edge stay."""
    labels, count = ndimage.label(mask.array, CORNER_CONNECTED)
    if count < 2:
        return mask
    sizes = np.bincount(labels[mask.array])
    is_speck = (sizes <= max(SPECK_VOXELS, SPECK_MM3 / mask.voxel_mm3)) & (sizes < sizes.max() / 4)
    kept = mask.array.copy()
    reach = np.ceil(SPECK_GAP_MM / mask.spacing).astype(int)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if is_speck[label]:
            near = tuple(slice(max(side.start - n, 0), side.stop + n) for side, n in zip(box, reach, strict=True))
            if is_speck[labels[near]].all():
                kept[box] &= labels[box] != label
    return crop_to_bbox(mask.with_array(kept))


def nodules_in(segment: Segment, ct: Volume) -> list[Segment]:
    """The segment on the CT's voxels and without specks, split if it covers several nodules that nobody merged."""
    whole = without_specks(on_grid(segment, ct))
    parts = [whole] if "merged" in segment.annotations else connected_components(whole)
    if len(parts) > MAX_PIECES:
        raise InputError(f"The segment '{segment.name}' is speckled: it falls into {len(parts)} separate pieces.")
    names = [segment.name] if len(parts) == 1 else [f"{segment.name} ({n})" for n in range(1, len(parts) + 1)]
    return [replace(segment, name=name, mask=part) for name, part in zip(names, parts, strict=True)]


def fingerprint(mask: Volume) -> str:
    """A checksum that changes with any edit, but not with the order of the axes or with empty margins."""
    voxels = crop_to_bbox(mask.canonical()).array
    return f"{zlib.crc32(repr(voxels.shape).encode() + voxels.tobytes()):08x}"


def largest_part(mask: Array) -> Array:
    labels, count = ndimage.label(mask, CORNER_CONNECTED)
    return mask if count < 2 else labels == np.bincount(labels[mask]).argmax()


def edge_indices(mask: Array) -> Array:
    """A fractional index just inside each outer face."""
    padded = np.pad(mask, 1).astype(np.int8)
    indices = []
    for axis in range(3):
        change = np.diff(padded, axis=axis)
        faces = np.argwhere(change) - 1.0
        faces[:, axis] += 0.5 + change[change != 0] * (0.5 - EDGE_OFFSET)
        indices.append(faces)
    return np.concatenate(indices)


def edge_points(mask: Volume) -> Array:
    return mask.to_physical(edge_indices(mask.array))


def depth_mm(mask: Array, spacing: Array) -> Array:
    """Each voxel's distance to the nearest voxel outside the mask."""
    return ndimage.distance_transform_edt(np.pad(mask, 1), sampling=spacing)[1:-1, 1:-1, 1:-1]


def dice(first: Volume, second: Volume) -> float:
    """The overlap of two masks on one grid."""
    shared = np.count_nonzero(resample_mask(first, second) & second.array)
    return float(2 * shared / (np.count_nonzero(first.array) + np.count_nonzero(second.array)))
