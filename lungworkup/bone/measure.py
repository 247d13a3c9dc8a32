"""What is measured of one bone lesion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.place import place_in_skeleton
from lungworkup.images.files import to_sitk
from lungworkup.images.masks import Segment, depth_mm, edge_points, on_grid, resample_mask
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.bone import ACCEPTED, BLASTIC, COLUMNS, LYTIC, MIXED, as_reviewed, checked
from lungworkup.schema.measurements import Value

TABLE_HEADER = ["lesion", *COLUMNS, "cautions"]
SURROUNDINGS_MM = (1.5, 8)
MARROW_HU, SOFT_TISSUE_HU = 170, 90
SCLEROSIS_HU = 70
# Of the voxels that are lytic or blastic, the smaller kind must make up this much for the lesion to be mixed.
MIXED_SHARE = 0.1


@dataclass(frozen=True)
class Lesion:
    """A measured bone lesion. `values` are by the names in schema.bone.COLUMNS, and `grid` is the CT's."""

    segment: Segment
    values: Mapping[str, Value]
    caution: str | None
    grid: Volume

    def __repr__(self) -> str:
        facts = f"{self['status']}, {self['type']}, {self['longest_diameter_mm']:.1f} mm, site {self['site']}"
        return f"<Lesion {self.name!r}: {facts}>"

    def to_image(self) -> sitk.Image:
        """The outline as an image of 0 and 1 on the CT's own grid."""
        return to_sitk(resample_mask(self.mask, self.grid).view(np.uint8), self.grid.affine)

    def to_row(self) -> list[Value]:
        """The cells under TABLE_HEADER."""
        return [self.name, *(self[column] for column in COLUMNS), self.caution]

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def name(self) -> str:
        return self.segment.name

    @property
    def mask(self) -> Volume:
        return self.segment.mask

    @property
    def centre(self) -> tuple[float, float, float]:
        return self["x_mm"], self["y_mm"], self["z_mm"]


def measure_lesion(scan: Scan, segment: Segment, skeleton: Sequence[Segment] = ()) -> Lesion:
    review, mask = checked(segment.annotations.get("bone", {})), on_grid(segment, scan.hu)
    centre, edge = mask.to_physical(np.argwhere(mask.array).mean(axis=0)), edge_points(mask)
    values: dict[str, Value] = {
        "status": review.get("status", ACCEPTED),
        "score": review.get("score"),
        **place_in_skeleton(scan, mask, skeleton),
        "type": lesion_type(scan.hu, mask),
        "longest_diameter_mm": float(pdist(edge[ConvexHull(edge).vertices]).max()),
        "volume_mm3": float(mask.array.sum() * mask.voxel_mm3),
        "mean_hu": float(scan.hu.around(mask).array[mask.array].mean(dtype=float)),
        "image_number": scan.image_number(centre),
        **{f"{axis}_mm": float(position) for axis, position in zip("xyz", centre, strict=True)},
    }
    grid = scan.as_stored.with_array(np.broadcast_to(False, scan.as_stored.shape))
    return Lesion(replace(segment, mask=mask), as_reviewed(values, review), scan.interpolation_caution(mask), grid)


def lesion_type(ct: Volume, mask: Volume) -> str:
    """Lytic, blastic or mixed, from the lesion's core against the marrow around it. Its rim may hold cortex."""
    grid = ct.around(mask, SURROUNDINGS_MM[1])
    hu = ndimage.gaussian_filter(grid.array.astype(np.float32).clip(*HU_RANGE), 0.7 / ct.spacing)
    inside = resample_mask(mask, grid)
    away = ndimage.distance_transform_edt(~inside, ct.spacing)
    bone = hu[(away > SURROUNDINGS_MM[0]) & (away < SURROUNDINGS_MM[1]) & (hu > SOFT_TISSUE_HU)]
    marrow = float(np.percentile(bone, 55)) if bone.size else MARROW_HU
    depth = depth_mm(inside, ct.spacing)
    core = hu[depth >= np.percentile(depth[inside], 60)]
    lytic, blastic = np.sum(core < (marrow + SOFT_TISSUE_HU) / 2), np.sum(core > marrow + SCLEROSIS_HU)
    if min(lytic, blastic) > MIXED_SHARE * (lytic + blastic):
        return MIXED
    return BLASTIC if np.median(core) > marrow else LYTIC
