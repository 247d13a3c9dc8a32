"""A slice through a nodule, with its outline and calipers, as inline SVG."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from lungworkup.images.masks import edge_points, resample_mask
from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Box, Volume, axial_affine
from lungworkup.nodule.measure import Nodule
from lungworkup.schema.appearance import (
    ATTENTION_COLOUR,
    LUNG_LEVEL_HU,
    LUNG_WIDTH_HU,
    css,
    field_of_view_mm,
    trace_colour,
)
from lungworkup.schema.measurements import PART_SOLID
from lungworkup.schema.pleura import ARC, PleuralFindings
from lungworkup.schema.prediction import Attention
from lungworkup.schema.results import PLANES, Caliper

PIXELS_PER_VOXEL, ENOUGH_PIXELS = 3, 400
SECTION_PIXELS = 160
NEAR_PLANE_MM = 2.5
# How much of a nodule the picture of a pleural line shows on each side of that line.
BESIDE_TRACE_MM = 30
LONG_RULER_FROM_MM = 100
# Width and level, in HU.
Window = tuple[float, float]
LUNG_WINDOW: Window = (LUNG_WIDTH_HU, LUNG_LEVEL_HU)
MEDIASTINAL_WINDOW: Window = (400, 40)
# The letters at the left and top edges.
EDGES = {"axial": ("R", "A"), "coronal": ("R", "S"), "sagittal": ("A", "S")}


@dataclass(frozen=True, eq=False)
class _View:
    """One slice as radiologists hang it. Positions in it are millimetres from the centre of its first voxel."""

    grid: Volume
    axis: int
    window: Window = LUNG_WINDOW

    def plane(self, array: Array) -> Array:
        section = array.take(0, self.axis)
        return section if self.axis == 0 else section[::-1]

    @property
    def pixel_mm(self) -> Array:
        return np.delete(self.grid.spacing, self.axis)[::-1]

    def xy(self, point: Sequence[float]) -> Array:
        row, column = np.delete(self.grid.to_index(point), self.axis)
        return np.array([column, row if self.axis == 0 else self.grid.shape[0] - 1 - row]) * self.pixel_mm


def slice_svg(ct: Volume, nodule: Nodule, calipers: dict[str, Caliper], side_mm: float | None = None) -> str:
    """Draw the slice of the calipers, which are keyed by their CSS class."""
    first, side = next(iter(calipers.values())), side_mm or side_for(nodule)
    view = _slice(ct, ct.box_around(nodule.segment.mask, side / 2), first.plane, first.middle)
    lines = [_line(view, caliper, style, side / 60) for style, caliper in calipers.items()]
    middle = view.xy(nodule.findings.centre)
    return _svg(view, nodule, lines, middle, side, f"{first.plane} slice", _letters(first.plane))


def mediastinal_svg(ct: Volume, nodule: Nodule, caliper: Caliper) -> str:
    """Draw a caliper's slice in the window that tells a tumour from vessels, fat, fluid and the chest wall."""
    side, mask = side_for(nodule), nodule.segment.mask
    view = _slice(ct, ct.box_around(mask, side / 2), caliper.plane, caliper.middle, MEDIASTINAL_WINDOW)
    label = f"{caliper.plane} slice in a mediastinal window"
    middle = view.xy(nodule.findings.centre)
    return _svg(view, None, [_edge(view, mask, "outline")], middle, side, label, _letters(caliper.plane))


def side_for(nodule: Nodule) -> float:
    """Choose a field of view, in mm, that shows the whole nodule in every plane."""
    reach_mm = np.abs(nodule.segment.mask.corners() - nodule.findings.centre).max()
    return max(field_of_view_mm(nodule["long_axis_mm"]), 2.2 * float(reach_mm))


def place_svg(ct: Volume, point: Sequence[float], side_mm: float) -> str:
    """Draw the axial slice through a point where no nodule is, with a ring around the point."""
    view = _slice(
        ct, ct.box_around(Volume(np.ones((1, 1, 1)), axial_affine([1] * 3, point)), side_mm / 2), "axial", point
    )
    (x, y), radius = view.xy(point), side_mm / 6
    ring = f'<path class="place" d="M{x:.2f} {y - radius:.2f}a{radius:.2f} {radius:.2f} 0 1 0 .01 0"/>'
    return _svg(view, None, [ring], view.xy(point), side_mm, "axial slice", _letters("axial"))


def outline_svg(ct: Volume, mask: Volume, plane: str, through: Sequence[float], side_mm: float, window: Window) -> str:
    """Draw a slice with any outline."""
    view = _slice(ct, ct.box_around(mask, side_mm / 2), plane, through, window)
    return _svg(
        view, None, [_edge(view, mask, "outline")], view.xy(through), side_mm, f"{plane} slice", _letters(plane)
    )


def _slice(ct: Volume, box: Box, plane: str, through: Sequence[float], window: Window = LUNG_WINDOW) -> _View:
    axis = PLANES.index(plane)
    level = int(ct.nearest_voxel(through)[axis])
    return _View(ct.crop((*box[:axis], slice(level, level + 1), *box[axis + 1 :])), axis, window)


def _letters(plane: str) -> str:
    return '<text x="4" y="52">{}</text><text x="50" y="6.5">{}</text>'.format(*EDGES[plane])


def pleura_svg(ct: Volume, nodule: Nodule, pleura: PleuralFindings, name: str) -> tuple[str, list[str]]:
    """Draw the plane in which a trace was measured. Returns the picture, and the names of all traces in it."""
    origin, right, down = np.array(pleura.plane_of(name, nodule.findings.centre))
    normal = np.cross(right, down)
    trace, outline = np.array(pleura.traces[name]), edge_points(nodule.segment.mask)
    if name != ARC:  # a tag or an indentation would be lost beside a whole mass
        outline = outline[np.linalg.norm(outline - origin, axis=1) < BESIDE_TRACE_MM + np.ptp(trace, axis=0).max() / 2]
    in_plane = (np.concatenate([trace, outline]) - origin) @ np.column_stack([right, down])
    low, high = in_plane.min(axis=0), in_plane.max(axis=0)
    side = max(field_of_view_mm(0), 1.6 * float((high - low).max()))
    middle = origin + (low + high) / 2 @ [right, down]
    affine = np.eye(4)
    affine[:3] = np.column_stack(
        [normal, *np.array([down, right]) * side / SECTION_PIXELS, middle - side / 2 * (right + down)]
    )
    grid = Volume(np.empty((1, SECTION_PIXELS + 1, SECTION_PIXELS + 1)), affine)
    view = _View(grid.with_array(resampled(ct, grid, outside=-1350)), 0)
    traces = {
        shown: points
        for shown, points in pleura.traces.items()
        if np.abs((points - origin) @ normal).max() < NEAR_PLANE_MM or shown == name
    }
    lines = []
    for shown, points in traces.items():
        path = "L".join(f"{x:.2f} {y:.2f}" for x, y in map(view.xy, points))
        lines.append(f'<path style="stroke:{css(trace_colour(shown))};stroke-width:2px" d="M{path}"/>')
    return _svg(view, nodule, lines, view.xy(middle), side, "measuring plane"), list(traces)


def attention_svg(ct: Volume, nodule: Nodule, attention: Attention) -> str:
    """Draw the axial slice through the centre, tinted where the network looked."""
    side, level = side_for(nodule), int(ct.nearest_voxel(nodule.findings.centre)[0])
    view = _View(ct.crop((slice(level, level + 1), *ct.box_around(nodule.segment.mask, side / 2)[1:])), 0)
    heat = resampled(Volume(np.array(attention["voxels"], float), np.array(attention["affine"])), view.grid, outside=0)
    tint = Image.new("RGBA", heat.shape[:0:-1], css(ATTENTION_COLOUR))
    tint.putalpha(Image.fromarray(np.rint(view.plane(heat) * 1.5).astype(np.uint8)))
    return _svg(view, nodule, [_placed(view, tint)], view.xy(nodule.findings.centre), side, "attention map")


def _svg(
    view: _View, nodule: Nodule | None, lines: list[str], middle: Array, side: float, label: str, letters: str = ""
) -> str:
    left, top = middle - side / 2
    ruler_mm = 10 if side < LONG_RULER_FROM_MM else 50
    parts = [_image(view), _edge(view, nodule.segment.mask, "outline") if nodule else ""]
    if nodule and nodule["type"] == PART_SOLID and nodule.segment.solid:
        parts.append(_edge(view, nodule.segment.solid, "solid"))
    return (
        f'<svg viewBox="0 0 100 100" role="img" aria-label="{label}"><rect width="100" height="100"/>'
        f'<g transform="scale({100 / side:.5f}) translate({-left:.3f} {-top:.3f})">{"".join(parts + lines)}</g>'
        f'{letters}<path class="ruler" d="M96 96h{-100 * ruler_mm / side:.2f}"/>'
        f'<text x="{min(96 - 50 * ruler_mm / side, 89):.1f}" y="93.5">{ruler_mm} mm</text></svg>'
    )


def _image(view: _View) -> str:
    width, level = view.window
    grey = np.clip((view.plane(view.grid.array).astype(float) - level) / width + 0.5, 0, 1)
    return _placed(view, Image.fromarray(np.rint(grey * 255).astype(np.uint8)))


def _placed(view: _View, image: Image.Image) -> str:
    (x, y), (width, height) = -view.pixel_mm / 2, view.pixel_mm * image.size
    encoded = io.BytesIO()
    # Some PDF viewers do not smooth a picture that they enlarge.
    scale = min(PIXELS_PER_VOXEL, math.ceil(ENOUGH_PIXELS / max(image.size)))
    enlarged = image.resize((image.width * scale, image.height * scale), Image.Resampling.BICUBIC)
    enlarged.save(encoded, "PNG", compress_level=1)
    return (
        f'<image x="{x:.3f}" y="{y:.3f}" width="{width:.3f}" height="{height:.3f}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}"/>'
    )


def _edge(view: _View, mask: Volume, style: str) -> str:
    inside = np.pad(view.plane(resample_mask(mask, view.grid)), 1)
    dx, dy = view.pixel_mm
    level = (f"M{(x - 1.5) * dx:.2f} {(y - 0.5) * dy:.2f}h{dx:.2f}" for y, x in np.argwhere(np.diff(inside, axis=0)))
    upright = (f"M{(x - 0.5) * dx:.2f} {(y - 1.5) * dy:.2f}v{dy:.2f}" for y, x in np.argwhere(np.diff(inside, axis=1)))
    return f'<path class="{style}" d="{"".join(level)}{"".join(upright)}"/>'


def _line(view: _View, caliper: Caliper, style: str, tick_mm: float) -> str:
    start, end = view.xy(caliper.start), view.xy(caliper.end)
    tick = (end - start)[::-1] * [1, -1] * tick_mm / caliper.length_mm
    strokes = ((start, end), (start - tick, start + tick), (end - tick, end + tick))
    path = "".join(f"M{a[0]:.2f} {a[1]:.2f}L{b[0]:.2f} {b[1]:.2f}" for a, b in strokes)
    return f'<path class="{style}" d="{path}"/>'
