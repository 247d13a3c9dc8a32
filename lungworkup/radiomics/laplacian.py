"""The Laplacian of Gaussian that ITK's recursive filter gives, at a region's voxels only."""

import math
from functools import lru_cache

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array
from lungworkup.radiomics.region import NotMeasurableError, Region
from lungworkup.radiomics.separable import BLOCK_ROWS, FEWEST_BLOCKS, LineFilter, RecursiveFilter

# Deriche's fit of a Gaussian and of its second derivative by two damped waves, with ITK's constants.
DECAYS = np.array([-1.3932 + 0.6681j, -1.3732 + 2.0787j])
GAUSSIAN = np.array([1.3530 - 1.8151j, -0.3531 - 0.0902j])
CURVATURE = np.array([-1.3563 - 5.2318j, 0.3446 + 2.2355j])
REACH_SIGMAS = 28
FEWEST_VOXELS = 4
# In voxels. Below it, ITK's coefficients are mostly rounding error.
NARROWEST_SIGMA = 0.19
ROUNDING_NOISE = 1e-6


def laplacian_of_gaussian(region: Region, sigma_mm: float) -> Array:
    """Filter the region's voxels, normalised across scale. ITK's filter would double the default set's time."""
    if np.any(region.image.shape < np.maximum(np.ceil(sigma_mm / region.spacing) + 1, FEWEST_VOXELS)):
        raise NotMeasurableError("the image is too thin for a filter of this sigma")
    if sigma_mm < NARROWEST_SIGMA * region.spacing.max():
        return _by_itk(region, sigma_mm)
    near = region.cropped([math.ceil(REACH_SIGMAS * sigma_mm / mm) for mm in region.spacing])
    terms = _second_derivatives(near, sigma_mm)
    # A flat area gives 0 but for rounding noise, whose sign picks the bin. Only ITK has ITK's noise.
    if np.logical_and.reduce([np.abs(term) < ROUNDING_NOISE for term in terms]).any():
        return _by_itk(region, sigma_mm)
    total = np.zeros(len(terms[0]), np.float32)
    for term, mm in zip(terms, region.spacing[::-1], strict=True):
        # Dividing would round some sums the other way.
        total += term.astype(float) * (1 / mm**2)
    return total


def _by_itk(region: Region, sigma_mm: float) -> Array:
    return region.values_of(sitk.LaplacianRecursiveGaussian(region.as_itk(), sigma_mm, normalizeAcrossScale=True))


def _second_derivatives(region: Region, sigma_mm: float) -> list[Array]:
    """Filter in ITK's order, rounding to single precision where it does, so that no voxel changes its bin."""
    image = np.ascontiguousarray(region.image)
    filters = [
        _filters(length, sigma_mm, mm, side.start, side.stop)
        for length, mm, side in zip(image.shape, region.spacing.tolist(), region.box, strict=True)
    ]
    terms = []
    for derived in (2, 1, 0):
        term = filters[derived][1].along(derived, image, np.float32)
        for axis in (2, 1, 0):
            if axis != derived:
                term = filters[axis][0].along(axis, term, np.float32)
        terms.append(term[region.inside])
    return terms


def _filters(length: int, sigma_mm: float, mm: float, start: int, stop: int) -> list[LineFilter]:
    """Build the smoothing and second derivative of a line, whose ends repeat, at its voxels `start` to `stop`."""
    kernels, tails = _kernels(sigma := sigma_mm / mm)
    distances = np.abs(np.arange(start, stop)[:, None] - np.arange(length))
    matrices = kernels.take(distances, axis=1, mode="clip")
    ends = slice(None, None, length - 1)
    matrices[:, :, ends] = tails.take(distances[:, ends], axis=1, mode="clip")
    matrices[1] *= sigma_mm**2
    if stop - start < FEWEST_BLOCKS * BLOCK_ROWS:
        return [LineFilter(matrix) for matrix in matrices]
    return [RecursiveFilter(matrix, start, DECAYS / sigma) for matrix in matrices]


@lru_cache(maxsize=64)
def _kernels(sigma: float) -> tuple[Array, Array]:
    """Tabulate both kernels by distance in voxels, and their sums from each distance outwards."""
    distances = np.arange(math.ceil(REACH_SIGMAS * sigma) + 2)
    both_sides = np.where(distances, 2, 1)
    gaussian, curvature = (np.array([GAUSSIAN, CURVATURE]) @ np.exp(np.outer(DECAYS, distances / sigma))).real
    gaussian = gaussian / (gaussian @ both_sides)
    curvature = curvature - (curvature @ both_sides) * gaussian
    kernels = np.array([gaussian, curvature / (curvature @ distances**2)])
    return kernels, kernels[:, ::-1].cumsum(axis=1)[:, ::-1].copy()
