"""`lungworkup train segmenter`: the bundled weights, and users' fine-tuned ones."""

import logging
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from lungworkup.cohort import TableSource
from lungworkup.images.masks import dice
from lungworkup.model_file import Card
from lungworkup.networks.training import Schedule, train
from lungworkup.networks.weights import weights_of, write_model
from lungworkup.nodule.outline import outline_at
from lungworkup.nodule.segmenter import prompts, windows
from lungworkup.nodule.segmenter.batches import Batches
from lungworkup.nodule.segmenter.chest_samples import ChestSamples
from lungworkup.nodule.segmenter.examples import NoduleExample
from lungworkup.nodule.segmenter.inference import BUNDLED, KIND, Segmenter, read_network
from lungworkup.nodule.segmenter.network import CHANNELS, new_network
from lungworkup.nodule.segmenter.nodule_samples import NoduleSamples
from lungworkup.nodule.training.outlined_cohort import Split, check_not_overwritten, load, split_rows
from lungworkup.runtime.progress import Progress
from lungworkup.runtime.staging import staged
from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.version import __version__

MODEL_FILE = "segmenter.safetensors"
USEFUL_DICE = 0.5
FINE_TUNING, FROM_SCRATCH = Schedule(1000, 3e-4), Schedule(7000, 4e-3)


def train_segmenter(
    table: TableSource,
    out: str | Path,
    *,
    start_from: str | Path | None = BUNDLED,
    steps: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    data_note: str = "",
    labelled_by: str = "",
) -> Card:
    """Write `out`/segmenter.safetensors and return its card. `start_from=None` trains from scratch.

    Called again after an interruption, it goes on from its checkpoint.
    """
    schedule = (FINE_TUNING if start_from else FROM_SCRATCH).overridden(
        steps=steps, learning_rate=learning_rate, seed=seed
    )
    check_not_overwritten(start_from, Path(out, MODEL_FILE))
    torch.manual_seed(seed)
    network, parent_card = read_network(start_from) if start_from else (new_network(), None)
    training_rows, validation_rows = split_rows(table, seed)
    training = load(training_rows, Progress("Reading training scans"))
    validation = load(validation_rows, Progress("Reading validation scans"))
    nodules = NoduleSamples(training.nodules) if training.nodules else None
    chests = ChestSamples(training.hosts, training.donors) if training.hosts and training.donors else None
    if not nodules and not chests:
        raise InputError("The table has no outlined nodule to train on, nor a tumour and a chest to paste it into.")

    train(
        network,
        partial(Batches(nodules, chests, seed).loss, network),
        schedule,
        checkpoint=Path(out, "checkpoint.pt"),
        identity=(parent_card, _digest(training)),
        name="the segmenter",
    )

    settings = {"steps": schedule.steps, "learning_rate": schedule.learning_rate, "seed": seed}
    versions = {"lungworkup": __version__, "torch": str(torch.__version__)}
    card: Card = {
        "outcome": "The outline of the lung tumour under a click or a line, or none; and corrections of an outline.",
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preprocessing": (
            f"HU clipped to {list(prompts.HU_RANGE)} and to {list(prompts.SOFT_TISSUE_HU)}; isotropic windows of "
            f"{windows.SMALL} or {windows.LARGE} voxels a side, scaled to the tumour; the prompts as further channels."
        ),
        "network": f"MONAI DynUNet with {list(CHANNELS)} channels",
        "training": {**_counts(training), **settings, "started_from": parent_card, **versions},
    }
    with staged(Path(out)) as folder:
        write_model(model_path := folder / MODEL_FILE, KIND, weights_of(network), card)
        card["validation"] = _counts(validation)
        if validation.nodules:
            card["validation"]["mean_dice"] = mean_dice(Segmenter(model_path), validation.nodules, seed)
            if start_from:
                card["validation"]["mean_dice_at_start"] = mean_dice(Segmenter(start_from), validation.nodules, seed)
        write_model(model_path, KIND, weights_of(network), card)
    if (score := card["validation"].get("mean_dice", 1)) < USEFUL_DICE:
        logging.getLogger(__name__).warning(
            f"This segmenter is of no use: its mean Dice on the validation nodules is {score}. "
            "Check the masks, or train for more steps."
        )
    return card


def mean_dice(segmenter: Segmenter, nodules: list[NoduleExample], seed: int) -> float:
    """Score a random click in each nodule. A nodule that is not found scores zero."""
    rng, scores = np.random.default_rng(seed), []
    for nodule in nodules:
        try:
            outline = outline_at(nodule.ct, nodule.ct.to_physical(rng.choice(nodule.voxels)), segmenter)
            scores.append(dice(outline, nodule.ct.with_array(nodule.mask)))
        except NoNoduleError:
            scores.append(0)
    return round(fmean(scores), 4)


def _counts(split: Split) -> Card:
    return {
        "patients": len(split.patients),
        "nodules": len(split.nodules),
        "pasted_tumours": len(split.donors) if split.hosts else 0,
        "whole_scans": len(split.hosts),
    }


def _digest(split: Split) -> object:
    nodules = [(nodule.weight, int(nodule.voxels.sum()), int(nodule.ct.array.sum())) for nodule in split.nodules]
    return nodules, [(donor.weight, int(donor.hu.array.sum())) for donor in split.donors], len(split.hosts)
