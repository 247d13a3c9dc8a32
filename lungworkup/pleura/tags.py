"""From a strand to a tag: where it meets the pleura, its type, and whether it is a bridge."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.anatomy.sheet import fit_quadratic, frame_around
from lungworkup.images.volume import Array
from lungworkup.pleura.neighbourhood import Neighbourhood
from lungworkup.pleura.strands import WIDEST_LINE_MM, Strand, length_of, resample_path
from lungworkup.pleura.tent import Tent, tent_at
from lungworkup.pleura.vessels import is_vessel
from lungworkup.pleura.wall import WallSheet, wall_near

TAG_POINTS = 5
SHORTEST_MM = 1.5
TENT_REACH_MM = 5
# Of its length: how far an arched tag bows. A shorter one is too blurred to tell.
ARCH_SHARE, SHORTEST_ARCH_MM = 0.15, 6
SMALLEST_FLAT_RADIUS_MM = 4
# Of the curvature that a ball of the nodule's volume has.
FLAT_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class Tag:
    path: Array
    width_mm: float
    is_arched: bool
    wall: WallSheet
    tent: Tent | None

    @property
    def hsu_type(self) -> int:
        return 3 if self.width_mm > WIDEST_LINE_MM else 2 if self.tent else 1


def tags_from(strands: list[Strand], around: Neighbourhood, walls: list[WallSheet]) -> list[Tag]:
    """The strands that are tags: the highest type first, and within it the widest."""
    walls, tags = list(walls), []
    for strand in strands:
        wall = next((wall for wall in walls if _is_central(wall, strand.path[-1])), None)
        if wall is None:
            walls.append(wall := wall_near(around, strand.path[-1]))
        if tag := _tag(strand, wall, around):
            tags.append(tag)
    return sorted(tags, key=lambda tag: (-tag.hsu_type, -tag.width_mm))


def is_bridge(tag: Tag, around: Neighbourhood) -> bool:
    return tag.is_arched and _is_flat_at(tag.path[0], around)


def _is_arched(path: Array) -> bool:
    """Whether the path bows, judged by its middle, since blur straightens both ends."""
    if (length := length_of(path)) < SHORTEST_ARCH_MM:
        return False
    points = resample_path(path, length / 20)
    along = np.linspace(-1, 1, len(points))
    middle = np.abs(along) < 0.65
    bend, heading, _ = np.polyfit(along[middle], points[middle], 2)
    return bool(np.linalg.norm(np.cross(bend, heading)) / np.linalg.norm(heading) >= ARCH_SHARE * length)


def _is_central(wall: WallSheet, point: Array) -> bool:
    sheet = wall.sheet
    return bool(np.abs(sheet.local(point)[:2]).max() < sheet.steps[-1] - 11 and abs(sheet.height_above(point)) < 4)


def _tag(strand: Strand, wall: WallSheet, around: Neighbourhood) -> Tag | None:
    sheet, path = wall.sheet, strand.path
    above = sheet.height_above(path)
    if np.isnan(above).all():
        return None
    foot = sheet.local(path[np.nanargmin(np.abs(above))])[:2]
    heights = sheet.local(path)[:, 2]
    top = _top_near(wall, foot)
    hidden = wall.covered | (np.linalg.norm(sheet.plane - top, axis=-1) < strand.width_mm / 2 + 1.1)
    tent = tent_at(wall.unblunted, top, hidden, tip_limit=heights[0] - 0.5)
    end = tent.depth[1] if tent else sheet.place(foot, sheet.at(sheet.height, foot))
    free = path[: max(int((heights < sheet.local(end)[2] + 1).argmax()), 1)]
    path = np.vstack([free, end])
    if not tent and length_of(path) < SHORTEST_MM:
        return None
    if is_vessel(around, path, strand.width_mm, sheet, has_tent=tent is not None):
        return None
    return Tag(resample_path(path, length_of(path) / (TAG_POINTS - 1)), strand.width_mm, _is_arched(path), wall, tent)


def _top_near(wall: WallSheet, foot: Array) -> Array:
    """The top of the rise beside a strand's foot, since a strand may reach the wall down a tent's flank."""
    sheet = wall.sheet
    rise = ndimage.gaussian_filter(np.minimum(wall.unblunted.height, sheet.height + 3) - sheet.contour, 1 / sheet.pitch)
    near = np.linalg.norm(sheet.plane - foot, axis=-1) < TENT_REACH_MM
    weights = np.clip(rise - rise[near].max() + 0.7, 0, None) * near
    return np.average(sheet.plane, axis=(0, 1), weights=np.broadcast_to(weights[..., None], sheet.plane.shape))


def _is_flat_at(root: Array, around: Neighbourhood) -> bool:
    radius = (np.count_nonzero(around.mask.array) * around.mask.voxel_mm3 * 3 / 4 / np.pi) ** (1 / 3)
    face = around.edge[np.linalg.norm(around.edge - root, axis=1) < 0.7 * radius]
    if len(face) < 12 or radius < SMALLEST_FLAT_RADIUS_MM:
        return False
    normal = np.linalg.svd(face - face.mean(axis=0), full_matrices=False)[2][2]
    normal *= np.sign((root - around.centre) @ normal) or 1
    coefficients = fit_quadratic((face - root) @ frame_around(normal).T, np.ones(len(face)))
    return bool(-(coefficients[3] + coefficients[5]) / 20 < FLAT_SHARE / radius)
