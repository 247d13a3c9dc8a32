"""A scan that lesions are made in, and the patch of it that one lesion changes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from numpy.random import Generator
from scipy import ndimage

from lungworkup.images.files import to_sitk
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.regrid import along_axes, nearest_along_axes, regridded
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import SITES

BLUR_MM = 0.5
NOISE_SAMPLE_MM = 20
# Of the strength measured around a patch, which edges in the soft tissue raise a little.
NOISE_SHARE = (0.7, 1.05)
REAL_TISSUE_SHARE = 0.6


class Host:
    """A canonical CT and its bones. `skeleton` has the same axes, and filled bones numbered from 1 as in SITES.

    `tissues` are blocks of real tumours, in HU on voxels of 1 mm.
    """

    def __init__(self, ct: Volume, skeleton: Volume, tissues: Sequence[Array] = ()) -> None:
        self.ct, self.tissues = ct, tissues
        self.skeleton = skeleton = skeleton.around(crop_to_bbox(skeleton), 15)
        bone, spacing = skeleton.array > 0, skeleton.spacing
        self.bone_mm3 = np.count_nonzero(bone) * skeleton.voxel_mm3
        # ITK measures from the centres of the bone's outermost voxels.
        distance = sitk.SignedMaurerDistanceMap(to_sitk(bone.view(np.uint8), skeleton.affine), True, False, True)
        depth = sitk.GetArrayFromImage(distance) + np.float32(spacing.min() / 2)
        self.depth_mm = skeleton.with_array(ndimage.gaussian_filter(depth, 0.5))
        sparse = Volume(skeleton.array[::2, ::2, ::2], skeleton.affine @ np.diag([2, 2, 2, 1]))
        nearest = ndimage.distance_transform_edt(sparse.array == 0, spacing, False, True)
        around = nearest_along_axes(sparse.with_array(sparse.array[tuple(nearest)]), skeleton)
        self.nearest_site = skeleton.with_array(np.where(bone, skeleton.array, around))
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
        self.rng, self._noise, self._tissues = rng, host.noise, host.tissues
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

    def tumour_hu(self) -> Array:
        """Tumour without noise: most often a real one's, with its enhancement and necrosis."""
        if self._tissues and self.rng.random() < REAL_TISSUE_SHARE:
            return self._tiled(self._tissues[int(self.rng.integers(len(self._tissues)))], self.grid.shape)
        return self.rng.uniform(10, 85) + self.rng.uniform(0, 15) * self.field(5)

    def squeeze(self, half_height_mm: float, radius_mm: float, loss: float) -> None:
        """Sink the end plates that lie so far above and below the centre, by that share. The discs swell after them."""
        z, y, x = np.meshgrid(*self.offsets, indexing="ij", sparse=True)
        plate = half_height_mm * (1 - loss)
        pull = np.sign(z) * np.interp(np.abs(z), [0, plate, half_height_mm + 6], [0, half_height_mm - plate, 0])
        shift = pull * np.exp(-((np.hypot(y, x) / radius_mm) ** 4)) / self.grid.spacing[0]
        source = np.rint(np.arange(len(z))[:, None, None] + shift).astype(int).clip(0, len(z) - 1)
        # Whole voxels are moved, since interpolating would smooth the noise and give the place away.
        sharp = np.repeat(self.ct.array, self._layers, axis=0)
        self.ct = self.ct.with_array(self.as_sliced(np.take_along_axis(sharp, source, 0)))
        self.hu, self.depth_mm = (np.take_along_axis(values, source, 0) for values in (self.hu, self.depth_mm))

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
        steps = np.abs(np.diff(self.ct.array.astype(np.float32), axis=2))
        soft = np.abs(self.ct.array[:, :, 1:] + 0.0) < 150
        typical = np.percentile(np.abs(np.diff(self._noise, axis=2)), 40) + 0.5
        strength = (np.percentile(steps[soft], 40) + 0.5) / typical if soft.any() else 1
        return self._tiled(self._noise, self.ct.shape) * np.clip(strength, 0.7, 2) * self.rng.uniform(*NOISE_SHARE)

    def _tiled(self, block: Array, shape: tuple[int, ...]) -> Array:
        """The block mirrored over and over, from a random start."""
        rows = []
        for length, size in zip(shape, block.shape, strict=True):
            at = (np.arange(length) + self.rng.integers(2 * size)) % (2 * size)
            rows.append(np.minimum(at, 2 * size - 1 - at))
        return block[np.ix_(*rows)]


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
