"""A scan that lesions are made in, and the patch of it that one lesion changes."""

from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import SITES

BLUR_MM = 0.5
NOISE_SAMPLE_MM = 20


class Host:
    """A canonical CT and its bones. `skeleton` has the same axes, and filled bones numbered from 1 as in SITES."""

    def __init__(self, ct: Volume, skeleton: Volume) -> None:
        self.ct = ct
        skeleton = skeleton.around(crop_to_bbox(skeleton), 15)
        bone, spacing = skeleton.array > 0, skeleton.spacing
        outside, nearest = ndimage.distance_transform_edt(~bone, spacing, return_indices=True)
        inside = ndimage.distance_transform_edt(bone, spacing)
        depth = np.where(bone, inside - spacing.min() / 2, spacing.min() / 2 - outside)
        self.depth_mm = skeleton.with_array(ndimage.gaussian_filter(depth.astype(np.float32), 0.5))
        self.nearest_site = skeleton.with_array(skeleton.array[tuple(nearest)])
        # Metastases start in the marrow, so deep points are listed twice.
        voxels = np.concatenate([np.argwhere(bone & (self.depth_mm.array > least)) for least in (1, 3)])
        labels = skeleton.array[tuple(voxels.T)]
        by_site = {SITES[label - 1]: voxels[labels == label] for label in np.unique(labels)}
        self.points = {site: skeleton.to_physical(own) for site, own in by_site.items()}
        self.point_depths_mm = {site: self.depth_mm.array[tuple(own.T)] for site, own in by_site.items()}
        self.noise = _noise_sample(ct)

    @cached_property
    def marrow(self) -> tuple[tuple[Array, ...], Array]:
        """The CT's voxels within the cortex, and how fully each one is."""
        depth = along_axes(self.depth_mm, self.ct)
        voxels = np.nonzero(depth > 0.5)
        return voxels, step(depth[voxels] - 1.5, 0.6)


class Patch:
    """A part of the scan to change. Shapes are drawn on 1 mm slices, and then averaged into the scan's own."""

    def __init__(self, host: Host, ct: Volume, centre: Array, reach_mm: float, rng: Generator) -> None:
        self.rng, self._noise = rng, host.noise
        voxel = ct.nearest_voxel(centre).clip(0, np.array(ct.shape) - 1)
        self.box = ct.box_around(ct.crop(tuple(slice(at, at + 1) for at in voxel)), reach_mm)
        self.ct = ct.crop(self.box)
        self._layers = max(round(float(ct.spacing[0])), 1)
        to_ct = np.diag([1 / self._layers, 1, 1, 1])
        to_ct[0, 3] = (1 / self._layers - 1) / 2
        shape = (self.ct.shape[0] * self._layers, *self.ct.shape[1:])
        self.grid = Volume(np.empty(shape, bool), self.ct.affine @ to_ct)
        self.hu = along_axes(self.ct, self.grid)
        self.depth_mm = along_axes(host.depth_mm, self.grid)
        self.centre = self.grid.to_index(centre)
        self.offsets = [
            ((np.arange(length) - at) * step).astype(np.float32)
            for length, at, step in zip(shape, self.centre, self.grid.spacing, strict=True)
        ]
        self.sites = nearest_along_axes(host.nearest_site, self.grid)

    def field(self, grain_mm: float) -> Array:
        """Smooth random values with a standard deviation of 1."""
        weights = []
        for offsets in self.offsets:
            knots = np.arange(offsets[0] - grain_mm, offsets[-1] + 2 * grain_mm, grain_mm)
            near = np.exp(-(((offsets[:, None] - knots) / grain_mm) ** 2))
            weights.append((near / np.linalg.norm(near, axis=1, keepdims=True)).astype(np.float32))
        values = self.rng.standard_normal([matrix.shape[1] for matrix in weights], np.float32)
        return np.tensordot(weights[0], weights[1] @ values @ weights[2].T, 1)

    def ellipsoid(self, axes: Array, radii_mm: Array, at: Array | None = None) -> Array:
        """About the depth in millimetres below its surface. `axes` has a unit vector a row; `at` moves it."""
        offsets = self.offsets if at is None else map(np.subtract, self.offsets, at.astype(np.float32))
        z, y, x = np.meshgrid(*offsets, indexing="ij", sparse=True)
        squares = sum((a * z + b * y + c * x) ** 2 for a, b, c in (axes / radii_mm[:, None]).astype(np.float32))
        return (1 - np.sqrt(squares)) * float(np.prod(radii_mm) ** (1 / 3))

    def as_sliced(self, values: Array) -> Array:
        return values.reshape(len(self.ct.array), self._layers, *values.shape[1:]).mean(axis=1, dtype=np.float32)

    def scanned(self, kept: Array, added_hu: Array) -> Array:
        """The patch with a share of its own tissue kept and other tissue added, blurred and noisy like the scan."""
        blur = BLUR_MM * self.rng.uniform(0.8, 1.3) * np.array([0.6 + 0.4 * self._layers, 1, 1]) / self.grid.spacing
        kept, added_hu = (
            self.as_sliced(ndimage.gaussian_filter(values.astype(np.float32), blur, mode="nearest", truncate=3))
            for values in (kept, added_hu)
        )
        return kept * self.ct.array + added_hu + np.sqrt(np.maximum(1 - kept**2, 0)) * self._local_noise()

    def _local_noise(self) -> Array:
        """The scan's own noise, scaled to its strength here: shoulders are noisier than the liver."""
        rows = []
        for length, size in zip(self.ct.shape, self._noise.shape, strict=True):
            at = (np.arange(length) + self.rng.integers(2 * size)) % (2 * size)
            rows.append(np.minimum(at, 2 * size - 1 - at))
        steps = np.abs(np.diff(self.ct.array.astype(np.float32), axis=2))
        soft = np.abs(self.ct.array[:, :, 1:] + 0.0) < 150
        typical = np.percentile(np.abs(np.diff(self._noise, axis=2)), 40) + 0.5
        strength = (np.percentile(steps[soft], 40) + 0.5) / typical if soft.any() else 1
        return self._noise[np.ix_(*rows)] * np.clip(strength, 0.8, 2) * self.rng.uniform(0.45, 0.9)


def _noise_sample(ct: Volume) -> Array:
    """The most even cube of soft tissue, less its slow changes."""
    cells = regridded(ct, NOISE_SAMPLE_MM / 5, (-200, 300))
    spread = ndimage.maximum_filter(np.abs(cells.array - 50), 7, mode="constant", cval=1000)
    centre = cells.crop(tuple(slice(at, at + 1) for at in np.unravel_index(spread.argmin(), spread.shape)))
    cube = ct.around(centre, 0.4 * NOISE_SAMPLE_MM).array.astype(np.float32).clip(-200, 300)
    return cube - ndimage.gaussian_filter(cube, 3 / ct.spacing)


def step(depth_mm: Array, width_mm: float) -> Array:
    """From 0 outside to 1 inside, over about twice the width."""
    return 0.5 + 0.5 * np.tanh(depth_mm / np.float32(width_mm))
