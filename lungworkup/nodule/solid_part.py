"""A nodule's solid part and type: as proposed, or as the reader has drawn or stated them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array
from lungworkup.nodule.density import Density
from lungworkup.nodule.diameters import slice_axis
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, SOLID

# A mass is examined on coarser voxels, to keep to about this many.
MOST_VOXELS = 600_000
# An edited solid part makes the nodule solid from this share of it. Less is enough if there is no ground glass,
# since painting the outline in Slicer can erase some of the solid part.
SOLID_SHARE, SOLID_SHARE_WITHOUT_GROUND_GLASS = 0.9, 0.6


@dataclass(frozen=True, eq=False)
class Composition:
    """`wall` is the chest wall, mediastinum or diaphragm within the outline of a subsolid nodule."""

    type: str
    solid: Array
    wall: Array
    peak_hu: float
    is_plain_lung: bool


def composition_of(
    hu: Array,
    outline: Array,
    spacing: Array,
    *,
    thickness_mm: float,
    threshold_hu: float,
    stated_type: str | None = None,
    edited_solid: Array | None = None,
) -> Composition:
    """Find the type and the solid part. A stated type wins over an edited solid part, and that over the proposal."""
    nothing = np.zeros_like(outline)
    grid = _WorkingGrid(outline, spacing)
    density = Density(grid.averaged(hu), grid.sampled(outline), grid.spacing, thickness_mm, threshold_hu)
    is_solid = stated_type == SOLID or density.is_solid_throughout()
    if stated_type in (SOLID, GROUND_GLASS):
        kind, solid = stated_type, outline if stated_type == SOLID else nothing
    elif edited_solid is not None:
        solid = edited_solid & outline
        lesion = solid | (outline & (hu >= threshold_hu if is_solid else grid.restored(density.lesion)))
        least_share = SOLID_SHARE_WITHOUT_GROUND_GLASS if is_solid else SOLID_SHARE
        kind = GROUND_GLASS if not solid.any() else SOLID if solid.sum() >= least_share * lesion.sum() else PART_SOLID
    elif is_solid and stated_type is None:
        kind, solid = SOLID, outline
    else:
        found = density.densest_part() if stated_type and not density.solid_part.any() else density.solid_part
        solid = grid.restored(found) & outline
        kind = PART_SOLID if solid.any() else GROUND_GLASS
    wall = nothing if is_solid else grid.restored(density.wall) & outline & ~solid
    is_plain_lung = kind == GROUND_GLASS and stated_type is None and density.is_plain_lung()
    lesion = grid.sampled(outline & ~wall)
    peak_hu = float(density.hu[lesion if lesion.any() else density.outline].max())
    return Composition(stated_type or kind, solid, wall, peak_hu, is_plain_lung)


class _WorkingGrid:
    """The CT's voxels with the slices on the first axis, and for a mass only every second or third."""

    def __init__(self, outline: Array, spacing: Array) -> None:
        self._axis, self._shape = slice_axis(spacing), outline.shape
        coarse_mm = np.cbrt(outline.size * spacing.prod() / MOST_VOXELS)
        self._steps = np.maximum(np.rint(coarse_mm / spacing), 1).astype(int)
        self._every = tuple(slice(None, None, step) for step in self._steps)
        if not outline[self._every].any():  # an outline so thin that it falls between the coarse voxels
            self._steps, self._every = np.ones(3, int), (slice(None),) * 3
        self.spacing = (spacing * self._steps)[[self._axis, *np.delete(range(3), self._axis)]]

    def sampled(self, array: Array) -> Array:
        return np.moveaxis(array[self._every], self._axis, 0)

    def averaged(self, hu: Array) -> Array:
        return self.sampled(ndimage.uniform_filter(hu, self._steps, output=np.float32))

    def restored(self, mask: Array) -> Array:
        mask = np.moveaxis(mask, 0, self._axis)
        for axis, (length, step) in enumerate(zip(self._shape, self._steps, strict=True)):
            mask = mask.take((np.arange(length) + step // 2) // step, axis, mode="clip")
        return mask
