"""A lesion's site, side and level: from a skeleton segmentation, or found in the scan."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lungworkup.bone.levels import side_and_level
from lungworkup.bone.sites import automatic_site
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.bone import side_and_level_named, site_named

# A bone's segment often leaves out what a lesion has destroyed.
NEAR_BONE_MM = 3


def place_in_skeleton(scan: Scan, mask: Volume, skeleton: Sequence[Segment]) -> dict[str, str | None]:
    """The columns site, site_source, side and level."""
    name = _bone_at(skeleton, scan.hu, mask) or ""
    site, source = (named, "segmentation") if (named := site_named(name)) else (automatic_site(scan, mask), "automatic")
    side, level = side_and_level_named(name)
    if not (side or level):
        side, level = side_and_level(scan, mask, site)
    return {"site": site, "site_source": source, "side": side, "level": level}


def _bone_at(skeleton: Sequence[Segment], ct: Volume, mask: Volume) -> str | None:
    """The name of the bone that holds most of the mask, or else lies nearest around it."""
    grid = ct.around(mask, NEAR_BONE_MM)
    inside = resample_mask(mask, grid)
    near = ndimage.maximum_filter(inside, 2 * np.ceil(NEAR_BONE_MM / ct.spacing).astype(int) + 1)
    for region in (inside, near):
        overlaps = Counter[str]()
        for bone in skeleton:
            if site_named(bone.name):
                overlaps[bone.name] += int((resample_mask(bone.mask, grid) & region).sum())
        if overlaps.total():
            return overlaps.most_common(1)[0][0]
    return None
