"""Where each point of the lungs has gone between two scans.

A few hundred patches of lung are found again, from coarse to fine, and a smooth spline is laid through those that
agree. No voxel is ever warped: each nodule is measured on its own scan.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.follow_up.matching import Matches, best_shift, match
from lungworkup.images.coarse import coarsened
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

Warp = Callable[[Array], Array]

# Each pass's pitch in mm, its number of patches, and the stiffness of its spline.
PASSES = ((8.0, 120, 30.0), (8.0, 120, 15.0), (4.0, 250, 8.0), (4.0, 250, 4.0), (2.0, 400, 3.0), (2.0, 500, 2.0))
# The pitch is also limited to this share of a crop.
PITCHES_IN_A_CROP, FINEST_MM = 14, 1.2
TISSUE_RANGE_HU = (-1000, 0)
# In the finest passes, so that vessels count for as much as the chest wall, along which the lung slides.
VESSEL_HU = -450
FEWEST_PATCHES = 12
GOOD_SCORE, CLEAR_LEAD, LEAST_AGREEMENT = 0.5, 0.15, 0.12
NEAREST_PATCHES = 16
# The patches of a pass are matched on this many threads.
THREADS = 4


@dataclass(frozen=True, eq=False)
class Registration:
    """The warps take rows of LPS points. `agrees` says which of the `patches`, on the prior scan, were found again."""

    to_current: Warp
    to_prior: Warp
    patches: Array
    agrees: Array

    @property
    def agreement(self) -> float:
        return float(self.agrees.mean())

    def is_sure_at(self, prior_point: Array) -> bool:
        nearest = np.argsort(np.linalg.norm(self.patches - prior_point, axis=1))[:NEAREST_PATCHES]
        return bool(self.agrees[nearest].mean() >= LEAST_AGREEMENT)


def register(prior: Scan, current: Scan) -> Registration:
    """Register the lungs of two scans. Raises InputError if they do not match, as with different patients."""
    scale = min(prior.hu.size_mm.min(), current.hu.size_mm.min()) / PITCHES_IN_A_CROP / PASSES[0][0]
    pitches = [float(np.clip(scale * pitch, FINEST_MM, pitch)) for pitch, _, _ in PASSES]
    with ThreadPoolExecutor() as pool:  # numpy and scipy let threads run at once
        # The patches are the current scan's, whose lungs the pleural findings need anyway.
        lungs = pool.submit(lungs_of, current)
        fixed, moving = pool.map(_pyramid, (current, prior), (pitches, pitches))
        shift = best_shift(fixed[pitches[0]], moving[pitches[0]], pitches[0])
        depth = lungs.result().from_wall
        lung = depth.to_physical(np.argwhere(depth.array > 2))
        lung = lung[np.random.default_rng(0).permutation(len(lung))]
        warp: Warp = partial(np.add, shift)
        for pitch, (_, count, stiffness) in zip(pitches, PASSES, strict=True):
            points = _patch_centres(lung, count, warp, prior.hu)
            guesses = warp(points)
            steps = np.stack([warp(points + step) - guesses for step in pitch * np.eye(3)], axis=1)
            chunks = (np.array_split(each, THREADS) for each in (points, guesses, steps))
            found = pool.map(partial(match, fixed[pitch], moving[pitch], pitch_mm=pitch), *chunks)
            matches = Matches(*map(np.concatenate, zip(*found, strict=True)))
            warp = _robust_spline(points, matches, guesses, stiffness, pitch)
    agrees = (matches.scores > GOOD_SCORE) & (np.linalg.norm(warp(points) - matches.found, axis=1) < 0.75 * pitch)
    if agrees.mean() < LEAST_AGREEMENT:
        raise _mismatch()
    on_prior = warp(points)
    return Registration(_spline(on_prior, points, 0.01), warp, on_prior, agrees)


def _mismatch() -> InputError:
    return InputError("The lungs of the two scans do not match, so they may be of different patients or regions.")


def _pyramid(scan: Scan, pitches: list[float]) -> dict[float, Volume]:
    finest = coarsened(scan.hu, 0.75 * min(pitches), TISSUE_RANGE_HU)
    pyramid = {}
    for pitch in set(pitches):
        level = coarsened(finest, pitch / 2)
        values = np.minimum(level.array, VESSEL_HU) if pitch == min(pitches) < max(pitches) else level.array
        sigma = np.sqrt(np.maximum((0.5 * pitch / level.spacing) ** 2 - 0.2, 0))
        pyramid[pitch] = level.with_array(ndimage.gaussian_filter(values, sigma, output=np.float32, truncate=2))
    return pyramid


def _patch_centres(lung: Array, count: int, warp: Warp, other: Volume) -> Array:
    """Spread points evenly over the lung that both scans show. The points of `lung` are in random order."""
    sample = lung[: 6 * count]
    indices = other.to_index(warp(sample))
    sample = sample[((indices > 1) & (indices < np.array(other.shape) - 2)).all(axis=1)]
    if len(sample) < FEWEST_PATCHES or np.linalg.matrix_rank(sample - sample[0], tol=1) < 3:
        raise _mismatch()
    chosen, distances = [0], np.full(len(sample), np.inf)
    for _ in range(min(count, len(sample)) - 1):
        distances = np.minimum(distances, cdist(sample[chosen[-1:]], sample, "sqeuclidean")[0])
        chosen.append(int(distances.argmax()))
    return sample[chosen]


def _robust_spline(points: Array, matches: Matches, guesses: Array, stiffness: float, pitch: float) -> Warp:
    """Fit a spline in which a patch counts less if it fits poorly or vaguely, or disagrees with its neighbours."""
    found, trust = matches.found, np.clip(matches.scores, 0.05, 1) ** 3 * np.clip(matches.leads / CLEAR_LEAD, 0.1, 1)
    expected, scale = guesses, 3 * pitch
    for loosening in (16, 4, 2, 1):
        weights = trust / (1 + (np.linalg.norm(found - expected, axis=1) / scale) ** 2) ** 2
        warp = _spline(points, found, loosening * stiffness / weights)
        expected, scale = warp(points), max(scale / 2, pitch / 2)
    return warp


def _spline(points: Array, targets: Array, smoothing: Array | float) -> Warp:
    """Fit a thin-plate spline, whose kernel in three dimensions is the linear one."""
    return RBFInterpolator(points, targets, kernel="linear", degree=1, smoothing=smoothing)
