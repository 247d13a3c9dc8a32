"""Trains both stages, and sets the threshold on scans that a classifier has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import special
from torch import nn

from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device
from lungworkup.networks.training import Schedule, train
from lungworkup.nodule.detector.examples import Example
from lungworkup.nodule.detector.inference import Detector
from lungworkup.nodule.detector.losses import candidate_loss, classifier_loss, mine_hard_negatives
from lungworkup.nodule.detector.network import CLASSIFIERS, Networks
from lungworkup.nodule.detector.sampler import Sampler

# Counted on scans that the candidate network has seen, so new scans may get a few more.
FALSE_POSITIVES_PER_SCAN = 2
LEAST_THRESHOLD = 0.5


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


def train_networks(
    networks: Networks, examples: list[Example], schedule: Schedule, folder: Path, identity: object
) -> None:
    """Train in place, going on from the checkpoints in the folder. Each of the two stages takes the whole schedule."""
    sampler = Sampler(examples, best_device())

    def run(stem: str, name: str, network: nn.Module, loss: Callable[[Generator], torch.Tensor]) -> None:
        def loss_at(step: int) -> torch.Tensor:
            return loss(np.random.default_rng([schedule.seed, step]))

        train(network, loss_at, schedule, checkpoint=folder / f"{stem}.pt", identity=identity, name=name)

    batch = schedule.batch_size
    run(
        "proposer",
        "the candidate network",
        networks.proposer,
        partial(candidate_loss, networks.proposer, sampler, batch),
    )
    negatives, hidden = mine_hard_negatives(Detector(networks), sampler), hidden_from(examples)
    run(
        "judges",
        "the classifiers",
        networks.judges,
        partial(classifier_loss, networks.judges, sampler, negatives, hidden, batch),
    )


def hidden_from(examples: list[Example]) -> Array:
    """For each example, the classifier that never learns from it, or −1.

    Whole scans are too few to set any aside. So each is kept from one classifier, which can then be tested on it.
    """
    patients = sorted({example.patient for example in examples if example.is_whole})
    classifiers = {patient: number % CLASSIFIERS for number, patient in enumerate(patients)}
    return np.array([classifiers.get(example.patient, -1) for example in examples])


def held_out(detector: Detector, training: list[Example], validation: list[Example]) -> HeldOut:
    unseen = [(example, [classifier]) for example, classifier in zip(training, hidden_from(training), strict=True)]
    unseen = [pair for pair in unseen if pair[0].is_whole] + [
        (example, [*range(CLASSIFIERS)]) for example in validation
    ]
    scores, weights, false_scores = [], [], []
    for example, classifiers in unseen:
        candidates = detector.search(example.field, classifiers)
        if example.is_whole:
            false_scores += special.expit(candidates.logits[example.is_off_nodules(candidates.centres)]).tolist()
        for target in example.targets if len(classifiers) == CLASSIFIERS else []:
            is_hit = np.linalg.norm(candidates.centres - target.centre, axis=1) <= max(target.diameter / 2, 3)
            scores.append(special.expit(candidates.logits[is_hit].max(initial=-np.inf)))
            weights.append(target.weight)
    return HeldOut(
        np.array(scores), np.array(weights), np.array(false_scores), sum(pair[0].is_whole for pair in unseen)
    )
