"""Include and exclude clicks, on any outline."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import CORNER_CONNECTED, crop_to_bbox, resample_mask
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.outline import as_typed, ball, check_inside
from lungworkup.nodule.segmenter.prompts import Correction, Prompt
from lungworkup.nodule.segmenter.sightings import VIEWS, Network, above
from lungworkup.nodule.segmenter.windows import Window, distance_from, fitted_window
from lungworkup.schema.errors import InputError

# The further from the click, the surer the network has to be. Chosen on the validation patients.
CHANGE_LOGIT, DOUBT_PER_VOXEL = 0.1, 0.08
# Whatever the network sees, a click changes a ball that reaches halfway to the outline's edge, within these radii.
BRUSH_VOXELS = (0.8, 3)
FARTHEST_MM = 100


def corrected_outline(ct: Volume, mask: Volume, corrections: Sequence[Sequence[float]], network: Network) -> Volume:
    """Apply the last of `corrections`, each an LPS point and 1 to include or 0 to exclude. The earlier ones stay true.

    An include only adds and an exclude only removes, and only what hangs together with the click.
    """
    *earlier, (*point, include) = corrections
    check_inside(ct, point)
    mask = crop_to_bbox(mask)
    if _distance_to_box(mask, point) > FARTHEST_MM:
        raise InputError(f"The correction at {as_typed(point)} is over {FARTHEST_MM} mm from the outline to correct.")
    window = _window_around(ct, mask, point)
    outline, click = window.cut_mask(mask, ct), window.window_index(ct.nearest_voxel(point))
    correction = Correction(outline, click, bool(include))
    to_edge = distance_from(click, window.size)[outline == correction.include].min(initial=np.inf)
    brush_mm = float(np.clip(to_edge / 2, *BRUSH_VOXELS)) * window.voxel_mm
    changes = [ball(ct, point, brush_mm), _proposed_change(ct, window, correction, network)]
    grid = ct.crop(box_around_all(ct, [mask, *changes]))
    before = resample_mask(mask, grid)
    brush, changed = (resample_mask(change, grid) for change in changes)
    if not include and (before & ~brush).sum() < (before & brush).sum():
        brush = resample_mask(ball(ct, point, 0), grid)
    if not include and not (before & ~changed & ~brush).any():
        changed[:] = False
    changed |= brush
    # What lies nearer to an earlier click of the other kind is that click's.
    voxels = np.argwhere(changed)
    points = grid.to_physical(voxels)
    for *place, included in earlier:
        if bool(included) != bool(include):
            is_theirs = np.linalg.norm(points - place, axis=1) < np.linalg.norm(points - point, axis=1)
            changed[tuple(voxels[is_theirs].T)] = False
    changed[tuple(grid.nearest_voxel(point))] = True
    after = (
        _joined(before, changed, grid, point, 1.5 * window.voxel_mm)
        if include
        else _cut(before, changed, grid, earlier)
    )
    if not after.any():
        raise InputError(f"Excluding {as_typed(point)} would leave nothing of the outline.")
    return crop_to_bbox(grid.with_array(after))


def _window_around(ct: Volume, mask: Volume, point: Sequence[float]) -> Window:
    """Fit a window to the outline and the click. A missed part reaches about as far again beyond its click."""
    click, corners = ct.to_index(point), ct.to_index(mask.corners())
    beyond = click + (click - np.clip(click, corners.min(axis=0), corners.max(axis=0))) / 2
    held = np.vstack([corners, beyond])
    extent_mm = round(float((np.ptp(held, axis=0) * ct.spacing).max()), 1)
    return fitted_window(np.rint((held.min(axis=0) + held.max(axis=0)) / 2 + 0.01), extent_mm, ct.spacing)


def _proposed_change(ct: Volume, window: Window, correction: Correction, network: Network) -> Volume:
    """The voxels that the network would add or remove, where they hang together with the click."""
    outline, click, include = correction.outline, correction.point, correction.include
    voxels = np.argwhere(outline) if outline.any() else click[None]
    core = voxels[((voxels - voxels.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    prompt = Prompt(core, correction=correction)
    logits = network.logits(window.cut(ct.array), window.voxel_mm, prompt, views=min(VIEWS[window.size], 2))
    logits, side = (logits, ~outline) if include else (-logits, outline)
    from_click = distance_from(click, window.size)
    near_click = from_click <= 1.8
    logits = logits - DOUBT_PER_VOXEL * from_click
    labels, _ = ndimage.label((side & (logits > CHANGE_LOGIT)) | near_click, CORNER_CONNECTED)
    change = (labels == labels[near_click][0]) & side & (logits > CHANGE_LOGIT)
    # The network says nothing of the other side, so the change is carried a voxel into it to leave no sliver.
    carried = ndimage.maximum_filter(np.where(change, np.minimum(logits, 4), -4), 3)
    own = np.where(change | (logits <= CHANGE_LOGIT), logits, CHANGE_LOGIT - 1)
    return above(window, np.where(side, own, carried).clip(-4, 4), CHANGE_LOGIT, ct)


def _joined(before: Array, added: Array, grid: Volume, point: Sequence[float], bridge_mm: float) -> Array:
    """Add to the outline, with a bridge to the click if nothing else joins them. A nodule is one piece."""
    labels, _ = ndimage.label(before | added, CORNER_CONNECTED)
    clicked = labels == labels[tuple(grid.nearest_voxel(point))]
    after = clicked | np.isin(labels, np.unique(labels[before])) if added.any() else before
    if not (clicked & before).any():
        outlined = grid.to_physical(np.argwhere(before))
        distances = np.linalg.norm(outlined - point, axis=1)
        steps = int(2 * distances.min() / grid.spacing.min()) + 2
        for place in np.linspace(outlined[distances.argmin()], point, steps):
            after |= resample_mask(ball(grid, place, bridge_mm), grid)
    return after


def _cut(before: Array, removed: Array, grid: Volume, earlier: Sequence[Sequence[float]]) -> Array:
    """Remove from the outline, along with crumbs that the cut leaves and that nobody has included."""
    labels, count = ndimage.label(before & ~removed, CORNER_CONNECTED)
    sizes = np.bincount(labels.ravel(), minlength=count + 1)
    sizes[0] = 0
    is_kept = np.ones(count + 1, bool)
    is_kept[np.unique(labels[ndimage.maximum_filter(before & removed, 3)])] = False
    is_kept |= sizes >= 0.25 * sizes.max()
    for *place, included in earlier:
        if included and grid.contains(place):
            is_kept[labels[tuple(grid.nearest_voxel(place))]] = True
    is_kept[0] = False
    return is_kept[labels]


def _distance_to_box(mask: Volume, point: Sequence[float]) -> float:
    index = mask.to_index(point)
    return float(np.linalg.norm((index - np.clip(index, 0, np.array(mask.shape) - 1)) * mask.spacing))


def box_around_all(ct: Volume, masks: Sequence[Volume]) -> tuple[slice, ...]:
    boxes = [ct.box_around(mask) for mask in masks if mask.array.size]
    return tuple(slice(min(s.start for s in sides), max(s.stop for s in sides)) for sides in zip(*boxes, strict=True))
