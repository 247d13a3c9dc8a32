"""`lungworkup train detector`: the bundled weights, and users' fine-tuned ones."""

import logging
import zlib
from pathlib import Path

import numpy as np
import torch

from lungworkup.cohort import TableSource
from lungworkup.model_file import Card
from lungworkup.networks.training import Schedule
from lungworkup.networks.weights import weights_of, write_model
from lungworkup.nodule.detector import fitting, network
from lungworkup.nodule.detector.examples import Example
from lungworkup.nodule.detector.field import HU_RANGE
from lungworkup.nodule.detector.inference import BUNDLED, KIND, Detector, read_networks
from lungworkup.nodule.training.outlined_cohort import check_not_overwritten, split_rows
from lungworkup.nodule.training.searched_cohort import load_examples
from lungworkup.runtime.progress import Progress
from lungworkup.runtime.staging import staged
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

MODEL_FILE = "detector.safetensors"
USEFUL_SENSITIVITY = 0.5
FINE_TUNING, FROM_SCRATCH = Schedule(500, 3e-4, 24), Schedule(6000, 4e-3, 192)


def train_detector(
    table: TableSource,
    out: str | Path,
    *,
    start_from: str | Path | None = BUNDLED,
    steps: int | None = None,
    batch: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    data_note: str = "",
    labelled_by: str = "",
) -> Card:
    """Write `out`/detector.safetensors and return its card. `start_from=None` trains from scratch.

    Called again after an interruption, it goes on from its checkpoints.
    """
    schedule = (FINE_TUNING if start_from else FROM_SCRATCH).overridden(
        steps=steps, learning_rate=learning_rate, batch_size=batch, seed=seed
    )
    check_not_overwritten(start_from, Path(out, MODEL_FILE))
    if schedule.batch_size < 12:
        raise InputError(f"The batch is {batch}, and must be at least 12 windows.")
    torch.manual_seed(seed)
    networks, parent = read_networks(start_from) if start_from else (network.Networks(), None)
    training_rows, validation_rows = split_rows(table, seed)
    training = load_examples(training_rows, Progress("Reading training scans"))
    validation = load_examples(validation_rows, Progress("Reading validation scans"))
    if not any(example.targets for example in training):
        raise InputError("The table has no outlined nodule to train on.")

    how = {"steps": schedule.steps, "batch": schedule.batch_size, "learning_rate": schedule.learning_rate, "seed": seed}
    fitting.train_networks(networks, training, schedule, Path(out), (parent, _digest(training)))
    held_out = fitting.held_out(Detector(networks), training, validation)
    threshold = held_out.threshold() if held_out.scans or not parent else parent["threshold"]
    versions = {"lungworkup": __version__, "torch": str(torch.__version__)}
    card: Card = {
        "outcome": "Where a scan has lung nodules of 3 mm or more. The score ranks them, and is not of malignancy.",
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preprocessing": f"HU clipped to {list(HU_RANGE)}, resampled to 1 mm in the box of the lungs, in 256 levels.",
        "network": (
            f"A U-Net with {list(network.CANDIDATE_CHANNELS)} channels proposes candidates, and {network.CLASSIFIERS} "
            f"residual classifiers with {list(network.CLASSIFIER_CHANNELS)} channels reject the false ones."
        ),
        "threshold": threshold,
        "training": {**_counts(training), **how, "started_from": parent, **versions},
        "validation": {**_counts(validation), **_figures(held_out, threshold)},
    }
    with staged(Path(out)) as folder:
        write_model(folder / MODEL_FILE, KIND, weights_of(networks), card)
    if (sensitivity := card["validation"].get("weighted_sensitivity", 1)) < USEFUL_SENSITIVITY:
        logging.getLogger(__name__).warning(
            f"This detector is of no use: it finds {sensitivity:.0%} of the validation nodules. "
            "Check the masks, or train for more steps."
        )
    return card


def _counts(examples: list[Example]) -> Card:
    return {
        "patients": len({example.patient for example in examples}),
        "nodules": sum(len(example.targets) for example in examples),
        "whole_scans": sum(example.is_whole for example in examples),
    }


def _figures(held_out: fitting.HeldOut, threshold: float) -> Card:
    figures: Card = {"scans_for_threshold": held_out.scans}
    if held_out.scans:
        figures["false_positives_per_scan"] = round(
            float(np.sum(held_out.false_scores >= threshold)) / held_out.scans, 2
        )
    if len(held_out.nodule_scores):
        found = np.average(held_out.nodule_scores >= threshold, weights=held_out.nodule_weights)
        figures["weighted_sensitivity"] = round(float(found), 4)
    return figures


def _digest(training: list[Example]) -> object:
    return [
        (e.patient, zlib.crc32(e.field.levels.array.data), e.known.round(1).tolist(), [t.weight for t in e.targets])
        for e in training
    ]
