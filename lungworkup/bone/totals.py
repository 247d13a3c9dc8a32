"""The count and volume of a scan's bone lesions, by site."""

from collections.abc import Iterable, Sequence

import numpy as np

from lungworkup.bone.measure import Lesion
from lungworkup.images.masks import resample_mask
from lungworkup.images.volume import Volume
from lungworkup.schema.bone import SITES, UNKNOWN, Total


def totals(lesions: Iterable[Lesion], status: str) -> list[Total]:
    """Of the lesions with that status: a line for each site that has one, and a last line for all."""
    return totals_by_site([(lesion["site"], lesion.mask) for lesion in lesions if lesion["status"] == status])


def totals_by_site(outlines: Sequence[tuple[str, Volume]]) -> list[Total]:
    """The same from each lesion's site and its mask on the CT's voxels."""
    groups = {site: [mask for own, mask in outlines if own == site] for site in (*SITES, UNKNOWN)}
    groups = {site: masks for site, masks in groups.items() if masks} | {"all": [mask for _, mask in outlines]}
    return [Total(site, len(masks), _union_mm3(masks)) for site, masks in groups.items()]


def _union_mm3(masks: Sequence[Volume]) -> float:
    """A voxel that several masks share counts once."""
    if not masks:
        return 0.0
    corners = np.array([mask.corners() for mask in masks])
    lows, highs = corners.min(axis=1), corners.max(axis=1)
    volume = 0.0
    for number, mask in enumerate(masks):
        unshared = mask.array.copy()
        boxes_meet = np.all((lows[:number] < highs[number]) & (highs[:number] > lows[number]), axis=1)
        for earlier in np.flatnonzero(boxes_meet).tolist():
            unshared &= ~resample_mask(masks[earlier], mask)
        volume += np.count_nonzero(unshared) * mask.voxel_mm3
    return float(volume)
