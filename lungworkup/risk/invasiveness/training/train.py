"""`lungworkup train invasiveness`: from a table to model files and a report."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from lungworkup.cohort import TableSource
from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION, split_of
from lungworkup.model_file import Card, read_card
from lungworkup.report.performance import Figures
from lungworkup.risk.invasiveness.candidates import feature_sets
from lungworkup.risk.invasiveness.cohort import Cohort, cohort_of
from lungworkup.risk.invasiveness.frozen import FrozenModel
from lungworkup.risk.invasiveness.learners import LEARNERS
from lungworkup.risk.invasiveness.model import KIND, MODEL_FILE, type_of, write_model
from lungworkup.risk.invasiveness.nested import develop
from lungworkup.risk.invasiveness.training.page import InvasivenessReport
from lungworkup.risk.training_rows import digest_of_cells, for_card
from lungworkup.runtime.output_folder import check_folder, training_of
from lungworkup.runtime.progress import Progress
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID
from lungworkup.schema.version import __version__
from lungworkup.stats.bootstrap import RESAMPLES, check_resampling
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import read_labelled

PREPROCESSING = (
    "Variables with P < 0.05 in a univariable screen, and of the numbers those that a binomial LASSO keeps at "
    "lambda-min. An empty value becomes the training median or commonest level; numbers become z-scores."
)
DIGESTED_CANDIDATES = 30
SOLID_PART_COLUMNS = {"solid_long_axis_mm", "solid_mean_diameter_mm", "solid_volume_mm3", "ctr", "type"}


def train_invasiveness(
    table: TableSource,
    out: str | Path,
    *,
    label: str,
    columns: Sequence[str] = (),
    set_2d: Sequence[str] = (),
    set_3d: Sequence[str] = (),
    also: Sequence[str] = (),
    algorithms: Sequence[str] = (),
    test_share: float = 0.25,
    sealed: bool = False,
    screen_first: bool = False,
    patient: str | None = None,
    positive: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
    jobs: int | None = None,
    data_note: str = "",
    labelled_by: str = "",
    say: Callable[[str], None] = lambda sentence: None,
) -> Card:
    """Train the subsolid paper's models, write them with a report to `out`, and return the best one's card."""
    out = Path(out)
    if unknown := [name for name in algorithms if name.lower() not in LEARNERS]:
        raise InputError(f"There is no algorithm '{unknown[0]}': choose among {', '.join(LEARNERS)}.")
    if jobs is not None and jobs < 1:
        raise InputError("The number of jobs must be 1 or more.")
    check_folder(out, training_of(KIND))
    check_resampling(resamples, seed)
    named = [name for name in (*columns, *set_2d, *set_3d, *also, *categorical) if not name.endswith("*")]
    study = read_labelled(table, label, named, patient=patient, positive=positive, missing=missing)
    reserved = [label, study.patient_column, "patient", "case", "split"]
    sets = feature_sets(study.table, reserved, columns=columns, set_2d=set_2d, set_3d=set_3d, also=also)
    cohort = cohort_of(study, sets, categorical, test_share, seed)
    say(" ".join(study.account()))

    developed = develop(
        cohort.samples[TRAIN],
        cohort.is_categorical,
        cohort.feature_sets,
        algorithms=[name for name in LEARNERS if not algorithms or name in map(str.lower, algorithms)],
        screen_first=screen_first,
        seed=seed,
        jobs=jobs,
        on_progress=Progress("Nested cross-validation, fit"),
    )
    models = [FrozenModel(name, result) for name, result in developed.items()]
    best = max(models, key=lambda model: model.developed.auc)

    looks = _looks(out, cohort, models, sealed)
    report = InvasivenessReport(cohort, models, best, resamples, seed)
    figures = report.compose(screen_first=screen_first, sealed=sealed, looks=len(looks))
    shared = {
        "outcome": study.table.spelling(label),
        "positive_values": list(study.positive),
        "missing_texts": list(missing),
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preprocessing": PREPROCESSING,
        "training": {"screen_first": screen_first, "seed": seed, "lungworkup": __version__},
        "test_looks": looks,
    }
    cards = {model.name: shared | _card(cohort, model, figures) for model in models}
    files = {MODEL_FILE: best} | {f"{KIND}-{m.feature_set.lower()}.safetensors": m for m in models if len(models) > 1}
    with report.page.writing(out, training_of(KIND), [study.table.path]) as folder:
        for name, model in files.items():
            write_model(folder / name, model.developed.final.selection.encoding, model.predictor, cards[model.name])
    for model in models:
        areas = (
            f"{part.replace('_', '-')} AUC {Estimate.from_json(of[model.name]['auc'])}" for part, of in figures.items()
        )
        say(f"{model.name}{' (chosen)' * (model is best and len(models) > 1)}: {', '.join(areas)}")
    for caution in report.cautions:
        say(caution)
    return read_card(out / MODEL_FILE)


def _card(cohort: Cohort, model: FrozenModel, figures: dict[str, Figures]) -> Card:
    rows, inputs = cohort.rows[TRAIN], dict[str, Card]()
    for index in model.inputs:
        variable, values = cohort.variables[index], cohort.samples[TRAIN].values[:, index]
        spread = (
            {"levels": variable.levels}
            if variable.levels
            else {"lowest": np.nanmin(values), "highest": np.nanmax(values)}
        )
        inputs[variable.column] = {"title": variable.title, **spread}
    types = {type_of(row) for row in rows if not row.is_missing("type")}
    # Test patients that were drawn are not marked in the table, and may be sealed.
    developed_on = [row for row in cohort.study.rows if split_of(row) == TRAIN]
    described_by = {
        "candidates": [variable.column for variable in cohort.variables[:DIGESTED_CANDIDATES]],
        "columns": list(inputs),
    }
    digests = {kind: [digest_of_cells(row, columns) for row in developed_on] for kind, columns in described_by.items()}
    measured_at = (row.number("solid_threshold_hu") for row in rows if row.is_number("solid_threshold_hu"))
    return {
        "name": model.name,
        "algorithm": LEARNERS[model.developed.algorithm].title,
        "settings": model.developed.final.settings[model.developed.algorithm],
        "threshold": model.developed.threshold,
        **described_by,
        "inputs": inputs,
        "subsolid_only": bool(types) and types <= {GROUND_GLASS, PART_SOLID},
        "solid_thresholds_hu": sorted({hu for hu in measured_at if hu is not None})
        if SOLID_PART_COLUMNS & inputs.keys()
        else [],
        TEST: None,
        **{part: of[model.name] for part, of in figures.items()},
        **for_card(digests),
    }


def _looks(out: Path, cohort: Cohort, models: list[FrozenModel], sealed: bool) -> list[str]:
    """List a digest for each different result that was read from a test set in this folder."""
    looks = []
    with suppress(InputError, LookupError, TypeError):
        looks = [str(look) for look in read_card(out / MODEL_FILE)["test_looks"]]
    if not sealed and (sample := cohort.samples.get(TEST) or cohort.samples.get(VALIDATION)):
        predictions = np.round([model.probabilities(sample.values) for model in models], 6)
        looks.append(hashlib.sha256(predictions.tobytes()).hexdigest()[:12])
    return list(dict.fromkeys(looks))
