"""`lungworkup train invasiveness`: from a table to model files and a report."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from lungworkup.cohort import TableSource
from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION, split_of
from lungworkup.model_file import Card, read_card, write_arrays
from lungworkup.report.performance import Figures
from lungworkup.report.sets import SIZE_ALONE, meaning_with_warning
from lungworkup.risk.invasiveness.candidates import feature_sets
from lungworkup.risk.invasiveness.cohort import Cohort, cohort_of
from lungworkup.risk.invasiveness.frozen import FrozenModel, frozen_model, size_model
from lungworkup.risk.invasiveness.learners import LEARNERS
from lungworkup.risk.invasiveness.model import KIND, MODEL_FILE, arrays_of, type_of
from lungworkup.risk.invasiveness.nested import Developed, develop
from lungworkup.risk.invasiveness.predictors import PREDICTORS
from lungworkup.risk.invasiveness.training.page import OUT_OF_FOLD, InvasivenessReport
from lungworkup.risk.training_rows import digest_of_cells, for_card
from lungworkup.runtime.output_folder import check_folder, training_of
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID
from lungworkup.schema.prediction import usual_meaning
from lungworkup.schema.version import __version__
from lungworkup.stats.auc import auc
from lungworkup.stats.bootstrap import RESAMPLES, check_resampling
from lungworkup.stats.design import check_repeats
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.labelled_table import read_labelled
from lungworkup.stats.row_filter import conditions_in
from lungworkup.stats.variables import Pairs, as_list, groups_by

PREPROCESSING = (
    "Variables with P < 0.05 in a univariable screen, and of the numbers those that a binomial LASSO keeps at "
    "lambda-min. An empty value becomes the training median or commonest level; numbers become z-scores."
)
REPEATS, SEALED_SHARE = 3, 0.25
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
    test_share: float | None = None,
    repeats: int | None = None,
    by: str | Sequence[str] = (),
    where: Pairs = (),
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
    out, conditions = Path(out), conditions_in(where)
    columns, set_2d, set_3d, also, algorithms, categorical, by = map(
        as_list, (columns, set_2d, set_3d, also, algorithms, categorical, by)
    )
    if unknown := [name for name in algorithms if name.lower() not in LEARNERS]:
        raise InputError(f"There is no algorithm '{unknown[0]}': choose among {', '.join(LEARNERS)}.")
    if jobs is not None and jobs < 1:
        raise InputError("The number of jobs must be 1 or more.")
    check_folder(out, training_of(KIND))
    check_resampling(resamples, seed)
    check_repeats(repeats)
    named = [name for name in (*columns, *set_2d, *set_3d, *also, *categorical, *by) if not name.endswith("*")]
    study = read_labelled(table, label, named, patient=patient, positive=positive, missing=missing)
    reserved = [label, study.patient_column, "patient", "case", "split"]
    sets = feature_sets(study.table, reserved, columns=columns, set_2d=set_2d, set_3d=set_3d, also=also)
    study.keep_where(conditions)
    if test_share is None:
        test_share = SEALED_SHARE if sealed else 0
    cohort = cohort_of(study, sets, categorical, test_share, seed)
    for column in by:
        groups_by(study.rows, column)
    say(" ".join(study.account()))

    training, is_tested = cohort.samples[TRAIN], len(cohort.samples) > 1
    repeats = repeats or (1 if is_tested else REPEATS)
    developed = develop(
        training,
        cohort.is_categorical,
        cohort.feature_sets,
        algorithms=[name for name in LEARNERS if not algorithms or name in map(str.lower, algorithms)],
        screen_first=screen_first,
        repeats=repeats,
        seed=seed,
        jobs=jobs,
    )
    frozen = {name: frozen_model(name, own, training.truth, is_tested=is_tested) for name, own in developed.items()}
    models = dict(sorted(frozen.items(), key=lambda named: -auc(training.truth, named[1].out_of_fold)))
    if cohort.size is not None:
        models[SIZE_ALONE] = size_model(training, cohort.size, repeats, seed)

    looks = _looks(out, cohort, list(frozen.values()), sealed)
    report = InvasivenessReport(cohort, developed, models, sealed=sealed, resamples=resamples, seed=seed)
    figures = report.compose(screen_first=screen_first, looks=len(looks), by=by)
    shared = {
        "outcome": (outcome := study.table.spelling(label)),
        "meaning": meaning_with_warning(usual_meaning(outcome), report.sets[TRAIN]),
        "positive_values": list(study.positive),
        "missing_texts": as_list(missing),
        "training_data": data_note or "not stated",
        "labelled_by": labelled_by or "not stated",
        "preprocessing": PREPROCESSING,
        "training": {"screen_first": screen_first, "repeats": repeats, "seed": seed, "lungworkup": __version__},
        "test_looks": looks,
    }
    files = {MODEL_FILE: next(iter(models))}
    if len(developed) > 1:
        files |= {f"{KIND}-{name.lower()}.safetensors": name for name in developed}
    with report.page.writing(out, training_of(KIND), [study.table.path]) as folder:
        for file, name in files.items():
            model, others = models[name], [other for other in models.values() if other is not models[name]]
            arrays = arrays_of(model.encoding, model.predictor)
            for number, other in enumerate(others):
                arrays |= {
                    f"comparator{number}.{key}": own for key, own in arrays_of(other.encoding, other.predictor).items()
                }
            card = shared | _structure(cohort, model) | _development(cohort, model, developed[name], figures)
            write_arrays(
                folder / file, KIND, arrays, card | {"comparators": [_structure(cohort, other) for other in others]}
            )
    for model in models.values():
        areas = (
            f"{part.replace('_', '-')} AUC {Estimate.from_json(of[model.name]['auc'])}" for part, of in figures.items()
        )
        say(f"{model.name}: {', '.join(areas)}")
    for sentence in (*report.page.conclusion, *report.cautions):
        say(sentence)
    return read_card(out / MODEL_FILE)


def _structure(cohort: Cohort, model: FrozenModel) -> Card:
    """Give the part of a card that a model needs to predict."""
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
    measured_at = {row.number("solid_threshold_hu") or 0 for row in rows if row.is_number("solid_threshold_hu")}
    return {
        "name": model.name,
        "predictor": next(name for name, kind in PREDICTORS.items() if isinstance(model.predictor, kind)),
        "threshold": model.threshold,
        "columns": list(inputs),
        "inputs": inputs,
        "subsolid_only": bool(types) and types <= {GROUND_GLASS, PART_SOLID},
        "solid_thresholds_hu": sorted(measured_at) if SOLID_PART_COLUMNS & inputs.keys() else [],
    }


def _development(cohort: Cohort, model: FrozenModel, developed: Developed, figures: dict[str, Figures]) -> Card:
    """Give the part of a card that says how a model came about, and how it did."""
    described_by = {
        "candidates": [variable.column for variable in cohort.variables[:DIGESTED_CANDIDATES]],
        "columns": [cohort.variables[index].column for index in model.inputs],
    }
    # Test patients who were drawn are not marked in the table, and may be sealed.
    rows = [row for row in cohort.study.rows if split_of(row) == TRAIN]
    own = {name: of[model.name] for name, of in figures.items()}
    return {
        "algorithm": LEARNERS[developed.algorithm].title,
        "settings": developed.final.settings[developed.algorithm],
        "candidates": described_by["candidates"],
        TEST: None,
        **{name: own.pop(name) for name in (OUT_OF_FOLD, TEST, VALIDATION) if name in own},
        "other_sets": own,
        **for_card({kind: [digest_of_cells(row, columns) for row in rows] for kind, columns in described_by.items()}),
    }


def _looks(out: Path, cohort: Cohort, models: list[FrozenModel], sealed: bool) -> list[str]:
    """List a digest for each different result that was read from a test set in this folder."""
    looks = []
    with suppress(InputError, LookupError, TypeError):
        looks = [str(look) for look in read_card(out / MODEL_FILE)["test_looks"]]
    if not sealed and (held_out := [sample.values for name, sample in cohort.samples.items() if name != TRAIN]):
        predictions = np.round([model.probabilities(np.vstack(held_out)) for model in models], 6)
        looks.append(hashlib.sha256(predictions.tobytes()).hexdigest()[:12])
    return list(dict.fromkeys(looks))
