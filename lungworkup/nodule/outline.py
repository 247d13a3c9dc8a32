"""From a click to the outline of the nodule under it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.images.masks import crop_to_bbox, largest_part
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.segmenter.windows import (
    FAR_LOOK_MM,
    LARGE,
    NEAR_LOOK_MM,
    SMALL,
    Window,
    distance_from,
    fitted_size,
    fitted_voxel_mm,
)
from lungworkup.schema.errors import InputError, NoNoduleError

CLICK_TOLERANCE_MM = 2.0
MIDDLE_LOOK_MM = 1.4
# The far look is too coarse to be believed below the first, or to overrule the near one below the second.
FAR_LOOK_SMALLEST_MM, LARGE_NODULE_MM = 10, 18
# Chosen on the validation patients. At zero, outlines are smaller and shorter than the readers'.
FAINTEST_LOGIT, EDGE_LOGIT, LEAST_PEAK_LOGIT, SURE_LOGIT = -1.5, -0.9, 1.5, 3.0
# Never one view: in float32, torch runs a batch of one several times slower than a batch of two.
LOOK_VIEWS = 2
VIEWS = {SMALL: 4, LARGE: 2}


class Network(Protocol):
    def logits(self, hu: Array, click: Array, *, views: int) -> Array: ...


@dataclass(frozen=True, eq=False)
class Sighting:
    """The clicked nodule as one window shows it."""

    window: Window
    logits: Array
    voxels: Array

    @property
    def extent_mm(self) -> float:
        return float(np.ptp(self.voxels, axis=0).max() + 1) * self.window.voxel_mm

    @property
    def centre(self) -> Array:
        return np.rint(self.window.scan_index((self.voxels.min(axis=0) + self.voxels.max(axis=0)) / 2))

    @property
    def core(self) -> Array:
        """The voxel nearest to the centroid, which makes the outline independent of the click."""
        offsets = self.voxels - self.voxels.mean(axis=0)
        return self.window.scan_index(self.voxels[(offsets**2).sum(axis=1).argmin()])

    @property
    def is_sure(self) -> bool:
        return bool(self.logits.max() > SURE_LOGIT)

    def holds(self, scan_index: Array) -> bool:
        return bool((self.voxels == np.rint(self.window.window_index(scan_index))).all(axis=1).any())

    @property
    def is_cut_off(self) -> bool:
        return bool(self.voxels.min() <= 0 or self.voxels.max() >= self.window.size - 1)


def check_inside(ct: Volume, point: ArrayLike) -> None:
    if not ct.contains(point):
        corners = ct.corners()
        spans = ", ".join(f"{axis} {at.min():.0f} to {at.max():.0f}" for axis, at in zip("xyz", corners.T, strict=True))
        raise InputError(f"The point {_typed(point)} is outside the image, which spans {spans} in LPS millimetres.")


def outline_at(ct: Volume, point: ArrayLike, network: Network) -> Volume:
    """The mask, on the canonical CT's own voxels, of the nodule at an LPS point."""
    check_inside(ct, point)
    click = ct.nearest_voxel(point)
    mask = _outline_from(ct, click, network)
    if mask is None and (second_try := _further_in(ct, click)) is not None:
        mask = _outline_from(ct, second_try, network)
    if mask is None:
        raise NoNoduleError(f"There is no nodule at {_typed(point)}.")
    return mask


def _outline_from(ct: Volume, click: Array, network: Network) -> Volume | None:
    located = _locate(ct, click, network)
    sighting = located and _close_up(ct, located, network)
    if sighting is None or sighting.logits.max() <= LEAST_PEAK_LOGIT:
        return None
    mask = _on_scan(sighting, ct)
    return mask if mask.array.size else None


def _locate(ct: Volume, click: Array, network: Network) -> Sighting | None:
    """From within a large nodule, the near look may see only tissue, or take a lobule for the whole."""

    def look(voxel_mm: float, centre: Array = click) -> Sighting | None:
        return _look(ct, Window(centre, voxel_mm, SMALL, ct.spacing), click, network, LOOK_VIEWS)

    near = look(NEAR_LOOK_MM)
    far = look(FAR_LOOK_MM, near.centre if near and near.is_cut_off else click)
    if near is None or not near.is_sure:
        return far if far and far.extent_mm >= FAR_LOOK_SMALLEST_MM else near or look(MIDDLE_LOOK_MM)
    if far and far.extent_mm >= LARGE_NODULE_MM and (near.is_cut_off or (far.is_sure and far.holds(near.core))):
        return far
    return near


def _further_in(ct: Volume, click: Array) -> Array | None:
    """A little way towards denser tissue, for a click on a nodule's faint rim. None in plain lung."""
    window, middle = Window(click, 0.8, 9, ct.spacing), np.full(3, 4)
    density = np.clip(window.cut(ct.array), -900, 0) + 900
    if density[4, 4, 4] < 200:
        return None
    towards = ndimage.center_of_mass(density**2 * (distance_from(middle, 9) <= 4)) - middle
    length = float(np.linalg.norm(towards))
    return window.scan_index(middle + towards / length * CLICK_TOLERANCE_MM / 0.8) if length > 0.2 else None


def _close_up(ct: Volume, sighting: Sighting, network: Network) -> Sighting | None:
    """Centres and scales the window on the nodule, and widens it while the nodule runs out of it."""
    for _ in range(3):
        extent_mm = sighting.extent_mm * (1.3 if sighting.is_cut_off else 1)
        size = fitted_size(extent_mm, ct.spacing)
        window = Window(sighting.centre, fitted_voxel_mm(extent_mm, size, ct.spacing), size, ct.spacing)
        closer = _look(ct, window, sighting.core, network, VIEWS[size])
        if closer is None or not closer.is_cut_off:
            return closer
        sighting = closer
    return sighting


def _look(ct: Volume, window: Window, click: Array, network: Network, views: int) -> Sighting | None:
    click = window.window_index(click)
    logits = network.logits(window.cut(ct.array), click, views=views)
    labels, _ = ndimage.label(logits > FAINTEST_LOGIT)
    voxels = np.argwhere(labels)
    # Beyond the scan, a window only repeats the scan's edge.
    in_scan = window.scan_index(voxels)
    voxels = voxels[np.all((in_scan > -0.5) & (in_scan < np.array(ct.shape) - 0.5), axis=1)]
    distances_mm = np.linalg.norm(voxels - click, axis=1) * window.voxel_mm
    if distances_mm.min(initial=np.inf) > max(CLICK_TOLERANCE_MM, 1.5 * window.voxel_mm):
        return None
    clicked = labels[tuple(voxels[distances_mm.argmin()])]
    logits = np.where((labels == clicked) | (labels == 0), logits, FAINTEST_LOGIT)
    return Sighting(window, logits, voxels[labels[tuple(voxels.T)] == clicked])


def _on_scan(sighting: Sighting, ct: Volume) -> Volume:
    window = Volume(sighting.logits, ct.affine @ sighting.window.to_scan)
    box = ct.box_around(crop_to_bbox(window.with_array(window.array > FAINTEST_LOGIT)), sighting.window.voxel_mm)
    grid = ct.crop(box)
    shift = np.eye(4)
    shift[:3, 3] = [side.start for side in box]
    to_window = np.linalg.inv(sighting.window.to_scan) @ shift
    logits = ndimage.affine_transform(window.array, to_window, output_shape=grid.shape, order=1, cval=-20)
    inside = largest_part(logits > EDGE_LOGIT)
    return crop_to_bbox(grid.with_array(ndimage.binary_fill_holes(inside)))


def _typed(point: ArrayLike) -> str:
    return ",".join(f"{value:.1f}" for value in np.asarray(point, float))
