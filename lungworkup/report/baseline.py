"""A paper's Table 1: each variable by group, with the test that suits it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.report.sets import CROSS_VALIDATED, ScoredSet
from lungworkup.report.study import Cell, StudyReport
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import NODULE_FACTS
from lungworkup.stats.estimate import PValue
from lungworkup.stats.groups import compare_counts, compare_numbers, cross_table, spearman
from lungworkup.stats.sample import patient_codes
from lungworkup.stats.variables import KNOWN, YES_OR_NO, Variable, in_natural_order, matrix_of, variable_in

VARIABLES_ON_THE_PAGE = 60
INDENT = "\u2003"
NOTE = (
    "Mean ± SD where every group is normal by Shapiro–Wilk, and otherwise median (quartiles); counts with their share "
    "of the known values. A variable marked 'per patient' counts each patient once in a group, and any other test "
    "takes each row as independent."
)
PER_PATIENT = " (per patient)"
ACQUISITION = {
    "site": "Site",
    "manufacturer": "Manufacturer",
    "scanner": "Scanner",
    "kvp": "Tube voltage, kVp",
    "slice_thickness_mm": "Slice thickness, mm",
    "pixel_spacing_mm": "Pixel spacing, mm",
    "kernel": "Kernel",
    "contrast": "Contrast agent",
}


def by_outcome(truth: Array) -> dict[str, Array]:
    return {"No": ~truth, "Yes": truth}


def add_baseline(
    report: StudyReport,
    name: str,
    caption: str,
    variables: Sequence[Variable],
    rows: Sequence[Row],
    groups: Mapping[str, Array],
) -> None:
    """Add a table of the variables by `groups`, which are masks of the rows. Spearman's r is with the second of two."""
    masks = np.array(list(groups.values()))
    used = np.flatnonzero(masks.any(axis=0))
    rows, masks = [rows[index] for index in used.tolist()], masks[:, used]
    patients = patient_codes(list(map(patient_of, rows)), len(rows))
    header = ["Variable", f"All (n={len(rows)})", *(f"{group} (n={mask.sum()})" for group, mask in groups.items())]
    header += ["Empty", "Test", "P", "Spearman's r", "P of r"] if len(groups) == 2 else ["Empty", "Test", "P"]
    lines = []
    for variable, column in zip(variables, matrix_of(rows, variables).T, strict=True):
        counted = np.ones(len(rows), bool)
        if _is_of_the_patient(variable, column, patients):
            variable, counted = replace(variable, title=f"{variable.title}{PER_PATIENT}"), _firsts(patients)
        in_groups = masks & (counted | [_firsts(np.where(mask, patients, -1)) for mask in masks])
        lines += _lines(variable, column, counted, in_groups)
    lines = [(line + [None] * len(header))[: len(header)] for line in lines]
    if len(groups) == 1:
        header, lines = [*header[:2], header[3]], [[*line[:2], line[3]] for line in lines]
    if len(variables) <= VARIABLES_ON_THE_PAGE:
        report.table(name, caption, header, lines, NOTE)
    else:
        report.data(name, header, lines)
        report.text(f"{caption}: the {len(variables)} variables are in {name}.csv.")


def add_baselines(report: StudyReport, sets: Sequence[ScoredSet], variables: Sequence[Variable]) -> None:
    """Add a training's tables of the variables and the acquisition by set, and of each set's variables by outcome."""
    report.heading("Baseline characteristics")
    rows, number = (
        [row for scored in sets for row in scored.rows],
        np.repeat(range(len(sets)), [len(s.rows) for s in sets]),
    )
    groups = {scored.title.removesuffix(CROSS_VALIDATED): number == index for index, scored in enumerate(sets)}
    if len(sets) > 1:
        add_baseline(report, "baseline-sets", "By set", variables, rows, groups)
    for title, scored in zip(groups, sets, strict=False):
        add_baseline(
            report, f"baseline-{scored.stem}", f"{title}, by outcome", variables, scored.rows, by_outcome(scored.truth)
        )
    add_acquisition(report, rows, groups)


def add_acquisition(report: StudyReport, rows: Sequence[Row], groups: Mapping[str, Array]) -> None:
    """Add a table of how the scans were taken, if the rows tell."""
    variables = []
    for column, title in ACQUISITION.items():
        if not all(row.is_missing(column) for row in rows):
            with suppress(InputError):  # too many different values to list
                variables.append(replace(variable_in(rows, column), title=title))
    if variables:
        add_baseline(report, "acquisition", "Acquisition", variables, rows, groups)


def _is_of_the_patient(variable: Variable, column: Array, patients: Array) -> bool:
    """Tell whether patients have several rows, and this variable is never different among them."""
    pairs = np.unique(np.column_stack([patients, np.nan_to_num(column, nan=np.inf)]), axis=0)
    is_of_the_nodule = (
        variable.column in KNOWN or variable.column in NODULE_FACTS
    ) and variable.column not in ACQUISITION
    return len(pairs) == patients.max() + 1 < len(column) and not is_of_the_nodule


def _firsts(codes: Array) -> Array:
    return np.isin(np.arange(len(codes)), np.unique(codes, return_index=True)[1])


def _lines(variable: Variable, column: Array, counted: Array, masks: Array) -> list[list[Cell]]:
    known = ~np.isnan(column)
    samples = [column[mask & known] for mask in (counted, *masks)]
    values, group = np.concatenate(samples[1:]), np.repeat(np.arange(len(masks)), list(map(len, samples[1:])))
    found = compare_counts(cross_table(values, group)) if variable.levels else compare_numbers(values, group)
    r, p = spearman(values, group) if len(variable.levels) <= 2 else (np.nan, np.nan)
    tested: list[Cell] = [int((counted & ~known).sum()), found.test, PValue(found.p), r, PValue(p)]
    if not variable.levels:
        return [[variable.title, *(_summary(sample, found.is_normal) for sample in samples), *tested]]
    shares = {
        level: [
            f"{(sample == index).sum()} ({(sample == index).mean():.1%})" if len(sample) else "" for sample in samples
        ]
        for index, level in enumerate(variable.levels)
    }
    if len(variable.levels) == 2:
        title = variable.title if variable.levels == YES_OR_NO else f"{variable.title}: {variable.levels[1]}"
        return [[title, *shares[variable.levels[1]], *tested]]
    levels: list[list[Cell]] = [[INDENT + level, *shares[level]] for level in in_natural_order(shares)]
    return [[variable.title, *[None] * len(samples), *tested], *levels]


def _summary(sample: Array, is_normal: bool) -> str:
    if not len(sample):
        return ""
    if is_normal:
        return f"{_rounded(sample.mean())} ± {_rounded(sample.std(ddof=1))}"
    # SPSS's quartiles.
    median, lower, upper = map(_rounded, np.quantile(sample, [0.5, 0.25, 0.75], method="weibull"))
    return f"{median} ({lower}, {upper})"


def _rounded(number: float) -> str:
    return (f"{number:.0f}" if abs(number) >= 100 else f"{number:z.3g}").replace("-", "−")
