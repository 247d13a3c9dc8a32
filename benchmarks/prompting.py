"""A simulated reader, who clicks in a tumour, draws its longest axial line, and corrects the largest error."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.distance import cdist

from lungworkup.images.masks import depth_mm, dice, resample_mask
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.outline import outline_across, outline_at
from lungworkup.nodule.outline_corrections import box_around_all, corrected_outline
from lungworkup.nodule.segmenter.sightings import Network
from lungworkup.schema.errors import NoNoduleError

CORRECTIONS = 3
HEADINGS = "Clicks refused | Click | Click and 3 corrections | Line | Line and 3 corrections"


@dataclass(frozen=True)
class PromptedDice:
    """A refused click has a Dice of zero. The corrections follow the first click, or the line if that was refused."""

    clicks: list[float]
    corrected_click: float
    line: float
    corrected_line: float


def prompted_dice(ct: Volume, truth: Volume, network: Network, clicks: int, rng: Generator) -> PromptedDice:
    outlines = [
        clicked(ct, point, network) for point in truth.to_physical(rng.choice(np.argwhere(truth.array), clicks))
    ]
    across = outline_across(ct, *longest_axial_line(truth), network)
    return PromptedDice(
        [dice(outline, truth) if outline else 0 for outline in outlines],
        dice(corrected(ct, outlines[0] or across, truth, network), truth),
        dice(across, truth),
        dice(corrected(ct, across, truth, network), truth),
    )


def table_cells(scores: list[PromptedDice]) -> str:
    clicks = np.concatenate([score.clicks for score in scores])
    others = np.mean([[score.corrected_click, score.line, score.corrected_line] for score in scores], axis=0)
    return " | ".join(
        [f"{np.sum(clicks == 0)} of {len(clicks)}", *(f"{mean:.3f}" for mean in (clicks.mean(), *others))]
    )


def clicked(ct: Volume, point: Array, network: Network) -> Volume | None:
    try:
        return outline_at(ct, point, network)
    except NoNoduleError:
        return None


def longest_axial_line(mask: Volume) -> tuple[Array, Array]:
    """Between the centres of the two voxels of one slice that lie farthest apart. At least a voxel long."""
    is_edge = mask.array & (np.diff(np.pad(mask.array, [(0, 0), (0, 0), (1, 1)]).astype(int), 2) != 0)
    lines = []
    for level in np.flatnonzero(is_edge.any(axis=(1, 2))):
        points = mask.to_physical(np.insert(np.argwhere(is_edge[level]), 0, level, axis=1))
        distances = cdist(points, points)
        lines.append((distances.max(), *points[list(np.unravel_index(distances.argmax(), distances.shape))]))
    _, start, end = max(lines, key=lambda line: line[0])
    return start, end


def largest_error(ct: Volume, outline: Volume, truth: Volume) -> list[float] | None:
    """The correction at the voxel that lies deepest in what is missed or in what is too much."""
    grid = ct.crop(box_around_all(ct, [outline, truth]))
    outlined, true = resample_mask(outline, grid), resample_mask(truth, grid)
    errors = (outlined & ~true, true & ~outlined)
    depths = np.stack([depth_mm(error, grid.spacing) + 0.01 * error * _bulk(error, grid) for error in errors])
    include, *voxel = np.unravel_index(depths.argmax(), depths.shape)
    return [*grid.to_physical(voxel), int(include)] if depths.any() else None


def _bulk(error: Array, grid: Volume) -> Array:
    """Among voxels of one depth, prefer those with the most error around them."""
    return ndimage.gaussian_filter(error.astype(np.float32), 2 / grid.spacing, mode="constant")


def corrected(ct: Volume, outline: Volume, truth: Volume, network: Network) -> Volume:
    corrections = []
    for _ in range(CORRECTIONS):
        if correction := largest_error(ct, outline, truth):
            corrections.append(correction)
            outline = corrected_outline(ct, outline, corrections, network)
    return outline
