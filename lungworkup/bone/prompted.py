"""A reader's click, line and corrections, turned into a lesion's outline."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.bone.close_look import MARGIN_MM, MIN_BONE_SHARE, MIRROR, masks_on_ct, mean_within, window_around
from lungworkup.bone.network.inference import BoneModel
from lungworkup.bone.sites import bone_probability
from lungworkup.images.masks import crop_to_bbox, resample_mask
from lungworkup.images.regrid import along_axes
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.outline import LONGEST_LINE_MM, SHORTEST_LINE_MM, ball, check_inside
from lungworkup.nodule.outline_corrections import box_around_all, corrected_outline
from lungworkup.nodule.segmenter.prompts import Prompt
from lungworkup.schema.errors import InputError

CLICK_REACH_MM, BALL_RADIUS_MM = 3, 4
# Of the outline's and the verdict's logits, the mean from which the model sees a lesion.
SEEN_LOGIT = 0.9
# An outline this large may go on beyond the first window.
LARGE_MM, LARGE_MARGIN_MM = 22, 40
# Against half of a line: the radius at which the network is told to look, and that which the outline may reach.
HINTED, FURTHEST = 0.8, 1.6
# A correction spreads over voxels within this many HU of the clicked one, and this share of its density more.
ALIKE_HU, ALIKE_SHARE, ALIKE_LOGIT = 50, 0.25, 0.7


def outline_at(scan: Scan, point: ArrayLike, model: BoneModel) -> tuple[Volume, bool]:
    """The outline under a click, or else a small ball to correct, and whether the model sees a lesion there."""
    check_inside(scan.hu, point)
    near = ball(scan.hu, point, CLICK_REACH_MM)
    found = _outlined(scan, point, window_around(scan.hu, near), near, model)
    if found and found[0].size_mm.max() > LARGE_MM:
        found = _outlined(scan, point, window_around(scan.hu, near, LARGE_MARGIN_MM), near, model) or found
    return found or (ball(scan.hu, point, BALL_RADIUS_MM), False)


def outline_across(scan: Scan, start: ArrayLike, end: ArrayLike, model: BoneModel) -> tuple[Volume, bool]:
    """The outline that a line spans, or else the ball on that line, and whether the model sees a lesion there."""
    ends = np.array([start, end], float)
    middle, radius = ends.mean(axis=0), float(np.linalg.norm(ends[1] - ends[0])) / 2
    check_inside(scan.hu, middle)
    if not SHORTEST_LINE_MM <= 2 * radius <= LONGEST_LINE_MM:
        raise InputError(
            f"The line is {2 * radius:.3g} mm long, and one across a lesion is {SHORTEST_LINE_MM} to "
            f"{LONGEST_LINE_MM} mm."
        )
    spanned, core = ball(scan.hu, middle, radius), ball(scan.hu, middle, HINTED * radius)
    window = window_around(scan.hu, spanned, MARGIN_MM + 0.3 * radius)
    hint = 0.7 * ndimage.gaussian_filter(resample_mask(core, window).astype(np.float32), 1.5)
    hint *= along_axes(bone_probability(scan), window)
    if found := _outlined(scan, middle, window, core, model, hint):
        mask, is_seen = found
        limit = resample_mask(ball(scan.hu, middle, FURTHEST * radius + 2), mask)
        mask = crop_to_bbox(mask.with_array(mask.array & limit))
        if mask.size_mm.max() > radius:
            return mask, is_seen
    return spanned, False


def corrected(scan: Scan, mask: Volume, clicks: Sequence[Sequence[float]], model: BoneModel) -> Volume:
    """Apply the last of `clicks`, each an LPS point and 1 to include or 0 to exclude. The earlier ones stay true."""
    after = corrected_outline(scan.hu, mask, clicks, _LikeTheClick())
    *point, include = clicks[-1]
    if not include:
        return after
    part, is_seen = outline_at(scan, point, model)
    grid = scan.hu.crop(box_around_all(scan.hu, [after, part]))
    before, added = resample_mask(after, grid), resample_mask(part, grid)
    excluded = [place for *place, included in clicks if not included and grid.contains(place)]
    if not is_seen or not (before & added).any() or any(added[tuple(grid.nearest_voxel(at))] for at in excluded):
        return after
    return grid.with_array(before | added)


class _LikeTheClick:
    """Stands in for the nodules' network: a correction takes what is near the click and about as dense."""

    knows_masses = False

    def logits(self, hu: Array, voxel_mm: float, prompt: Prompt, *, views: int) -> Array:
        assert prompt.correction is not None
        smooth = ndimage.gaussian_filter(hu, 1 / voxel_mm)
        clicked = smooth[tuple(np.rint(prompt.correction.point).astype(int).clip(0, len(hu) - 1))]
        likeness = ALIKE_LOGIT * (1 - ((smooth - clicked) / (ALIKE_HU + ALIKE_SHARE * abs(clicked))) ** 2)
        return likeness if prompt.correction.include else -likeness


def _outlined(
    scan: Scan, point: ArrayLike, window: Volume, seed: Volume, model: BoneModel, hint: Array | None = None
) -> tuple[Volume, bool] | None:
    """The network outlines something at any click. That is a lesion only if it is sure, and if it is in a bone."""
    hint = np.zeros_like(window.array) if hint is None else hint
    logits = np.mean([model.outline(window.array, hint, window.to_index(point), mirror) for mirror in ((), MIRROR)], 0)
    parts = masks_on_ct(scan.hu, window.with_array(logits[0]), resample_mask(seed, window))
    if (mask := max(parts, key=lambda part: part.array.sum(), default=None)) is None:
        return None
    is_sure = mean_within(mask, window.with_array(logits.mean(axis=0))) > SEEN_LOGIT
    return mask, is_sure and mean_within(mask, bone_probability(scan)) >= MIN_BONE_SHARE
