"""The shape of a mask in one slice, from its marching-squares contour."""

import math

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage.measure import find_contours

from lungworkup.images.volume import Array
from lungworkup.radiomics.region import NotMeasurableError
from lungworkup.radiomics.shape import axis_lengths


def shape_2d(inside: Array, spacing: Array, axis: int) -> dict[str, float]:
    """Compute the 2D shape features of a mask that is one voxel thick along an axis."""
    if inside.shape[axis] > 1:
        raise NotMeasurableError(f"the region has {inside.shape[axis]} slices, and a shape in 2D needs one")
    _, minor, major = axis_lengths(inside, spacing)
    spacing = np.delete(spacing, axis)
    # Pixels that touch only at a corner get a contour each, and a hole's contour runs the other way.
    contours = [points * spacing for points in find_contours(np.pad(inside.squeeze(axis), 1), 0.5)]
    starts, ends = (np.concatenate([points[part] for points in contours]) for part in (slice(-1), slice(1, None)))
    perimeter = np.linalg.norm(ends - starts, axis=1).sum()
    surface = abs(starts[:, 0] @ ends[:, 1] - starts[:, 1] @ ends[:, 0]) / 2
    sphericity = 2 * math.sqrt(math.pi * surface) / perimeter
    return {
        "Elongation": minor / major,
        "MajorAxisLength": major,
        "MaximumDiameter": pdist(starts[ConvexHull(starts).vertices]).max(),
        "MeshSurface": surface,
        "MinorAxisLength": minor,
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / surface,
        "PixelSurface": np.count_nonzero(inside) * spacing.prod(),
        "SphericalDisproportion": 1 / sphericity,
        "Sphericity": sphericity,
    }
