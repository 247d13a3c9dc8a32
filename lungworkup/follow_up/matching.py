"""Finds one image's patches in another, by normalised cross-correlation, which ignores depth of breath."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Volume, axial_affine

PATCH_RADIUS, SEARCH_RADIUS = 4, 3
LEAST_OVERLAP = 0.4
# Along a smooth wall every place fits alike, and the nearest should win.
COST_OF_A_STEP = 0.002


class Matches(NamedTuple):
    """Where each patch fits best, its correlation there, and by how much that beats any other place."""

    found: Array
    scores: Array
    leads: Array


def best_shift(fixed: Volume, moving: Volume, pitch_mm: float) -> Array:
    """Find the shift from `fixed` to `moving` that correlates best, among those that leave enough overlap."""
    first, second = _on_axial_grid(fixed, pitch_mm), _on_axial_grid(moving, pitch_mm)
    a, b = (np.nan_to_num(image.array / 500 + 1).astype(float) for image in (first, second))
    in_a, in_b = (np.isfinite(image.array).astype(float) for image in (first, second))
    full = np.add(a.shape, b.shape) - 1
    padded = [fft.next_fast_len(length, real=True) for length in full.tolist()]

    def correlate(of_first: Array, of_second: Array) -> Array:
        """Cross-correlate two arrays. scipy.signal does this too, but is slow to import."""
        spectra = (fft.rfftn(values.astype(np.float32), padded) for values in (np.flip(of_first), of_second))
        return fft.irfftn(np.multiply(*spectra), padded)[tuple(map(slice, full))]

    count = np.maximum(correlate(in_a, in_b), 1)
    sum_a, sum_b = correlate(a, in_b), correlate(in_a, b)
    spreads = (correlate(a * a, in_b) - sum_a**2 / count) * (correlate(in_a, b * b) - sum_b**2 / count)
    correlation = (correlate(a, b) - sum_a * sum_b / count) / np.sqrt(np.maximum(spreads, (1e-3 * count) ** 2))
    correlation[count < LEAST_OVERLAP * count.max()] = -1
    offset = np.unravel_index(correlation.argmax(), correlation.shape) - (np.array(a.shape) - 1)
    return second.to_physical(offset) - first.to_physical(np.zeros(3))


def match(fixed: Volume, moving: Volume, points: Array, guesses: Array, steps: Array, pitch_mm: float) -> Matches:
    """Seek the patch around each point in `moving`, near its guess.

    The rows of each point's `steps` are what one pitch along x, y and z has become there.
    """
    patches = _cubes(fixed, points, np.broadcast_to(pitch_mm * np.eye(3), steps.shape), PATCH_RADIUS)
    areas = _cubes(moving, guesses, steps, PATCH_RADIUS + SEARCH_RADIUS)
    axes, width, places = (1, 2, 3), 2 * PATCH_RADIUS + 1, 2 * SEARCH_RADIUS + 1
    patches -= patches.mean(axis=axes, keepdims=True)
    areas -= areas.mean(axis=axes, keepdims=True)
    spectrum = fft.rfftn(areas, axes=axes) * fft.rfftn(patches, areas.shape[1:], axes=axes).conj()
    products = fft.irfftn(spectrum, areas.shape[1:], axes=axes)[:, :places, :places, :places]
    inner = (slice(None), *[slice(PATCH_RADIUS, -PATCH_RADIUS)] * 3)
    mean, square = (ndimage.uniform_filter(values, width, axes=axes)[inner] for values in (areas, areas**2))
    # The added variance keeps a featureless patch from fitting anywhere.
    variances = (np.maximum(square - mean**2, 0) + 25) * (patches.var(axis=axes, keepdims=True) + 25)
    scores = products / width**3 / np.sqrt(variances)
    cost = COST_OF_A_STEP * ((np.indices(scores.shape[1:]) - SEARCH_RADIUS) ** 2).sum(axis=0)
    peaks = np.column_stack(np.unravel_index((scores - cost).reshape(len(points), -1).argmax(axis=1), cost.shape))

    def score_at(indices: Array) -> Array:
        return scores[(np.arange(len(points)), *np.clip(indices, 0, places - 1).T)]

    best, offsets = score_at(peaks), (peaks - SEARCH_RADIUS).astype(float)
    for axis, unit in enumerate(np.eye(3, dtype=int)):
        before, after = score_at(peaks - unit), score_at(peaks + unit)
        offsets[:, axis] += np.clip((after - before) / np.maximum(4 * best - 2 * (before + after), 1e-6), -0.5, 0.5)
    is_elsewhere = np.abs(np.indices(cost.shape) - peaks[..., None, None, None]).max(axis=1) > 1
    runners_up = scores.max(axis=axes, where=is_elsewhere, initial=-1)
    return Matches(guesses + np.einsum("ni,nij->nj", offsets, steps), best, best - runners_up)


def _cubes(image: Volume, centres: Array, steps: Array, radius: int) -> Array:
    offsets = (np.indices((2 * radius + 1,) * 3) - radius).reshape(3, -1)
    index_steps = np.linalg.inv(image.affine[:3, :3]) @ steps.transpose(0, 2, 1)
    indices = (index_steps @ offsets + image.to_index(centres)[..., None]).transpose(1, 0, 2)
    values = ndimage.map_coordinates(image.array, indices, order=1, mode="nearest")
    return values.reshape(len(centres), *(2 * radius + 1,) * 3)


def _on_axial_grid(image: Volume, pitch_mm: float) -> Volume:
    corners = image.corners()
    shape = np.maximum(np.ptp(corners, axis=0)[::-1] // pitch_mm, 1).astype(int)
    grid = Volume(np.empty(shape, bool), axial_affine([pitch_mm] * 3, corners.min(axis=0) + pitch_mm / 2))
    indices = image.to_index(grid.to_physical(np.moveaxis(np.indices(grid.shape), 0, -1)))
    is_inside = ((indices > -0.5) & (indices < np.array(image.shape) - 0.5)).all(axis=-1)
    return grid.with_array(np.where(is_inside, resampled(image, grid), np.nan))
