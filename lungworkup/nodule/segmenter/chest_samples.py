"""Training windows in whole chests: pasted tumours of every size, and all that is no tumour."""

import numpy as np
from numpy.random import Generator

from lungworkup.images.masks import largest_part
from lungworkup.images.volume import Array
from lungworkup.nodule.segmenter import augment
from lungworkup.nodule.segmenter.examples import Donor, Host
from lungworkup.nodule.segmenter.nodule_samples import Sample, point_off_nodules
from lungworkup.nodule.segmenter.pasting import PastedTumour, add_pneumonia, place_tumour, render
from lungworkup.nodule.segmenter.windows import (
    FAR_LOOK_MM,
    MASS_LOOK_MM,
    NEAR_LOOK_MM,
    Window,
    distance_from,
    fitted_voxel_mm,
)

SITE_SHARES = {"lung": 0.1, "wall": 0.2, "hilum": 0.27, "mediastinum": 0.28, "diaphragm": 0.15}
# The quantiles of the pasted tumours' size, evenly spaced.
EXTENTS_MM = (7, 20, 28, 36, 45, 55, 67, 81, 97, 116, 155)
# With a smaller share of its shape left, a tumour is mostly a cast of the lung.
LEAST_ROOM = 0.5


class ChestSamples:
    def __init__(self, hosts: list[Host], donors: list[Donor]) -> None:
        self._hosts, self._donors = hosts, donors
        weights = np.array([donor.weight for donor in donors])
        self._shares = weights / weights.sum()

    def close_up(self, size: int, rng: Generator) -> Sample:
        tumour, points = self._tumour(rng)
        ct = tumour.host.ct
        extent_mm = np.ptp(points, axis=0).max() + tumour.extent_mm / 12
        voxel_mm = fitted_voxel_mm(extent_mm * np.exp(rng.uniform(-0.3, 0.25)), size, ct.spacing)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2 + rng.normal(0, 1.8, 3) * voxel_mm
        window = _window(tumour.host, centre, voxel_mm, size, rng)
        hu, mask = _rendered(tumour, window, rng)
        if not mask.any():
            return self.close_up(size, rng)
        voxels = np.argwhere(mask)
        return Sample(hu, mask, voxels[rng.integers(len(voxels), size=rng.choice([1, 8, 8]))].mean(axis=0), voxel_mm)

    def first_look(self, size: int, rng: Generator) -> Sample:
        """Centred on a click in a tumour, or just beside one."""
        tumour, points = self._tumour(rng)
        # From deep within a mass, a close look sees only tissue, and could not tell it from the liver.
        looks = [MASS_LOOK_MM] * 2 + [FAR_LOOK_MM] * bool(tumour.extent_mm < 75) * 2
        voxel_mm = rng.choice(looks + [NEAR_LOOK_MM] * bool(tumour.extent_mm < 30)) * rng.uniform(0.8, 1.15)
        point = rng.choice(points) + rng.normal(0, 0.2 if rng.random() < 0.15 else 0.03, 3) * tumour.extent_mm
        hu, mask = _rendered(tumour, _window(tumour.host, point, voxel_mm, size, rng), rng)
        click = np.full(3, size // 2)
        is_hit = mask[distance_from(click, size) * voxel_mm < max(3, 1.1 * voxel_mm)].any()
        return Sample(hu, mask & is_hit, click, voxel_mm)

    def miss(self, size: int, rng: Generator) -> Sample:
        """A click on the wall, heart, liver, a vessel or plain lung. Its outline is empty."""
        host = self._hosts[rng.integers(len(self._hosts))]
        anchors = host.ct.nearest_voxel(rng.choice(host.sites[_site(host, rng)], 8)[:, 0])
        click = point_off_nodules(host.ct, host.nodule_voxels, anchors, rng.choice([12, 25, 60]), rng)
        if click is None:
            return self.first_look(size, rng)
        voxel_mm = rng.choice([NEAR_LOOK_MM, FAR_LOOK_MM, MASS_LOOK_MM], p=[0.3, 0.3, 0.4]) * rng.uniform(0.65, 1.15)
        window = _window(host, host.ct.to_physical(click), voxel_mm, size, rng)
        hu = augment.vary_scanner(augment.vary_patient(window.cut(host.ct.array), rng), rng)
        return Sample(hu, np.zeros(hu.shape, bool), np.full(3, size // 2), voxel_mm)

    def unprompted(self, size: int, rng: Generator) -> Sample:
        """A part of a chest as the search for masses sees it, with or without a tumour."""
        voxel_mm = MASS_LOOK_MM * rng.uniform(0.8, 1.15)
        tumour, _ = self._tumour(rng, smallest_mm=22)
        host = tumour.host
        window = _window(host, tumour.centre + rng.uniform(-0.3, 0.3, 3) * size * voxel_mm, voxel_mm, size, rng)
        if rng.random() < 0.7:
            hu, mask = _rendered(tumour, window, rng)
        else:
            hu, mask = augment.vary_patient(window.cut(host.ct.array), rng), np.zeros((size,) * 3, bool)
            if rng.random() < 0.5:
                hu = add_pneumonia(host, window.placed(hu, host.ct), rng)
            hu = augment.vary_scanner(hu, rng)
        own = np.rint(window.window_index(host.nodule_voxels[::5])).astype(int)
        mask[tuple(own[np.all((own >= 0) & (own < size), axis=1)].T)] = True
        return Sample(hu, mask, None, voxel_mm)

    def _tumour(self, rng: Generator, smallest_mm: float = 0) -> tuple[PastedTumour, Array]:
        """Draw a tumour that has room where it lies, with points spread through it."""
        wanted_mm = max(np.interp(rng.uniform(0, len(EXTENTS_MM) - 1), range(len(EXTENTS_MM)), EXTENTS_MM), smallest_mm)
        while True:
            host = self._hosts[rng.integers(len(self._hosts))]
            donors = [self._donors[n] for n in rng.choice(len(self._donors), 3, p=self._shares)]
            donors.sort(key=lambda donor: abs(np.log(donor.extent_mm / wanted_mm)) + rng.uniform(0, 0.8))
            # Much enlarged, a tumour's own texture and edge would be too smooth.
            own_texture = rng.random() < (0.7 if wanted_mm < 1.3 * donors[0].extent_mm else 0.08)
            count = 1 if own_texture or wanted_mm < 30 else rng.integers(1, 4)
            tumour = place_tumour(host, donors[:count], _site(host, rng), wanted_mm, rng, own_texture=own_texture)
            points, room = tumour.sample_points()
            if room > LEAST_ROOM:
                return tumour, points
            wanted_mm = max(wanted_mm * 0.95, EXTENTS_MM[0])


def _site(host: Host, rng: Generator) -> str:
    shares = np.array([SITE_SHARES[site] for site in host.sites])
    return str(rng.choice(list(host.sites), p=shares / shares.sum()))


def _window(host: Host, centre: Array, voxel_mm: float, size: int, rng: Generator) -> Window:
    rotation = augment.random_rotation(rng) if voxel_mm < 1.1 else augment.upright_distortion(rng)
    return Window(host.ct.to_index(centre), voxel_mm, size, host.ct.spacing, rotation)


def _rendered(tumour: PastedTumour, window: Window, rng: Generator) -> tuple[Array, Array]:
    ct = tumour.host.ct
    plain = window.placed(augment.vary_patient(window.cut(ct.array), rng), ct)
    collapse = tumour.extent_mm > 25 and rng.random() < 0.2
    hu, mask = render(tumour, plain, rng, collapse=collapse, effusion=rng.random() < 0.2)
    mask = largest_part(mask)
    if rng.random() < 0.08:
        hu = augment.cavitate(hu, mask, rng)
    if rng.random() < 0.25 and (slice_voxels := round(rng.uniform(3, 8) / window.voxel_mm)) > 1:
        hu, mask = augment.thicken(hu, mask, slice_voxels, rng)
    return augment.vary_scanner(hu, rng), mask
