"""Trains the proposer and then the judges, and sets the threshold on scans that a judge has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import special
from torch import nn

from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device
from lungworkup.networks.training import fit
from lungworkup.nodule.detector.examples import Example
from lungworkup.nodule.detector.inference import Detector
from lungworkup.nodule.detector.losses import judges_loss, mine, proposer_loss
from lungworkup.nodule.detector.network import JUDGES, Networks
from lungworkup.nodule.detector.sampler import Sampler

# Fewer than the three that we aim to stay within, since the proposer has seen the scans on which they are counted.
FALSE_POSITIVES_PER_SCAN = 2
LEAST_THRESHOLD = 0.5


@dataclass(frozen=True)
class Settings:
    """`steps` are taken by the proposer, and again by the judges."""

    steps: int
    batch: int
    learning_rate: float
    seed: int


@dataclass(frozen=True)
class HeldOut:
    """The score and weight of each validation nodule, and the score of each false positive in the whole scans."""

    nodule_scores: Array
    nodule_weights: Array
    false_scores: Array
    scans: int

    def threshold(self) -> float:
        """Just above the first false positive too many."""
        allowed = int(FALSE_POSITIVES_PER_SCAN * self.scans)
        too_many = np.sort(self.false_scores)[::-1][allowed:]
        return float(np.nextafter(too_many, 1).max(initial=LEAST_THRESHOLD))


def teach(
    networks: Networks,
    examples: list[Example],
    settings: Settings,
    folder: Path,
    run_id: str,
    on_step: Callable[[str, int, float], None],
) -> None:
    """In place, going on from the checkpoints in the folder. `on_step` gets the network, the step and the loss."""
    device = best_device()
    networks.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    sampler = Sampler(examples, device)

    def run(name: str, network: nn.Module, loss: Callable[[Generator], torch.Tensor]) -> None:
        fit(
            network,
            lambda step: loss(np.random.default_rng([settings.seed, step])),
            steps=settings.steps,
            learning_rate=settings.learning_rate,
            checkpoint=folder / f"{name}.pt",
            run_id=run_id,
            on_step=lambda done, value: on_step(name, done, value),
        )

    run("proposer", networks.proposer, lambda rng: proposer_loss(networks.proposer, sampler, rng, settings.batch))
    mistakes, hidden = mine(Detector(networks), sampler), hidden_from(examples)
    run(
        "judges",
        networks.judges,
        lambda rng: judges_loss(networks.judges, sampler, mistakes, hidden, rng, settings.batch),
    )


def hidden_from(examples: list[Example]) -> Array:
    """For each example, the judge that never learns from it, or −1.

    Whole scans are too few to set any aside. So each is kept from one judge, which can then be tested on it.
    """
    patients = sorted({example.patient for example in examples if example.is_whole})
    judges = {patient: number % JUDGES for number, patient in enumerate(patients)}
    return np.array([judges.get(example.patient, -1) for example in examples])


def held_out(detector: Detector, training: list[Example], validation: list[Example]) -> HeldOut:
    unseen = [(example, [judge]) for example, judge in zip(training, hidden_from(training), strict=True)]
    unseen = [pair for pair in unseen if pair[0].is_whole] + [(example, [*range(JUDGES)]) for example in validation]
    scores, weights, false_scores = [], [], []
    for example, judges in unseen:
        places = detector.search(example.field, judges)
        if example.is_whole:
            false_scores += special.expit(places.logits[example.is_off_nodules(places.centres)]).tolist()
        for target in example.targets if len(judges) == JUDGES else []:
            is_hit = np.linalg.norm(places.centres - target.centre, axis=1) <= max(target.diameter / 2, 3)
            scores.append(special.expit(places.logits[is_hit].max(initial=-np.inf)))
            weights.append(target.weight)
    return HeldOut(
        np.array(scores), np.array(weights), np.array(false_scores), sum(pair[0].is_whole for pair in unseen)
    )
