"""A table's scores and variables against its label, as a report."""

import math
from collections.abc import Callable, Sequence
from itertools import chain, compress
from operator import methodcaller
from pathlib import Path

from lungworkup.cohort import Row, TableSource
from lungworkup.cohort.splits import SPELLINGS, TEST, TRAIN, VALIDATION, patient_of, split_of
from lungworkup.evaluation.agreement import add_agreement
from lungworkup.evaluation.associations import add_correlations, add_prespecified, add_regression
from lungworkup.evaluation.scores import add_scores
from lungworkup.evaluation.survival import add_cox, add_survival, follow_up_times
from lungworkup.report import methods
from lungworkup.report.baseline import add_acquisition, add_baseline, by_outcome
from lungworkup.report.performance import Figures
from lungworkup.report.study import StudyReport
from lungworkup.report.study_rows import add_rows_used, add_sample_size
from lungworkup.runtime.output_folder import EVALUATION, check_folder
from lungworkup.schema.errors import InputError
from lungworkup.stats.bootstrap import RESAMPLES, check_resampling
from lungworkup.stats.design import file_stems
from lungworkup.stats.estimate import ALPHA
from lungworkup.stats.labelled_table import LabelledTable, read_labelled
from lungworkup.stats.row_filter import conditions_in
from lungworkup.stats.stepwise import Ratio
from lungworkup.stats.variables import Pairs, Variable, as_list, groups_by, matrix_of, pairs_in, variables_in

ALL = "all"


def evaluate(
    table: TableSource,
    out: str | Path,
    *,
    label: str,
    scores: Sequence[str] = (),
    thresholds: Sequence[float] = (),
    variables: Sequence[str] = (),
    group: str | None = None,
    agreement: Sequence[Sequence[str]] = (),
    regression: Sequence[str] = (),
    reference: Pairs = (),
    time: str | None = None,
    by: str | Sequence[str] = (),
    where: Pairs = (),
    split: str | None = None,
    patient: str | None = None,
    positive: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
    say: Callable[[str], None] = lambda sentence: None,
) -> Figures:
    """Write a table's statistics to report.html and metrics.csv in `out`, and return each score's figures."""
    scores, variables, regression, categorical, by = map(as_list, (scores, variables, regression, categorical, by))
    if not (scores or variables or agreement or regression or time):
        raise InputError("There is nothing to evaluate: give `scores`, `variables`, `agreement` or `time`.")
    if len(thresholds) not in (0, 1, len(scores)) or not all(map(math.isfinite, thresholds)):
        raise InputError("Give one threshold for all scores, or one for each.")
    if group and not (variables or time):
        raise InputError("`group` needs the `variables` to compare between the groups.")
    check_resampling(resamples, seed)
    check_folder(Path(out), EVALUATION)
    conditions = conditions_in(where)
    named = [*scores, *variables, *regression, *categorical, *by, *chain(*agreement), *filter(None, [group, time])]
    named += [*(condition.column for condition in conditions), *(column for column, _ in pairs_in(reference))]
    study = read_labelled(table, label, named, patient=patient, positive=positive, missing=missing)
    for columns in ([label, *scores], [label, *variables], [label, *regression], *agreement):
        if len(set(map(study.table.header.key, columns))) < len(columns):
            raise InputError(f"One column is named twice among {', '.join(columns)}.")
    study.keep_where(conditions)
    everyone = study.rows
    title, earlier = _choose_rows(study, split)
    for score in scores:
        study.leave_out(f"without a value of '{score}'", methodcaller("is_missing", score))
    scored = ([row for row in rows if not any(map(row.is_missing, scores))] for rows in earlier)
    for_thresholds = next((rows for rows in scored if len(set(study.outcomes(rows))) == 2), [])
    times = follow_up_times(study, time) if time else None
    rows, truth = study.rows, study.outcomes(study.rows)
    if not times and len(set(truth)) < 2:
        raise InputError(f"'{label}' is {'yes' if truth.any() else 'no'} in all {len(rows)} rows that can be used.")
    candidates, prespecified = (
        variables_in(everyone, names, categorical, reference) for names in (variables, regression)
    )

    report = StudyReport("Evaluation", label)
    report.conclusion.append(f"Of {len(rows)} rows, {truth.sum()} have the outcome.")
    add_rows_used(report, study, {title: rows})
    say(f"{' '.join(study.account())} {len(rows)} rows are evaluated.")
    if times:
        grouping = [*(variable.column for variable in candidates if variable.levels), *filter(None, [group]), *by]
        figures = add_survival(report, times, scores, thresholds, for_thresholds, grouping, by)
    else:
        add_sample_size(report, study, rows)
        figures = (
            add_scores(report, study, scores, thresholds, for_thresholds, resamples, seed, by) if scores else Figures()
        )
    if scores:
        report.data("metrics", *figures.table())
    if candidates:
        _add_variables(report, study, candidates, everyone, group)
    if candidates or prespecified:
        if times:
            ratios = add_cox(report, times, candidates or prespecified, prespecified or candidates)
        else:
            ratios = _add_logistic(report, study, candidates, prespecified, by)
        report.conclusion.append(_conclusion_on(ratios))
    if agreement:
        add_agreement(report, rows, agreement, categorical)
    report.heading("Methods")
    report.text(
        methods.of_discrimination(resamples) if scores and not times else "",
        methods.BASELINE if candidates else "",
        methods.FORWARD if candidates and not times else "",
        methods.PRESPECIFIED if prespecified and not times else "",
        methods.SURVIVAL if times else "",
        methods.COX if times and (candidates or prespecified) else "",
        methods.AGREEMENT if agreement else "",
        methods.GENERAL,
    )
    report.write(Path(out), EVALUATION, [study.table.path])
    say(" ".join(report.conclusion))
    return figures


def _conclusion_on(ratios: Sequence[Ratio]) -> str:
    if ratios and all(math.isnan(ratio.p) for ratio in ratios):
        return "The multivariable model cannot be estimated from these rows."
    found = "; ".join(ratio.term for ratio in ratios if ratio.p < ALPHA) or "no variable"
    return f"Associated with the outcome in the multivariable model, at P < 0.05: {found}."


def _add_variables(
    report: StudyReport, study: LabelledTable, variables: list[Variable], everyone: list[Row], group: str | None
) -> None:
    rows, outcomes = study.rows, by_outcome(study.outcomes(study.rows))
    report.heading("Variables")
    report.text(study.note_on_limits(variable.column for variable in variables if not variable.levels))
    add_baseline(report, "baseline", f"By '{study.label}'", variables, rows, outcomes)
    if group:
        if len(groups := groups_by(everyone, group)) < 2:
            raise InputError(f"The column '{group}' has fewer than two groups.")
        add_baseline(report, "baseline-groups", f"By '{group}', in every split", variables, everyone, groups)
        add_acquisition(report, everyone, groups)
    else:
        add_acquisition(report, rows, outcomes)
    add_correlations(report, variables, matrix_of(rows, variables))


def _add_logistic(
    report: StudyReport,
    study: LabelledTable,
    candidates: list[Variable],
    prespecified: list[Variable],
    by: Sequence[str],
) -> list[Ratio]:
    """Add the regressions of all rows and of each subgroup, and return the ratios of the main model."""

    def add_models(rows: list[Row], prefix: str) -> list[Ratio]:
        truth = study.outcomes(rows)
        selected = add_regression(report, truth, candidates, rows, prefix) if candidates else []
        return add_prespecified(report, truth, prespecified, rows, prefix) if prespecified else selected

    report.heading("Logistic regression")
    ratios = add_models(study.rows, "")
    subgroups = {f"{column}: {level}": mask for column in by for level, mask in groups_by(study.rows, column).items()}
    for name, stem in file_stems(subgroups, "by").items():
        report.heading(f"Subgroup {name}")
        rows = list(compress(study.rows, subgroups[name]))
        if len(set(truth := study.outcomes(rows))) < 2:
            report.text(f"All {len(rows)} rows have the same outcome.")
            continue
        add_baseline(
            report, f"{stem}-baseline", f"By '{study.label}'", candidates or prespecified, rows, by_outcome(truth)
        )
        add_models(rows, f"{stem}-")
    return ratios


def _choose_rows(study: LabelledTable, asked: str | None) -> tuple[str, list[list[Row]]]:
    """Keep one split's rows in `study`, and return its title and the splits that may set thresholds."""
    by_split: dict[str, list[Row]] = {}
    for row in study.rows:
        by_split.setdefault(split_of(row), []).append(row)
    if (asked or "").lower() == ALL or (asked is None and len(by_split) == 1):
        return "All", []
    default = next((name for name in (TEST, VALIDATION) if name in by_split), None)
    chosen = default if asked is None else SPELLINGS.get(asked.lower(), asked.lower())
    if chosen not in by_split or (asked is None and by_split.keys() - {TRAIN, VALIDATION, TEST}):
        raise InputError(
            f"The table's splits are {', '.join(sorted(by_split))}, so choose one or '{ALL}' with `split`."
        )
    earlier = [name for name in (VALIDATION, TRAIN) if name in by_split and chosen not in (name, TRAIN)]
    seen = {patient_of(row): name for name in earlier for row in by_split[name]}
    for row in by_split[chosen]:
        if other := seen.get(patient_of(row)):
            raise row.error(f"the patient '{row['patient']}' is in both the {chosen} and the {other} split.")
    study.leave_out(f"outside the split '{chosen}'", lambda row: split_of(row) != chosen)
    return chosen.capitalize(), [by_split[name] for name in earlier]
