"""Shape, from the marching-cubes mesh of a mask and the principal axes of its voxels."""

import math
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from skimage.measure import marching_cubes

from lungworkup.images.volume import Array

MOST_TRIANGLES = 5
# Below this, comparing all pairs is quicker than finding the hull.
FEW_POINTS = 500
BEARINGS = np.arange(8) * np.pi / 8
# The corner that is outside in each of the 128 cubes that stand for themselves and their complements.
REFERENCE_CORNER = (1, 1, 0)


def shape(inside: Array, spacing: Array) -> dict[str, float]:
    """Compute the shape features of a mask."""
    padded = np.zeros(np.add(inside.shape, 2), bool)
    padded[1:-1, 1:-1, 1:-1] = inside
    area, volume = _area_and_volume(padded, spacing)
    across_slice, across_column, across_row, longest = _diameters(padded, spacing)
    least, minor, major = axis_lengths(inside, spacing)
    sphericity = np.cbrt(36 * math.pi * volume**2) / area
    return {
        "Compactness1": volume / math.sqrt(math.pi * area**3),
        "Compactness2": sphericity**3,
        "Elongation": minor / major,
        "Flatness": least / major,
        "LeastAxisLength": least,
        "MajorAxisLength": major,
        "Maximum2DDiameterColumn": across_column,
        "Maximum2DDiameterRow": across_row,
        "Maximum2DDiameterSlice": across_slice,
        "Maximum3DDiameter": longest,
        "MeshVolume": volume,
        "MinorAxisLength": minor,
        "SphericalDisproportion": 1 / sphericity,
        "Sphericity": sphericity,
        "SurfaceArea": area,
        "SurfaceVolumeRatio": area / volume,
        "VoxelVolume": np.count_nonzero(inside) * float(spacing.prod()),
    }


def axis_lengths(inside: Array, spacing: Array) -> list[float]:
    """Return four standard deviations along each principal axis, from the least. The mask's shadows give them."""
    covariance = np.empty((3, 3))
    for axis in range(3):
        first, second = (other for other in range(3) if other != axis)
        shadow = inside.sum(axis=axis, dtype=np.int32) / np.count_nonzero(inside)
        down, across = shadow.sum(axis=1), shadow.sum(axis=0)
        rows, columns = (np.arange(len(shares)) - np.arange(len(shares)) @ shares for shares in (down, across))
        covariance[first, first], covariance[second, second] = rows**2 @ down, columns**2 @ across
        covariance[first, second] = covariance[second, first] = rows @ shadow @ columns
    variances = np.linalg.eigvalsh(covariance * np.outer(spacing, spacing))
    return (4 * np.sqrt(np.where(variances > 1e-12, variances, 0))).tolist()


def _indices(mask: Array) -> Array:
    """List the indices of a mask's voxels, several times faster than `nonzero` does in 3D."""
    flat = np.flatnonzero(mask)
    rows = flat // mask.shape[2]
    slices = rows // mask.shape[1]
    return np.array([slices, rows - slices * mask.shape[1], flat - rows * mask.shape[2]])


def _area_and_volume(padded: Array, spacing: Array) -> tuple[float, float]:
    """Sum the mesh's area and volume over the kinds of marching cube, without building the mesh."""
    kinds = padded.view(np.uint8)
    kinds = kinds[:, :, :-1] + kinds[:, :, 1:] * 2
    kinds = kinds[:, :-1] + kinds[:, 1:] * 4
    kinds = kinds[:-1] + kinds[1:] * 16
    is_cut = (kinds > 0) & (kinds < 255)
    cut, kinds = _indices(is_cut), kinds[is_cut]
    normals, cones = _cubes()
    voxel_mm3 = spacing.prod()
    areas = np.linalg.norm(normals * (voxel_mm3 / spacing), axis=2).sum(axis=1) / 2
    volume = cones[kinds].sum() + (normals.sum(axis=1)[kinds].T * cut).sum()
    return areas[kinds].sum(), volume * voxel_mm3 / 6


@cache
def _cubes() -> tuple[Array, Array]:
    """Tabulate each kind of cube: its triangles' normals at twice their area, and six times their cones' volume.

    As in Lorensen and Cline's first table, a cube and its complement have the same triangles.
    """
    triangles = np.zeros((256, MOST_TRIANGLES, 3, 3))
    for kind in range(1, 255):
        cube = (kind >> np.arange(8) & 1).reshape(2, 2, 2)
        if not cube[REFERENCE_CORNER]:
            vertices, faces, *_ = marching_cubes(cube, 0.5, method="lorensen", gradient_direction="ascent")
            triangles[kind, : len(faces)] = vertices[faces]
            triangles[255 - kind] = triangles[kind, :, ::-1]
    first, second, third = triangles.transpose(2, 0, 1, 3)
    normals = np.cross(second - first, third - first)
    return normals, (normals * first).sum(axis=(1, 2))


def _diameters(padded: Array, spacing: Array) -> list[float]:
    """Find the longest distance between the mesh's vertices in a plane across each axis, and then in 3D."""
    halves = np.concatenate([_vertices(padded, axis) for axis in range(3)], axis=1)
    outermost = [_is_outermost(halves, axis) for axis in range(3)]
    in_planes = [
        _longest_in_a_plane(halves[:, outermost[axis - 1] & outermost[axis - 2]], spacing, axis) for axis in range(3)
    ]
    points = halves[:, outermost[0] & outermost[1] & outermost[2]].T * spacing / 2
    if len(points) > FEW_POINTS:
        points = points[ConvexHull(points, qhull_options="QJ").vertices]
    return [*in_planes, math.sqrt(pdist(points, "sqeuclidean").max())]


def _vertices(padded: Array, axis: int) -> Array:
    """List the mesh's vertices that lie between two voxels along an axis, in half voxels."""
    halves = 2 * _indices(np.diff(padded, axis=axis))
    halves[axis] += 1
    return halves


def _is_outermost(halves: Array, axis: int) -> Array:
    """Tell which vertices are first or last on their line along an axis. No other can end a diameter."""
    line = halves[axis - 1] * (halves[axis - 2].max() + 1) + halves[axis - 2]
    at = halves[axis]
    lowest, highest = np.full(line.max() + 1, at.max()), np.zeros(line.max() + 1, at.dtype)
    np.minimum.at(lowest, line, at)
    np.maximum.at(highest, line, at)
    return (at == lowest[line]) | (at == highest[line])


def _longest_in_a_plane(halves: Array, spacing: Array, axis: int) -> float:
    halves = halves[:, halves[axis].argsort()]
    planes, places = halves[axis], np.delete(halves * spacing[:, None] / 2, axis, axis=0)
    # The longest line is close to one of the bearings, so its ends lie nearly as far apart along that as any do.
    along = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)]) @ places
    _, starts, counts = np.unique(planes, return_index=True, return_counts=True)
    lowest, highest = (own.reduceat(along, starts, axis=1).repeat(counts, axis=1) for own in (np.minimum, np.maximum))
    reach = np.maximum(along - lowest, highest - along).max(axis=0)
    may_end = reach >= reach.max() * math.cos(BEARINGS[1] / 2) - 1e-9
    in_planes = np.split(places[:, may_end].T, np.flatnonzero(np.diff(planes[may_end])) + 1)
    return max(float(pdist(points).max(initial=0)) for points in in_planes)
