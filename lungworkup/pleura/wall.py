"""The pleura on the chest wall, mediastinum and diaphragm, to a fraction of a voxel."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.sheet import Sheet, crossing
from lungworkup.images.resample import padded
from lungworkup.images.volume import Array
from lungworkup.pleura.neighbourhood import SOFT_TISSUE_HU, Neighbourhood

OFFSETS_MM = np.arange(-5, 12.1, 0.6)
MARGIN_MM = 14
WIDEST_CORD_MM = 5.5
MOST_SHEETS = 3


@dataclass(frozen=True, eq=False)
class WallSheet:
    """The pleura on one piece of wall. Its normal points into the lung.

    `between` is the darkest HU from the wall to the nodule.
    `sheet` is smoothed across strands, which also blunts a tent. `unblunted` keeps both, and is
    interpolated only across the `covered` nodes, where no air parts wall and nodule.
    """

    sheet: Sheet
    unblunted: Sheet
    between: Array
    covered: Array


def nearest_walls(around: Neighbourhood) -> list[WallSheet]:
    """The pleura nearest to the nodule: one sheet, or several where the nodule lies in a corner between walls."""
    if not len(around.wall_points):
        return _distant_wall(around)
    distances = around.from_nodule(around.wall_points)
    unexplained = distances <= distances.min() + 1.5
    walls: list[WallSheet] = []
    while len(walls) < MOST_SHEETS and unexplained.sum() >= (3 if walls else 1):
        points, normals = around.wall_points[unexplained], around.wall_normals[unexplained]
        agreeing = normals @ normals[(normals[::3] @ normals.T > 0.75).sum(axis=1).argmax() * 3] > 0.6
        walls.append(wall_at(around, points[agreeing].mean(axis=0), normals[agreeing].mean(axis=0), around.radius_mm))
        explained = agreeing | (np.abs(walls[-1].sheet.height_above(points)) < 2)
        unexplained[np.flatnonzero(unexplained)[explained]] = False
    if distances.min() > 20:
        walls += _distant_wall(around)
    return [wall for wall in walls if wall.sheet.seen.any()]


def wall_near(around: Neighbourhood, point: Array) -> WallSheet:
    distances = np.linalg.norm(around.wall_points - point, axis=1)
    near = distances <= distances.min() + 4
    return wall_at(around, around.wall_points[distances.argmin()], around.wall_normals[near].mean(axis=0), 2)


def wall_at(around: Neighbourhood, origin: Array, normal: Array, reach_mm: float) -> WallSheet:
    normal = normal / np.linalg.norm(normal)
    radius_mm = reach_mm + MARGIN_MM
    distances = np.linalg.norm(around.wall_points - origin, axis=1)
    weights = np.exp(-2 * (distances / radius_mm) ** 2) * np.clip(around.wall_normals @ normal - 0.3, 1e-6, None)
    near = distances <= max(1.3 * radius_mm, distances.min())
    return _measured(Sheet.fitted(origin, normal, radius_mm, around.wall_points[near], weights[near]), around)


def _distant_wall(around: Neighbourhood) -> list[WallSheet]:
    """The nearest wall beyond the neighbourhood, found from the scan's coarse pleura."""
    pleura = around.lungs.pleura
    outside = (
        np.abs(around.hu.to_index(pleura) + 0.5 - np.array(around.hu.shape) / 2) * around.voxel_mm
        > around.hu.size_mm / 2 - 6
    ).any(axis=1)
    pleura = pleura[outside]
    if not len(pleura):
        return []
    from_centre = np.linalg.norm(pleura - around.centre, axis=1)
    candidates = pleura[from_centre <= from_centre.min() + around.radius_mm]
    nearest = candidates[around.from_nodule(candidates).argmin()]
    near = pleura[np.linalg.norm(pleura - nearest, axis=1) < 1.3 * MARGIN_MM]
    sheet = Sheet.fitted(nearest, around.centre - nearest, MARGIN_MM, near, np.ones(len(near)))
    wall = _measured(sheet, around)
    return [wall] if wall.sheet.seen.any() else []


def _measured(sheet: Sheet, around: Neighbourhood) -> WallSheet:
    """Follows each normal out of the wall to where the attenuation is halfway down to the lung's."""
    level = (around.lung_hu + SOFT_TISSUE_HU) / 2
    hu = np.minimum(sheet.profiles(around.ct, OFFSETS_MM, -np.inf), 100)
    hu = np.where(hu > -1100, hu, np.nan)
    # Sideways only, so that noise goes and the edge stays.
    hu = ndimage.gaussian_filter(hu, (0.6, 0.6, 0), radius=1)
    in_wall = np.maximum.accumulate((hu > level) & (OFFSETS_MM < 2), axis=-1)
    leaves = crossing(np.where(in_wall, level - hu, -1), OFFSETS_MM)
    enters = crossing(sheet.profiles(padded(around.mask), OFFSETS_MM, 0) - 0.5, OFFSETS_MM)
    covered = in_wall[..., -1] & (enters <= np.fmin(leaves, np.inf) + 0.3)
    between = np.where(in_wall & (enters[..., None] + 0.3 >= OFFSETS_MM), hu, np.inf).min(axis=-1)
    between[~np.isfinite(between)] = -np.inf
    found = np.isfinite(leaves) & ~around.lungs.is_hilar(sheet.points)
    # Beside a contact, the nodule's blur fills the wedge of air and lifts the edge.
    beside = ndimage.binary_dilation(covered, iterations=2)
    extent = ndimage.binary_fill_holes(found | covered)
    leaves = np.where(found & ~covered, leaves, OFFSETS_MM[-1])
    lowered = ndimage.grey_opening(leaves, round(WIDEST_CORD_MM / sheet.pitch) | 1)
    strands = ndimage.binary_dilation(leaves - lowered > 0.6) & (lowered < OFFSETS_MM[-1])
    smooth, unblunted = (
        sheet.with_heights(sheet.contour + leaves, found & ~hidden, (hidden | ~found) & extent)
        for hidden in (beside | strands, beside)
    )
    return WallSheet(smooth, replace(unblunted, contour=smooth.contour), between, beside)
