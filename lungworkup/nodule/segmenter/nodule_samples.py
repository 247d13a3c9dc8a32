"""Training windows around outlined nodules, in their own surroundings."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.segmenter import augment
from lungworkup.nodule.segmenter.examples import NoduleExample
from lungworkup.nodule.segmenter.windows import (
    FAR_LOOK_MM,
    LARGE,
    MASS_LOOK_MM,
    NEAR_LOOK_MM,
    SMALL,
    Window,
    distance_from,
    fitted_voxel_mm,
)

MISS_MM = 2.5
LARGE_NODULE_MM = 13


@dataclass(frozen=True, eq=False)
class Sample:
    """A window and the outline that its click should give. Without a click, every mass is outlined."""

    hu: Array
    mask: Array
    click: Array | None
    voxel_mm: float


class NoduleSamples:
    def __init__(self, nodules: list[NoduleExample]) -> None:
        self._nodules = nodules
        weights = np.array([nodule.weight for nodule in nodules])
        large = np.array([nodule.extent_mm >= LARGE_NODULE_MM for nodule in nodules])
        self._weights = {SMALL: weights, LARGE: weights * large if large.any() else weights}

    def draw(self, size: int, rng: Generator, *, close_up: bool) -> Sample:
        """A close-up is centred on a nodule and scaled to it. Any other window is centred on its click."""
        kind = rng.random()
        if kind < 0.25 and not close_up:
            sample = self._miss(size, rng)
        elif kind > 0.91:
            sample = self._part_solid(size, rng, close_up)
        else:
            sample = self._hit(size, rng, close_up)
        if rng.random() < 0.1:
            sample = self.with_neighbour(sample, rng)
        hu, mask = sample.hu, sample.mask
        if rng.random() < 0.07:
            hu = augment.cavitate(hu, mask, rng)
        if rng.random() < 0.08:
            hu, mask = augment.thicken(hu, mask, max(round(rng.uniform(3, 5.5) / sample.voxel_mm), 1), rng)
        return replace(sample, hu=augment.vary_scanner(hu, rng), mask=mask)

    def _nodule(self, size: int, rng: Generator) -> NoduleExample:
        return self._nodules[rng.choice(len(self._nodules), p=self._weights[size] / self._weights[size].sum())]

    def _hit(self, size: int, rng: Generator, close_up: bool = False) -> Sample:
        is_first_look = not close_up
        # From its edge, a large nodule is the easiest to mistake for the wall or a vessel.
        nodule = self._nodule(LARGE if is_first_look and rng.random() < 0.55 else size, rng)
        spacing = nodule.ct.spacing
        click = rng.choice(nodule.voxels)
        if is_first_look:
            far = nodule.extent_mm > 15 and rng.random() < 0.5
            voxel_mm = FAR_LOOK_MM * rng.uniform(0.65, 1.1) if far else NEAR_LOOK_MM * rng.uniform(0.8, 1.2)
            if nodule.extent_mm > 50:
                voxel_mm = rng.uniform(FAR_LOOK_MM, MASS_LOOK_MM * 1.1)
            click = centre = click + rng.normal(0, 0.25, 3) / spacing
        else:
            zoom = np.exp(rng.uniform(-0.25, 0.3)) if rng.random() < 0.4 else 1
            voxel_mm = fitted_voxel_mm(nodule.extent_mm, size, spacing) * zoom
            centre = np.rint(nodule.centre + rng.uniform(-3, 3, 3) * voxel_mm / spacing)
            if rng.random() < 0.7:
                click = nodule.voxels[rng.integers(len(nodule.voxels), size=8)].mean(axis=0)
        window = Window(centre, voxel_mm, size, spacing, augment.random_rotation(rng))
        return Sample(window.cut(nodule.ct.array), window.cut(nodule.mask) >= 0.5, window.window_index(click), voxel_mm)

    def _part_solid(self, size: int, rng: Generator, close_up: bool) -> Sample:
        """A real nodule as the core of a made one. LIDC has few, and a click on a core must take the whole."""
        nodule = self._nodule(rng.choice([SMALL, SMALL, size]), rng)
        spacing, extent_mm = nodule.ct.spacing, min(nodule.extent_mm * rng.uniform(1.25, 3.5), 45)
        middle = nodule.centre + _in_ball(rng) * max(extent_mm - nodule.extent_mm, 0) / 3 / spacing
        click = rng.choice(nodule.voxels) if rng.random() < 0.6 else middle + _in_ball(rng) * extent_mm / 2 / spacing
        if not close_up:
            far = extent_mm > 18 and rng.random() < 0.3
            centre, voxel_mm = click, (FAR_LOOK_MM if far else NEAR_LOOK_MM) * rng.uniform(0.75, 1.1)
        else:
            centre, voxel_mm = (
                middle + rng.uniform(-2, 2, 3),
                fitted_voxel_mm(extent_mm * rng.uniform(0.8, 1.2), size, spacing),
            )
        window = Window(centre, voxel_mm, size, spacing, augment.random_rotation(rng))
        from_centre = distance_from(window.window_index(middle), size) * voxel_mm / (extent_mm / 2)
        hu, mask = augment.add_ground_glass(
            window.cut(nodule.ct.array), window.cut(nodule.mask) >= 0.5, from_centre, rng
        )
        return self._clicked(hu, mask, window.window_index(click), voxel_mm, rng) or self._hit(size, rng, close_up)

    @staticmethod
    def _clicked(hu: Array, mask: Array, click: Array, voxel_mm: float, rng: Generator) -> Sample | None:
        """With that click if it lies in the mask, and otherwise with any that does."""
        if not mask.any():
            return None
        is_inside = mask[distance_from(click, len(mask)) < 1.2].any()
        return Sample(hu, mask, click if is_inside else rng.choice(np.argwhere(mask)), voxel_mm)

    def _miss(self, size: int, rng: Generator) -> Sample:
        """A click beside a nodule. Its outline is empty."""
        nodule = self._nodule(size, rng)
        ct, far = nodule.ct, rng.random() < 0.15
        taken = np.concatenate([nodule.voxels, nodule.other_nodules])
        click = point_off_nodules(ct, taken, nodule.voxels, rng.choice([5, 12, 20]), rng)
        if click is None:
            return self._hit(size, rng)
        voxel_mm = FAR_LOOK_MM * rng.uniform(0.6, 1.1) if far else NEAR_LOOK_MM * rng.uniform(0.65, 1.2)
        shift = rng.uniform(-2, 2, 3) * (rng.random() < 0.4)
        window = Window(click + shift / ct.spacing, voxel_mm, size, ct.spacing, augment.random_rotation(rng))
        hu = window.cut(ct.array)
        return Sample(hu, np.zeros(hu.shape, bool), window.window_index(click), voxel_mm)

    def with_neighbour(self, sample: Sample, rng: Generator) -> Sample:
        """Add a second nodule close by, which must be left out unless it is the one clicked."""
        assert sample.click is not None
        size, donor = len(sample.hu), self._nodule(LARGE if sample.voxel_mm > 1.2 else SMALL, rng)
        span = min(donor.extent_mm / sample.voxel_mm, size / 2)
        taken = sample.mask | (distance_from(sample.click, size) < 2)
        direction = rng.normal(size=3)
        direction /= np.linalg.norm(direction)
        edge = (np.argwhere(taken) - size // 2) @ direction
        offset = direction * (edge.max(initial=0) + span * 0.45 + rng.uniform(0.5, 5))
        donor_hu, donor_mask = self._donor(donor, size, span, offset, rng)
        if (ndimage.binary_dilation(donor_mask) & taken).any():
            return sample
        hu, neighbour = augment.paste(sample.hu, donor_hu, donor_mask)
        if rng.random() < 0.25 and neighbour.sum() > 0.8 * donor_mask.sum():
            return replace(sample, hu=hu, mask=neighbour, click=rng.choice(np.argwhere(neighbour)))
        return replace(sample, hu=hu)

    @staticmethod
    def _donor(nodule: NoduleExample, size: int, span: float, offset: Array, rng: Generator) -> tuple[Array, Array]:
        """The nodule scaled to `span` voxels, at `offset` from the middle of a window."""
        window = Window(nodule.centre, nodule.extent_mm / span, size, nodule.ct.spacing, augment.random_rotation(rng))
        window = replace(window, centre=window.scan_index(size // 2 - offset))
        return window.cut(nodule.ct.array), window.cut(nodule.mask) >= 0.5


def _in_ball(rng: Generator) -> Array:
    direction = rng.normal(size=3)
    return direction / np.linalg.norm(direction) * rng.random() ** (1 / 3)


def point_off_nodules(
    ct: Volume, nodule_voxels: Array, anchors: Array, reach_mm: float, rng: Generator
) -> Array | None:
    # Plain lung is quickly learnt, so most of these clicks go to vessels and the wall.
    lowest_hu = -500 if rng.random() < 0.55 else -np.inf
    for attempt in range(60):
        offset = rng.uniform(-reach_mm, reach_mm, 3) / ct.spacing
        point = np.clip(rng.choice(anchors) + np.rint(offset).astype(int), 0, np.array(ct.shape) - 1)
        if attempt < 40 and ct.array[tuple(point)] < lowest_hu:
            continue
        if np.linalg.norm((nodule_voxels - point) * ct.spacing, axis=1).min(initial=np.inf) >= MISS_MM:
            return point
    return None
