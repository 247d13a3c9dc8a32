"""How near a mask comes to a sheet, and where it lies against it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from lungworkup.anatomy.sheet import Sheet, crossing
from lungworkup.images.masks import largest_part
from lungworkup.images.resample import padded
from lungworkup.images.volume import Array, Volume

OFFSETS_MM = np.arange(-6, 6.1, 0.5)
TOUCHING_MM = 0.7
# An outline may stop short of the pleura with no lung between. The longer such a bridge, the wider
# and denser it must be to count as contact and not as a tag: length and width in mm, and HU.
BRIDGES = ((3.0, 5.5, -400), (1.5, 2.8, -560))
# Under a mass the pleura is interpolated, and less sure the farther it is from any air.
AIRLESS_HU, BURIED_MM, DOUBT_PER_MM = -250, 5, 0.7
ARC_POINTS = 5


@dataclass(frozen=True, eq=False)
class Contact:
    """Where a mask lies against a sheet. `arc` runs along it between the two `nodes` that are farthest apart."""

    sheet: Sheet
    nodes: Array
    arc: Array

    @property
    def area_mm2(self) -> float:
        return float(self.sheet.node_areas()[self.nodes].sum())


def shortest_line(edge: Array, pleura: Array) -> Array:
    """The shortest line from a mask's edge points to the pleura's points."""
    centre = edge.mean(axis=0)
    from_centre = np.linalg.norm(pleura - centre, axis=1)
    pleura = pleura[from_centre <= from_centre.min() + np.linalg.norm(edge - centre, axis=1).max()]
    tree = KDTree(edge)
    bound = tree.query(pleura[:: len(pleura) // 50 + 1])[0].min() + 1e-6
    distances, nearest = tree.query(pleura, distance_upper_bound=bound)
    return np.array([edge[nearest[distances.argmin()]], pleura[distances.argmin()]])


def contact_with(
    sheet: Sheet, mask: Volume, between: Array | None = None, *, touching_mm: float = TOUCHING_MM
) -> Contact | None:
    """The mask's contact with the sheet, if any. `between` is the darkest HU from each node to the mask."""
    gap = crossing(sheet.profiles(padded(mask), OFFSETS_MM, 0, sheet.height) - 0.5, OFFSETS_MM)
    gap = np.clip(np.where(sheet.seen & np.isfinite(gap), gap, np.inf), -1, OFFSETS_MM[-1])
    # Evens out the staircase of the mask's voxels.
    even_gap = ndimage.median_filter(gap, 3)
    half_voxel = float(np.linalg.norm(sheet.normal @ mask.affine[:3, :3])) / 2
    bridge = _bridge(sheet, gap, between)
    is_bridged = bridge.any()
    if even_gap.min() > touching_mm and not is_bridged:
        return None
    shortfall = max(float(np.percentile(gap[bridge], 25)), 0) if is_bridged else 0
    nodes = even_gap <= max(shortfall + 0.8 * half_voxel, even_gap.min())
    if between is not None:
        nodes |= even_gap <= _doubt_mm(sheet, between)
    nodes = ndimage.binary_fill_holes(
        nodes | ndimage.binary_closing(nodes, iterations=2) | ndimage.binary_erosion(bridge, iterations=2)
    )
    return Contact(sheet, nodes, _arc(sheet, largest_part(nodes[None])[0]))


def _bridge(sheet: Sheet, gap: Array, between: Array | None) -> Array:
    """The nodes where tissue fills a short gap between the sheet and the mask."""
    for length_mm, width_mm, darkest_hu in BRIDGES if between is not None else ():
        nodes = (gap <= length_mm) & (np.asarray(between) > darkest_hu)
        if nodes.sum() * sheet.pitch**2 >= np.pi / 4 * width_mm**2:
            return nodes
    return np.zeros_like(sheet.seen)


def _doubt_mm(sheet: Sheet, between: Array) -> Array:
    """How far the sheet may be from the true pleura under a mass, where no air shows it. Minus infinity elsewhere."""
    from_air_mm = ndimage.distance_transform_edt(between > AIRLESS_HU) * sheet.pitch
    return np.where(from_air_mm > BURIED_MM, np.minimum(DOUBT_PER_MM * from_air_mm, OFFSETS_MM[-1] - 0.1), -np.inf)


def _arc(sheet: Sheet, nodes: Array) -> Array:
    rim = sheet.plane[nodes & ~ndimage.binary_erosion(nodes)]
    lengths = cdist(rim, rim)
    start, end = rim[list(np.unravel_index(lengths.argmax(), lengths.shape))]
    if np.array_equal(start, end):
        half_node = np.array([sheet.pitch / 2, 0])
        start, end = start - half_node, end + half_node
    plane = np.linspace(start, end, ARC_POINTS)
    return sheet.place(plane, sheet.at(sheet.height, plane))
