"""From a cohort table to a fused model and its report."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lungworkup.cohort import TableSource
from lungworkup.cohort.splits import TRAIN, VALIDATION, split_of
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, read_card
from lungworkup.report.performance import Figures
from lungworkup.report.sets import SIZE_ALONE, meaning_with_warning
from lungworkup.risk.fusion.features import DEEP, RADIOMICS, SIZE
from lungworkup.risk.fusion.model import FUSED, KIND, MODEL_FILE, FusionModel
from lungworkup.risk.fusion.training.cases import CaseCache
from lungworkup.risk.fusion.training.cohort import Cohort, measured_cohort
from lungworkup.risk.fusion.training.comparison import Comparison, compared
from lungworkup.risk.fusion.training.deep import DeepTrainer
from lungworkup.risk.fusion.training.options import CALIBRATED, Options
from lungworkup.risk.fusion.training.page import scored_sets, write_up
from lungworkup.risk.fusion.training.start import fair_start, start_of
from lungworkup.risk.training_rows import PUBLIC_KEY, for_card, joined
from lungworkup.runtime.output_folder import check_folder, training_of
from lungworkup.schema.prediction import usual_meaning
from lungworkup.schema.version import __version__
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import read_labelled
from lungworkup.stats.row_filter import conditions_in
from lungworkup.stats.variables import Pairs, as_list


def train_fusion(
    table: TableSource,
    out: str | Path,
    *,
    label: str,
    positive: Sequence[str] = (),
    patient: str | None = None,
    missing: Sequence[str] = (),
    by: str | Sequence[str] = (),
    where: Pairs = (),
    meaning: str = "",
    data_note: str = "",
    labelled_by: str = "",
    say: Callable[[str], None] = lambda sentence: None,
    **chosen: Any,
) -> Card:
    """Write `out`/fusion.safetensors and report.html, and give the card. `chosen` are the fields of `Options`.

    Called again, it measures only new or changed rows, and its networks go on from their checkpoints.
    """
    out, options, conditions = Path(out), Options(**chosen), conditions_in(where)
    check_folder(out, training_of(KIND))
    study = read_labelled(table, label, ["case", "ct"], patient=patient, positive=positive, missing=missing)
    start = start_of(options)
    architecture, needs_iccs = (
        options.network.architecture,
        options.protocol == CALIBRATED and RADIOMICS in options.used_groups,
    )
    cache = CaseCache(out / "cache", options.preparation, architecture, options.radiomics, second_outlines=needs_iccs)
    cohort = measured_cohort(study, options, cache, conditions, as_list(by))
    start, options = fair_start(start, options, cohort)
    say(" ".join([*study.account(), start.note]).strip())
    trainer = (
        DeepTrainer(options, start.networks, out / "checkpoints", cohort.parts.get(VALIDATION))
        if DEEP in options.used_groups
        else None
    )
    comparison = compared(cohort, trainer, options)
    sets = scored_sets(cohort, comparison, options)
    report, figures = write_up(cohort, comparison, sets, options, as_list(by))
    if start.note:
        report.conclusion.append(start.note)

    about = {
        "missing_texts": as_list(missing),
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        PUBLIC_KEY: start.card.get(PUBLIC_KEY, {}),
    }
    model = model_of(cohort, comparison, options, figures, meaning, about)
    with report.writing(out, training_of(KIND), [study.table.path]) as folder:
        model.write(folder / MODEL_FILE)
    for name, found in figures.items():
        areas = (f"{model} {Estimate.from_json(own['auc'])}" for model, own in found.items())
        say(f"AUC, {name}: {'; '.join(areas)}")
    say(" ".join(report.conclusion))
    return read_card(out / MODEL_FILE)


def model_of(
    cohort: Cohort, comparison: Comparison, options: Options, figures: dict[str, Figures], meaning: str, about: Card
) -> FusionModel:
    """Put the final fit together with its card, of which `about` is the part that only the caller knows."""
    outcome = cohort.study.table.spelling(cohort.study.label)
    meaning = meaning.strip() or usual_meaning(outcome)
    honest = scored_sets(cohort, comparison, options).get(TRAIN if comparison.folds else VALIDATION)
    card: Card = {
        "outcome": outcome,
        "meaning": meaning_with_warning(meaning, honest) if honest and honest.has_both_outcomes else meaning,
        "positive_values": list(cohort.study.positive),
        "figures": {name: {model: found[model] for model in (FUSED, SIZE_ALONE)} for name, found in figures.items()},
        **_description(cohort, comparison, options),
        **about,
    }
    deep, comparators = comparison.final.deep, dict(comparison.final.heads)
    networks, probe = (deep.networks, deep.probe) if deep else ([], None)
    return FusionModel(card, options.network.architecture, networks, comparators.pop(FUSED), comparators, probe)


def _description(cohort: Cohort, comparison: Comparison, options: Options) -> Card:
    """Give the part of the card that says what the model takes, and what it was trained on."""
    training, thresholds = cohort.parts[TRAIN], dict(comparison.thresholds)
    # Patients who were drawn for a held-out set are not marked in the table.
    digests = [part.cases.digests() for part in cohort.parts.values() if split_of(part.rows[0]) == TRAIN]
    return {
        "preparation": options.preparation,
        "radiomics": asdict(options.radiomics),
        "clinical": list(map(asdict, cohort.clinical)),
        "threshold": thresholds.pop(FUSED),
        "comparator_thresholds": thresholds,
        "prevalence": float(training.sample.labels.mean()),
        "long_axis_mm": _span(training.cases.columns([SIZE])),
        "slice_thickness_mm": _span(np.array([values["slice_thickness_mm"] for values in training.cases.values])),
        "sites": cohort.sites,
        "site": "",
        "training": {
            **{
                name: getattr(options, name)
                for name in ("preset", "protocol", "preparation", "combat", "folds", "seed")
            },
            "groups": options.used_groups,
            "epochs": options.network.epochs if options.trains_networks else 0,
            "started_from": Path(options.start_from or "").name if options.starts_from_a_model else None,
            "repeats": comparison.repeats,
            "patients": len(set(training.sample.patients)),
            "nodules": len(training.rows),
            "lungworkup": __version__,
        },
        **for_card(joined(digests)),
    }


def _span(millimetres: Array) -> list[float]:
    return [math.floor(10 * np.min(millimetres)) / 10, math.ceil(10 * np.max(millimetres)) / 10]
