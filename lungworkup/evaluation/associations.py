"""The report's parts on how variables go with each other and with the label."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.report.charts import forest_chart
from lungworkup.report.study import Cell, StudyReport
from lungworkup.stats.estimate import ALPHA, PValue
from lungworkup.stats.groups import compare_counts, compare_numbers, cross_table, spearman
from lungworkup.stats.stepwise import Ratio, forward_steps, odds_ratios
from lungworkup.stats.variables import Variable, matrix_of

PAIRS_ON_THE_PAGE = 10
EVENTS_PER_TERM = 10
ODDS_RATIO = "Odds ratio"


def add_correlations(report: StudyReport, variables: Sequence[Variable], values: Array) -> None:
    numbers = [index for index, variable in enumerate(variables) if not variable.levels]
    pairs = [(a, b, *spearman(values[:, a], values[:, b])) for a, b in combinations(numbers, 2)]
    pairs.sort(key=lambda pair: -abs(np.nan_to_num(pair[2])))
    rows: list[list[Cell]] = [[variables[a].title, variables[b].title, r, PValue(p)] for a, b, r, p in pairs]
    header, note = ["Variable", "With", "r", "P"], ""
    if len(rows) > PAIRS_ON_THE_PAGE:
        report.data("spearman-all", header, rows)
        note = f"The strongest {PAIRS_ON_THE_PAGE}; all {len(rows)} pairs are in spearman-all.csv."
    if rows:
        report.table("spearman", "Spearman's correlations", header, rows[:PAIRS_ON_THE_PAGE], note)


def add_regression(
    report: StudyReport, truth: Array, variables: Sequence[Variable], rows: Sequence[Row], prefix: str = ""
) -> list[Ratio]:
    """Add each variable's odds ratio, and a model by forward selection, whose ratios are returned."""
    values, patients = matrix_of(rows, variables), np.array(list(map(patient_of, rows)))
    alone, candidates = [], []
    for index, (variable, column) in enumerate(zip(variables, values.T, strict=True)):
        found = compare_counts(cross_table(column, truth)) if variable.levels else compare_numbers(column, truth)
        if not np.isnan(found.p):
            known = ~np.isnan(column)
            alone += odds_ratios(truth[known], column[known, None], [variable], patients[known])
            if found.p < ALPHA:
                candidates.append(index)
    add_ratios(report, f"{prefix}odds-ratios-univariable", "Each variable alone", alone)
    complete = ~np.isnan(values[:, candidates]).any(axis=1)
    if not candidates or len(set(truth[complete])) < 2:
        why = (
            "Too few rows have all the candidates"
            if candidates
            else "No variable differs between the outcomes at P < 0.05"
        )
        report.text(f"{why}, so there is no multivariable model.")
        return []
    truth, values, variables = truth[complete], values[complete][:, candidates], [variables[i] for i in candidates]
    chosen, steps = forward_steps(truth, values, variables)
    report.text(
        f"Forward selection by likelihood ratio among the variables with P < 0.05 in the table by outcome "
        f"({'; '.join(variable.title for variable in variables)}), on the {len(truth)} rows that have them all.",
        "" if chosen else "None entered.",
    )
    if not chosen:
        return []
    moves: list[list[Cell]] = [
        [variables[s.variable].title, "entered" if s.entered else "left", PValue(s.p)] for s in steps
    ]
    report.table(
        f"{prefix}forward-steps",
        "Steps",
        ["Variable", "Step", "P"],
        moves,
        "In by the score test at 0.05, out by likelihood ratio at 0.10.",
    )
    ratios = odds_ratios(truth, values[:, chosen], [variables[index] for index in chosen], patients[complete])
    add_model(report, f"{prefix}odds-ratios", "The multivariable model", ratios, min(truth.sum(), (~truth).sum()))
    return ratios


def add_prespecified(
    report: StudyReport, truth: Array, variables: Sequence[Variable], rows: Sequence[Row], prefix: str = ""
) -> list[Ratio]:
    """Add one logistic model of all the variables, with no selection, and return its ratios."""
    values, patients = matrix_of(rows, variables), np.array(list(map(patient_of, rows)))
    complete = ~np.isnan(values).any(axis=1)
    if len(set(truth := truth[complete])) < 2:
        report.caution("Too few rows have all of the prespecified variables, so there is no such model.")
        return []
    ratios = odds_ratios(truth, values[complete], variables, patients[complete])
    caption = f"The prespecified model, on the {len(truth)} rows that have all of its variables"
    add_model(report, f"{prefix}odds-ratios-prespecified", caption, ratios, min(truth.sum(), (~truth).sum()))
    return ratios


def add_model(
    report: StudyReport, name: str, caption: str, ratios: list[Ratio], events: int, measure: str = ODDS_RATIO
) -> None:
    """Add a multivariable model's ratios as a table and a forest plot."""
    add_ratios(report, name, caption, ratios, measure)
    if events < EVENTS_PER_TERM * len(ratios):
        report.caution(f"There are {events} events for {len(ratios)} terms, so these ratios are unsteady.")
    if drawn := {found.term: found.ratio for found in ratios if 0 < found.ratio.low <= found.ratio.high < np.inf}:
        report.figure(name, caption, forest_chart(drawn, measure))


def add_ratios(report: StudyReport, name: str, caption: str, ratios: list[Ratio], measure: str = ODDS_RATIO) -> None:
    note = "For one unit more, or against the level named. Wald's 95% intervals"
    note += ", robust where a patient has several rows." if measure == ODDS_RATIO else "."
    if any(np.isnan(found.p) for found in ratios):
        note += " A term that the data cannot estimate, such as a level with one outcome only, is empty."
    rows: list[list[Cell]] = [[found.term, found.ratio, PValue(found.p)] for found in ratios]
    report.table(name, caption, ["Term", measure, "P"], rows, note)
