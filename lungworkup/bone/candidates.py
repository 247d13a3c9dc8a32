"""Finds and outlines lesions: a search of all bone, then a close look at each place that it suspects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.special import expit, logit

from lungworkup.anatomy.skeleton import CELL_MM, HU_RANGE, skeleton_of
from lungworkup.bone.close_look import MIRROR, masks_on_ct, window_around
from lungworkup.bone.context import unlikeness
from lungworkup.bone.network.inference import BoneModel
from lungworkup.bone.sites import BONE_PROBABILITY, bone_probability
from lungworkup.images.masks import resample_mask
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume

SUSPECT_PEAK, SUSPECT_EXTENT = 0.4, 0.3
# The mirrored view is skipped where it would have to raise the score's logit by more than this.
MIRRORING_GAIN = 0.7
# A mass that grows out of a bone is partly outside it.
MIN_BONE_SHARE = 0.3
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
    found = [
        each
        for place in _suspect_places(suspicion, in_bone)
        for each in _candidates_in(scan, suspicion, place, model, threshold)
    ]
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


def _candidates_in(scan: Scan, suspicion: Volume, place: Volume, model: BoneModel, threshold: float) -> list[Candidate]:
    window = window_around(scan.hu, place)
    hint, seed = along_axes(suspicion, window), resample_mask(place, window)

    def judged(logits: Array) -> list[Candidate]:
        maps = {"outline": logits[0], "verdict": logits[1], "search": logit(hint.clip(1e-3, 1 - 1e-3))}
        found = []
        for mask in masks_on_ct(scan.hu, window.with_array(logits[0]), seed):
            evidence = {name: _mean_within(mask, window.with_array(values)) for name, values in maps.items()}
            evidence["bone"] = _mean_within(mask, bone_probability(scan))
            is_metal = np.mean(scan.hu.around(mask).array[mask.array] > METAL_HU) > METAL_SHARE
            if evidence["bone"] >= MIN_BONE_SHARE and not is_metal:
                evidence["unlike_shape"], evidence["unlike_density"] = unlikeness(skeleton_of(scan).hu, mask)
                evidence["size"] = float(np.log(mask.array.sum() * mask.voxel_mm3))
                found.append(Candidate(mask, model.score(evidence), evidence))
        return found

    plain = model.outline(window.array, hint)
    if all(logit(each.score) + MIRRORING_GAIN < logit(threshold) for each in judged(plain)):
        return []
    return judged((plain + model.outline(window.array, hint, mirror=MIRROR)) / 2)


def _mean_within(mask: Volume, values: Volume) -> float:
    return float(along_axes(values, mask)[mask.array].mean())
