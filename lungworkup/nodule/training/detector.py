"""`lungworkup train detector`: the bundled weights, and users' fine-tuned ones."""

import hashlib
import zlib
from collections import defaultdict, deque
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from lungworkup.model_file import Card
from lungworkup.networks.weights import weights_of, write_model
from lungworkup.nodule.detector import fitting as schooling
from lungworkup.nodule.detector import network
from lungworkup.nodule.detector.examples import Example
from lungworkup.nodule.detector.field import HU_RANGE
from lungworkup.nodule.detector.inference import BUNDLED, KIND, Detector, read_networks
from lungworkup.nodule.training.outlined_cohort import check_run, split_rows
from lungworkup.nodule.training.searched_cohort import load_examples
from lungworkup.runtime.progress import Progress
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

MODEL_FILE = "detector.safetensors"
FINE_TUNING, FROM_SCRATCH = (500, 24, 3e-4), (6000, 192, 4e-3)


def train_detector(
    table: str | Path,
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
    default_steps, default_batch, default_rate = FINE_TUNING if start_from else FROM_SCRATCH
    settings = schooling.Settings(
        default_steps if steps is None else steps,
        default_batch if batch is None else batch,
        default_rate if learning_rate is None else learning_rate,
        seed,
    )
    check_run(model_path := Path(out, MODEL_FILE), start_from, settings.steps, settings.learning_rate, seed)
    if settings.batch < 12:
        raise InputError(f"The batch is {settings.batch}, and must be at least 12 windows.")
    torch.manual_seed(seed)
    networks, parent = read_networks(start_from) if start_from else (network.Networks(), None)
    training_rows, validation_rows = split_rows(Path(table), seed)
    training = load_examples(training_rows, Progress("Reading training scans"))
    validation = load_examples(validation_rows, Progress("Reading validation scans"))
    if not any(example.targets for example in training):
        raise InputError(f"{table} has no outlined nodule to train on.")

    progress = {name: Progress(f"Training the {name}, step") for name in ("proposer", "judges")}
    losses = defaultdict[str, deque[float]](lambda: deque(maxlen=100))

    def on_step(name: str, done: int, loss: float) -> None:
        losses[name].append(loss)
        progress[name](done, settings.steps, f"loss {fmean(losses[name]):.3f}")

    model_path.parent.mkdir(parents=True, exist_ok=True)
    how = {**asdict(settings), "started_from": parent}
    schooling.teach(networks, training, settings, model_path.parent, _run_id(how, training), on_step)
    held_out = schooling.held_out(Detector(networks), training, validation)
    threshold = held_out.threshold() if held_out.scans or not parent else parent["threshold"]
    card: Card = {
        "outcome": "Where a scan has lung nodules of 3 mm or more. The score ranks them, and is not of malignancy.",
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preprocessing": f"HU clipped to {list(HU_RANGE)}, resampled to 1 mm in the box of the lungs, in 256 levels.",
        "network": (
            f"A U-Net with {list(network.PROPOSER_CHANNELS)} channels proposes, and {network.JUDGES} residual "
            f"classifiers with {list(network.JUDGE_CHANNELS)} channels judge."
        ),
        "threshold": threshold,
        "training": {**_counts(training), **how, "lungworkup": __version__, "torch": str(torch.__version__)},
        "validation": {**_counts(validation), **_figures(held_out, threshold)},
    }
    write_model(model_path, KIND, weights_of(networks), card)
    return card


def _counts(examples: list[Example]) -> Card:
    return {
        "patients": len({example.patient for example in examples}),
        "nodules": sum(len(example.targets) for example in examples),
        "whole_scans": sum(example.is_whole for example in examples),
    }


def _figures(held_out: schooling.HeldOut, threshold: float) -> Card:
    figures: Card = {"scans_for_threshold": held_out.scans}
    if held_out.scans:
        figures["false_positives_per_scan"] = round(
            float(np.sum(held_out.false_scores >= threshold)) / held_out.scans, 2
        )
    if len(held_out.nodule_scores):
        found = np.average(held_out.nodule_scores >= threshold, weights=held_out.nodule_weights)
        figures["weighted_sensitivity"] = round(float(found), 4)
    return figures


def _run_id(how: Card, training: list[Example]) -> str:
    content = [
        (e.patient, zlib.crc32(e.field.levels.array.data), e.known.round(1).tolist(), [t.weight for t in e.targets])
        for e in training
    ]
    return hashlib.sha256(repr((how, content)).encode()).hexdigest()
