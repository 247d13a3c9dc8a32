"""From a cohort table to a fused model and its report."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lungworkup.cohort import TableSource
from lungworkup.cohort.splits import TRAIN, split_of
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, read_card
from lungworkup.risk.fusion.features import DEEP
from lungworkup.risk.fusion.model import KIND, MODEL_FILE, FusionModel
from lungworkup.risk.fusion.training.cases import CaseCache
from lungworkup.risk.fusion.training.cohort import measured_cohort
from lungworkup.risk.fusion.training.comparison import FUSED, SIZE_ALONE, compared
from lungworkup.risk.fusion.training.deep import trained_deep
from lungworkup.risk.fusion.training.options import Options
from lungworkup.risk.fusion.training.page import NOTHING_KEPT, write_up
from lungworkup.risk.training_rows import for_card
from lungworkup.runtime.output_folder import check_folder, training_of
from lungworkup.schema.prediction import usual_meaning
from lungworkup.schema.version import __version__
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import read_labelled


def train_fusion(
    table: TableSource,
    out: str | Path,
    *,
    label: str,
    positive: Sequence[str] = (),
    patient: str | None = None,
    meaning: str = "",
    data_note: str = "",
    labelled_by: str = "",
    say: Callable[[str], None] = lambda sentence: None,
    **chosen: Any,
) -> Card:
    """Write `out`/fusion.safetensors and report.html, and give the card. `chosen` are the fields of `Options`.

    Called again, it measures only new or changed rows, and its networks go on from their checkpoints.
    """
    out, options = Path(out), Options(**chosen)
    check_folder(out, training_of(KIND))
    study = read_labelled(table, label, ["case", "ct"], patient=patient, positive=positive)
    architecture = options.network.architecture
    cache = CaseCache(out / "cache", options.preparation, architecture)
    cohort = measured_cohort(study, options, cache)
    say(" ".join(study.account()))
    deep = trained_deep(cohort, options, out / "checkpoints") if DEEP in options.used_groups else None
    comparison = compared(cohort, deep, options)
    report, figures = write_up(cohort, comparison, options)

    training, outcome = cohort.parts[TRAIN], study.table.spelling(label)
    card: Card = {
        "outcome": outcome,
        "meaning": meaning.strip() or usual_meaning(outcome),
        "positive_values": list(study.positive),
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preparation": options.preparation,
        "threshold": comparison.thresholds[FUSED],
        "prevalence": float(training.labels.mean()),
        "long_axis_mm": _span(training.cases.columns(["long_axis_mm"])),
        "slice_thickness_mm": _span(training.cases.slice_thickness_mm),
        "sites": cohort.sites,
        "site": "",
        "training": {
            **vars(options),
            "groups": options.used_groups,
            "epochs": options.network.epochs,
            "patients": len(set(training.patients)),
            "nodules": len(training.rows),
            "lungworkup": __version__,
        },
        "figures": {split: {name: found[name] for name in (FUSED, SIZE_ALONE)} for split, found in figures.items()},
        **for_card(
            cache.cases(
                [row for part in cohort.parts.values() for row in part.rows if split_of(row) == TRAIN]
            ).digests()
        ),
    }
    uses_networks = deep and set(deep.columns) & set(comparison.head.columns)
    model = FusionModel(card, architecture, deep.networks if deep and uses_networks else [], comparison.head)
    with report.writing(out, training_of(KIND), [study.table.path]) as folder:
        model.write(folder / MODEL_FILE)
    for split, found in figures.items():
        say(f"AUC, {split}: " + "; ".join(f"{name} {Estimate.from_json(own['auc'])}" for name, own in found.items()))
    if not comparison.head.columns:
        say(NOTHING_KEPT)
    elif not Estimate.from_json(next(iter(figures.values()))[FUSED]["auc"]).low > 0.5:
        say("The fusion is not shown to be better than chance.")
    return read_card(out / MODEL_FILE)


def _span(millimetres: Array) -> list[float]:
    return [math.floor(10 * np.min(millimetres)) / 10, math.ceil(10 * np.max(millimetres)) / 10]
