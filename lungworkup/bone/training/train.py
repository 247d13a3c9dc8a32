"""`lungworkup train bone`: a model from a cohort of outlined scans, with its report."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.network.cascade import COARSE_MM, FINE_MM, Cascade
from lungworkup.bone.network.fitting import FINE_TUNING, fit_windows
from lungworkup.bone.network.inference import BUNDLED, BoneModel, read_network
from lungworkup.bone.network.sampler import Case
from lungworkup.bone.training.cohort import check_held_out, training_cases
from lungworkup.bone.training.evaluation import case_model, chosen_threshold, held_out
from lungworkup.bone.training.page import AT_START, THIS, training_report
from lungworkup.cohort import TableSource, read_table, table_path
from lungworkup.cohort.cases import says_no_nodule
from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION, patient_of, split_by_patient
from lungworkup.images.files import existing
from lungworkup.model_file import Card
from lungworkup.networks.device import best_device
from lungworkup.networks.training import DEFAULT_CONFIG, Schedule
from lungworkup.networks.weights import weights_of, write_model
from lungworkup.runtime.output_folder import check_folder, training_of
from lungworkup.runtime.staging import is_an_input
from lungworkup.schema.bone import ARCHITECTURES, FULL, KIND
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

MODEL_FILE = "bone.safetensors"
SHARES = {VALIDATION: 0.2, TEST: 0.2}
UNVALIDATED_THRESHOLD = 0.5
FINE_TUNING_SCHEDULE = Schedule(steps=1500, learning_rate=5e-4, batch_size=2)
FROM_SCRATCH_SCHEDULE = Schedule(steps=8000, learning_rate=4e-3, batch_size=2)
GPU_BATCH_SIZE = 16
# In a smaller batch, the statistics of trained weights are kept as they are.
FEWEST_WINDOWS_FOR_STATISTICS = 8
PREPROCESSING = f"HU clipped to {list(HU_RANGE)}; voxels of {COARSE_MM:g} mm over all bone, and then of {FINE_MM:g} mm."


def train_bone(
    table: TableSource,
    out: str | Path,
    *,
    start_from: str | Path | None = BUNDLED,
    architecture: str | None = None,
    ablation: bool = False,
    steps: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    synthetic: bool = False,
    data_note: str = "",
    labelled_by: str = "",
) -> Card:
    """Write `out`/bone.safetensors and report.html, and return the card. `start_from=None` trains from scratch.

    `ablation` also trains each of the paper's comparisons from scratch. Called again after an interruption, it
    goes on from its checkpoints.
    """
    out = Path(out)
    inputs = [table_path(table), Path(start_from)] if start_from else [table_path(table)]
    if is_an_input(out / MODEL_FILE, inputs):
        raise InputError(f"Training would overwrite its starting model {start_from}, so choose another output folder.")
    check_folder(out, training_of(KIND))
    schedule = _schedule(bool(start_from), steps, learning_rate, batch_size, seed)
    torch.manual_seed(seed)
    network, parent = _starting_network(start_from, architecture)
    rows = read_table(table, ["case", "ct", "mask"])
    for row in rows:
        existing(row.path("ct"))
    splits = split_by_patient(rows, SHARES, seed, stratum=says_no_nodule)
    trained_on = set(parent.get("training", {}).get("scan_digests", ()) if parent else ())
    check_held_out(splits[VALIDATION] + splits[TEST], trained_on)

    work = out / "checkpoints"
    try:
        cases, checksum, digests = training_cases(splits[TRAIN], work / "scans")
        if not any(case.lesions for case in cases):
            raise InputError(f"{table_path(table)} has no outlined lesion among its training patients.")
        models = {THIS: _trained(network, cases, schedule, work / "model", checksum, parent, synthetic)}
        if start_from:
            models[AT_START] = BoneModel(start_from)
        for name, design in ARCHITECTURES.items() if ablation else ():
            if name == network.architecture and not start_from:
                models[design.label] = models[THIS]
                continue
            torch.manual_seed(seed)
            from_scratch = _schedule(False, steps, None if start_from else learning_rate, batch_size, seed)
            models[design.label] = _trained(Cascade(name), cases, from_scratch, work / name, checksum, None, synthetic)
        counts = {
            "patients": len({patient_of(row) for row in splits[TRAIN]}),
            "scans": len(cases),
            "negative_scans": sum(not case.lesions for case in cases),
            "lesions": sum(len(case.lesions) for case in cases),
            "scan_digests": sorted(trained_on | digests),
        }
        del cases  # Windows cannot remove a file that is still mapped
    finally:
        shutil.rmtree(work / "scans", ignore_errors=True)

    results = {split: held_out(models, splits[split], f"Searching {split} scans") for split in (VALIDATION, TEST)}
    thresholds = {
        name: chosen_threshold(results[VALIDATION][name]) or model.threshold for name, model in models.items()
    }
    card: Card = {
        "outcome": "Outlines of bone lesions, each with a score for ranking.",
        "preprocessing": PREPROCESSING,
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "synthetic": synthetic,
        "architecture": network.architecture,
        "network": ARCHITECTURES[network.architecture].label,
        "threshold": thresholds[THIS],
        **_weighing(parent),
        "case_model": None if synthetic else case_model(results[VALIDATION][THIS], results[TEST][THIS]),
        "training": {**counts, **asdict(schedule), "started_from": parent, "lungworkup": __version__},
        **{split: results[split][THIS].for_card(thresholds[THIS]) for split in results},
    }
    report = training_report(card, results, thresholds)
    report.data("splits", ["case", "split"], ([row["case"], split] for split, own in splits.items() for row in own))
    with report.writing(out, training_of(KIND), inputs) as folder:
        write_model(folder / MODEL_FILE, KIND, weights_of(network), card)
    if card[TEST].get("lesions") and not card[TEST]["found"]:
        logging.getLogger(__name__).warning(
            "This model is of no use: it finds none of the test lesions. Train it for more steps or on more scans."
        )
    return card


def _schedule(fine_tuning: bool, steps: int | None, rate: float | None, batch_size: int | None, seed: int) -> Schedule:
    usual = FINE_TUNING_SCHEDULE if fine_tuning else FROM_SCRATCH_SCHEDULE
    if batch_size is None and best_device().type == "cuda":
        batch_size = GPU_BATCH_SIZE
    return usual.overridden(steps=steps, learning_rate=rate, batch_size=batch_size, seed=seed)


def _starting_network(start_from: str | Path | None, architecture: str | None) -> tuple[Cascade, Card | None]:
    if architecture not in (None, *ARCHITECTURES):
        raise InputError(f"The architecture is '{architecture}', and must be one of {', '.join(ARCHITECTURES)}.")
    if not start_from:
        return Cascade(architecture or FULL), None
    network, card = read_network(start_from)
    if architecture not in (None, network.architecture):
        raise InputError(f"The starting model is a '{network.architecture}', so train a '{architecture}' from scratch.")
    return network, card


def _weighing(parent: Card | None) -> Card:
    """A fine-tuned model weighs its evidence as its parent does, so that the parent's threshold keeps its meaning."""
    return {"score_weights": parent["score_weights"]} if parent and "score_weights" in parent else {}


def _trained(
    network: Cascade,
    cases: Sequence[Case],
    schedule: Schedule,
    stem: Path,
    checksum: int,
    parent: Card | None,
    synthetic: bool,
) -> BoneModel:
    """Trains the network, and returns it as it will be when read from its file, in half precision."""
    config = FINE_TUNING if parent and schedule.batch_size < FEWEST_WINDOWS_FOR_STATISTICS else DEFAULT_CONFIG
    fit_windows(network, cases, schedule, stem.with_suffix(".pt"), (checksum, parent), config)
    threshold = parent["threshold"] if parent else UNVALIDATED_THRESHOLD
    card = {"architecture": network.architecture, "threshold": threshold, "synthetic": synthetic, **_weighing(parent)}
    write_model(
        path := stem.with_suffix(".safetensors"), KIND, weights_of(network), card | {"training_data": "not stated"}
    )
    return BoneModel(path)
