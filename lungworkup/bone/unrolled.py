"""Pictures that show a whole part of the skeleton at once: the spine straightened, and the ribs unrolled."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array, Volume

PIXEL_MM, AIR_HU = 1.0, -1000
SPINE_HALF_WIDTH_MM, BODY_DEPTH_MM, SPINE_SMOOTHING_MM = 55, 15, 12
# The ribs' surface is fitted on a grid this coarse, and smoothed over about a rib's height.
RIB_CELL_MM, RIB_SMOOTHING_MM, GAP_SMOOTHING_MM = 3.0, (3, 5), (15, 20)
AXIS_BEFORE_SPINE_MM, BESIDE_RIBS_MM = 35, 25
# Thin, since a thick slab's cortex would hide a lytic lesion in the marrow.
SLAB_MM = (-1.5, 0, 1.5)


@dataclass(frozen=True)
class Unrolled:
    """A picture with the head at the top. `points` has the LPS position of each pixel of `hu`."""

    hu: Array
    points: Array


def straightened_spine(ct: Volume, spine: Volume) -> list[Unrolled]:
    """Cut along the vertebral bodies: from the side with the front at the left, and then from the front."""
    points = _points_of(spine)
    line, across = _spine_line(points, _heights(points)), np.arange(-SPINE_HALF_WIDTH_MM, SPINE_HALF_WIDTH_MM, PIXEL_MM)
    left, back = np.eye(3)[:2]
    # The bodies are left of the middle in the first, to make room for the spinous processes.
    side = line[:, None] + (across + 20)[:, None] * back
    return [_sampled(ct, side, left), _sampled(ct, line[:, None] + across[:, None] * left, back)]


def unrolled_ribs(ct: Volume, ribs: Volume, spine: Volume) -> list[Unrolled]:
    """Open the rib cage at the sternum, and lay it flat with the patient's right at the left."""
    points = _points_of(ribs)
    heights = _heights(points)
    # The axis follows the spine, so that a scoliosis does not push one side's ribs together.
    axis = _spine_line(_points_of(spine), heights) - [0, AXIS_BEFORE_SPINE_MM, 0]
    x, y, _ = (points - axis[((heights[0] - points[:, 2]) / PIXEL_MM).astype(int)]).T
    radii = np.hypot(x, y)
    angles = np.linspace(-np.pi, np.pi, round(2 * np.pi * np.median(radii) / PIXEL_MM))
    shape = len(heights), len(angles)

    cells = np.ceil(np.multiply(shape, PIXEL_MM / RIB_CELL_MM)).astype(int)
    places, span = (-points[:, 2], np.arctan2(x, y)), [(-heights[0], -heights[-1]), (-np.pi, np.pi)]
    sums = np.array([np.histogram2d(*places, cells, span, weights=weights)[0] for weights in (radii, None)])
    near, far = (
        ndimage.gaussian_filter(sums, (0, *np.divide(mm, RIB_CELL_MM))) for mm in (RIB_SMOOTHING_MM, GAP_SMOOTHING_MM)
    )
    # Each rib has its own radius; between ribs their neighbours' holds, and far from any the usual one.
    total, weight = near + 0.02 * far + 1e-5 * np.array([np.median(radii), 1])[:, None, None]
    away_mm = ndimage.distance_transform_edt(sums[1] == 0, RIB_CELL_MM)
    radius, away_mm = (
        ndimage.zoom(coarse, shape / cells, order=1, mode="nearest", grid_mode=True)
        for coarse in (total / weight, away_mm)
    )

    outward = np.column_stack([np.sin(angles), np.cos(angles), np.zeros_like(angles)])
    picture = _sampled(ct, axis[:, None] + radius[..., None] * outward, outward)
    picture.hu[away_mm > BESIDE_RIBS_MM] = AIR_HU
    return [picture]


def _points_of(mask: Volume) -> Array:
    return mask.to_physical(np.argwhere(mask.array))


def _spine_line(spine: Array, heights: Array) -> Array:
    """Give the middle of the vertebral bodies at each height, from the points of the spine."""
    middles = []
    for z in _heights(spine)[::-5]:
        if len(slab := spine[abs(spine[:, 2] - z) <= SPINE_SMOOTHING_MM]):
            front = np.percentile(slab[:, 1], 3)
            middles.append((np.median(slab[slab[:, 1] <= front + 2 * BODY_DEPTH_MM, 0]), front + BODY_DEPTH_MM, z))
    *sideways, known = np.transpose(middles)
    line = np.column_stack([np.interp(heights, known, along) for along in sideways])
    return np.column_stack([ndimage.gaussian_filter1d(line, SPINE_SMOOTHING_MM / PIXEL_MM, 0, mode="nearest"), heights])


def _heights(points: Array) -> Array:
    return np.arange(points[:, 2].max() + PIXEL_MM, points[:, 2].min() - 2 * PIXEL_MM, -PIXEL_MM)


def _sampled(ct: Volume, points: Array, normal: Array) -> Unrolled:
    layers = [
        ndimage.map_coordinates(
            ct.array, np.moveaxis(ct.to_index(points + depth * normal), -1, 0), np.float32, order=1, cval=AIR_HU
        )
        for depth in SLAB_MM
    ]
    return Unrolled(np.mean(layers, axis=0), points)
