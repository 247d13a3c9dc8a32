"""The search for masses, which the segmenter marks in a coarse view of the whole chest."""

import numpy as np
from scipy import ndimage, special

from lungworkup.anatomy.lungs import Lungs
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.segmenter.prompts import Prompt
from lungworkup.nodule.segmenter.sightings import LOOK_VIEWS, Network
from lungworkup.nodule.segmenter.windows import MASS_LOOK_MM

# A ball of 22 mm. Smaller tumours are the detector's.
SMALLEST_MASS_ML = 5.5
# Around the aerated lung, for a mass that has taken the place of its apex or base.
MARGIN_MM = 45
# A mass borders aerated lung.
FARTHEST_FROM_LUNG_MM = 10
NETWORK_STRIDE = 8
# Puts the logit of a mass on the detector's scale, whose threshold is near 2. Chosen on the validation patients.
SCORE_OFFSET = 1.5


def mass_candidates(ct: Volume, lungs: Lungs, network: Network) -> list[tuple[Array, float]]:
    """Find an LPS point deep in each mass, with a score from 0 to 1."""
    lung = lungs.from_wall.with_array((lungs.from_wall.array > 0).astype(np.float32))
    grid = _chest_grid(ct, crop_to_bbox(lung), lungs.midline_x)
    logits = network.logits(resampled(ct, grid), MASS_LOOK_MM, Prompt(), views=LOOK_VIEWS)
    in_scan = np.zeros(grid.shape, bool)
    in_scan[grid.box_around(ct)] = True
    labels, _ = ndimage.label((logits > 0) & in_scan)
    from_lung = ndimage.distance_transform_edt(resampled(lung, grid, 0) < 0.5, grid.spacing)
    candidates = []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        mass = labels[box] == label
        if mass.sum() * grid.voxel_mm3 < 1000 * SMALLEST_MASS_ML or from_lung[box][mass].min() > FARTHEST_FROM_LUNG_MM:
            continue
        sureness = ndimage.gaussian_filter(logits[box] * mass, 1.5, mode="constant") * mass
        core = grid.crop(box).to_physical(np.unravel_index(sureness.argmax(), mass.shape))
        candidates.append((core, float(special.expit(np.quantile(logits[box][mass], 0.75) + SCORE_OFFSET))))
    return candidates


def _chest_grid(ct: Volume, lung: Volume, midline_x: float | None) -> Volume:
    """Cover the aerated lung and its mirror image, where a collapsed lung would lie."""
    corners = lung.corners()
    if midline_x is not None:
        corners = np.vstack([corners, corners * [-1, 1, 1] + [2 * midline_x, 0, 0]])
    indices, margin = ct.to_index(corners), MARGIN_MM / ct.spacing
    low = np.maximum(np.rint(indices.min(axis=0) - margin), 0)
    high = np.minimum(np.rint(indices.max(axis=0) + margin), ct.shape)
    step = MASS_LOOK_MM / ct.spacing
    shape = (np.ceil((high - low) / step / NETWORK_STRIDE) * NETWORK_STRIDE).astype(int)
    to_ct = np.diag([*step, 1])
    to_ct[:3, 3] = (low + high - step * shape) / 2
    return Volume(np.empty(shape, bool), ct.affine @ to_ct)
