"""The part of a study's report that compares models across its sets and subgroups, and concludes in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.report.charts import auc_chart, roc_panels
from lungworkup.report.performance import Figures, add_performance
from lungworkup.report.study import Cell, StudyReport
from lungworkup.stats.auc import delong_auc, paired_delong
from lungworkup.stats.bootstrap import RESAMPLES
from lungworkup.stats.estimate import Estimate, PValue
from lungworkup.stats.threshold import threshold_measures
from lungworkup.stats.variables import groups_by

SIZE_ALONE = "Long axis"
CROSS_VALIDATED = ", cross-validated"
SHOWN = {"sensitivity": "Sensitivity", "specificity": "Specificity", "accuracy": "Accuracy"}
# With fewer rows of an outcome, a perfect ranking is no surprise, and its interval has no width.
FEWEST_TO_JUDGE = 5


@dataclass(frozen=True, eq=False)
class ScoredSet:
    """A set's rows with each model's scores, the main model's first. `stem` starts the names of its files.

    `about` says how far its figures can be trusted.
    """

    stem: str
    title: str
    rows: Sequence[Row]
    truth: Array
    scores: Mapping[str, Array]
    about: str = ""

    @property
    def patients(self) -> Array:
        return np.array(list(map(patient_of, self.rows)))

    @property
    def has_both_outcomes(self) -> bool:
        return len(set(self.truth)) == 2

    def only(self, mask: Array) -> "ScoredSet":
        scores = {model: score[mask] for model, score in self.scores.items()}
        return replace(self, rows=list(compress(self.rows, mask)), truth=self.truth[mask], scores=scores)


def verdict_on(area: Estimate, events: int) -> str:
    """Say whether an AUC or C-index beats chance."""
    is_better = area.low > 0.5 and events >= FEWEST_TO_JUDGE
    return "is better than chance" if is_better else "is not shown to be better than chance"


def conclusion_of(scored: ScoredSet) -> str:
    """Say how the main model does in a set, against chance and against size."""
    model, truth, patients = next(iter(scored.scores)), scored.truth, scored.patients
    area = delong_auc(truth, scored.scores[model], patients)
    rarer = min(truth.sum(), (~truth).sum())
    text = f"{scored.title} ({len(truth)} rows, {truth.sum()} with the outcome): "
    text += f"{model} has an AUC of {area:.2f}, and {verdict_on(area, rarer)}."
    if SIZE_ALONE not in scored.scores or rarer < FEWEST_TO_JUDGE:
        return text
    size = delong_auc(truth, scored.scores[SIZE_ALONE], patients)
    gain = paired_delong(truth, scored.scores[model], scored.scores[SIZE_ALONE], patients).difference
    if gain.low > 0:
        return f"{text} It is better than size: the long axis alone has {size.value:.2f}."
    if gain.high < 0:
        return f"{text} It is no better than size, and indeed worse: the long axis alone has {size.value:.2f}."
    return f"{text} It is no better than size: the long axis alone has {size.value:.2f}, which differs within chance."


def meaning_with_warning(meaning: str, scored: ScoredSet) -> str:
    """Add to the sentence beside each prediction that the model failed in this set, if it did."""
    area = delong_auc(scored.truth, next(iter(scored.scores.values())), scored.patients)
    return meaning if area.low > 0.5 else f"{meaning} In its own study, this model was no better than chance."


def add_comparison(report: StudyReport, sets: Sequence[ScoredSet], thresholds: Mapping[str, float]) -> None:
    """Add one table and one figure of every model in every set."""
    if not (sets := [scored for scored in sets if scored.has_both_outcomes]):
        return
    rows: list[list[Cell]] = [[scored.title, *line] for scored in sets for line in _lines(scored, thresholds)]
    main = next(iter(sets[0].scores))
    note = f"P is DeLong's paired test against {main}. The thresholds were fixed in training. 95% intervals."
    if any(scored.title.endswith(CROSS_VALIDATED) for scored in sets):
        note += " The cross-validated rows set those thresholds, which flatters their sensitivity and specificity."
    report.table("comparison", "Every model in every set", ["Set", *_header()], rows, note, grouped=1)
    panels = {scored.title: (scored.truth, scored.scores) for scored in sets}
    report.figure("comparison-roc", "ROC curves of every model in every set", roc_panels(panels))


def add_subgroups(
    report: StudyReport, sets: Sequence[ScoredSet], thresholds: Mapping[str, float], by: Sequence[str]
) -> None:
    """Add every model's figures in each category of the columns `by`."""
    if not (by and sets):
        return
    report.heading("Subgroups")
    rows: list[list[Cell]] = []
    areas: dict[str, Estimate] = {}
    for scored in sets:
        for column in by:
            for level, mask in groups_by(scored.rows, column).items():
                name, part = f"{column}: {level}", scored.only(mask)
                rows += [[scored.title, name, *line] for line in _lines(part, thresholds)]
                if min(part.truth.sum(), (~part.truth).sum()) > 1:  # otherwise there is no interval to draw
                    label = f"{scored.title}, {name}" if len(sets) > 1 else name
                    areas[label] = delong_auc(part.truth, next(iter(part.scores.values())), part.patients)
    note = "A subgroup with only one outcome has no AUC. The thresholds are those of the whole set."
    report.table("subgroups", "Every model in each subgroup", ["Set", "Subgroup", *_header()], rows, note, grouped=2)
    if areas:
        report.figure("subgroups", f"{next(iter(sets[0].scores))} in each subgroup", auc_chart(areas))


def add_set(
    report: StudyReport,
    scored: ScoredSet,
    thresholds: Mapping[str, float],
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Figures:
    """Add a set's own section, with all of its statistics. One with a single outcome has no figures."""
    report.heading(scored.title)
    report.text(scored.about)
    if not scored.has_both_outcomes:
        report.caution("All of these rows have the same outcome, so there is nothing to compare.")
        return Figures()
    return add_performance(
        report,
        scored.stem,
        scored.truth,
        scored.scores,
        thresholds,
        scored.patients,
        resamples=resamples,
        seed=seed,
        against_first=True,
    )


def _header() -> list[str]:
    return ["Model", "Rows", "Yes", "AUC", "P", *SHOWN.values()]


def _lines(scored: ScoredSet, thresholds: Mapping[str, float]) -> list[list[Cell]]:
    truth, patients, (main, *_) = scored.truth, scored.patients, scored.scores
    lines: list[list[Cell]] = []
    for model, score in scored.scores.items():
        area, p = Estimate(), np.nan
        if scored.has_both_outcomes:
            area = delong_auc(truth, score, patients)
            p = np.nan if model == main else paired_delong(truth, scored.scores[main], score, patients).p
        measures = threshold_measures(truth, score >= thresholds[model], patients) if model in thresholds else {}
        lines.append([model, len(truth), int(truth.sum()), area, PValue(p), *map(measures.get, SHOWN)])
    return lines
