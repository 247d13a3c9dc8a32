"""What the network sees of a prompted tumour in one window."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage

from lungworkup.images.masks import crop_to_bbox, largest_part
from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.segmenter.prompts import Prompt
from lungworkup.nodule.segmenter.windows import LARGE, SMALL, Window

CLICK_TOLERANCE_MM = 2.0
# Chosen on the validation patients. At zero, outlines are smaller and shorter than the readers'.
FAINTEST_LOGIT, EDGE_LOGIT, SURE_LOGIT = -1.5, -0.9, 3.0
# The network outlines a mass, which it sees in larger voxels, generously enough by itself.
EDGE_BY_VOXEL_MM = (0.9, 1.5), (EDGE_LOGIT, 0.0)
# Never one view: in float32, torch runs a batch of one several times slower than a batch of two.
LOOK_VIEWS = 2
VIEWS = {SMALL: 4, LARGE: 2}


class Network(Protocol):
    knows_masses: bool

    def logits(self, hu: Array, voxel_mm: float, prompt: Prompt, *, views: int) -> Array: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True, eq=False)
class Sighting:
    window: Window
    logits: Array
    voxels: Array

    @property
    def extent_mm(self) -> float:
        return float(np.ptp(self.voxels, axis=0).max() + 1) * self.window.voxel_mm

    @property
    def likely_extent_mm(self) -> float:
        return self.extent_mm * (1.3 if self.is_cut_off else 1)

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

    @property
    def is_cut_off(self) -> bool:
        return bool(self.voxels.min() <= 0 or self.voxels.max() >= self.window.size - 1)

    def distance_mm(self, scan_index: Array) -> float:
        offsets = self.voxels - self.window.window_index(scan_index)
        return float(np.linalg.norm(offsets, axis=1).min()) * self.window.voxel_mm

    def holds(self, scan_index: Array) -> bool:
        return bool((self.voxels == np.rint(self.window.window_index(scan_index))).all(axis=1).any())

    def on_scan(self, ct: Volume) -> Volume:
        """The outline on the CT's own voxels."""
        edge_logit = float(np.interp(self.window.voxel_mm, *EDGE_BY_VOXEL_MM))
        mask = above(self.window, self.logits, edge_logit, ct)
        return crop_to_bbox(mask.with_array(largest_part(mask.array)))


def look(ct: Volume, window: Window, points: Array, network: Network, views: int) -> Sighting | None:
    """Run the network on a window. `points` are the scan's indices of one click, or of the ends of a line."""
    points = window.window_index(points)
    prompt = Prompt(points.mean(axis=0), points if len(points) == 2 else None)
    logits = network.logits(window.cut(ct.array), window.voxel_mm, prompt, views=views)
    labels, _ = ndimage.label(ndimage.binary_fill_holes(logits > FAINTEST_LOGIT))
    voxels = np.argwhere(labels)
    # Beyond the scan, a window only repeats the scan's edge.
    in_scan = window.scan_index(voxels)
    voxels = voxels[np.all((in_scan > -0.5) & (in_scan < np.array(ct.shape) - 0.5), axis=1)]
    distances = np.linalg.norm(voxels - points.mean(axis=0), axis=1)
    reach = max(CLICK_TOLERANCE_MM / window.voxel_mm, 1.5, float(np.linalg.norm(points[-1] - points[0])) / 2)
    if distances.min(initial=np.inf) > reach:
        return None
    prompted = labels[tuple(voxels[distances.argmin()])]
    logits = np.where((labels == prompted) | (labels == 0), logits, FAINTEST_LOGIT)
    # An outline includes its cavities.
    is_cavity = ndimage.binary_fill_holes(logits > EDGE_LOGIT) & (logits <= EDGE_LOGIT)
    return Sighting(window, np.where(is_cavity, 0, logits), voxels[labels[tuple(voxels.T)] == prompted])


def above(window: Window, logits: Array, threshold: float, ct: Volume) -> Volume:
    """The CT's voxels at which a window's logits exceed a threshold."""
    placed = window.placed(logits, ct)
    grid = ct.around(crop_to_bbox(placed.with_array(logits > threshold)), window.voxel_mm)
    return grid.with_array(resampled(placed, grid, -20) > threshold)
