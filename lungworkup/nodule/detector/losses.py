"""The batches and losses of the detector's two stages. A batch depends only on its random generator."""

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn.functional import softplus

from lungworkup.images.volume import Array
from lungworkup.networks.device import fastest_precision
from lungworkup.nodule.detector.augment import NEAREST_EDGE_MM, cut_short, random_axes
from lungworkup.nodule.detector.examples import RIM_MM
from lungworkup.nodule.detector.inference import MIRRORS, Detector
from lungworkup.nodule.detector.network import CELL, TYPICAL_DIAMETER_MM
from lungworkup.nodule.detector.sampler import Sampler, Spots
from lungworkup.nodule.detector.windows import CLASSIFIER_SIZE, Windows, classifier_voxel_mm
from lungworkup.schema.errors import InputError

WINDOW, WIDE_WINDOW = 48, 72
MISS_COST = 4
MOST_NEIGHBOURS = 5
MINED_PER_LITRE, MOST_MINED = 200, 1500
# The chance that a nodule in a crop's surroundings has no outline.
UNLABELLED_SHARE = 0.1
# How often a classifier's window is cut short. With the crops' own edges, it is as often for nodules as for the rest.
CUT_NODULES, CUT_SCANS = 0.63, 0.3


def candidate_loss(network: nn.Module, sampler: Sampler, batch: int, rng: Generator) -> torch.Tensor:
    """A quarter each: pasted nodules, real ones, and windows anywhere in whole scans and in crops."""
    is_wide = rng.random() < 0.2
    size, count = (WIDE_WINDOW, max(batch // 36, 1)) if is_wide else (WINDOW, max(batch // 12, 1))
    copies = sampler.copies(rng, count, mass_share=0.5 * is_wide)
    spots = copies + sampler.nodules(rng, count)
    spots += sampler.anywhere(rng, count, whole=True) + sampler.anywhere(rng, count, whole=False)
    bank, total = sampler.bank, len(spots)
    axes = random_axes(rng, np.ones(total))
    shifts = rng.uniform(-1, 1, (total, 3)) * np.maximum((size - spots.diameters[:, None]) / 2 - 6, 2)
    windows = Windows(spots.sources, spots.centres + np.einsum("wij,wj->wi", axes, shifts), axes)
    nearest = np.maximum(spots.diameters / 2, NEAREST_EDGE_MM)
    limits = cut_short(rng, bank.limits(windows), spots.centres, nearest, np.full(total, 0.4))
    # Without neighbours, the network learns that a nodule is always alone, and thins out among metastases.
    crowd = [
        sampler.neighbours(rng, spots[: rng.integers(1, 2 * count + 1)])
        for _ in range(rng.integers(MOST_NEIGHBOURS + 1))
    ]
    inputs, is_of_use = sampler.cut(rng, windows, size, limits, copies, crowd)
    logits, log_sizes = _run(network, inputs).unbind(1)

    cells = bank.positions(windows, size, CELL)
    balls = bank.per_window(_balls(sampler, spots, crowd))
    distances = (cells[:, None] - balls[:, :, :3]).norm(dim=2)
    is_seen = bank.within(cells, limits)
    is_background = is_seen & (distances > balls[:, :, 3] / 2 + RIM_MM).all(dim=1)
    false_alarms = (logits.sigmoid() ** 2 * softplus(logits) * is_background).sum() / total

    is_nodule = bank.per_window(spots.nodules >= 0) * is_of_use[:, None, None, None]
    core = (distances[:, 0] < (0.2 * balls[:, 0, 3]).clamp(min=CELL)) * is_seen * is_nodule
    core = core / core.sum(dim=(1, 2, 3), keepdim=True).clamp(min=1)
    diameters = np.maximum(spots.diameters, 1) / np.cbrt(np.abs(np.linalg.det(axes)))
    size_errors = (log_sizes - bank.per_window(np.log(diameters / TYPICAL_DIAMETER_MM))).abs()
    return false_alarms + (core * (MISS_COST * softplus(-logits) + 2 * size_errors)).sum() / total


def _balls(sampler: Sampler, spots: Spots, crowd: list[Spots]) -> Array:
    """For each window, its own spot and then the nodules nearest to it. Those that are none have no extent."""
    balls = np.full((len(spots), 9, 4), -10.0 * RIM_MM)
    balls[:, 0, :3], balls[:, 0, 3] = spots.centres, np.where(spots.nodules >= 0, spots.diameters, balls[:, 0, 3])
    for row, source, centre in zip(balls, spots.sources, spots.centres, strict=True):
        known = sampler.examples[source].known
        nearest = known[np.linalg.norm(known[:, :3] - centre, axis=1).argsort()[: len(row) - 1]]
        row[1 : 1 + len(nearest)] = nearest
    pasted = np.full((len(spots), len(crowd), 4), -10.0 * RIM_MM)
    for number, others in enumerate(crowd):
        pasted[: len(others), number] = np.column_stack([others.centres, others.diameters])
    return np.concatenate([balls, pasted], axis=1)


def mine_hard_negatives(detector: Detector, sampler: Sampler) -> tuple[Spots, Array]:
    """What the candidate network takes for nodules and are none, and the chance of drawing each.

    Whole scans and crops get half of the draws each, and within them the likelier mistakes get more.
    """
    found = []
    for source, example in enumerate(sampler.examples):
        most = min(round(MINED_PER_LITRE * example.field.levels.array.size / 1e6) + 1, MOST_MINED)
        candidates = detector.propose(example.field, most, -np.inf)
        from_edge = np.minimum(candidates.centres, np.array(example.field.levels.shape) - 1 - candidates.centres).min(
            axis=1
        )
        candidates = candidates[example.is_off_nodules(candidates.centres) & (from_edge >= NEAREST_EDGE_MM)]
        found.append(
            (np.full(len(candidates.logits), source), candidates.centres, candidates.diameters, candidates.logits)
        )
    sources, centres, diameters, logits = map(np.concatenate, zip(*found, strict=True))
    if not len(logits):
        raise InputError("The scans show too little around their nodules to learn what is not one.")
    chances = np.zeros(len(logits))
    for group in (sampler.is_whole[sources], ~sampler.is_whole[sources]):
        ranks = np.argsort(np.argsort(-logits[group]))
        weights = (ranks + 0.01 * len(ranks) + 1) ** -0.75
        chances[group] = weights / weights.sum()
    return Spots(sources, centres, diameters, np.full(len(sources), -1)), chances / chances.sum()


def classifier_loss(
    classifiers: nn.ModuleList,
    sampler: Sampler,
    negatives: tuple[Spots, Array],
    hidden_from: Array,
    batch: int,
    rng: Generator,
) -> torch.Tensor:
    """`hidden_from` gives for each example the classifier that must not learn from it, or −1."""
    count, (pool, chances) = max(batch // 12, 1), negatives
    copies = sampler.copies(rng, count, mass_share=0.15)
    spots = copies + sampler.nodules(rng, 3 * count) + pool[rng.choice(len(pool), 8 * count, p=chances)]
    bank, total, is_nodule = sampler.bank, len(spots), spots.nodules >= 0
    in_crop = ~sampler.is_whole[spots.sources]
    # The candidate network candidates and sizes a nodule only roughly.
    centres = spots.centres + rng.normal(size=(total, 3)) * np.maximum(0.07 * spots.diameters * is_nodule, 0.7)[:, None]
    axes = random_axes(rng, classifier_voxel_mm(spots.diameters * np.exp(rng.normal(0, 0.15, total))))
    windows = Windows(spots.sources, centres, axes)
    shares = np.where(is_nodule, CUT_NODULES, np.where(in_crop, 0, CUT_SCANS))
    limits = cut_short(rng, bank.limits(windows), centres, np.maximum(0.4 * spots.diameters, NEAREST_EDGE_MM), shares)
    inputs, is_of_use = sampler.cut(rng, windows, CLASSIFIER_SIZE, limits, copies)

    logits = torch.stack(
        [_run(classifier, inputs.flip(mirror)) for classifier, mirror in zip(classifiers, MIRRORS, strict=False)]
    )
    learns = hidden_from[spots.sources] != np.arange(len(classifiers))[:, None]
    labels, doubts, weights = (
        bank.per_window(values)[..., 0, 0, 0] for values in (is_nodule, UNLABELLED_SHARE * in_crop + 1e-6, learns)
    )
    # Bounded in a crop, so that a plain nodule without an outline is not learnt as none.
    as_background = -torch.log((-logits).sigmoid() + doubts * logits.sigmoid())
    losses = labels * softplus(-logits) + (1 - labels) * as_background
    return (losses * weights * is_of_use).mean()


def _run(network: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    with fastest_precision(inputs.device):
        return network(inputs.contiguous(memory_format=torch.channels_last_3d)).float()
