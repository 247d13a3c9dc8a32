"""`lungworkup train segmenter`: the bundled weights, and users' fine-tuned ones."""

import hashlib
from collections import deque
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from lungworkup.images.masks import dice
from lungworkup.model_file import Card
from lungworkup.networks.device import best_device, fastest_precision
from lungworkup.networks.training import fit
from lungworkup.networks.weights import weights_of, write_model
from lungworkup.nodule.outline import outline_at
from lungworkup.nodule.segmenter import windows
from lungworkup.nodule.segmenter.examples import NoduleExample
from lungworkup.nodule.segmenter.inference import BUNDLED, KIND, Segmenter, read_network
from lungworkup.nodule.segmenter.network import CHANNELS, new_network, outline_loss
from lungworkup.nodule.segmenter.sampler import Sampler
from lungworkup.nodule.training.outlined_cohort import Split, check_run, load, split_rows
from lungworkup.runtime.progress import Progress
from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.version import __version__

MODEL_FILE = "segmenter.safetensors"


def train_segmenter(
    table: str | Path,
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
    default_steps, default_rate = (1000, 3e-4) if start_from else (7000, 4e-3)
    steps = default_steps if steps is None else steps
    learning_rate = default_rate if learning_rate is None else learning_rate
    check_run(model_path := Path(out, MODEL_FILE), start_from, steps, learning_rate, seed)
    torch.manual_seed(seed)
    network, parent_card = read_network(start_from) if start_from else (new_network(), None)
    training_rows, validation_rows = split_rows(Path(table), seed)
    training = load(training_rows, Progress("Reading training scans"))
    validation = load(validation_rows, Progress("Reading validation scans"))
    if not training.nodules:
        raise InputError(f"{table} has no outlined nodule to train on.")

    device = best_device()
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    sampler = Sampler(training.nodules, training.scans, seed)
    progress, losses = Progress(f"Training on {device.type}, step"), deque[float](maxlen=100)

    def loss_at(step: int) -> torch.Tensor:
        inputs, masks = (torch.from_numpy(array).to(device) for array in sampler.batch(step))
        with fastest_precision(device):
            logits = network(inputs.contiguous(memory_format=torch.channels_last_3d))
        return outline_loss(logits.float(), masks.float())

    def on_step(done: int, loss: float) -> None:
        losses.append(loss)
        progress(done, steps, f"loss {fmean(losses):.3f}")

    model_path.parent.mkdir(parents=True, exist_ok=True)
    settings = {"steps": steps, "learning_rate": learning_rate, "seed": seed, "started_from": parent_card}
    fit(
        network,
        loss_at,
        steps=steps,
        learning_rate=learning_rate,
        checkpoint=Path(out, "checkpoint.pt"),
        run_id=_run_id(settings, training),
        on_step=on_step,
    )

    card: Card = {
        "outcome": "The outline of the lung nodule under a click, or none.",
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preprocessing": (
            f"HU clipped to {list(windows.HU_RANGE)}; isotropic windows of {windows.SMALL} or {windows.LARGE} "
            "voxels a side, scaled to the nodule; the click as a second channel."
        ),
        "network": f"MONAI DynUNet with {list(CHANNELS)} channels",
        "training": {**_counts(training), **settings, "lungworkup": __version__, "torch": str(torch.__version__)},
    }
    write_model(model_path, KIND, weights_of(network), card)
    card["validation"] = _counts(validation)
    if validation.nodules:
        card["validation"]["mean_dice"] = mean_dice(Segmenter(model_path), validation.nodules, seed)
        if start_from:
            card["validation"]["mean_dice_at_start"] = mean_dice(Segmenter(start_from), validation.nodules, seed)
    write_model(model_path, KIND, weights_of(network), card)
    return card


def mean_dice(segmenter: Segmenter, nodules: list[NoduleExample], seed: int) -> float:
    """From a random click in each nodule. A nodule that is not found scores zero."""
    rng, scores = np.random.default_rng(seed), []
    for nodule in nodules:
        try:
            outline = outline_at(nodule.ct, nodule.ct.to_physical(rng.choice(nodule.voxels)), segmenter)
            scores.append(dice(outline, nodule.ct.with_array(nodule.mask)))
        except NoNoduleError:
            scores.append(0)
    return round(fmean(scores), 4)


def _counts(split: Split) -> Card:
    return {"patients": len(split.patients), "nodules": len(split.nodules), "whole_scans": len(split.scans)}


def _run_id(settings: Card, training: Split) -> str:
    content = [(nodule.weight, int(nodule.voxels.sum()), int(nodule.ct.array.sum())) for nodule in training.nodules]
    return hashlib.sha256(repr((settings, content, len(training.scans))).encode()).hexdigest()
