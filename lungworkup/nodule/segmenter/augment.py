"""Changes to a training window that make the cases which the data has few of."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungworkup.images.volume import Array


def random_rotation(rng: Generator) -> Array:
    """Mostly flips and quarter turns in the axial plane, which keep the scanner's pixel grid."""
    axes = rng.permutation(3) if rng.random() < 0.05 else [0, *rng.permutation([1, 2])]
    rotation = np.eye(3)[axes] * rng.choice([-1, 1], 3)
    if rng.random() < 0.3:
        rotation = rotation @ Rotation.from_euler("x", rng.uniform(0, np.pi / 2)).as_matrix()
    return rotation


def upright_distortion(rng: Generator) -> Array:
    """Another patient's build and lie. Head and back stay where they are, since they tell a mass from the liver."""
    turn = Rotation.from_rotvec(rng.normal(0, [0.2, 0.1, 0.1])).as_matrix()
    return turn * np.exp(rng.uniform(-0.15, 0.15, 3)) * [1, 1, rng.choice([-1, 1])]


def paste(hu: Array, donor_hu: Array, donor_mask: Array) -> tuple[Array, Array]:
    """Grow the donor's nodule in the air of this window. Returns the window and that nodule."""
    opacity = np.minimum(1.5 * ndimage.gaussian_filter(donor_mask.astype(np.float32), 0.6), 1)
    grown = np.maximum(hu, hu + opacity * (donor_hu - hu))
    return np.where(hu > -100, hu, grown), ndimage.binary_fill_holes(donor_mask & _in_lung(hu))


def add_ground_glass(hu: Array, mask: Array, from_centre: Array, rng: Generator) -> tuple[Array, Array]:
    """A lumpy haze out to where `from_centre` is 1, which joins the nodule's outline."""
    haze = from_centre * unevenness(len(hu), rng.choice([3, 4, 6]), rng.uniform(0, 0.45), rng) < 1
    opacity = ndimage.gaussian_filter(haze.astype(np.float32), rng.uniform(0.4, 1.4))
    contrast = rng.uniform(120, 450) * unevenness(len(hu), 12, rng.uniform(0, 0.35), rng)
    air = np.clip(hu / -850, 0, 1)
    return hu + opacity * contrast * air, mask | ndimage.binary_fill_holes(
        haze & (_in_lung(np.where(mask, -850, hu)) | mask)
    )


def cavitate(hu: Array, mask: Array, rng: Generator) -> Array:
    depth = ndimage.distance_transform_edt(mask)
    if depth.max() < 4:
        return hu
    cavity = (depth * unevenness(len(hu), 4, 0.4, rng) > rng.uniform(1.5, 0.7 * depth.max())) & (depth > 1.5)
    air = ndimage.gaussian_filter(cavity.astype(np.float32), 0.6)
    return hu + air * (rng.normal(-960, 20, hu.shape) - hu)


def thicken(hu: Array, mask: Array, slice_voxels: int, rng: Generator) -> tuple[Array, Array]:
    """The window as a scanner with thicker slices shows it, and as a reader outlines it there."""
    rows = np.arange(len(hu))
    slab = (rows + rng.integers(slice_voxels)) // slice_voxels
    averaging = (slab == np.arange(slab[-1] + 1)[:, None]) / np.bincount(slab)[:, None]
    interpolation = np.stack([np.interp(rows, averaging @ rows, unit) for unit in np.eye(len(averaging))], axis=1)
    outlined = np.tensordot(averaging, mask, 1)[slab] > 0.35
    if mask.any() and not outlined.any():
        return hu, mask
    return np.tensordot(interpolation @ averaging, hu, 1), outlined


def vary_scanner(hu: Array, rng: Generator) -> Array:
    """Another kernel, dose and calibration."""
    if rng.random() < 0.15:
        hu = hu + rng.uniform(-0.8, 0.8) * (ndimage.gaussian_filter(hu, (0, 0.8, 0.8)) - hu)
    if rng.random() < 0.2:
        hu = hu + rng.standard_normal(hu.shape, np.float32) * rng.uniform(5, 50)
    return (hu + 500) * rng.uniform(0.95, 1.05) - 500 + rng.uniform(-25, 25)


def vary_patient(hu: Array, rng: Generator) -> Array:
    """Another amount of contrast, and a shallower breath."""
    if rng.random() < 0.5:
        hu = hu + np.maximum(hu - 50, 0) * rng.uniform(-0.65, 0.4)
    if rng.random() < 0.4:
        towards_the_back = np.linspace(rng.uniform(0, 1), 1, len(hu), dtype=np.float32)[:, None]
        hu = hu + np.clip(hu / -850, 0, 1) * towards_the_back * rng.uniform(-50, 220)
    return hu


def _in_lung(hu: Array) -> Array:
    return ndimage.gaussian_filter(np.clip(hu, -1000, 50), 1.5) < -350


def unevenness(size: int, lumps: int, amount: float, rng: Generator) -> Array:
    """A smooth random field around 1, on a cube of that size."""
    return smooth_noise((size,) * 3, (lumps,) * 3, rng) * amount + 1


def smooth_noise(shape: Sequence[int], lumps: Sequence[int], rng: Generator) -> Array:
    """Interpolate a coarse grid of values between -1 and 1. Axis by axis, it takes a tenth of `ndimage.zoom`'s time."""
    field = rng.uniform(-1, 1, lumps).astype(np.float32)
    for length, count in zip(shape, lumps, strict=True):
        weights = np.maximum(1 - np.abs(np.linspace(0, count - 1, length) - np.arange(count)[:, None]), 0)
        field = np.tensordot(field, weights.astype(np.float32), (0, 0))
    return field
