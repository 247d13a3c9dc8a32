"""The part of a study's report that tells how well scores predict an outcome, and compares them."""

from collections.abc import Collection, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lungworkup.images.volume import Array
from lungworkup.report.charts import Scores, calibration_chart, decision_chart, roc_chart
from lungworkup.report.study import Cell, StudyReport
from lungworkup.stats.auc import aucs, delong_auc, paired_delong
from lungworkup.stats.bootstrap import RESAMPLES, percentile_comparison, percentile_interval, resampled_aucs
from lungworkup.stats.calibration import DECISION_THRESHOLDS, are_probabilities, calibration, net_benefit
from lungworkup.stats.estimate import Estimate, PValue
from lungworkup.stats.sample import both_outcomes, patient_codes
from lungworkup.stats.threshold import MEASURES, mcnemar, threshold_measures

if TYPE_CHECKING:
    import pandas as pd

MAX_CURVES = 3
PLAIN = ("cases", "with_outcome", "patients", "threshold", "brier")
ESTIMATES = ("auc", "auc_bootstrap", *MEASURES, "slope", "intercept")
SURVIVAL = ("c_index", "hazard_ratio")


class Figures(dict[str, dict[str, Any]]):
    """Each score's figures by name, as JSON. One with an interval is a dict of `value`, `low` and `high`."""

    def table(self) -> tuple[list[str], list[list[Cell]]]:
        """Give the header and rows of metrics.csv."""
        ends = {"": "value", "_low": "low", "_high": "high"}
        names = SURVIVAL if any(SURVIVAL[0] in figures for figures in self.values()) else ESTIMATES
        rows: list[list[Cell]] = []
        for score, figures in self.items():
            estimates = [figures.get(name, {}).get(part) for name in names for part in ends.values()]
            rows.append([score, *estimates, *map(figures.get, PLAIN)])
        return ["score", *(name + end for name in names for end in ends), *PLAIN], rows

    def to_dataframe(self) -> "pd.DataFrame":
        """Give the rows and columns of metrics.csv."""
        import pandas as pd

        header, rows = self.table()
        return pd.DataFrame(rows, columns=header)


def add_performance(
    report: StudyReport,
    name: str,
    labels: ArrayLike,
    scores: Scores,
    thresholds: Mapping[str, float],
    patients: ArrayLike | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
    not_risks: Collection[str] = (),
    against_first: bool = False,
) -> Figures:
    """Add tables and figures whose files start with `name`, and return the figures. A score may lack a threshold.

    Scores from 0 to 1 are taken for probabilities, unless they are among `not_risks`. With `against_first`, the others
    are only compared with the first, and only a few calibration and decision curves are drawn.
    """
    truth = both_outcomes(labels)
    codes = patient_codes(patients, len(truth))
    values = {model: np.asarray(score, float) for model, score in scores.items()}
    rows = np.array(list(values.values()))
    areas = dict(zip(values, aucs(truth, rows), strict=True))
    resampled = dict(zip(values, resampled_aucs(truth, rows, codes, resamples=resamples, seed=seed), strict=True))
    calls = {model: score >= thresholds[model] for model, score in values.items() if model in thresholds}
    risks = {
        model: score
        for model, score in values.items()
        if are_probabilities(score) and set(score) - {0, 1} and model not in not_risks
    }

    figures = Figures()
    for model, score in values.items():
        figures[model] = {"cases": len(truth), "with_outcome": int(truth.sum()), "patients": int(codes.max() + 1)}
        figures[model]["auc"] = delong_auc(truth, score, codes)
        figures[model]["auc_bootstrap"] = percentile_interval(areas[model], resampled[model])
        if model in calls:
            figures[model] |= {"threshold": float(thresholds[model]), **threshold_measures(truth, calls[model], codes)}
        if model in risks:
            figures[model] |= vars(calibration(truth, score, codes))

    def table(stem: str, caption: str, columns: dict[str, str], models: Scores, note: str) -> None:
        cells = ([model, *(figures[model].get(key) for key in columns)] for model in models)
        report.table(f"{name}-{stem}", caption, ["Model", *columns.values()], cells, note)

    by_patient = " All allow for several rows from one patient." if codes.max() + 1 < len(codes) else ""
    columns = {"auc": "AUC, DeLong", "auc_bootstrap": "AUC, bootstrap"}
    columns |= {"brier": "Brier score", "slope": "Calibration slope", "intercept": "Intercept"} if risks else {}
    note = f"95% intervals; {resamples:,} stratified resamples.{by_patient}"
    if any(np.isnan(figures[model]["slope"].value) for model in risks):
        note += " A score that is constant, or separates the outcomes completely, has no calibration slope."
    table("auc", "Discrimination and calibration" if risks else "Discrimination", columns, values, note)
    if calls:
        note = (
            "A score at or above the threshold is a call of yes. Exact 95% intervals; a measure of no cases is empty."
        )
        table("threshold", "At the threshold", {"threshold": "Threshold", **MEASURES}, calls, note + by_patient)

    points = {model: (figures[model]["sensitivity"].value, figures[model]["specificity"].value) for model in calls}
    caption = "ROC curves, with the thresholds" if calls else "ROC curves"
    report.figure(f"{name}-roc", caption, roc_chart(truth, values, points))
    if risks:
        shown = dict(list(risks.items())[: MAX_CURVES if against_first else None])
        report.figure(f"{name}-calibration", "Calibration", calibration_chart(truth, shown, codes))
        report.figure(f"{name}-decision", "Decision curves", decision_chart(truth, shown))
        benefits = [net_benefit(truth, risk) for risk in (*risks.values(), np.ones(len(truth)))]
        report.data(
            f"{name}-decision", ["Threshold", *risks, "Treat all"], zip(DECISION_THRESHOLDS, *benefits, strict=True)
        )

    pairs: list[list[Cell]] = []
    compared = [pair for pair in combinations(values, 2) if not against_first or pair[0] == next(iter(values))]
    for first, second in compared:
        delong = paired_delong(truth, values[first], values[second], codes)
        drawn = percentile_comparison(areas[first] - areas[second], resampled[first] - resampled[second])
        pairs.append([f"{first} − {second}", delong.difference, PValue(delong.p), drawn.difference, PValue(drawn.p)])
    if pairs:
        header = ["Models", "DeLong", "P, DeLong", "Bootstrap", "P, bootstrap"]
        report.table(
            f"{name}-auc-differences", "Differences in AUC", header, pairs, "Paired, and not adjusted for multiplicity."
        )
    if called := [pair for pair in compared if calls.keys() >= set(pair)]:
        _add_mcnemar(report, name, truth, calls, called, codes)
    for found in figures.values():
        found |= {key: value.for_json() for key, value in found.items() if isinstance(value, Estimate)}
    return figures


def _add_mcnemar(
    report: StudyReport, name: str, truth: Array, calls: dict[str, Array], pairs: list[tuple[str, str]], codes: Array
) -> None:
    among = {"P, accuracy": np.ones_like(truth), "P, sensitivity": truth, "P, specificity": ~truth}
    right = {model: called == truth for model, called in calls.items()}
    rows: list[list[Cell]] = [
        [f"{a} and {b}", *(PValue(mcnemar(right[a][part], right[b][part], codes[part])) for part in among.values())]
        for a, b in pairs
    ]
    report.table(f"{name}-mcnemar", "McNemar's test at the thresholds", ["Models", *among], rows)
