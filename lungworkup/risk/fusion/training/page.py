"""The report of `lungworkup train fusion`."""

from collections.abc import Iterable

import numpy as np

from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION
from lungworkup.report.charts import bar_chart
from lungworkup.report.performance import Figures, add_performance
from lungworkup.report.study import Cell, StudyReport
from lungworkup.report.study_rows import add_rows_used, add_sample_size
from lungworkup.risk.fusion.features import COLUMNS, DEEP
from lungworkup.risk.fusion.training.cohort import Cohort
from lungworkup.risk.fusion.training.comparison import FUSED, GROUP_TITLES, Comparison
from lungworkup.risk.fusion.training.options import CALIBRATED, Options
from lungworkup.schema.prediction import feature_label
from lungworkup.stats.sample_size import sample_size_for_predictors

MOST_BARS = 50
NOTHING_KEPT = "No feature was kept, so the model gives every nodule the same probability."


def write_up(cohort: Cohort, comparison: Comparison, options: Options) -> tuple[StudyReport, dict[str, Figures]]:
    """Also the figures, by split and model."""
    study, is_calibrated = cohort.study, options.protocol == CALIBRATED
    report = StudyReport(f"A fused model of '{study.label}'", f"{options.protocol} protocol, {options.preset} network")
    report.heading("Cohort")
    add_rows_used(report, study, {split.title(): part.rows for split, part in cohort.parts.items()})
    add_sample_size(report, study, cohort.parts[TRAIN].rows)
    if cohort.sites:
        report.text(f"ComBat harmonises {len(cohort.sites)} training sites. Rows from any other are left as they are.")
    _add_features(report, cohort, comparison)

    about = {
        TEST: "Nothing was fitted on, or chosen by, these rows.",
        VALIDATION: "Nothing was fitted on these rows." + " They chose the epoch." * bool(options.network.patience),
        TRAIN: "Each row is scored by a network and a fusion that never saw its patient. The calibration and the "
        "thresholds were then set on these scores, so only the other sets test those."
        if is_calibrated
        else "The network and the fusion were fitted on these very rows, so these figures flatter them.",
    }
    figures = {}
    for split in (split for split in about if split in cohort.parts):
        part, scores = cohort.parts[split], comparison.probabilities[split]
        report.heading("Training, cross-validated" if split == TRAIN and is_calibrated else split.title())
        report.text(about[split])
        if len(set(part.labels)) < 2:
            report.caution("All of these rows have the same outcome, so there is nothing to compare.")
        else:
            figures[split] = add_performance(
                report, split, part.labels, scores, comparison.thresholds, part.patients, seed=options.seed
            )
    rows: Iterable[list[Cell]] = (
        [
            row.line,
            row["case"],
            patient,
            split,
            int(part.labels[index]),
            *(float(own[index]) for own in scores.values()),
        ]
        for split, part in cohort.parts.items()
        for scores in [comparison.probabilities[split]]
        for index, (row, patient) in enumerate(zip(part.rows, map(str, part.patients), strict=True))
    )
    report.data("predictions", ["line", "case", "patient", "split", study.label, *comparison.thresholds], rows)
    return report, figures


def _add_features(report: StudyReport, cohort: Cohort, comparison: Comparison) -> None:
    head, sample = comparison.head, comparison.fused
    report.heading("Selected features")
    if not head.columns:
        report.caution(NOTHING_KEPT)
        return
    group_of = {name: GROUP_TITLES[group] for group, names in COLUMNS.items() for name in names}
    scaled = head.scaled(sample.columns_of(head), sample.sites)
    drivers, direction = head.form.drivers(scaled), np.sign((scaled * head.form.drivers(scaled)).sum(axis=0))
    effects = sorted(
        zip(head.columns, (direction * drivers.std(axis=0)).tolist(), strict=True), key=lambda e: -abs(e[1])
    )
    training = cohort.parts[TRAIN]
    needed = sample_size_for_predictors(float(training.labels.mean()), len(effects))
    report.text(
        f"The fusion takes {len(effects)} of {len(sample.columns):,} features.",
        f"By Riley's rule that many predictors take {needed} patients, and there are {len(set(training.patients))}.",
    )
    bars = bar_chart({feature_label(name): effect for name, effect in effects[:MOST_BARS]}, "Usual change in log-odds")
    report.figure("features", f"Features of the {FUSED.lower()}; to the right, more of it means yes", bars)
    rows = ([name, group_of.get(name, GROUP_TITLES[DEEP]), effect] for name, effect in effects)
    report.data("features", ["Feature", "Group", "Usual change in log-odds"], rows)
