"""The lines and corrections that a reader would give, from the true outline."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from lungworkup.images.volume import Array
from lungworkup.nodule.segmenter.augment import smooth_noise
from lungworkup.nodule.segmenter.prompts import Correction
from lungworkup.nodule.segmenter.windows import distance_from


def simulated_line(mask: Array, rng: Generator) -> Array:
    """Mostly the long axis of a large axial section, drawn by a hand that is not exact."""
    voxels, axis = np.argwhere(mask), rng.choice(3, p=[0.8, 0.1, 0.1])
    areas = np.bincount(voxels[:, axis])
    level = rng.choice(np.flatnonzero(areas >= rng.choice([0.9, 0.9, 0.5]) * areas.max()))
    section = voxels[voxels[:, axis] == level]
    directions = rng.normal(size=(3, 24 if rng.random() < 0.75 else 1))
    directions[axis] = 0
    directions /= np.linalg.norm(directions, axis=0)
    heights = section @ directions
    widest = np.ptp(heights, axis=0).argmax()
    ends = section[[heights[:, widest].argmin(), heights[:, widest].argmax()]].astype(float)
    unsteadiness = rng.choice([0.01, 0.03, 0.07]) * np.ptp(heights[:, widest]) + 0.2
    ends += np.outer([-0.3, 0.3], directions[:, widest]) + rng.normal(0, unsteadiness, (2, 3)) * (np.arange(3) != axis)
    return ends


def flawed_outline(logits: Array, truth: Array, hu: Array, rng: Generator) -> Array:
    """The network's own outline, often made worse, since it errs more on new patients and other tools differently."""
    size, kind = len(truth), rng.random()
    outline = logits + smooth_noise(truth.shape, (5, 5, 5), rng) * rng.uniform(0, 2.5) > rng.uniform(-2.2, 0.8)
    if (outline & truth).sum() < 0.2 * truth.sum():
        outline, kind = truth, kind * 0.4
    voxels = np.argwhere(truth)
    reach = (np.ptp(voxels, axis=0).max() + 1) * rng.uniform(0.2, 0.55)
    on_surface = voxels[(voxels @ rng.normal(size=3)).argmax()]
    lump = distance_from(on_surface, size) < reach * (1 + 0.4 * smooth_noise(truth.shape, (6, 6, 6), rng))
    if kind < 0.17:
        outline = outline & ~lump
    elif kind < 0.32:
        outline = outline | (lump & (hu > rng.choice([-500, -500, -200, -2000])))
    elif kind < 0.4:
        blurred = ndimage.gaussian_filter(outline.astype(np.float32), 1.5)
        outline = blurred + 0.25 * smooth_noise(truth.shape, (3, 3, 3), rng) * (blurred > 0.05) > rng.uniform(0.25, 0.7)
    return outline if outline.any() else truth


def simulated_correction(outline: Array, truth: Array, rng: Generator) -> Correction | None:
    """A click deep in one of the larger errors. None if there is no error."""
    missed, excess = (
        ndimage.gaussian_filter(error.astype(np.float32), 1.2) * error for error in (truth & ~outline, outline & ~truth)
    )
    if not (missed.any() or excess.any()):
        return None
    include = bool(missed.max() * rng.uniform(0.8, 1.25) > excess.max())
    thickness = missed if include else excess
    deep = np.argwhere(thickness >= thickness.max() * rng.choice([0.97, 0.85, 0.6]))
    return Correction(outline, rng.choice(deep) + rng.uniform(-0.4, 0.4, 3), include)
