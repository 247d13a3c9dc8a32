"""The interlobar fissure nearest to a nodule: found in the image, or given by the user."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from lungworkup.anatomy.sheet import Sheet, fit_quadratic, frame_around, quadratic_terms
from lungworkup.images.masks import resample_mask
from lungworkup.images.resample import padded
from lungworkup.images.volume import Array, Volume
from lungworkup.pleura.neighbourhood import REACH_MM, Neighbourhood

THICKEST_SLICE_MM = 1.5
NOISIEST_HU = 75
NEAR_MM = 15
SCALE_MM = 1.3
# Anything brighter is a vessel, and must not outvote a faint sheet.
BRIGHTEST_ABOVE_LUNG_HU = 200
MOST_POINTS, SEEDS = 9000, 250
OFFSETS_MM = np.arange(-9, 9.1, 0.6)
# From the second on, a ridge is believed even if it is incomplete or displaced in places.
FAINTEST_RIDGE_HU, PLAIN_RIDGE_HU = 13, 32
# Noise is shared within a slice, so an axial sheet has more to prove.
LEAST_EVENNESS, AXIAL_EVENNESS = 0.14, 0.35
LEAST_AREA_MM2 = 300
FITTED_WITHIN_MM, MOST_FITTED_POINTS = 2.5 * REACH_MM, 400


def find_fissure(around: Neighbourhood) -> Sheet | None:
    """Find the fissure nearest to the nodule. It is faint, but nothing else in the lung is flat over centimetres."""
    points, normals = _plate_points(around)
    found = []
    for _ in range(2):
        if len(points) < 40:
            break
        inliers, normal = _largest_plate(points, normals)
        if inliers.sum() < 40:
            break
        sheet = _sheet_through(around, points[inliers], normal)
        if _distance(around, sheet) <= NEAR_MM and (traced := _traced(around, sheet)):
            found.append(traced)
        points, normals = points[~inliers], normals[~inliers]
    return min(found, key=lambda sheet: _distance(around, sheet), default=None)


def fissure_through(around: Neighbourhood, points: Array) -> Sheet | None:
    """Fit a fissure through points that the user placed, or that part two lobes."""
    points = points[around.from_nodule(points) <= FITTED_WITHIN_MM]
    if len(points) < 3:
        return None
    _, spread, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    if spread[1] < 1:
        return None
    sheet = _sheet_through(around, points, axes[2])
    points = _thinned(points)
    local = sheet.local(points)
    rise = local[:, 2] - sheet.at(sheet.contour, local[:, :2])
    spline = RBFInterpolator(local[:, :2], rise, smoothing=len(points) / 40)
    height = sheet.contour + spline(sheet.plane.reshape(-1, 2)).reshape(sheet.contour.shape)
    sheet = replace(sheet, height=height)
    sheet = replace(sheet, seen=_is_off_the_wall(around, sheet))
    return sheet if sheet.seen.any() and _distance(around, sheet) <= NEAR_MM else None


def lobe_boundary(around: Neighbourhood, lobes: Sequence[Volume]) -> Array:
    """Points between the two lobes that meet nearest to the nodule."""
    labels = np.zeros(around.hu.shape, np.uint8)
    for label, lobe in enumerate(lobes, 1):
        labels[resample_mask(lobe.around(around.hu, 2), around.hu)] = label
    near = around.hu.with_array(labels)
    points, pairs = [np.empty((0, 3))], [np.empty(0, int)]
    for axis in range(3):
        first, second = (
            np.moveaxis(np.moveaxis(near.array, axis, 0)[side], 0, axis).astype(int) for side in (np.s_[:-1], np.s_[1:])
        )
        between = (first != second) & (first > 0) & (second > 0)
        points.append(near.to_physical(np.argwhere(between) + np.eye(3)[axis] / 2))
        pairs.append((np.minimum(first, second) * 1000 + np.maximum(first, second))[between])
    boundary, pair = np.concatenate(points), np.concatenate(pairs)
    if not len(boundary):
        return boundary
    distances = around.from_nodule(boundary)
    return _thinned(boundary[(pair == pair[distances.argmin()]) & (distances <= FITTED_WITHIN_MM)]).round(3)


def _thinned(points: Array) -> Array:
    return points[np.linspace(0, len(points) - 1, min(len(points), MOST_FITTED_POINTS)).astype(int)]


def _is_off_the_wall(around: Neighbourhood, sheet: Sheet) -> Array:
    indices = np.moveaxis(around.from_wall.to_index(sheet.points), -1, 0)
    return ndimage.map_coordinates(around.from_wall.array, indices, order=1, mode="nearest") > 0


def _distance(around: Neighbourhood, sheet: Sheet) -> float:
    return float(around.from_nodule(sheet.points[::3, ::3][sheet.seen[::3, ::3]]).min(initial=np.inf))


def _sheet_through(around: Neighbourhood, points: Array, normal: Array) -> Sheet:
    """A sheet through the points, centred under the nodule, with the normal towards it."""
    nearest = points[np.argsort(np.linalg.norm(points - around.centre, axis=1))[: len(points) // 4 + 3]].mean(axis=0)
    origin = around.centre - normal * ((around.centre - nearest) @ normal)
    # What lies right by the nodule may have been displaced by it.
    weights = np.clip(around.from_nodule(points) / 8, 0.1, 1) ** 2
    sheet = Sheet.fitted(origin, normal, around.radius_mm + 18, points, weights)
    return sheet.flipped() if sheet.height_above(around.centre) < 0 else sheet


def _plate_points(around: Neighbourhood) -> tuple[Array, Array]:
    """Voxels where the image curves down in one direction only, and that direction."""
    hu = np.minimum(around.hu.array, around.lung_hu + BRIGHTEST_ABOVE_LUNG_HU)
    image = ndimage.gaussian_filter(hu, SCALE_MM / around.voxel_mm, truncate=2.5)
    usable = (
        (image < around.lung_hu + 0.8 * BRIGHTEST_ABOVE_LUNG_HU)
        & (around.wall_distance > 3)
        & around.in_scan
        & ~around.nodule
    )
    inner = np.s_[1:-1:2, 1:-1, 1:-1]
    strides = np.array(image.strides) // image.itemsize
    flat = np.arange(image.size).reshape(image.shape)[inner][usable[inner]]
    values = image.ravel()
    curvature = np.stack([values[flat + stride] + values[flat - stride] for stride in strides]) - 2 * values[flat]
    strength = -curvature.sum(axis=0)
    chosen = np.flatnonzero(strength > max(np.percentile(strength, 60), 0)) if len(flat) else flat
    chosen = chosen[:: len(chosen) // (2 * MOST_POINTS) + 1]
    flat, hessian = flat[chosen], np.zeros((len(chosen), 3, 3), np.float32)
    for row in range(3):
        hessian[:, row, row] = curvature[row, chosen]
        for column in range(row):
            plus, minus = strides[row] + strides[column], strides[row] - strides[column]
            hessian[:, row, column] = (
                values[flat + plus] + values[flat - plus] - values[flat + minus] - values[flat - minus]
            ) / 4
    eigenvalues, eigenvectors = np.linalg.eigh(hessian)
    is_plate = np.abs(eigenvalues[:, 1:]).max(axis=1) < -0.45 * eigenvalues[:, 0]
    voxels = np.column_stack(np.unravel_index(flat[is_plate], image.shape))
    return around.hu.to_physical(voxels), eigenvectors[is_plate, ::-1, 0]


def _largest_plate(points: Array, normals: Array) -> tuple[Array, Array]:
    centred = (points - points.mean(axis=0)).astype(np.float32)
    seeds = np.linspace(0, len(points) - 1, min(SEEDS, len(points))).astype(int)
    offsets = normals[seeds] @ centred.T - (normals[seeds] * centred[seeds]).sum(axis=1, keepdims=True)
    votes = (np.abs(offsets) < 1.5) & (np.abs(normals[seeds] @ normals.T) > 0.93)
    inliers = votes[votes.sum(axis=1).argmax()]
    normal = normals[seeds[votes.sum(axis=1).argmax()]]
    for _ in range(4):
        if inliers.sum() < 10:
            break
        middle = centred[inliers].mean(axis=0)
        normal = np.linalg.svd(centred[inliers] - middle, full_matrices=False)[2][2]
        local = (centred - middle) @ frame_around(normal).T
        surface = quadratic_terms(local[:, 0], local[:, 1]) @ fit_quadratic(local[inliers], np.ones(inliers.sum()))
        inliers = (np.abs(local[:, 2] - surface) < 1.3) & (np.abs(normals @ normal) > 0.85)
    return inliers, normal.astype(float)


def _traced(around: Neighbourhood, sheet: Sheet) -> Sheet | None:
    """Follows the bright line outwards from where it lies on the contour. None if there is no such line."""
    hu = sheet.profiles(around.hu, OFFSETS_MM, np.nan) - around.lung_hu
    in_nodule = sheet.profiles(padded(around.mask), OFFSETS_MM, 0) > 0.1
    is_lung = (hu < 1.5 * BRIGHTEST_ABOVE_LUNG_HU) & ~in_nodule
    sigma = (1.2 / sheet.pitch, 1.2 / sheet.pitch, 0.7)
    weight = ndimage.gaussian_filter(is_lung.astype(np.float32), sigma, truncate=2)
    mean = ndimage.gaussian_filter(
        np.where(is_lung, np.minimum(hu, BRIGHTEST_ABOVE_LUNG_HU), 0), sigma, truncate=2
    ) / np.maximum(weight, 1e-3)
    mean[weight < 0.5] = np.nan
    ridge = np.zeros_like(mean)
    ridge[..., 3:-3] = mean[..., 3:-3] - np.maximum(mean[..., :-6], mean[..., 6:])
    is_clear = np.isfinite(ridge)
    ridge[~is_clear] = 0

    on_contour = np.abs(OFFSETS_MM) <= 1.3
    in_lung = is_clear[..., on_contour].all(axis=-1)
    if in_lung.sum() < LEAST_AREA_MM2 / sheet.pitch**2:
        return None
    # Vessels can line up in a plane, but only a fissure is a ridge nearly everywhere on it.
    low, contrast, high = np.percentile(ridge[in_lung][:, on_contour].max(axis=-1), [20, 50, 80])
    is_even = low > (AXIAL_EVENNESS if abs(sheet.normal[2]) > 0.97 else LEAST_EVENNESS) * (high - low)
    if contrast < FAINTEST_RIDGE_HU or not (is_even or (contrast > PLAIN_RIDGE_HU and low > -0.1 * contrast)):
        return None
    is_line = ridge > 0.5 * contrast

    is_crest = is_line & (ridge >= np.roll(ridge, 1, -1)) & (ridge >= np.roll(ridge, -1, -1))
    labels, count = ndimage.label(is_crest, np.ones((3, 3, 3)))
    on_fissure = np.bincount(labels[..., on_contour].ravel(), minlength=count + 1) * sheet.pitch**2 > 30
    on_fissure[0] = False
    strength = np.where(on_fissure[labels], ridge, 0)
    measured = strength.any(axis=-1)
    rise = OFFSETS_MM[strength.argmax(axis=-1)]
    usual = ndimage.median_filter(
        rise[tuple(ndimage.distance_transform_edt(~measured, return_distances=False, return_indices=True))], 5
    )
    measured &= np.abs(rise - usual) < 1
    under_nodule = ndimage.binary_dilation(in_nodule.any(axis=-1), iterations=3)
    bridged = ndimage.binary_fill_holes(ndimage.binary_closing(measured, iterations=4) | measured | under_nodule)
    bridged &= _is_off_the_wall(around, sheet)
    return sheet.with_heights(sheet.contour + ndimage.gaussian_filter(usual, 0.8), measured, bridged)
