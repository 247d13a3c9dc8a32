"""The skeleton: where a scan has bone, and which bone that is. It is found by a network, on voxels of 3 mm."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from lungworkup.anatomy.skeleton import CELL_MM, skeleton_of
from lungworkup.bone.network.sites import SITE_MM, site_network
from lungworkup.bone.network.windows import BACKGROUND_LOGIT
from lungworkup.images.masks import CORNER_CONNECTED, crop_to_bbox
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import SITES, UNKNOWN

BONE_PROBABILITY = 0.3
# A piece on its own is no bone unless it is this large, and the network is this sure of some of it.
SMALLEST_PIECE_MM3, SURE_PROBABILITY = 1000, 0.7
# A site is named only if this much of the lesion looks like bone, and this much of that like one site.
MIN_BONE_SHARE, MIN_AGREEMENT = 0.15, 0.65
GIRDLE_MM, CAGE_MM2 = 25, 500
# A thinner scan shows the network too little anatomy, so all that is dense counts as bone, with holes of this size.
THINNEST_MM, LESION_MM = 60, 18


@dataclass(frozen=True, eq=False)
class _Bones:
    """`whole` is the probability of any bone on the grid of `Skeleton.hu`, and 0 for pieces that are none."""

    sites: list[Volume]
    whole: Volume


_found: WeakKeyDictionary[Scan, _Bones] = WeakKeyDictionary()


def site_probabilities(scan: Scan) -> list[Volume]:
    """The probability of each of the SITES."""
    return _bones(scan).sites


def bone_probability(scan: Scan) -> Volume:
    """The probability of bone, with its marrow and with what a lesion has replaced."""
    return _bones(scan).whole


def bones_of(scan: Scan) -> Volume:
    """A mask of the bones for pictures: what is dense, less contrast, calcifications and metal."""
    whole = bone_probability(scan)
    return whole.with_array(skeleton_of(scan).dense & (whole.array > BONE_PROBABILITY / 2))


def site_mask(scan: Scan, site: str) -> Volume:
    """A mask of one site's bones, with their marrow."""
    whole = bone_probability(scan)
    own = along_axes(site_probabilities(scan)[SITES.index(site)], whole)
    return whole.with_array((whole.array > BONE_PROBABILITY) & (own > whole.array / 2))


def automatic_site(scan: Scan, mask: Volume) -> str:
    shares = np.array([along_axes(site, mask)[mask.array].mean() for site in site_probabilities(scan)])
    is_sure = shares.sum() >= MIN_BONE_SHARE and shares.max() >= MIN_AGREEMENT * shares.sum()
    return SITES[shares.argmax()] if is_sure else UNKNOWN


def _bones(scan: Scan) -> _Bones:
    if scan not in _found:
        skeleton = skeleton_of(scan)
        dense = skeleton.hu.with_array(skeleton.dense)
        grid = regridded(skeleton.hu.around(crop_to_bbox(dense), 12) if dense.array.any() else skeleton.hu, SITE_MM)
        logits = site_network().logits(grid.array, where=nearest_along_axes(dense, grid))
        logits[0][logits[0] == BACKGROUND_LOGIT] = -BACKGROUND_LOGIT
        sites = np.pad(softmax(logits, axis=0)[1:], [(0, 1 + len(SITES) - len(logits)), (0, 0), (0, 0), (0, 0)])
        sites *= nearest_along_axes(skeleton.hu.with_array(skeleton.body), grid)
        sites *= _in_a_bone(sites.sum(axis=0))
        _keep_girdles_apart(sites)
        whole = skeleton.hu.with_array(np.zeros(skeleton.hu.shape, np.float32))
        part = whole.around(grid)
        part.array[...] = along_axes(grid.with_array(sites.sum(axis=0)), part)
        if scan.hu.size_mm.min() < THINNEST_MM:
            filled = ndimage.grey_closing(skeleton.dense, round(LESION_MM / CELL_MM))
            np.maximum(whole.array, filled, out=whole.array)
        _found[scan] = _Bones([grid.with_array(site) for site in sites], whole)
    return _found[scan]


def _keep_girdles_apart(sites: Array) -> None:
    """A window cannot tell a wing of the ilium from a scapula, but the bones at the same height can."""
    chest, pelvis = [SITES.index(site) for site in ("rib", "sternum", "clavicle", "scapula")], SITES.index("pelvis")
    amounts = ndimage.gaussian_filter1d(sites.sum(axis=(2, 3)), GIRDLE_MM / SITE_MM, axis=1)
    is_pelvic, bone = amounts[pelvis] > amounts[chest].sum(axis=0), sites.sum(axis=0)
    for site in chest[1:]:
        sites[pelvis, is_pelvic] += sites[site, is_pelvic]
        sites[site, is_pelvic] = 0
    sites[pelvis, amounts[pelvis] < amounts[chest].sum(axis=0) / 4] = 0
    cage = (ribs := amounts[chest[0]]).argmax()
    if ribs[cage] * SITE_MM**2 > CAGE_MM2 and not is_pelvic[cage]:
        # Above the chest, these are raised arms.
        sites[SITES.index("limb"), cage:] += sites[pelvis, cage:]
        sites[pelvis, cage:] = 0
    sites *= bone / np.maximum(sites.sum(axis=0), 1e-6)


def _in_a_bone(probability: Array) -> Array:
    labels, count = ndimage.label(probability > BONE_PROBABILITY / 2, CORNER_CONNECTED)
    sizes, sure = (
        np.bincount(labels[probability > least], minlength=count + 1) for least in (BONE_PROBABILITY, SURE_PROBABILITY)
    )
    return ((sizes * SITE_MM**3 >= SMALLEST_PIECE_MM3) & (sure > 0))[labels]
