"""Finds and outlines lesions: a search of all bone, then a close look at each place that it suspects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from lungworkup.anatomy.skeleton import CELL_MM, HU_RANGE, skeleton_of
from lungworkup.bone.close_look import MIN_BONE_SHARE, MIRROR, masks_on_ct, mean_within, window_around
from lungworkup.bone.context import unlikeness
from lungworkup.bone.network.inference import BoneModel
from lungworkup.bone.sites import BONE_PROBABILITY, bone_probability
from lungworkup.bone.spots import faint_spots, hint_at_middle
from lungworkup.images.masks import resample_mask
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

SUSPECT_PEAK, SUSPECT_EXTENT = 0.4, 0.3
# Faint spots are sought well within bone, and not where the search is sure of itself.
SPOT_BONE, SPOT_SUSPICION = 0.6, 0.016
LARGEST_SPOT_MM3 = 1000
# In voxels. It is less than in training, and takes half the time.
SMALLEST_WINDOW = 32
# The mirrored view and the context are skipped where even this gain in logit, and this context, would not do.
MIRRORING_GAIN, VERY_UNLIKE = 0.4, 2.3
# No bone is this dense, so an outline with this much of it holds metal or contrast.
METAL_HU, METAL_SHARE = 2000, 0.02


@dataclass(frozen=True)
class Candidate:
    """`evidence` has what the score weighs, by name."""

    mask: Volume
    score: float
    evidence: Mapping[str, float] = field(default_factory=dict)


def find_candidates(scan: Scan, model: BoneModel, threshold: float | None = None) -> list[Candidate]:
    """Finds the candidates that score at least the threshold, the best first. No two overlap."""
    threshold = model.threshold if threshold is None else threshold
    hu, bones = skeleton_of(scan).hu, bone_probability(scan)
    grid = hu if model.search_mm == CELL_MM else regridded(scan.hu, model.search_mm, HU_RANGE)
    in_bone = nearest_along_axes(bones.with_array(bones.array > BONE_PROBABILITY), grid)
    logits = model.search(grid.array, in_bone)
    suspicion = grid.with_array(expit(logits, out=logits))
    found = []
    for place in _suspect_places(suspicion, in_bone):
        window = window_around(scan.hu, place, least_side=SMALLEST_WINDOW)
        hint = along_axes(suspicion, window)
        found += _candidates_in(scan, window, hint, resample_mask(place, window), model, threshold, is_spot=False)
    if model.weighs_spots:
        passed_over = (bones.array > SPOT_BONE) & (suspicion.array > SPOT_SUSPICION) & (suspicion.array < SUSPECT_PEAK)
        hint = hint_at_middle((SMALLEST_WINDOW,) * 3)
        for spot in faint_spots(scan.hu, hu, passed_over, model):
            window = window_around(scan.hu, spot, least_side=SMALLEST_WINDOW)
            found += _candidates_in(scan, window, hint, hint > hint.max() / 2, model, threshold, is_spot=True)
    kept: list[Candidate] = []
    for new in sorted(found, key=lambda each: -each.score):
        overlaps = any((resample_mask(other.mask, new.mask) & new.mask.array).any() for other in kept)
        if new.score >= threshold and not overlaps:
            kept.append(new)
    return kept


def _suspect_places(suspicion: Volume, in_bone: Array) -> Iterator[Volume]:
    labels, _ = ndimage.label(suspicion.array > SUSPECT_EXTENT)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        part, inside = suspicion.crop(box), labels[box] == label
        if part.array[inside & in_bone[box]].max(initial=0) >= SUSPECT_PEAK:
            yield part.with_array(inside)


def _candidates_in(
    scan: Scan, window: Volume, hint: Array, seed: Array, model: BoneModel, threshold: float, *, is_spot: bool
) -> list[Candidate]:
    def outlines(logits: Array) -> Iterator[tuple[Volume, dict[str, float]]]:
        maps = {"outline": logits[0], "verdict": logits[1], "bone": bones}
        # A spot's hint is made up, and so no evidence.
        maps["search"] = np.zeros_like(hint) if is_spot else logit(hint.clip(1e-3, 1 - 1e-3))
        for mask in masks_on_ct(scan.hu, window.with_array(logits[0]), seed):
            if is_spot and mask.array.sum() * mask.voxel_mm3 > LARGEST_SPOT_MM3:
                continue
            evidence = {name: mean_within(mask, window.with_array(values)) for name, values in maps.items()}
            is_metal = np.mean(scan.hu.around(mask).array[mask.array] > METAL_HU) > METAL_SHARE
            if evidence["bone"] >= MIN_BONE_SHARE and not is_metal:
                yield mask, evidence | {"spot": is_spot}

    plain, bones = model.outline(window.array, hint), along_axes(bone_probability(scan), window)
    hopes = (model.score(evidence | {"unlikeness": VERY_UNLIKE}) for _, evidence in outlines(plain))
    if all(logit(hope) + MIRRORING_GAIN < logit(threshold) for hope in hopes):
        return []
    found = []
    for mask, evidence in outlines((plain + model.outline(window.array, hint, mirror=MIRROR)) / 2):
        evidence["unlikeness"] = unlikeness(skeleton_of(scan).hu, mask)
        found.append(Candidate(mask, model.score(evidence), evidence))
    return found
