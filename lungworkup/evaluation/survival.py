"""The report's part on time to an event: Kaplan-Meier curves, log-rank tests, Cox models and the C-index."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.evaluation.associations import add_model, add_ratios
from lungworkup.evaluation.scores import scores_in
from lungworkup.images.volume import Array
from lungworkup.report.diagrams import survival_chart
from lungworkup.report.performance import Figures
from lungworkup.report.sets import verdict_on
from lungworkup.report.study import Cell, StudyReport
from lungworkup.schema.errors import InputError
from lungworkup.stats.design import file_stems
from lungworkup.stats.estimate import Estimate, PValue
from lungworkup.stats.labelled_table import LabelledTable
from lungworkup.stats.stepwise import Ratio
from lungworkup.stats.survival import c_index, hazard_ratios, kaplan_meier, log_rank
from lungworkup.stats.variables import Variable, groups_by, matrix_of, title_of

HAZARD_RATIO = "Hazard ratio"
MAX_CURVES = 8


@dataclass(frozen=True, eq=False)
class FollowUpTimes:
    """Each row's time to its event, or to its last follow-up. `title` is the column of the times."""

    rows: Sequence[Row]
    times: Array
    events: Array
    title: str


def follow_up_times(study: LabelledTable, column: str) -> FollowUpTimes:
    """Leave out the rows without a time, and refuse a table whose remaining rows would give a false picture."""
    censored = [row for row in study.rows if not study.outcome(row)]
    if 2 * sum(row.is_missing(column) for row in censored) > len(censored):
        raise InputError(
            f"Most patients without the event have no '{column}', so give them the time of their last follow-up there."
        )
    study.leave_out(f"without a value of '{column}'", methodcaller("is_missing", column))
    patient, count = Counter(map(patient_of, study.rows)).most_common(1)[0]
    if count > 1:
        raise InputError(f"Survival takes one row a patient, and '{patient}' has {count}, so choose with `where`.")
    times = np.array([row.number(column) for row in study.rows], float)
    if times.min() < 0:
        raise study.rows[times.argmin()].error(f"the time in '{column}' is below 0.")
    if not (events := study.outcomes(study.rows)).any():
        raise InputError(f"'{study.label}' is no in all {len(events)} rows that can be used.")
    return FollowUpTimes(study.rows, times, events, study.table.spelling(column))


def add_survival(
    report: StudyReport,
    data: FollowUpTimes,
    scores: Sequence[str],
    thresholds: Sequence[float],
    reference: Sequence[Row],
    grouping: Sequence[str],
    by: Sequence[str],
) -> Figures:
    """Add the curves of all rows, by each column of `grouping` and by each score, and return the scores' figures.

    A score is divided at its threshold, or else at its median in the `reference` rows, or else in these.
    """
    report.heading("Survival")
    groupings = {"All": {"All": np.ones(len(data.rows), bool)}} | {
        title_of(data.rows[0], name): groups_by(data.rows, name) for name in grouping
    }
    figures, lines = Figures(), list[list[Cell]]()
    for index, column in enumerate(scores):
        score = scores_in(data.rows, column)
        cut = (
            thresholds[index % len(thresholds)]
            if thresholds
            else _median_cut(scores_in(reference or data.rows, column))
        )
        halves = {f"Below {cut:.3g}": score < cut, f"{cut:.3g} or more": score >= cut}
        groupings[column] = {name: mask for name, mask in halves.items() if mask.any()}
        concordance = c_index(data.times, data.events, score)
        ratios = hazard_ratios(
            data.times, data.events, score[:, None] >= cut, [Variable(column, column, tuple(halves))]
        )
        ratio = ratios[0] if ratios else Ratio(column, Estimate(), math.nan)
        lines.append([column, concordance, cut, ratio.ratio, PValue(ratio.p)])
        figures[column] = {"c_index": concordance.for_json(), "hazard_ratio": ratio.ratio.for_json(), "threshold": cut}
        figures[column] |= {"cases": len(score), "patients": len(score), "with_outcome": int(data.events.sum())}
        verdict = verdict_on(concordance, data.events.sum())
        report.conclusion.append(f"'{column}' has a C-index of {concordance:.2f}, and {verdict}.")
    if lines:
        note = (
            "Harrell's C, where a higher score means an earlier event. The hazard ratio is of the rows from the cut up."
        )
        report.table("c-index", "Scores", ["Score", "C-index", "Cut", HAZARD_RATIO, "P"], lines, note)
    _add_curves(report, data, groupings)
    subgroups: list[list[Cell]] = [
        [
            f"{name}: {level}",
            column,
            int(mask.sum()),
            int(data.events[mask].sum()),
            c_index(data.times[mask], data.events[mask], scores_in(data.rows, column)[mask]),
        ]
        for name in by
        for level, mask in groups_by(data.rows, name).items()
        for column in scores
    ]
    if subgroups:
        report.table(
            "subgroups", "Scores in each subgroup", ["Subgroup", "Score", "Rows", "Events", "C-index"], subgroups
        )
    return figures


def add_cox(
    report: StudyReport, data: FollowUpTimes, each: Sequence[Variable], together: Sequence[Variable]
) -> list[Ratio]:
    """Add a Cox model of `each` variable alone and one of the variables `together`, whose ratios are returned."""

    def fitted(variables: Sequence[Variable]) -> tuple[list[Ratio], Array]:
        values = matrix_of(data.rows, variables)
        known = np.isnan(values).sum(axis=1) == 0
        return hazard_ratios(
            data.times[known], data.events[known], values[known], variables
        ) if known.any() else [], known

    report.heading("Cox regression")
    alone = [ratio for variable in each for ratio in fitted([variable])[0]]
    add_ratios(report, "hazard-ratios-univariable", "Each variable alone", alone, HAZARD_RATIO)
    ratios, known = fitted(together)
    caption = f"The multivariable model, on the {known.sum()} rows that have all of its variables"
    add_model(report, "hazard-ratios", caption, ratios, data.events[known].sum(), HAZARD_RATIO)
    return ratios


def _median_cut(scores: Array) -> float:
    """Give the median, or the next value above it if that would leave nobody below."""
    median = float(np.median(scores))
    return median if median > scores.min() else float(scores[scores > median].min(initial=scores.max()))


def _add_curves(report: StudyReport, data: FollowUpTimes, groupings: Mapping[str, Mapping[str, Array]]) -> None:
    lines: list[list[Cell]] = []
    charts = {}
    for name, masks in groupings.items():
        groups = {level: (data.times[mask], data.events[mask]) for level, mask in masks.items()}
        codes = sum((number * mask for number, mask in enumerate(masks.values(), 1)), np.zeros(len(data.rows)))
        members = codes > 0
        p = PValue(log_rank(data.times[members], data.events[members], codes[members]))
        for number, (level, (times, events)) in enumerate(groups.items()):
            lines.append(
                [name, level, len(times), int(events.sum()), kaplan_meier(times, events).median, None if number else p]
            )
        if 0 < len(groups) <= MAX_CURVES:
            charts[name] = survival_chart(groups, data.title, name if len(groups) > 1 else "", p)
    note = "Kaplan–Meier medians with 95% intervals on the log scale. NR means not reached."
    report.table(
        "survival",
        "Time to the event",
        ["By", "Group", "Rows", "Events", "Median", "P, log-rank"],
        lines,
        note,
        grouped=1,
    )
    for name, stem in file_stems(charts, "kaplan-meier").items():
        report.figure(stem, f"Kaplan–Meier curves: {name}", charts[name])
