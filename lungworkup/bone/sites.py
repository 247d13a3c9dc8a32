"""The bone that a lesion lies in: from a skeleton segmentation, or from the network that knows a chest."""

from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from lungworkup.anatomy.skeleton import HU_RANGE, skeleton_of
from lungworkup.bone.network.sites import NAMED, SITE_MM, site_network
from lungworkup.images.masks import Segment, resample_mask
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.schema.bone import UNKNOWN, site_named

# A site is named only if this much of the lesion looks like bone, and this much of that like one site.
MIN_BONE_SHARE, MIN_AGREEMENT = 0.15, 0.65
# A bone's segment often leaves out what a lesion has destroyed.
NEAR_BONE_MM = 3

_found: WeakKeyDictionary[Scan, list[Volume]] = WeakKeyDictionary()


def site_in(skeleton: Sequence[Segment], ct: Volume, mask: Volume) -> str | None:
    """The site that the skeleton's segments name at the mask, or None if no known bone is there."""
    grid = ct.around(mask, NEAR_BONE_MM)
    inside = resample_mask(mask, grid)
    near = ndimage.maximum_filter(inside, 2 * np.ceil(NEAR_BONE_MM / ct.spacing).astype(int) + 1)
    for region in (inside, near):
        overlaps = Counter[str]()
        for bone in skeleton:
            if site := site_named(bone.name):
                overlaps[site] += int((resample_mask(bone.mask, grid) & region).sum())
        if overlaps.total():
            return overlaps.most_common(1)[0][0]
    return None


def automatic_site(scan: Scan, mask: Volume) -> str:
    """The site that the network names. It is unknown outside the chest and in a crop."""
    skeleton = skeleton_of(scan)
    if not skeleton.chest.start <= skeleton.hu.nearest_voxel(mask.corners().mean(axis=0))[0] < skeleton.chest.stop:
        return UNKNOWN
    shares = np.array([along_axes(site, mask)[mask.array].mean() for site in _probabilities(scan)])
    is_sure = shares.sum() >= MIN_BONE_SHARE and shares.max() >= MIN_AGREEMENT * shares.sum()
    return NAMED[shares.argmax()] if is_sure else UNKNOWN


def bones_of(scan: Scan) -> Volume:
    """A mask of the bones for pictures: what is dense, less the chest's contrast and calcifications."""
    skeleton = skeleton_of(scan)
    bones = skeleton.hu.with_array(skeleton.dense.copy())
    if (chest := bones.crop((skeleton.chest, slice(0, None), slice(0, None)))).array.size:
        sites = _probabilities(scan)
        chest.array[...] &= (
            along_axes(sites[0].with_array(np.sum([site.array for site in sites], axis=0)), chest) > 0.15
        )
    return bones


def _probabilities(scan: Scan) -> list[Volume]:
    """The probability of each site in NAMED, over the chest."""
    if scan not in _found:
        skeleton = skeleton_of(scan)
        chest = skeleton.hu.crop((skeleton.chest, slice(0, None), slice(0, None)))
        grid = regridded(scan.hu.around(chest), SITE_MM, HU_RANGE)
        where = nearest_along_axes(skeleton.hu.with_array(skeleton.dense), grid)
        logits = site_network().logits(grid.array, where=where)
        _found[scan] = [grid.with_array(site) for site in softmax(logits, axis=0)[1:]]
    return _found[scan]
