"""The report of `train invasiveness`: the paper's three tables and its figures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lungworkup.cohort.splits import TRAIN
from lungworkup.report import methods
from lungworkup.report.baseline import add_baselines
from lungworkup.report.charts import bar_chart, roc_chart
from lungworkup.report.diagrams import lasso_chart
from lungworkup.report.performance import Figures
from lungworkup.report.sets import CROSS_VALIDATED, ScoredSet, add_comparison, add_set, add_subgroups, conclusion_of
from lungworkup.report.study import Cell, StudyReport
from lungworkup.report.study_rows import add_rows_used, add_sample_size
from lungworkup.risk.invasiveness.cohort import Cohort
from lungworkup.risk.invasiveness.frozen import PERMUTATIONS, FrozenModel, model_name
from lungworkup.risk.invasiveness.learners import LEARNERS
from lungworkup.risk.invasiveness.model import MODEL_FILE
from lungworkup.risk.invasiveness.nested import Developed
from lungworkup.risk.validation.predictions_table import add_predictions
from lungworkup.stats.auc import auc
from lungworkup.stats.bootstrap import bootstrap_auc
from lungworkup.stats.design import file_stems, title_of_set
from lungworkup.stats.estimate import Estimate, PValue
from lungworkup.stats.folds import FOLDS
from lungworkup.stats.threshold import threshold_measures, youden_threshold

OUT_OF_FOLD = "out_of_fold"
TOO_GOOD_AUC = 0.99
BARS = 20


class InvasivenessReport:
    """`models` are by feature set, with the chosen one first and any that was not developed, such as size, last."""

    def __init__(
        self,
        cohort: Cohort,
        developed: Mapping[str, Developed],
        models: Mapping[str, FrozenModel],
        *,
        sealed: bool,
        resamples: int,
        seed: int,
    ) -> None:
        self.page, self.cautions = StudyReport("Invasiveness model", cohort.study.label), list[str]()
        self._cohort, self._developed, self._models = cohort, developed, models
        self._resamples, self._seed, self._training = resamples, seed, cohort.samples[TRAIN]
        self._thresholds = {model.name: model.threshold for model in models.values()}
        self._repeats = len(next(iter(developed.values())).fold_selections) // FOLDS
        self._sealed = sealed
        self.sets = {name: self._scored(name, stem) for name, stem in file_stems(cohort.rows).items()}

    def compose(self, *, screen_first: bool, looks: int, by: Sequence[str]) -> dict[str, Figures]:
        """Build the page, and return the figures out of fold and of each held-out set that was looked at."""
        cohort, page = self._cohort, self.page
        seen = {name: scored for name, scored in self.sets.items() if scored.scores}
        (feature_set, best), *_ = self._models.items()
        page.conclusion += [conclusion_of(scored) for scored in seen.values() if scored.has_both_outcomes]
        page.text(
            f"{MODEL_FILE} is {best.name} ({LEARNERS[self._developed[feature_set].algorithm].title}), which did best",
            f"out of fold. It predicts '{cohort.study.label}' from:",
            "; ".join(cohort.variables[index].title for index in best.inputs) + ".",
        )
        self._find_cautions(screen_first, looks)
        for caution in self.cautions:
            page.caution(caution)
        add_comparison(page, list(seen.values()), self._thresholds)
        page.heading("Cohort")
        add_rows_used(page, cohort.study, {title_of_set(name, rows): rows for name, rows in cohort.rows.items()})
        page.text(cohort.study.note_on_limits(variable.column for variable in cohort.variables if not variable.levels))
        add_sample_size(page, cohort.study, cohort.rows[TRAIN])
        figures = {}
        for name, scored in seen.items():
            own = replace(scored, stem="out-of-fold") if name == TRAIN else scored
            if found := add_set(page, own, self._thresholds, resamples=self._resamples, seed=self._seed):
                figures[OUT_OF_FOLD if name == TRAIN else name] = found
            if found and name != TRAIN:
                self._add_importance(name)
        self._add_algorithms()
        self._add_selection()
        add_subgroups(page, list(seen.values()), self._thresholds, by)
        add_baselines(page, list(seen.values()), cohort.variables)
        page.heading("Methods")
        page.text(
            *self._methods(screen_first), methods.of_discrimination(self._resamples), methods.BASELINE, methods.GENERAL
        )
        add_predictions(page, cohort.study.table, self.sets, "label")
        return figures

    def _scored(self, name: str, stem: str) -> ScoredSet:
        rows, sample, models = self._cohort.rows[name], self._cohort.samples[name], self._models.values()
        title = title_of_set(name, rows)
        if name != TRAIN:
            scores = {} if self._sealed else {model.name: model.probabilities(sample.values) for model in models}
            about = "Each model and its threshold were frozen before these rows were seen."
            return ScoredSet(stem, title, rows, sample.truth, scores, about)
        about = "Each row is scored by models that never saw its patient. The thresholds were set on these rows. "
        if len(self._cohort.rows) > 1:
            about += "Picking the best of several algorithms makes these figures a little optimistic."
        else:
            about += "Each outer fold chose its own algorithm, so that the choice does not flatter these figures."
        scores = {model.name: model.out_of_fold for model in models}
        return ScoredSet(stem, title + CROSS_VALIDATED, rows, sample.truth, scores, about)

    def _find_cautions(self, screen_first: bool, looks: int) -> None:
        if screen_first:
            self.cautions.append(
                "The variables were screened on all training rows first, so the out-of-fold figures are optimistic."
            )
        held_out = [scored for name, scored in self.sets.items() if name != TRAIN]
        if held_out and (self._sealed or not any(scored.has_both_outcomes for scored in held_out)):
            why = "The test set is still sealed" if self._sealed else "No held-out set has both outcomes"
            self.cautions.append(f"{why}, so this model is untested.")
        elif held_out and looks > 1:
            self.cautions.append(
                f"This folder has now seen {looks} different test results, and a model picked by them is no longer "
                "independently tested. Try settings with --sealed."
            )
        for name, developed in self._developed.items():
            if developed.final.selection.is_a_fallback:
                self.cautions.append(
                    f"No variable survived the screen and the LASSO, so {self._models[name].name} has only the one "
                    "with the least P."
                )
        for variable, column in zip(self._cohort.variables, self._training.values.T, strict=True):
            known = ~np.isnan(column)
            truth = self._training.truth[known]
            if min(truth.sum(), (~truth).sum()) >= 10 and abs(auc(truth, column[known]) - 0.5) > TOO_GOOD_AUC - 0.5:
                self.cautions.append(f"'{variable.title}' alone all but gives the label away: was it known beforehand?")

    def _add_importance(self, name: str) -> None:
        stem, rows = self.sets[name].stem, list[list[Cell]]()
        for feature_set in self._developed:
            model = self._models[feature_set]
            losses, bars = model.permutation_importance(self._cohort.samples[name], self._seed), {}
            for index in sorted(losses, key=lambda index: -losses[index].mean()):
                title, mean, sd = self._cohort.variables[index].title, losses[index].mean(), losses[index].std(ddof=1)
                rows.append([model.name, title, mean, sd])
                bars[title] = Estimate(mean, mean - sd, mean + sd)
            self.page.figure(
                f"{stem}-importance-{feature_set.lower()}",
                f"Permutation importance in {model.name}",
                bar_chart(dict(list(bars.items())[:BARS]), f"Decrease in AUC, mean ± SD of {PERMUTATIONS} shuffles"),
            )
        self.page.data(f"{stem}-importance", ["Model", "Variable", "Decrease in AUC", "SD"], rows)

    def _add_algorithms(self) -> None:
        page, truth, patients = self.page, self._training.truth, self._training.patients
        folds, rows = self._training.folds(self._seed), list[list[Cell]]()
        page.heading("Every algorithm")
        for feature_set, developed in self._developed.items():
            curves = {model_name(feature_set, name): scores for name, scores in developed.out_of_fold.items()}
            page.figure(f"algorithms-{feature_set.lower()}", "Pooled out-of-fold ROC curves", roc_chart(truth, curves))
            for name, scores in curves.items():
                areas, cutoff = [auc(truth[held], scores[held]) for _, held in folds], youden_threshold(truth, scores)
                at_cutoff = threshold_measures(truth, scores >= cutoff, patients)
                pooled = bootstrap_auc(truth, scores, patients, resamples=self._resamples, seed=self._seed)
                spread = float(np.mean(areas)), float(np.std(areas, ddof=1))
                rows.append([name, pooled, *spread, cutoff, at_cutoff["sensitivity"], at_cutoff["specificity"]])
        header = ["Model", "Pooled AUC", "Fold mean", "Fold SD", "Cutoff", "Sensitivity", "Specificity"]
        note = "Bootstrap and exact 95% intervals; Youden's cutoff."
        page.table("algorithms", "Every algorithm, out of fold", header, rows, note)

    def _add_selection(self) -> None:
        self.page.heading("What the models are made of")
        settings, rows = list[list[Cell]](), list[list[Cell]]()
        for feature_set, developed in self._developed.items():
            name, final = self._models[feature_set].name, developed.final.selection
            tuned = ", ".join(
                f"{key} = {value}" for key, value in developed.final.settings[developed.algorithm].items()
            )
            settings.append([name, tuned, f"{final.lasso.lambdas[final.lasso.chosen]:.3g}" if final.lasso else None])
            if final.lasso:
                self.page.figure(f"lasso-{feature_set.lower()}", f"The LASSO of {name}", lasso_chart(final.lasso))
            for at, index in enumerate(developed.candidates):
                if (folds := sum(at in fold.chosen for fold in developed.fold_selections)) or at in final.chosen:
                    title, used = self._cohort.variables[index].title, "yes" if at in final.chosen else "no"
                    rows.append([name, title, used, folds, PValue(final.screen_p[at]), final.coefficients[at] or None])
        self.page.table("settings", "Tuned on all training rows", ["Model", "Settings", "Lambda-min"], settings)
        header = [
            "Model",
            "Variable",
            "In the model",
            f"Outer folds of {FOLDS * self._repeats}",
            "P, screen",
            "LASSO coefficient",
        ]
        note = "Variables chosen at least once. Coefficients are per SD; categories skip the LASSO."
        self.page.table("selection", "Selected variables", header, rows, note)

    def _methods(self, screen_first: bool) -> list[str]:
        algorithms = ", ".join(LEARNERS[name].title for name in next(iter(self._developed.values())).out_of_fold)
        drawn = f"Test patients were drawn within each outcome, with the seed {self._seed}."
        return [
            drawn if self._cohort.split_was_drawn else "",
            "Variables with P < 0.05 in a univariable screen were kept, and of the numbers those that a binomial LASSO "
            "selected at lambda-min. An empty value was replaced by the training median or commonest level.",
            f"Each algorithm ({algorithms}) was tuned by its mean AUC in five inner folds.",
            methods.of_cross_validation(self._repeats),
            "The screen was an exception: it was done once, on all training rows." if screen_first else "",
        ]
