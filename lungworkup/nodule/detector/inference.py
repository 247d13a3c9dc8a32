"""A trained detector, ready to run."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage, special
from torch import nn
from torch.nn.functional import pad

from lungworkup.images.volume import Array
from lungworkup.model_file import Card, kept_until_changed, refusing_damage
from lungworkup.networks.device import best_device, has_native_bfloat16
from lungworkup.networks.weights import read_model, weights_of
from lungworkup.nodule.detector.field import Field
from lungworkup.nodule.detector.network import CELL, CLASSIFIERS, STRIDE, TYPICAL_DIAMETER_MM, Networks
from lungworkup.nodule.detector.windows import CLASSIFIER_SIZE, Bank, Windows, as_hu, classifier_voxel_mm, network_input
from lungworkup.schema.errors import InputError

KIND = "detector"
BUNDLED = Path(__file__).with_name("detector.safetensors")
MOST_CANDIDATES, LEAST_PROPOSAL_LOGIT = 600, -2.0
CROWD, END_REACH_MM = 20, 24
# One classifier's glance at one view dismisses most candidates, and only the others are worth twelve looks.
LEAST_GLANCE_LOGIT = -1.0
# Among many nodules, the glance is also enough for those that it puts this far above the threshold.
PLAIN_MARGIN_LOGIT = 0.7
MIRRORS = ((), (-3, -2, -1), (-1,), (-3, -2))
# These bound the memory.
SLAB_MM, OVERLAP_MM, BATCH = 168, 24, 16
DIAMETER_RANGE_MM = (3, 80)
MASS_SHRINKAGE, MASS_RANGE_MM = 3, (26, 100)
NEIGHBOURS = np.array(list(product((-1, 0, 1), repeat=3)))


@dataclass(frozen=True)
class Candidates:
    """Balls in a field, in its voxels."""

    centres: Array
    diameters: Array
    logits: Array

    def __getitem__(self, which: Array | slice) -> "Candidates":
        return Candidates(self.centres[which], self.diameters[which], self.logits[which])

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def suppress_non_maxima(self, most: int) -> "Candidates":
        """The best first, without those that lie within a better one."""
        remaining, kept = np.argsort(-self.logits, kind="stable"), list[int]()
        while len(remaining) and len(kept) < most:
            kept.append(best := remaining[0])
            distances = np.linalg.norm(self.centres[remaining] - self.centres[best], axis=1)
            remaining = remaining[distances > max(self.diameters[best] / 2, 2 * CELL)]
        return self[np.array(kept, int)]


class Detector:
    def __init__(self, networks: Networks, threshold: float = 0.5) -> None:
        self.threshold = threshold
        self._device = best_device()
        self._dtype = torch.bfloat16 if has_native_bfloat16(self._device) else torch.float32
        self._networks = deepcopy(networks)
        self._networks.fold_batch_norms()
        self._networks.to(self._device, self._dtype, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]

    def search(self, field: Field, classifiers: Sequence[int] = range(CLASSIFIERS)) -> Candidates:
        """The candidates that may hold a nodule or a mass, the best first."""
        candidates = self._scored(field, classifiers)
        if len((sure := candidates[special.expit(candidates.logits) >= self.threshold]).logits) >= CROWD:
            # Among many nodules the candidate network overlooks some, which it sees once the others are gone.
            candidates += self._scored(field, classifiers, field.without(sure.centres, sure.diameters))
        for level in field.open_ends:
            candidates += self._cut_by_end(field, level, classifiers)
        if min(field.levels.shape) >= MASS_RANGE_MM[0]:
            # Shrunk, a mass looks like the nodules that the networks know best.
            shrunk = self._scored(field.shrunk(MASS_SHRINKAGE), classifiers)
            centres = shrunk.centres * MASS_SHRINKAGE + (MASS_SHRINKAGE - 1) / 2
            masses = Candidates(centres, shrunk.diameters * MASS_SHRINKAGE, shrunk.logits)
            candidates += masses[(masses.diameters >= MASS_RANGE_MM[0]) & (masses.diameters <= MASS_RANGE_MM[1])]
        return candidates.suppress_non_maxima(MOST_CANDIDATES)

    def _cut_by_end(self, field: Field, level: int, classifiers: Sequence[int]) -> Candidates:
        found = self._scored(field.mirrored_at(level, END_REACH_MM), classifiers)
        depths = np.abs(found.centres[:, 0] - END_REACH_MM)
        centres = np.column_stack([level + depths * (-1 if level else 1), found.centres[:, 1:]])
        return replace(found, centres=centres)[depths < np.minimum(found.diameters / 2, len(field.levels.array) - 1)]

    def _scored(self, field: Field, classifiers: Sequence[int], proposed_in: Field | None = None) -> Candidates:
        """The candidate network and the classifiers have half the say each."""
        candidates = self.propose(proposed_in or field, MOST_CANDIDATES, LEAST_PROPOSAL_LOGIT)
        bank = Bank([field.levels.array], self._device)
        glanced = (candidates.logits + self._classify(bank, candidates, classifiers[:1], MIRRORS[:1])) / 2
        is_plain = special.expit(glanced - PLAIN_MARGIN_LOGIT) >= self.threshold
        is_plain &= is_plain.sum() >= CROWD
        doubtful = candidates[(glanced > LEAST_GLANCE_LOGIT) & ~is_plain]
        logits = (doubtful.logits + self._classify(bank, doubtful, classifiers, MIRRORS)) / 2
        return replace(candidates, logits=glanced)[is_plain] + replace(doubtful, logits=logits)

    def propose(self, field: Field, most: int, least_logit: float) -> Candidates:
        logits, log_sizes = self._maps(field.levels.array)
        cells = np.argwhere((logits > least_logit) & (logits == ndimage.maximum_filter(logits, 3)))
        around = np.clip(cells[:, None] + NEIGHBOURS, 0, np.array(logits.shape) - 1)
        shares = special.softmax(special.log_expit(logits[tuple(around.T)].T), axis=1)
        centres = (shares[..., None] * around).sum(axis=1) * CELL + (CELL - 1) / 2
        diameters = np.clip(TYPICAL_DIAMETER_MM * np.exp(log_sizes[tuple(cells.T)]), *DIAMETER_RANGE_MM)
        candidates = Candidates(
            np.minimum(centres, np.array(field.levels.shape) - 1), diameters, logits[tuple(cells.T)]
        )
        return candidates[field.reaches_lung(candidates.centres, diameters)].suppress_non_maxima(most)

    @torch.inference_mode()
    def _maps(self, levels: Array) -> Array:
        slabs = []
        for start in range(0, len(levels), SLAB_MM):
            first = max(start - OVERLAP_MM, 0)
            slab = torch.from_numpy(levels[first : start + SLAB_MM + OVERLAP_MM]).to(self._device)
            padding = [side for length in slab.shape[::-1] for side in (0, -length % STRIDE)]
            maps = self._run(self._networks.proposer, pad(network_input(as_hu(slab)), padding)[None])[0]
            slabs.append(maps[:, (start - first) // CELL :][:, : SLAB_MM // CELL])
        depth, height, width = (-(-length // CELL) for length in levels.shape)
        return np.concatenate(slabs, axis=1)[:, :depth, :height, :width]

    @torch.inference_mode()
    def _classify(
        self, bank: Bank, candidates: Candidates, classifiers: Sequence[int], mirrors: Sequence[tuple[int, ...]]
    ) -> Array:
        logits, count = np.zeros(len(candidates.logits)), BATCH // len(mirrors)
        for start in range(0, len(logits), count):
            some = candidates[start : start + count]
            axes = np.eye(3) * classifier_voxel_mm(some.diameters)[:, None, None]
            windows = Windows(np.zeros(len(axes), int), some.centres, axes)
            positions = bank.positions(windows, CLASSIFIER_SIZE)
            is_seen = bank.within(positions, bank.limits(windows))
            inputs = network_input(as_hu(bank.values(windows.sources, positions)), is_seen)
            views = torch.cat([inputs.flip(mirror) for mirror in mirrors])
            outputs = [self._run(self._networks.judges[classifier], views) for classifier in classifiers]
            logits[start : start + count] = np.reshape(outputs, (-1, len(axes))).mean(axis=0)
        return logits

    def _run(self, network: nn.Module, inputs: torch.Tensor) -> Array:
        return network(inputs.to(self._dtype, memory_format=torch.channels_last_3d)).float().cpu().numpy()


def read_networks(path: str | Path) -> tuple[Networks, Card]:
    weights, card = read_model(path, KIND)
    networks = Networks()
    if any(name not in weights or weights[name].shape != own.shape for name, own in weights_of(networks).items()):
        raise InputError(f"{path} is damaged, or its weights do not fit the detector's networks.")
    networks.load_state_dict(weights, strict=False)
    with refusing_damage(path):
        if not 0 <= (threshold := float(card["threshold"])) <= 1:
            raise ValueError(threshold)
    return networks, card | {"threshold": threshold}


def load_detector(path: str | Path | None = None) -> Detector:
    return _kept(path or BUNDLED)


def _read(path: Path) -> Detector:
    networks, card = read_networks(path)
    return Detector(networks, card["threshold"])


_kept = kept_until_changed(_read)
