"""The report of `train invasiveness`: the paper's three tables and its figures."""

import numpy as np

from lungworkup.cohort.splits import TEST, TRAIN, VALIDATION
from lungworkup.images.volume import Array
from lungworkup.report.baseline import add_baseline, by_outcome
from lungworkup.report.charts import bar_chart, roc_chart
from lungworkup.report.performance import Figures, add_performance
from lungworkup.report.study import Cell, StudyReport
from lungworkup.report.study_rows import add_rows_used, add_sample_size
from lungworkup.risk.invasiveness.cohort import Cohort
from lungworkup.risk.invasiveness.frozen import PERMUTATIONS, FrozenModel, model_name
from lungworkup.risk.invasiveness.learners import LEARNERS
from lungworkup.risk.invasiveness.model import MODEL_FILE
from lungworkup.stats.auc import auc, delong_auc
from lungworkup.stats.bootstrap import bootstrap_auc
from lungworkup.stats.estimate import Estimate, PValue
from lungworkup.stats.threshold import threshold_measures, youden_threshold

TITLES = {TRAIN: "Training", VALIDATION: "Validation", TEST: "Test"}
TOO_GOOD_AUC = 0.99
BARS = 20


class InvasivenessReport:
    def __init__(self, cohort: Cohort, models: list[FrozenModel], best: FrozenModel, resamples: int, seed: int) -> None:
        self.page, self.cautions = StudyReport("Invasiveness model", cohort.study.label), list[str]()
        self._cohort, self._models, self._best = cohort, models, best
        self._resamples, self._seed, self._training = resamples, seed, cohort.samples[TRAIN]

    def compose(self, *, screen_first: bool, sealed: bool, looks: int) -> dict[str, Figures]:
        """Gives the figures out of fold, and of each held-out split that was looked at."""
        cohort, page = self._cohort, self.page
        held_out = [name for name in (TEST, VALIDATION) if name in cohort.samples and not sealed]
        seen = [name for name in held_out if len(set(cohort.samples[name].truth)) == 2]
        page.text(
            f"{MODEL_FILE} is {self._best.name} ({LEARNERS[self._best.developed.algorithm].title}), which had the best",
            f"pooled out-of-fold AUC, {self._best.developed.auc:.3f}. It predicts '{cohort.study.label}' from:",
            "; ".join(cohort.variables[index].title for index in self._best.inputs) + ".",
        )
        self._find_cautions(screen_first, sealed, looks, seen)
        for caution in self.cautions:
            page.caution(caution)
        page.heading("Data")
        add_rows_used(page, cohort.study, {TITLES[name]: rows for name, rows in cohort.rows.items()})
        page.text(
            f"The test patients were drawn within each outcome, with the seed {self._seed}."
            if cohort.split_was_drawn
            else "The split is the table's own.",
            "Nothing is fitted on held-out rows.",
            "An empty predictor takes the median or commonest level of the rows fitted on.",
        )
        add_sample_size(page, cohort.study, cohort.rows[TRAIN])
        figures = {name: self._add_held_out(name) for name in seen}
        figures = {"out_of_fold": self._add_cross_validation(), **figures}
        self._add_selection()
        page.heading("Baseline characteristics")
        for name in (TRAIN, *seen):
            sample = cohort.samples[name]
            add_baseline(
                page,
                f"baseline-{name}",
                f"{TITLES[name]} set",
                cohort.variables,
                sample.values,
                by_outcome(sample.truth),
            )
        self._add_predictions(held_out)
        return figures

    def _find_cautions(self, screen_first: bool, sealed: bool, looks: int, seen: list[str]) -> None:
        if screen_first:
            self.cautions.append(
                "The variables were screened on all training rows first, so the out-of-fold figures are optimistic."
            )
        if not seen:
            why = "The test set is still sealed" if sealed else "No held-out set has both outcomes"
            self.cautions.append(f"{why}, so this model is untested.")
        elif looks > 1:
            self.cautions.append(
                f"This folder has now seen {looks} different test results, and a model picked by them is no longer "
                "independently tested. Try settings with --sealed."
            )
        if delong_auc(self._training.truth, self._best.out_of_fold, self._training.patients).low <= 0.5:
            self.cautions.append(f"Out of fold, {self._best.name} is not shown to be better than chance.")
        for model in self._models:
            if model.developed.final.selection.is_a_fallback:
                self.cautions.append(
                    f"No variable survived the screen and the LASSO, so {model.name} has only the one with the least P."
                )
        for variable, column in zip(self._cohort.variables, self._training.values.T, strict=True):
            known = ~np.isnan(column)
            truth = self._training.truth[known]
            if min(truth.sum(), (~truth).sum()) >= 10 and abs(auc(truth, column[known]) - 0.5) > TOO_GOOD_AUC - 0.5:
                self.cautions.append(f"'{variable.title}' alone all but gives the label away: was it known beforehand?")

    def _add_performance(self, stem: str, split: str, scores: dict[str, Array]) -> Figures:
        sample, thresholds = self._cohort.samples[split], {m.name: m.developed.threshold for m in self._models}
        return add_performance(
            self.page,
            stem,
            sample.truth,
            scores,
            thresholds,
            sample.patients,
            resamples=self._resamples,
            seed=self._seed,
        )

    def _add_held_out(self, split: str) -> Figures:
        sample, rows = self._cohort.samples[split], list[list[Cell]]()
        self.page.heading(f"{TITLES[split]} set")
        self.page.text("Each model and its threshold were frozen before these rows were seen.")
        figures = self._add_performance(split, split, {m.name: m.probabilities(sample.values) for m in self._models})
        for model in self._models:
            losses = model.permutation_importance(sample, self._seed)
            bars = {}
            for index in sorted(losses, key=lambda index: -losses[index].mean()):
                title, mean, sd = self._cohort.variables[index].title, losses[index].mean(), losses[index].std(ddof=1)
                rows.append([model.name, title, mean, sd])
                bars[title] = Estimate(mean, mean - sd, mean + sd)
            self.page.figure(
                f"{split}-importance-{model.feature_set.lower()}",
                f"Permutation importance in {model.name}",
                bar_chart(dict(list(bars.items())[:BARS]), f"Decrease in AUC, mean ± SD of {PERMUTATIONS} shuffles"),
            )
        self.page.data(f"{split}-importance", ["Model", "Variable", "Decrease in AUC", "SD"], rows)
        return figures

    def _add_cross_validation(self) -> Figures:
        page, truth, patients = self.page, self._training.truth, self._training.patients
        folds, rows = self._training.folds(self._seed), list[list[Cell]]()
        page.heading("Nested cross-validation")
        page.text(
            "Five outer and five inner folds of whole patients, the same for every model.",
            "Picking the best of several makes its figures here a little optimistic.",
        )
        for model in self._models:
            curves = {model_name(model.feature_set, name): s for name, s in model.developed.out_of_fold.items()}
            page.figure(
                f"algorithms-{model.feature_set.lower()}", "Pooled out-of-fold ROC curves", roc_chart(truth, curves)
            )
            for name, scores in curves.items():
                areas, cutoff = [auc(truth[held], scores[held]) for _, held in folds], youden_threshold(truth, scores)
                at_cutoff = threshold_measures(truth, scores >= cutoff, patients)
                pooled = bootstrap_auc(truth, scores, patients, resamples=self._resamples, seed=self._seed)
                spread = float(np.mean(areas)), float(np.std(areas, ddof=1))
                rows.append([name, pooled, *spread, cutoff, at_cutoff["sensitivity"], at_cutoff["specificity"]])
        header = ["Model", "Pooled AUC", "Fold mean", "Fold SD", "Cutoff", "Sensitivity", "Specificity"]
        page.table(
            "algorithms",
            "Every algorithm, out of fold",
            header,
            rows,
            "Bootstrap and exact 95% intervals; Youden's cutoff.",
        )
        page.heading("The chosen models, out of fold" if len(self._models) > 1 else "The chosen model, out of fold")
        return self._add_performance("out-of-fold", TRAIN, {model.name: model.out_of_fold for model in self._models})

    def _add_selection(self) -> None:
        self.page.heading("What the models are made of")
        settings, rows = list[list[Cell]](), list[list[Cell]]()
        for model in self._models:
            developed = model.developed
            final, tuned = developed.final.selection, developed.final.settings[developed.algorithm]
            penalty = None if final.lambda_min is None else f"{final.lambda_min:.3g}"
            settings.append([model.name, ", ".join(f"{name} = {value}" for name, value in tuned.items()), penalty])
            for at, index in enumerate(developed.candidates):
                if (folds := sum(at in fold.chosen for fold in developed.fold_selections)) or at in final.chosen:
                    title, used = self._cohort.variables[index].title, "yes" if at in final.chosen else "no"
                    rows.append(
                        [model.name, title, used, folds, PValue(final.screen_p[at]), final.coefficients[at] or None]
                    )
        self.page.table("settings", "Tuned on all training rows", ["Model", "Settings", "Lambda-min"], settings)
        header = ["Model", "Variable", "In the model", "Outer folds of 5", "P, screen", "LASSO coefficient"]
        note = "Variables chosen at least once. Coefficients are per SD; categories skip the LASSO."
        self.page.table("selection", "Selected variables", header, rows, note)

    def _add_predictions(self, held_out: list[str]) -> None:
        rows: list[list[Cell]] = []
        for split, members in self._cohort.rows.items():
            sample = self._cohort.samples[split]
            scores = [
                m.out_of_fold
                if split == TRAIN
                else m.probabilities(sample.values)
                if split in held_out
                else [None] * len(members)
                for m in self._models
            ]
            for row, outcome, *risks in zip(members, sample.truth, *scores, strict=True):
                rows.append([row.line, row["patient"], split, int(outcome), *risks])
        header = ["line", "patient", "split", "label", *(model.name for model in self._models)]
        self.page.data("predictions", header, sorted(rows))
