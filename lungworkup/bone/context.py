"""Compares a place with its twin on the other side and its neighbours above and below, as radiologists do."""

import numpy as np
from scipy import ndimage, signal

from lungworkup.images.masks import resample_mask
from lungworkup.images.volume import Array, Box, Volume

COMPARED_HU = (-100, 700)
SURROUNDINGS_MM = 8
# How far a neighbour and a twin are sought: along the body, from front to back, and from side to side.
NEIGHBOUR_MM, TWIN_MM = (46, 18, 12), (14, 18, 400)
NEAREST_MM = 14
# Two scans of one normal place differ by about this much.
NOISE_HU = 20


def unlikeness(hu: Volume, mask: Volume) -> float:
    """How far the mask's mean density differs from the most alike twin's or neighbour's: a logarithm, from 0."""
    box = hu.box_around(mask, SURROUNDINGS_MM)
    place, inside = hu.array[box].clip(*COMPARED_HU), resample_mask(mask, hu.crop(box))
    if not inside.any() or inside.all():
        return 0
    # The lesion and its surroundings weigh the same, so a like place is found if there is one.
    weights = np.where(inside, 1 / inside.sum(), 1 / (~inside).sum()).astype(np.float32)
    matches = [
        _best_match(hu, box, place, weights, NEIGHBOUR_MM, 0),
        _best_match(hu, box, place, weights, TWIN_MM, 2),
    ]
    differences = [place - match for match in matches if match is not None]
    if not differences:
        return 0
    difference = ndimage.gaussian_filter(min(differences, key=lambda each: np.sum(weights * each**2)), 0.5)
    return float(np.log1p(abs(difference[inside].mean()) / NOISE_HU))


def _best_match(
    hu: Volume, box: Box, place: Array, weights: Array, reach_mm: tuple[int, ...], axis: int
) -> Array | None:
    """The most alike place that lies clear of this one along the axis. From side to side, it is mirrored."""
    reach = np.rint(reach_mm / hu.spacing).astype(int)
    searched = tuple(slice(max(side.start - n, 0), side.stop + n) for side, n in zip(box, reach, strict=True))
    region, mirrored = hu.array[searched].clip(*COMPARED_HU), np.s_[:, :, :: -1 if axis == 2 else 1]
    costs = signal.correlate(region**2, weights[mirrored], "valid", "fft")
    costs -= 2 * signal.correlate(region, (weights * place)[mirrored], "valid", "fft")
    shifts_mm = (np.arange(costs.shape[axis]) + searched[axis].start - box[axis].start) * hu.spacing[axis]
    own_mm = place.shape[axis] * hu.spacing[axis] - 2 * SURROUNDINGS_MM
    np.moveaxis(costs, axis, 0)[np.abs(shifts_mm) < max(NEAREST_MM, 0.7 * own_mm)] = np.inf
    if np.isinf(costs.min()):
        return None
    start = np.unravel_index(costs.argmin(), costs.shape)
    return region[tuple(slice(at, at + length) for at, length in zip(start, place.shape, strict=True))][mirrored]
