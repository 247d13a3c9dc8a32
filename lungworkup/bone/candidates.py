"""Finds and outlines lesions: a search of all bone, then a close look at each place that it suspects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.special import expit

from lungworkup.anatomy.skeleton import CELL_MM, HU_RANGE, skeleton_of
from lungworkup.bone.network.cascade import FINE_MM, WINDOW
from lungworkup.bone.network.inference import BoneModel
from lungworkup.images.masks import CORNER_CONNECTED, crop_to_bbox, largest_part, resample_mask
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

SUSPECT_PEAK, SUSPECT_EXTENT = 0.5, 0.3
MARGIN_MM = 8
# Trained against false alarms, the network draws too tightly on new patients. Chosen on the validation scan.
OUTLINE_BIAS = 1.2
SMALLEST_MM3 = 40
# Between them and the plain view, these mirror each axis as often as they leave it.
MIRRORS = ((-3, -2, -1), (-1,), (-3, -2))
# The mirrored views are skipped where they would have to raise the best voxel's logit by more than this.
MIRRORING_GAIN = 0.5
CLICK_REACH_MM, BALL_RADIUS_MM = 3, 4


@dataclass(frozen=True)
class Candidate:
    mask: Volume
    score: float


def find_candidates(scan: Scan, model: BoneModel, threshold: float | None = None) -> list[Candidate]:
    """Finds the candidates that score at least the threshold, the best first. No two overlap."""
    threshold = model.threshold if threshold is None else threshold
    skeleton = skeleton_of(scan)
    grid = skeleton.hu if model.search_mm == CELL_MM else regridded(scan.hu, model.search_mm, HU_RANGE)
    logits = model.search(grid.array, nearest_along_axes(skeleton.hu.with_array(skeleton.dense), grid))
    suspicion = grid.with_array(expit(logits, out=logits))
    found = [
        each
        for place in _suspect_regions(suspicion)
        for each in _candidates_in(scan.hu, suspicion, place, model, threshold)
    ]
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda each: -each.score):
        if candidate.score >= threshold:
            _add_unless_overlapping(kept, candidate)
    return kept


def outline_at(scan: Scan, point: ArrayLike, model: BoneModel) -> tuple[Volume, bool]:
    """The lesion under a click, and True; or a small ball to correct, and False, where the model sees none."""
    if not scan.hu.contains(point):
        raise InputError("That point lies outside the scan.")
    voxel = scan.hu.crop(tuple(slice(at, at + 1) for at in scan.hu.nearest_voxel(point)))
    for margin_mm in (MARGIN_MM, WINDOW * FINE_MM):
        window = _window(scan.hu, voxel, margin_mm)
        click, nothing = window.to_index(point), np.zeros_like(window.array)
        views = [model.outline(window.array, nothing, click, mirror)[0] for mirror in ((), *MIRRORS)]
        near = _ball(window, point, CLICK_REACH_MM)
        parts = _masks_on_ct(scan.hu, window.with_array(expit(np.mean(views, axis=0) + OUTLINE_BIAS)), near)
        mask = max(parts, key=lambda part: part.array.sum(), default=None)
        if mask is None or mask.size_mm.max() < WINDOW * FINE_MM / 2:
            break
    if mask is not None:
        return mask, True
    around = scan.hu.around(voxel, BALL_RADIUS_MM)
    return crop_to_bbox(around.with_array(_ball(around, voxel.affine[:3, 3], BALL_RADIUS_MM))), False


def _suspect_regions(suspicion: Volume) -> Iterator[Volume]:
    labels, _ = ndimage.label(suspicion.array > SUSPECT_EXTENT)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        part, inside = suspicion.crop(box), labels[box] == label
        if part.array[inside].max() >= SUSPECT_PEAK:
            yield part.with_array(inside)


def _candidates_in(
    ct: Volume, suspicion: Volume, place: Volume, model: BoneModel, threshold: float
) -> Iterator[Candidate]:
    window = _window(ct, place, MARGIN_MM)
    hint, seed = along_axes(suspicion, window), resample_mask(place, window)
    views = [model.outline(window.array, hint)]
    if expit(_evidence(views[0])[seed].max(initial=-np.inf) + MIRRORING_GAIN) < threshold:
        return
    views += [model.outline(window.array, hint, mirror=mirror) for mirror in MIRRORS]
    logits = np.mean(views, axis=0)
    for mask in _masks_on_ct(ct, window.with_array(expit(logits[0] + OUTLINE_BIAS)), seed):
        evidence = along_axes(window.with_array(_evidence(logits)), mask)[mask.array]
        yield Candidate(mask, float(expit(evidence.mean())))


def _evidence(logits: Array) -> Array:
    """Blends the outline's and the verdict's logits, since the verdict alone ranks small lesions too low."""
    outline, verdict = logits
    return (2 * outline + verdict) / 3


def _window(ct: Volume, around: Volume, margin_mm: float) -> Volume:
    """The CT around a region at 1 mm, at least as large as the network's window."""
    shape = np.maximum(np.ceil((around.size_mm + 2 * margin_mm) / FINE_MM), WINDOW).astype(int)
    affine = ct.affine.copy()
    affine[:3, :3] *= FINE_MM / ct.spacing
    affine[:3, 3] = around.corners().mean(axis=0) - affine[:3, :3] @ (shape - 1) / 2
    grid = Volume(np.empty(shape, bool), affine)
    return grid.with_array(along_axes(ct, grid, HU_RANGE))


def _masks_on_ct(ct: Volume, probability: Volume, seed: Array) -> Iterator[Volume]:
    """Each part that touches the seed, on the CT's own voxels."""
    labels, _ = ndimage.label(probability.array > 0.5, CORNER_CONNECTED)
    boxes = ndimage.find_objects(labels)
    for label in np.unique(labels[seed & (labels > 0)]):
        part = probability.crop(boxes[label - 1])
        if (grid := ct.around(part)).array.size:
            box = probability.box_around(part, ct.spacing.max() + FINE_MM)
            alone = probability.crop(box).with_array(probability.array[box] * np.isin(labels[box], (0, label)))
            mask = crop_to_bbox(grid.with_array(largest_part(along_axes(alone, grid) > 0.5)))
            if mask.array.sum() * ct.voxel_mm3 >= SMALLEST_MM3:
                yield mask


def _add_unless_overlapping(kept: list[Candidate], new: Candidate) -> None:
    if not any((resample_mask(other.mask, new.mask) & new.mask.array).any() for other in kept):
        kept.append(new)


def _ball(grid: Volume, centre: ArrayLike, radius_mm: float) -> Array:
    offsets = (np.moveaxis(np.indices(grid.shape), 0, -1) - grid.to_index(centre)) * grid.spacing
    return np.linalg.norm(offsets, axis=-1) <= radius_mm
