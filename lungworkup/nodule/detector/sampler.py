"""Draws training windows: on real nodules, anywhere in the lungs, and on nodules pasted there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from lungworkup.images.volume import Array
from lungworkup.nodule.detector import augment
from lungworkup.nodule.detector.examples import Example
from lungworkup.nodule.detector.windows import Bank, Windows, as_hu, network_input

MASS_RANGE_MM = (25, 60)
LARGEST_NEIGHBOUR_MM, NEIGHBOUR_GAP_MM = 20, (2, 20)
LEAST_MASS_DONOR_MM, LEAST_HAZE_MM = 12, 7


@dataclass(frozen=True)
class Spots:
    """Balls in the examples' fields. `nodules` says which target each is, or is a copy of, if any."""

    sources: Array
    centres: Array
    diameters: Array
    nodules: Array

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, which: Array | slice) -> "Spots":
        return Spots(*(values[which] for values in vars(self).values()))

    def __add__(self, other: "Spots") -> "Spots":
        return Spots(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Sampler:
    def __init__(self, examples: list[Example], device: torch.device) -> None:
        self.examples = examples
        self.bank = Bank([example.field.levels.array for example in examples], device)
        self.is_whole = np.array([example.is_whole for example in examples])
        targets = [target for example in examples for target in example.targets]
        self._opacities = Bank([target.opacity for target in targets], device)
        self._corners = np.array([target.corner for target in targets])
        self._weights = np.array([target.weight for target in targets])
        self._nodules = Spots(
            np.repeat(np.arange(len(examples)), [len(example.targets) for example in examples]),
            np.array([target.centre for target in targets]),
            np.array([target.diameter for target in targets]),
            np.arange(len(targets)),
        )
        self._lung = [_lung_points(example) for example in examples]

    def nodules(self, rng: Generator, count: int, least_mm: float = 0) -> Spots:
        diameters = self._nodules.diameters
        weights = self._weights * (diameters >= min(least_mm, diameters.max()))
        return self._nodules[rng.choice(len(weights), count, p=weights / weights.sum())]

    def anywhere(self, rng: Generator, count: int, *, whole: bool) -> Spots:
        """In the lungs of whole scans, or in crops; or in the other kind, for a cohort that lacks this one."""
        is_wanted = self.is_whole == whole
        weights = np.sqrt(self.bank.shapes.prod(axis=1)) * (is_wanted if is_wanted.any() else 1)
        sources = rng.choice(len(weights), count, p=weights / weights.sum())
        centres = np.reshape([self._lung[source][rng.integers(len(self._lung[source]))] for source in sources], (-1, 3))
        return Spots(sources, centres + rng.uniform(-2, 2, (count, 3)), np.zeros(count), np.full(count, -1))

    def copies(self, rng: Generator, count: int, mass_share: float) -> Spots:
        """Choose places in whole scans for copies of nodules, some enlarged to masses that no crop can show."""
        hosts, masses = self.anywhere(rng, count, whole=True), rng.binomial(count, mass_share)
        donors = self.nodules(rng, count - masses) + self.nodules(rng, masses, LEAST_MASS_DONOR_MM)
        diameters = np.concatenate([donors.diameters[: count - masses], rng.uniform(*MASS_RANGE_MM, masses)])
        return Spots(hosts.sources, hosts.centres, diameters, donors.nodules)

    def neighbours(self, rng: Generator, spots: Spots) -> Spots:
        """Copies of nodules that lie near the spots without touching them, as metastases do."""
        donors, directions = self.nodules(rng, len(spots)), rng.normal(size=(len(spots), 3))
        diameters = np.minimum(donors.diameters, LARGEST_NEIGHBOUR_MM)
        distances = (spots.diameters + diameters) / 2 + rng.uniform(*NEIGHBOUR_GAP_MM, len(spots))
        offsets = directions * (distances / np.linalg.norm(directions, axis=1))[:, None]
        return Spots(spots.sources, spots.centres + offsets, diameters, donors.nodules)

    def cut(
        self, rng: Generator, windows: Windows, size: int, limits: Array, copies: Spots, crowd: Sequence[Spots] = ()
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Give the networks' input and which windows are of use. `copies` and `crowd` go into the first windows."""
        positions, count = self.bank.positions(windows, size), len(copies)
        hu = as_hu(self.bank.values(windows.sources, positions))
        is_of_use = torch.ones(len(hu), dtype=torch.bool, device=hu.device)
        hu[:count], is_of_use[:count] = self._pasted(rng, hu[:count], windows, copies)
        for others in crowd:
            hu[: len(others)], _ = self._pasted(rng, hu[: len(others)], windows, others)
        return network_input(augment.vary_scanner(rng, hu, self.bank), self.bank.within(positions, limits)), is_of_use

    def _pasted(
        self, rng: Generator, host: torch.Tensor, windows: Windows, copies: Spots
    ) -> tuple[torch.Tensor, torch.Tensor]:
        donors, count = self._nodules[copies.nodules], len(copies)
        to_donor = augment.random_axes(rng, donors.diameters / copies.diameters)
        middles = donors.centres + np.einsum("wij,wj->wi", to_donor, windows.centres[:count] - copies.centres)
        positions = self.bank.positions(Windows(donors.sources, middles, to_donor @ windows.axes[:count]), len(host[0]))
        donor = as_hu(self.bank.values(donors.sources, positions))
        opacity = self._opacities.values(
            donors.nodules, positions - self.bank.per_window(self._corners[donors.nodules])
        )
        # A thinned copy of a solid nodule stands in for ground glass, which is scarce.
        can_thin = (copies.diameters > LEAST_HAZE_MM) & (rng.random(count) < 0.25)
        density = np.where(can_thin, rng.uniform(0.3, 0.6, count), 1)
        return augment.paste(host, donor, opacity / 255, self.bank.per_window(density))


def _lung_points(example: Example) -> Array:
    levels, from_lung = example.field.levels, example.field.from_lung
    if from_lung is None:
        return np.argwhere(np.ones(-(-np.array(levels.shape) // 8), bool)) * 8.0 + (np.array(levels.shape) - 1) % 8 / 2
    return levels.to_index(from_lung.to_physical(np.argwhere(from_lung.array == 0)))
