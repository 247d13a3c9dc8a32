"""The skeleton from the front and from the side, with its lesions, as inline SVG."""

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
from lungworkup.schema.appearance import css
from lungworkup.schema.bone import COLOURS

SHOWN_HU = (80, 1300)
SLICES_AT_ONCE = 8
MARGIN_MM = 15
# By the axis that is projected away: the caption, and the letters at the left and right edges.
VIEWS = {1: ("From the front", "R", "L"), 2: ("From the left", "A", "P")}


@dataclass(frozen=True)
class Projection:
    svg: str
    caption: str
    width_mm: float
    font_size: float


def projections(scan: Scan, numbered: Sequence[tuple[int, Lesion]]) -> list[Projection]:
    bones = bones_of(scan)
    corners = [
        mask.corners() for mask in (crop_to_bbox(bones), *(lesion.mask for _, lesion in numbered)) if mask.array.size
    ]
    if not corners:
        return []
    indices, margin = scan.hu.to_index(np.concatenate(corners)), MARGIN_MM / scan.hu.spacing
    low, high = np.clip([indices.min(axis=0) - margin, indices.max(axis=0) + margin], 0, scan.hu.shape).astype(int)
    ct = scan.hu.crop(tuple(map(slice, low, high)))
    pictures = _projected(ct, bones.with_array(ndimage.maximum_filter(bones.array, 3)))
    return [_with_lesions(ct, pictures[axis], axis, numbered) for axis in VIEWS]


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


def _with_lesions(ct: Volume, picture: Array, axis: int, numbered: Sequence[tuple[int, Lesion]]) -> Projection:
    (caption, left, right), across = VIEWS[axis], 3 - axis
    width, height = ct.size_mm[across], ct.size_mm[0]
    colours = np.repeat(255 * picture[..., None] ** 0.8, 3, axis=2)
    marks, size = [], max(ct.size_mm) / 36
    for number, lesion in numbered:
        colour, box = COLOURS[lesion["status"]], ct.box_around(lesion.mask)
        under, inside = colours[::-1][box[0], box[across]], lesion.mask.array.any(axis)
        under[inside] = 0.35 * under[inside] + 0.65 * 255 * np.array(colour)
        position = (ct.to_index(lesion.centre) + 0.5) * ct.spacing
        x, y, radius = position[across], height - position[0], lesion["longest_diameter_mm"] / 2 + size / 3
        label_x = x + (radius + 0.8 * size) * (1 if x < width - radius - 2 * size else -1)
        marks.append(
            f'<a href="#l{number}"><circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="transparent" '
            f'stroke="{css(colour)}" stroke-width="{size / 12:.2f}"/><text x="{label_x:.1f}" '
            f'y="{max(y + size / 3, size):.1f}" style="fill:{css(colour)}">{number}</text></a>'
        )
    encoded = io.BytesIO()
    Image.fromarray(colours.astype(np.uint8)).save(encoded, "PNG")
    svg = (
        f'<svg viewBox="0 0 {width:.1f} {height:.1f}" role="img" aria-label="The skeleton {caption.lower()}">'
        f'<image width="{width:.1f}" height="{height:.1f}" preserveAspectRatio="none" '
        f'href="data:image/png;base64,{base64.b64encode(encoded.getvalue()).decode()}"/>{"".join(marks)}'
        f'<text x="{size:.1f}" y="{height - size:.1f}">{left}</text>'
        f'<text x="{width - size:.1f}" y="{height - size:.1f}">{right}</text></svg>'
    )
    return Projection(svg, caption, width, size)
