"""The skeleton from the front and from the side, with findings marked on it, as inline SVG."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from lungworkup.bone.measure import Lesion
from lungworkup.bone.sites import bones_of
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.regrid import nearest_along_axes
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.appearance import Colour, css
from lungworkup.schema.bone import COLOURS

SHOWN_HU = (80, 1300)
SLICES_AT_ONCE = 8
MARGIN_MM = 15
LUNG_TINT = np.array([0.16, 0.24, 0.3])
# By the axis that is projected away: the caption, and the letters at the left and right edges.
VIEWS = {1: ("From the front", "R", "L"), 2: ("From the left", "A", "P")}


@dataclass(frozen=True)
class Projection:
    svg: str
    caption: str
    width_mm: float
    font_size: float


@dataclass(frozen=True)
class Mark:
    """A finding to ring and label. `anchor` is the id of its section in the page."""

    label: str
    anchor: str
    mask: Volume
    diameter_mm: float
    colour: Colour


def mark_of(number: int, lesion: Lesion, prefix: str = "") -> Mark:
    return Mark(
        f"{prefix}{number}", f"l{number}", lesion.mask, lesion["longest_diameter_mm"], COLOURS[lesion["status"]]
    )


def projections(
    scan: Scan, marks: Sequence[Mark], lungs: Volume | None = None, letters_across: int = 36
) -> list[Projection]:
    """Draw both views. The mask `lungs` is tinted, and `letters_across` sets the size of the labels."""
    bones = bones_of(scan)
    shown = [crop_to_bbox(bones), *([crop_to_bbox(lungs)] if lungs else []), *(mark.mask for mark in marks)]
    corners = [mask.corners() for mask in shown if mask.array.size]
    if not corners:
        return []
    indices, margin = scan.hu.to_index(np.concatenate(corners)), MARGIN_MM / scan.hu.spacing
    low, high = np.clip([indices.min(axis=0) - margin, indices.max(axis=0) + margin], 0, scan.hu.shape).astype(int)
    ct = scan.hu.crop(tuple(map(slice, low, high)))
    pictures = _projected(ct, bones.with_array(ndimage.maximum_filter(bones.array, 3)))
    return [_with_marks(ct, _coloured(ct, pictures[axis], axis, lungs), axis, marks, letters_across) for axis in VIEWS]


def _coloured(ct: Volume, picture: Array, axis: int, lungs: Volume | None) -> Array:
    colours = np.repeat(255 * picture[..., None] ** 0.8, 3, axis=2)
    if lungs is None:
        return colours
    depth_mm = ndimage.gaussian_filter(np.pad(lungs.array.sum(axis) * lungs.spacing[axis], 1), 0.7)
    rows, columns = (
        np.arange(ct.shape[n]) * ct.spacing[n] / lungs.spacing[n] + lungs.to_index(ct.to_physical([0, 0, 0]))[n] + 1
        for n in (0, 3 - axis)
    )
    depth_mm = ndimage.map_coordinates(depth_mm, np.meshgrid(rows[::-1], columns, indexing="ij"), order=1)
    tint = (1 - np.exp(-depth_mm / 60))[..., None] * LUNG_TINT
    return np.asarray(colours + tint * (255 - colours))


def _projected(ct: Volume, bones: Volume) -> dict[int, Array]:
    """Project the bones: half the brightest voxel, for thin ribs, and half a radiograph, for depth."""
    parts: dict[int, list[Array]] = {axis: [] for axis in VIEWS}
    for start in range(0, ct.shape[0], SLICES_AT_ONCE):
        slab = ct.crop((slice(start, start + SLICES_AT_ONCE), slice(0, None), slice(0, None)))
        density = (slab.array.astype(np.float32).clip(*SHOWN_HU) - SHOWN_HU[0]) * nearest_along_axes(bones, slab)
        for axis, rows in parts.items():
            absorbed = 1 - np.exp(-density.sum(axis) * ct.spacing[axis] / 12_000)
            rows.append((density.max(axis) / np.ptp(SHOWN_HU) + absorbed) / 2)
    return {axis: np.concatenate(rows)[::-1] for axis, rows in parts.items()}


def _with_marks(ct: Volume, colours: Array, axis: int, marks: Sequence[Mark], letters_across: int) -> Projection:
    (caption, left, right), across = VIEWS[axis], 3 - axis
    width, height = ct.size_mm[across], ct.size_mm[0]
    labels: list[tuple[float, float]] = []
    rings, size = [], max(ct.size_mm) / letters_across
    for mark in marks:
        colour, box = mark.colour, ct.box_around(mark.mask)
        under, inside = colours[::-1][box[0], box[across]], mark.mask.array.any(axis)
        under[inside] = 0.35 * under[inside] + 0.65 * 255 * np.array(colour)
        position = (ct.to_index(mark.mask.corners().mean(axis=0)) + 0.5) * ct.spacing
        x, y, radius = position[across], height - position[0], mark.diameter_mm / 2 + size / 3
        labels.append(_label_place(x, y, radius, size, (width, height), labels))
        label_x, label_y = labels[-1]
        rings.append(
            f'<a href="#{mark.anchor}"><circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="transparent" '
            f'stroke="{css(colour)}" stroke-width="{size / 12:.2f}"/><text x="{label_x:.1f}" '
            f'y="{label_y:.1f}" style="fill:{css(colour)}">{mark.label}</text></a>'
        )
    encoded = io.BytesIO()
    Image.fromarray(colours.astype(np.uint8)).save(encoded, "PNG")
    svg = (
        f'<svg viewBox="0 0 {width:.1f} {height:.1f}" role="img" aria-label="The skeleton {caption.lower()}">'
        f'<image width="{width:.1f}" height="{height:.1f}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}"/>{"".join(rings)}'
        f'<text x="{size:.1f}" y="{height - size:.1f}">{left}</text>'
        f'<text x="{width - size:.1f}" y="{height - size:.1f}">{right}</text></svg>'
    )
    return Projection(svg, caption, width, size)


def _label_place(
    x: float, y: float, radius: float, size: float, extent: tuple[float, float], taken: Sequence[tuple[float, float]]
) -> tuple[float, float]:
    """Choose the first place around a ring that is in the picture and clear of the other labels."""
    turns = np.radians([0, 180, -45, 45, -135, 135, -90, 90])
    around = np.column_stack([(radius + 0.9 * size) * np.cos(turns), (radius + 0.6 * size) * np.sin(turns) + size / 3])
    places = np.clip(around + np.array([x, y]), size, np.subtract(extent, [size, 0]))
    overlaps = (np.abs(places[:, None] - np.reshape(taken, (-1, 2))) < [1.6 * size, size]).all(axis=2).sum(axis=1)
    is_clipped = (places != around + np.array([x, y])).any(axis=1)
    label_x, label_y = places[np.argmin(overlaps + is_clipped)]
    return float(label_x), float(label_y)
