"""The report of `lungworkup train fusion`."""

from collections.abc import Sequence

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import TRAIN, VALIDATION
from lungworkup.report import methods
from lungworkup.report.baseline import add_baselines
from lungworkup.report.performance import Figures
from lungworkup.report.sets import CROSS_VALIDATED, ScoredSet, add_comparison, add_set, add_subgroups, conclusion_of
from lungworkup.report.study import StudyReport
from lungworkup.report.study_rows import add_rows_used, add_sample_size
from lungworkup.risk.fusion.features import DEEP, FINDINGS, PLEURA, RADIOMICS, SIZE
from lungworkup.risk.fusion.logistic_head import MIN_ICC
from lungworkup.risk.fusion.model import FUSED
from lungworkup.risk.fusion.training.cases import SECOND_MASK
from lungworkup.risk.fusion.training.cohort import Cohort
from lungworkup.risk.fusion.training.comparison import PROOF, Comparison
from lungworkup.risk.fusion.training.features_page import NOTHING_KEPT, add_features
from lungworkup.risk.fusion.training.options import CALIBRATED, Options
from lungworkup.risk.models import BUNDLED
from lungworkup.risk.stated_facts import own_columns
from lungworkup.risk.validation.predictions_table import add_predictions
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import CT_SIGNS
from lungworkup.stats.bootstrap import RESAMPLES
from lungworkup.stats.design import file_stems, title_of_set
from lungworkup.stats.variables import matrix_of, variables_in

DESCRIBED = ("type", SIZE, "solid_long_axis_mm", "mean_hu", *CT_SIGNS, "pleural_relation", "pleural_indentation")


def scored_sets(cohort: Cohort, comparison: Comparison, options: Options) -> dict[str, ScoredSet]:
    sets = {}
    for name, stem in file_stems(cohort.parts).items():
        part = cohort.parts[name]
        title, about = title_of_set(name, part.rows), "Nothing was fitted on, or chosen by, these rows."
        if name == TRAIN and comparison.folds:
            title += CROSS_VALIDATED
            about = "Each row is scored by models that never saw its patient. The thresholds were set on these scores."
        elif name == TRAIN:
            about = "The network and the fusion were fitted on these very rows, so these figures flatter them."
        elif name == VALIDATION and options.network.patience:
            about = "Nothing was fitted on these rows, but they chose the epoch."
        sets[name] = ScoredSet(stem, title, part.rows, part.sample.labels, comparison.probabilities[name], about)
    return sets


def write_up(
    cohort: Cohort, comparison: Comparison, sets: dict[str, ScoredSet], options: Options, by: Sequence[str]
) -> tuple[StudyReport, dict[str, Figures]]:
    """Build the report, and return it with the figures by set and model."""
    study, thresholds = cohort.study, comparison.thresholds
    report = StudyReport(f"A fused model of '{study.label}'", f"{options.protocol} protocol, {options.preset} network")
    unseen = [
        scored for name, scored in sets.items() if scored.has_both_outcomes and (name != TRAIN or comparison.folds)
    ]
    report.conclusion += list(map(conclusion_of, unseen)) or [
        "No held-out set has both outcomes, so this model is untested."
    ]
    if not comparison.final.heads[FUSED].columns:
        report.conclusion.append(NOTHING_KEPT)
    if asked := [one.title for one in cohort.clinical if own_columns([one])]:
        report.conclusion.append(f"When this model scores a CT, the panel asks for {', '.join(asked)}.")
    add_comparison(report, list(sets.values()), thresholds)
    report.heading("Cohort")
    add_rows_used(report, study, {title_of_set(name, part.rows): part.rows for name, part in cohort.parts.items()})
    report.text(study.note_on_limits(variable.column for variable in cohort.clinical if not variable.levels))
    add_sample_size(report, study, cohort.parts[TRAIN].rows)
    add_features(report, cohort, comparison, options)
    figures = {name: add_set(report, scored, thresholds, seed=options.seed) for name, scored in sets.items()}
    add_subgroups(report, unseen, thresholds, by)
    # A column of the user's with one of these names may hold anything.
    described = [name for name in DESCRIBED if name not in options.clinical and _is_readable(study.rows, name)]
    add_baselines(report, list(sets.values()), cohort.clinical + variables_in(study.rows, described))
    report.heading("Methods")
    report.text(
        *_methods(cohort, comparison, options), methods.of_discrimination(RESAMPLES), methods.BASELINE, methods.GENERAL
    )
    add_predictions(report, study.table, sets, study.label)
    return report, {name: own for name, own in figures.items() if own}


def _is_readable(rows: Sequence[Row], column: str) -> bool:
    try:
        return not np.isnan(matrix_of(rows, variables_in(rows, [column]))).all()
    except InputError:
        return False


def _methods(cohort: Cohort, comparison: Comparison, options: Options) -> list[str]:
    radiomics, groups = options.radiomics, options.used_groups
    count = len(radiomics.nodule_columns) + len(radiomics.shell_columns)
    shell = f" of the nodule and of the lung within {radiomics.shell_mm:g} mm of it" if radiomics.shell_mm else ""
    names = {
        DEEP: "a 3D residual network's score"
        if options.protocol == CALIBRATED
        else "256 features of a 3D residual network",
        RADIOMICS: f"{count:,} radiomic features{shell}",
        FINDINGS: "CT findings",
        PLEURA: "measures of the nodule's relation to the pleura",
    }
    sentences = [f"The candidate predictors were {'; '.join(names[group] for group in groups)}."]
    if DEEP in groups:
        sentences.append(_of_network(options))
    if cohort.sites:
        sentences.append(f"ComBat harmonised the features across {len(cohort.sites)} training sites.")
    if options.protocol != CALIBRATED:
        return [
            *sentences,
            "Features were z-scored and selected by the LASSO in five folds, and classified by quadratic discriminant "
            "analysis. Thresholds are Youden's on the training rows.",
        ]
    if RADIOMICS in groups:
        read_twice = sum(not row.is_missing(SECOND_MASK) for row in cohort.parts[TRAIN].rows)
        second = f"a second reader's in {read_twice} rows, and otherwise a" if read_twice else "a"
        sentences.append(
            f"Radiomic features with an ICC under {MIN_ICC} between the outline and {second} randomly perturbed "
            "one were dropped."
        )
    prespecified = ", ".join(["the logarithm of the long axis", *(variable.title for variable in cohort.clinical)])
    return [
        *sentences,
        f"The fusion is a logistic regression in which {prespecified} had no LASSO penalty. The other predictors "
        "entered by the LASSO at lambda-min, and only if some lambda lowered the cross-validated deviance by more "
        f"than {PROOF} standard errors; the result was then Platt-scaled. An empty value was replaced by the training "
        "mean.",
        methods.of_cross_validation(comparison.repeats),
    ]


def _of_network(options: Options) -> str:
    if options.starts_from_scratch:
        return f"The network was trained from random weights for up to {options.network.epochs} epochs."
    source = (
        "an earlier fused model's"
        if options.start_from != BUNDLED
        else "LungWorkup's, which learned malignancy ratings in LIDC-IDRI"
    )
    if options.trains_networks:
        return f"The network's weights started from {source}, and were fine-tuned for {options.epochs} epochs."
    return f"The network's weights were {source}; only its last layer was fitted anew, by ridge regression."
