"""Telling a vessel that passes near the pleura from a tag that is fixed to it."""

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.sheet import Sheet
from lungworkup.images.volume import Array, Volume
from lungworkup.pleura.neighbourhood import TISSUE_HU, Neighbourhood
from lungworkup.pleura.strands import RADII_MM, STEP_MM, WIDEST_LINE_MM, cross_sections, length_of, resample_path

# A shorter strand lies in the blur of the nodule and the wall, and its shape cannot be judged.
SHORTEST_JUDGED_MM = 6
LONGEST_SLACK_MM = 12
# A tube stands out in every direction by this share of its best contrast. A fold of pleura does not.
TUBE_SHARE = 0.5
# Blood stands out from lung by this much. A fibrous line is too thin to.
BLOOD_CONTRAST_HU = 350
# A strand has faded if, near the wall, it keeps less than this share of its brightness above lung.
FADED_SHARE, LOST_HU = 0.5, 130
GRAZING_COSINE = 0.3
# The wall under a tag is solid over this radius and between these depths.
BACKING_RADIUS_MM, BACKING_DEPTHS_MM, MOST_AIR_IN_WALL = 11, (3, 5, 7), 0.1
# Darker than this is the room, bowel gas or padding, which can lie under a thin wall.
EMPTY_HU = -960


def is_vessel(around: Neighbourhood, path: Array, width_mm: float, wall: Sheet, *, has_tent: bool) -> bool:
    """Whether a strand from the nodule to the wall is a vessel.

    A vessel ends on other vessels, fades before the wall, passes along it, or runs far without pulling on it.
    """
    length_mm = length_of(path)
    if length_mm < SHORTEST_JUDGED_MM:
        return False
    from_foot = np.linalg.norm(wall.plane - wall.local(path[-1])[:2], axis=-1)
    if not _is_solid_under(around.ct, wall, from_foot < BACKING_RADIUS_MM):
        return True
    path = resample_path(path, STEP_MM)
    heading, normal = path[-1] - path[-13:][0], wall.node_normals().reshape(-1, 3)[from_foot.argmin()]
    grazes = abs(heading @ normal) < GRAZING_COSINE * np.linalg.norm(heading)
    is_long = length_mm > LONGEST_SLACK_MM
    if is_long and (grazes or (width_mm > WIDEST_LINE_MM and not has_tent)):
        return True

    hu, _ = cross_sections(around.ct, path)
    peaks = hu[:, :, RADII_MM <= 0.8].max(axis=(1, 2))
    beside = np.maximum(*np.split(hu[:, :, RADII_MM >= 1.5].min(axis=2), 2, axis=1))
    middle = slice(4, -5)
    contrasts = (peaks[:, None] - beside)[middle]
    best = np.maximum(contrasts.max(axis=1), 1)
    if np.median(contrasts.min(axis=1) / best) < TUBE_SHARE:
        return False
    brightness = peaks - around.lung_hu
    at_wall = brightness[-9:].min()
    # A short tag may taper from a broad root, but it stays in sight.
    fades = at_wall < FADED_SHARE * np.median(brightness[middle]) and (is_long or at_wall < LOST_HU)
    return bool(fades or grazes or (is_long and not has_tent and np.median(best) > BLOOD_CONTRAST_HU))


def _is_solid_under(ct: Volume, sheet: Sheet, nodes: Array) -> bool:
    """Whether tissue lies under the nodes, as far as the image shows. There is air between a hilum's vessels."""
    points, normals = sheet.place(sheet.plane[nodes], sheet.contour[nodes]), sheet.node_normals()[nodes]
    indices = ct.to_index(np.concatenate([points - depth * normals for depth in BACKING_DEPTHS_MM]))
    hu = ndimage.map_coordinates(ct.array, indices.T, output=float, order=1, cval=EMPTY_HU)
    hu = hu[hu > EMPTY_HU]
    return bool(np.count_nonzero(hu < TISSUE_HU) <= MOST_AIR_IN_WALL * len(hu))
