"""Five by five nested cross-validation of each algorithm on each feature set, and the refit of each set's best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, cpu_count, delayed
from sklearn import config_context
from threadpoolctl import threadpool_limits

from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.learners import LEARNERS, Settings
from lungworkup.risk.invasiveness.predictors import Predictor, probability_of
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.risk.invasiveness.selection import Selection, screen, select
from lungworkup.runtime.progress import Progress
from lungworkup.stats.auc import aucs


@dataclass(frozen=True)
class Fitted:
    """The whole pipeline, fitted on some rows."""

    selection: Selection
    settings: dict[str, Settings]
    predictors: dict[str, Predictor]
    inner_aucs: dict[str, float]


@dataclass(frozen=True)
class Developed:
    """One feature set's results. `candidates` index the sample's columns, and a selection indexes the candidates.

    `out_of_fold` is by algorithm. In `nested_choice`, each outer fold also chose its algorithm, by its inner folds.
    """

    candidates: Array
    out_of_fold: dict[str, Array]
    nested_choice: Array
    fold_selections: list[Selection]
    algorithm: str
    final: Fitted


def develop(
    sample: Sample,
    is_categorical: Array,
    feature_sets: Mapping[str, Array],
    *,
    algorithms: Sequence[str] = tuple(LEARNERS),
    screen_first: bool = False,
    repeats: int = 1,
    seed: int = 0,
    jobs: int | None = None,
) -> dict[str, Developed]:
    """Cross-validate and refit on training rows. `screen_first` screens them all once, like the paper, which leaks."""
    folds = sample.repeated_folds(repeats, seed)
    screened = screen(sample, is_categorical) if screen_first else None
    parts = {name: Sample(sample.values[:, at], sample.truth, sample.patients) for name, at in feature_sets.items()}
    total, done = len(parts) * (len(folds) + 1), 0
    (progress := Progress("Nested cross-validation, fit"))(done, total)

    def fitted(tasks: list[tuple[str, Array, Sequence[str]]]) -> list[Fitted]:
        nonlocal done
        calls = (
            delayed(fit_pipeline)(
                parts[name][rows], is_categorical[at], names, seed, None if screened is None else screened[at]
            )
            for name, rows, names in tasks
            for at in [feature_sets[name]]
        )
        results = []
        for result in Parallel(min(jobs or cpu_count(), total), return_as="generator", max_nbytes=None)(calls):
            results.append(result)
            progress(done := done + 1, total)
        return results

    outer = iter(fitted([(name, fit, algorithms) for name in parts for fit, _ in folds]))
    pooled = {name: {algorithm: np.zeros(len(sample.truth)) for algorithm in algorithms} for name in parts}
    nested = {name: np.zeros(len(sample.truth)) for name in parts}
    selections: dict[str, list[Selection]] = {name: [] for name in parts}
    for name, part in parts.items():
        for (_, held), result in zip(folds, outer, strict=False):
            selections[name].append(result.selection)
            for algorithm, predictor in result.predictors.items():
                probabilities = probability_of(predictor(result.selection.encoded(part[held]).values))
                pooled[name][algorithm][held] += probabilities / repeats
                if algorithm == max(algorithms, key=result.inner_aucs.__getitem__):
                    nested[name][held] += probabilities / repeats
    best = {name: algorithms[int(aucs(sample.truth, [*pooled[name].values()]).argmax())] for name in parts}
    finals = fitted([(name, np.arange(len(sample.truth)), [best[name]]) for name in parts])
    return {
        name: Developed(feature_sets[name], pooled[name], nested[name], selections[name], best[name], final)
        for name, final in zip(parts, finals, strict=True)
    }


def fit_pipeline(
    sample: Sample, is_categorical: Array, algorithms: Sequence[str], seed: int, screen_p: Array | None = None
) -> Fitted:
    """Tune and fit each algorithm, by the mean AUC of five folds that each select their own variables."""
    areas = {name: np.zeros(len(LEARNERS[name].grid)) for name in algorithms}
    to_tune = [name for name in algorithms if len(areas[name]) > 1]
    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        for fit, held in sample.folds(seed) if to_tune else ():
            inner = select(sample[fit], is_categorical, seed, screen_p)
            training, held_out = inner.encoded(sample[fit]), inner.encoded(sample[held])
            for name in to_tune:
                areas[name] += aucs(held_out.truth, LEARNERS[name].scores(training, held_out.values, seed))
        selection = select(sample, is_categorical, seed, screen_p, whole_path=True)
        settings = {name: LEARNERS[name].grid[areas[name].round(9).argmax()] for name in algorithms}
        predictors = {name: LEARNERS[name].fit(selection.encoded(sample), settings[name], seed) for name in algorithms}
    return Fitted(selection, settings, predictors, {name: float(own.max()) for name, own in areas.items()})
