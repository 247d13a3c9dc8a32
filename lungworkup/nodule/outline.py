"""From a click in a tumour, or a line across it, to its outline."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.segmenter.prompts import Prompt
from lungworkup.nodule.segmenter.sightings import (
    CLICK_TOLERANCE_MM,
    LOOK_VIEWS,
    VIEWS,
    Network,
    Sighting,
    look,
)
from lungworkup.nodule.segmenter.windows import (
    FAR_LOOK_MM,
    MASS_LOOK_MM,
    NEAR_LOOK_MM,
    SMALL,
    Window,
    distance_from,
    fitted_window,
)
from lungworkup.schema.errors import InputError, NoNoduleError

MIDDLE_LOOK_MM = 1.4
# The far look is too coarse to be believed below the first, or to overrule the near one below the second.
FAR_LOOK_SMALLEST_MM, LARGE_NODULE_MM = 10, 18
# Likewise for the look at a mass. A smaller image, such as a crop, does not get it.
MASS_MM, MASS_IMAGE_MM = 34, 80
LEAST_PEAK_LOGIT = 1.5
LARGE_MASS_MM, MASS_TOLERANCE_MM = 50, 6
SHORTEST_LINE_MM, LONGEST_LINE_MM = 1, 300
# A line through one section is a little shorter than the whole tumour.
LINE_TO_EXTENT = 1.1


def check_inside(ct: Volume, point: ArrayLike) -> None:
    if not ct.contains(point):
        corners = ct.corners()
        spans = ", ".join(f"{axis} {at.min():.0f} to {at.max():.0f}" for axis, at in zip("xyz", corners.T, strict=True))
        raise InputError(f"The point {as_typed(point)} is outside the image, which spans {spans} in LPS millimetres.")


def outline_at(ct: Volume, point: ArrayLike, network: Network) -> Volume:
    """Outline the tumour at an LPS point, on the canonical CT's own voxels."""
    check_inside(ct, point)
    click = ct.nearest_voxel(point)
    mask = _outline_from(ct, click, network)
    if mask is None and (second_try := _further_in(ct, click)) is not None:
        mask = _outline_from(ct, second_try, network)
    if mask is None:
        raise NoNoduleError(f"There is no nodule at {as_typed(point)}.")
    return mask


def outline_of_size(ct: Volume, centre: ArrayLike, diameter_mm: float, network: Network) -> Volume:
    """Outline a small nodule whose middle and size are known, in a fifth of a click's time if one look is sure."""
    click = ct.nearest_voxel(centre)
    window = fitted_window(click, diameter_mm, ct.spacing, SMALL)
    sighting = look(ct, window, click[None], network, LOOK_VIEWS) if diameter_mm < LARGE_NODULE_MM else None
    if sighting and sighting.is_sure and not sighting.is_cut_off and (mask := sighting.on_scan(ct)).array.size:
        return mask
    return outline_at(ct, centre, network)


def outline_across(ct: Volume, start: ArrayLike, end: ArrayLike, network: Network) -> Volume:
    """Outline the tumour that a line between two LPS points spans. Where none is seen, give the ball on that line."""
    ends = np.array([start, end], float)
    check_inside(ct, ends.mean(axis=0))
    length_mm = float(np.linalg.norm(ends[1] - ends[0]))
    if not SHORTEST_LINE_MM <= length_mm <= LONGEST_LINE_MM:
        raise InputError(
            f"The line from {as_typed(start)} to {as_typed(end)} is {length_mm:.3g} mm long, and one across a tumour "
            f"is {SHORTEST_LINE_MM} to {LONGEST_LINE_MM} mm."
        )
    # Rounded, so that the last digits of a file's geometry do not move the window.
    line = np.round(ct.to_index(ends), 2)
    window = fitted_window(np.rint(line.mean(axis=0)), length_mm * LINE_TO_EXTENT, ct.spacing, SMALL)
    first = look(ct, window, line, network, LOOK_VIEWS)
    sighting = first and (_close_up(ct, first, network, line) or first)
    if sighting and sighting.extent_mm > length_mm / 2 and (mask := sighting.on_scan(ct)).array.size:
        return mask
    return ball(ct, ends.mean(axis=0), length_mm / 2)


def ball(ct: Volume, centre: ArrayLike, radius_mm: float) -> Volume:
    """The CT's voxels within a distance of an LPS point, and always the one that holds it."""
    middle = ct.nearest_voxel(centre)
    grid = ct.around(ct.crop(tuple(slice(at, at + 1) for at in middle)), radius_mm)
    offsets = (np.ogrid[tuple(map(slice, grid.shape))][n] - at for n, at in enumerate(grid.to_index(centre)))
    inside = np.asarray(sum((offset * step) ** 2 for offset, step in zip(offsets, ct.spacing, strict=True)))
    inside = inside <= radius_mm**2
    inside[tuple(grid.nearest_voxel(centre))] = True
    return crop_to_bbox(grid.with_array(inside))


@lru_cache(maxsize=1)
def warm_up(network: Network) -> None:
    """Let the network choose its kernels, so that the first click is as quick as the rest."""
    for size, views in ((SMALL, LOOK_VIEWS), *VIEWS.items()):
        network.logits(np.zeros((size,) * 3), 1, Prompt(), views=views)


def as_typed(point: ArrayLike) -> str:
    return ",".join(f"{value:.1f}" for value in np.asarray(point, float))


def _outline_from(ct: Volume, click: Array, network: Network) -> Volume | None:
    for located, tolerance_mm in _located(ct, click, network):
        sighting = located and _close_up(ct, located, network)
        if sighting is None or sighting.distance_mm(click) > tolerance_mm or sighting.logits.max() <= LEAST_PEAK_LOGIT:
            continue
        if (mask := sighting.on_scan(ct)).array.size:
            return mask
    return None


def _located(ct: Volume, click: Array, network: Network) -> Iterator[tuple[Sighting | None, float]]:
    """Yield what the click may mean, the likeliest first, with how far from the click its outline may end."""
    mass = _locate_mass(ct, click, network)
    if mass and mass.extent_mm >= LARGE_MASS_MM:
        yield mass, MASS_TOLERANCE_MM
    yield _locate_nodule(ct, click, network), np.inf
    # From afar, two neighbours look like one small mass, so the closer looks come first.
    if mass and mass.extent_mm < LARGE_MASS_MM:
        yield mass, MASS_TOLERANCE_MM


def _locate_mass(ct: Volume, click: Array, network: Network) -> Sighting | None:
    if not network.knows_masses or ct.size_mm[1:].min() < MASS_IMAGE_MM:
        return None
    mass = look(ct, Window(click, MASS_LOOK_MM, SMALL, ct.spacing), click[None], network, LOOK_VIEWS)
    if mass is None or mass.extent_mm < MASS_MM or mass.logits.max() <= LEAST_PEAK_LOGIT:
        return None
    # A click near the edge of a mass shows only part of it.
    window = fitted_window(mass.centre, mass.likely_extent_mm, ct.spacing, SMALL)
    return look(ct, window, mass.core[None], network, LOOK_VIEWS)


def _locate_nodule(ct: Volume, click: Array, network: Network) -> Sighting | None:
    """From within a large nodule, the near look may see only tissue, or take a lobule for the whole."""

    def look_at(voxel_mm: float, centre: Array = click) -> Sighting | None:
        return look(ct, Window(centre, voxel_mm, SMALL, ct.spacing), click[None], network, LOOK_VIEWS)

    near = look_at(NEAR_LOOK_MM)
    far = look_at(FAR_LOOK_MM, near.centre if near and near.is_cut_off else click)
    if near is None or not near.is_sure:
        return far if far and far.extent_mm >= FAR_LOOK_SMALLEST_MM else near or look_at(MIDDLE_LOOK_MM)
    if far and far.extent_mm >= LARGE_NODULE_MM and (near.is_cut_off or (far.is_sure and far.holds(near.core))):
        return far
    return near


def _further_in(ct: Volume, click: Array) -> Array | None:
    """Step a little towards denser tissue, for a click on a nodule's faint rim. None in plain lung."""
    window, middle = Window(click, 0.8, 9, ct.spacing), np.full(3, 4)
    density = np.clip(window.cut(ct.array), -900, 0) + 900
    if density[4, 4, 4] < 200:
        return None
    towards = ndimage.center_of_mass(density**2 * (distance_from(middle, 9) <= 4)) - middle
    length = float(np.linalg.norm(towards))
    return window.scan_index(middle + towards / length * CLICK_TOLERANCE_MM / 0.8) if length > 0.2 else None


def _close_up(ct: Volume, sighting: Sighting, network: Network, line: Array | None = None) -> Sighting | None:
    """Centre and scale the window on the tumour, and widen it while the tumour runs out of it."""
    for _ in range(3):
        window = fitted_window(sighting.centre, sighting.likely_extent_mm, ct.spacing)
        closer = look(ct, window, sighting.core[None] if line is None else line, network, VIEWS[window.size])
        if closer is None or not closer.is_cut_off:
            return closer
        sighting = closer
    return sighting
