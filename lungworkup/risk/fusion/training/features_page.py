"""The part of `train fusion`'s report that says what the model is made of: its features, formula and nomogram."""

from itertools import chain

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from lungworkup.images.volume import Array
from lungworkup.report.charts import bar_chart, line_chart
from lungworkup.report.diagrams import lasso_chart, nomogram
from lungworkup.report.study import Cell, StudyReport
from lungworkup.risk.fusion.clinical import feature_names
from lungworkup.risk.fusion.features import DEEP, SIZE, columns_by_group
from lungworkup.risk.fusion.head import Head
from lungworkup.risk.fusion.logistic_head import MIN_ICC, formula_of
from lungworkup.risk.fusion.model import FUSED
from lungworkup.risk.fusion.training.cohort import Cohort
from lungworkup.risk.fusion.training.comparison import CLINICAL, GROUP_TITLES, IMAGING, PROOF, Comparison, Fitted
from lungworkup.risk.fusion.training.options import Options
from lungworkup.schema.prediction import DECLARED, NETWORK, feature_label
from lungworkup.stats.sample_size import sample_size_for_predictors

MAX_BARS = 50
# In a nomogram, more selected features than this share one scale.
MAX_OWN_SCALES = 4
NOTHING_KEPT = "No feature was kept, so the model gives every nodule the same probability."
FORMULA_NOTE = (
    "The log-odds are the sum of each factor times its term, and the probability is 1 / (1 + exp(−log-odds)). A level "
    "counts 1 where it applies. A value beyond any limits is taken at the limit, and an empty one as typical."
)


def add_features(report: StudyReport, cohort: Cohort, comparison: Comparison, options: Options) -> None:
    final = comparison.final
    head, sample = final.heads[FUSED], final.training
    report.heading("Selected features")
    if final.iccs:
        stable = sum(icc >= MIN_ICC for icc in final.iccs.values())
        report.text(
            f"{stable:,} of {len(final.iccs):,} radiomic features have an ICC of {MIN_ICC} or more between outlines."
        )
        report.data("stability", ["Feature", "ICC"], final.iccs.items())
    if not head.columns:
        report.caution(NOTHING_KEPT)
        return
    group_of = {
        name: GROUP_TITLES[group] for group, names in columns_by_group(options.radiomics).items() for name in names
    }
    group_of |= dict.fromkeys(chain(*map(feature_names, cohort.clinical)), CLINICAL)
    scaled = head.scaled(sample.only(head.columns).table, sample.sites)
    drivers = head.form.drivers(scaled)
    changes = np.sign((scaled * drivers).sum(axis=0)) * drivers.std(axis=0)
    effects = sorted(zip(head.columns, changes.tolist(), strict=True), key=lambda effect: -abs(effect[1]))
    needed = sample_size_for_predictors(float(sample.labels.mean()), len(effects))
    only_prespecified = final.lasso and all(name == SIZE or group_of.get(name) == CLINICAL for name in head.columns)
    report.text(
        f"The fusion takes {len(effects)} {'feature' if len(effects) == 1 else 'features'}.",
        "No further feature improved it in cross-validation." if only_prespecified else "",
        f"By Riley's rule that takes {needed} patients, and there are {len(set(sample.patients))}.",
    )
    bars = bar_chart({feature_label(name): effect for name, effect in effects[:MAX_BARS]}, "Usual change in log-odds")
    report.figure("features", "Features of the fusion; to the right, more of it means yes", bars)
    rows: list[list[Cell]] = []
    for name, effect in effects:
        share = float(np.mean([name in fold for fold in comparison.folds])) if comparison.folds else None
        rows.append([name.strip(), group_of.get(name, GROUP_TITLES[DEEP]), effect, share, final.iccs.get(name)])
    report.data("features", ["Feature", "Group", "Usual change in log-odds", "Share of outer folds", "ICC"], rows)
    if final.deep and final.deep.losses:
        curves = {f"Network {n}": (np.arange(1, len(own) + 1), own) for n, own in enumerate(final.deep.losses, 1)}
        report.figure("loss", "Training loss", line_chart(curves, "Epoch", "Mean loss"))
    if final.lasso:
        caption = "The fusion's LASSO; the dashed line is the chosen penalty"
        caption += "" if final.lasso.chosen else f", since no lower one gained {PROOF} standard errors"
        report.figure("lasso", caption, lasso_chart(final.lasso))
        report.heading("Formula")
        for model in (name for name in (FUSED, IMAGING, CLINICAL) if name in final.heads):
            _add_formula(report, model, final.heads[model], is_harmonised=bool(cohort.sites))
        report.figure(
            "nomogram",
            "Nomogram of the fusion",
            nomogram(_nomogram_scales(final, cohort, drivers), float(head.form.constant)),
        )


def _title(name: str) -> str:
    unit = DECLARED[name].unit if name in DECLARED else ""
    return "Network score" if name == NETWORK else f"{feature_label(name)}, {unit}" if unit else feature_label(name)


def _add_formula(report: StudyReport, model: str, head: Head, *, is_harmonised: bool) -> None:
    constant, terms = formula_of(head)
    rows: list[list[Cell]] = [["Constant", f"{constant:.6g}", None, None]]
    for (name, (factor, is_log)), knots, (lowest, highest) in zip(
        terms.items(), head.scales.knots, head.ranges, strict=True
    ):
        is_clipped = knots[0] >= lowest - 1e-9 * abs(lowest) and knots[-1] <= highest + 1e-9 * abs(highest)
        limits = [f"{limit:.6g}" if is_clipped else None for limit in knots[[0, -1]]]
        rows.append([f"ln({_title(name)})" if is_log else _title(name), f"{factor:.6g}", *limits])
    note = FORMULA_NOTE + (" It is for a scan that ComBat does not correct." if is_harmonised else "")
    header = ["Term", "Factor", "Lower limit", "Upper limit"]
    if all(row[-1] is None for row in rows):
        header, rows = header[:2], [row[:2] for row in rows]
    report.table(f"formula-{model.lower()}", model, header, rows, note if model == FUSED else "")


def _nomogram_scales(final: Fitted, cohort: Cohort, drivers: Array) -> dict[str, dict[str, float]]:
    """For each variable, give what some of its values add to the log-odds."""
    head = final.heads[FUSED]

    def added(name: str, value: float) -> float:
        at = head.columns.index(name)
        return float(head.form.linear[at] * np.interp(value, head.scales.knots[at], head.scales.scores[at]))

    def ruler(name: str) -> dict[str, float]:
        at = head.columns.index(name)
        low, high = head.ranges[at].clip(*head.scales.knots[at, [0, -1]])
        if set(final.training.only([name]).table[:, 0]) <= {0, 1}:
            return {"no": added(name, 0), "yes": added(name, 1)}
        return {f"{value:.4g}": added(name, value) for value in _ticks(low, high, is_log=formula_of(head)[1][name][1])}

    scales, rest = {_title(SIZE): ruler(SIZE)} if SIZE in head.columns else {}, set(head.columns) - {SIZE}
    for variable in cohort.clinical:
        names = feature_names(variable)
        used = [name for name in names if name in rest]
        rest -= set(names)
        if variable.levels:
            own = dict(zip(variable.levels, [None, *names], strict=True))
            scales[variable.title] = {level: sum(added(name, name == own[level]) for name in used) for level in own}
        elif used:
            scales[variable.title] = ruler(used[0])
    if len(rest) <= MAX_OWN_SCALES:
        return scales | {_title(name): ruler(name) for name in head.columns if name in rest}
    total = drivers[:, [name in rest for name in head.columns]].sum(axis=1)
    # The scale is labelled with the sum of those terms of the formula.
    terms = formula_of(head)[1]
    first = {name: head.scales.knots[head.columns.index(name), 0] for name in rest}
    offset = sum(
        terms[name][0] * (np.log(at) if terms[name][1] else at) - added(name, at) for name, at in first.items()
    )
    ticks = _ticks(total.min() + offset, total.max() + offset, is_log=False)
    return scales | {f"Sum of the other {len(rest)} terms": {f"{tick:.4g}": tick - offset for tick in ticks}}


def _ticks(low: float, high: float, *, is_log: bool) -> list[float]:
    """Choose round values that span from `low` to `high`."""
    if is_log and high > 8 * low:
        ticks = np.array(
            LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if high < 100 * low else (1, 3), numticks=30).tick_values(low, high)
        )
        return ticks[np.searchsorted(ticks, low, "right") - 1 : np.searchsorted(ticks, high) + 1].tolist()
    ticks = np.array(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high))
    return (np.where(ticks > 0, ticks, float(f"{low:.1g}")) if is_log else ticks).tolist()
