"""Five by five nested cross-validation of each algorithm on each feature set, and the refit of each set's best."""

from collections.abc import Callable, Mapping, Sequence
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
from lungworkup.stats.auc import auc, aucs
from lungworkup.stats.threshold import youden_threshold


@dataclass(frozen=True)
class Fitted:
    """The whole pipeline, fitted on some rows."""

    selection: Selection
    settings: dict[str, Settings]
    predictors: dict[str, Predictor]


@dataclass(frozen=True)
class Developed:
    """One feature set. `candidates` index the sample's columns, and a selection indexes the candidates."""

    candidates: Array
    out_of_fold: dict[str, Array]
    fold_selections: list[Selection]
    algorithm: str
    auc: float
    threshold: float
    final: Fitted


def develop(
    sample: Sample,
    is_categorical: Array,
    feature_sets: Mapping[str, Array],
    *,
    algorithms: Sequence[str] = tuple(LEARNERS),
    screen_first: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Developed]:
    """Sees training rows only. `screen_first` screens once on all of them, as the paper does, which leaks."""
    folds, screened = sample.folds(seed), screen(sample, is_categorical) if screen_first else None
    parts = {name: Sample(sample.values[:, at], sample.truth, sample.patients) for name, at in feature_sets.items()}
    total, done = len(parts) * (len(folds) + 1), 0
    on_progress(done, total)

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
            on_progress(done := done + 1, total)
        return results

    outer = iter(fitted([(name, fit, algorithms) for name in parts for fit, _ in folds]))
    pooled = {name: {algorithm: np.empty(len(sample.truth)) for algorithm in algorithms} for name in parts}
    selections: dict[str, list[Selection]] = {name: [] for name in parts}
    for name, part in parts.items():
        for (_, held), result in zip(folds, outer, strict=False):
            selections[name].append(result.selection)
            for algorithm, predictor in result.predictors.items():
                pooled[name][algorithm][held] = probability_of(predictor(result.selection.encoded(part[held]).values))
    best = {name: algorithms[int(aucs(sample.truth, [*pooled[name].values()]).argmax())] for name in parts}
    finals = fitted([(name, np.arange(len(sample.truth)), [best[name]]) for name in parts])
    return {
        name: Developed(
            feature_sets[name],
            pooled[name],
            selections[name],
            best[name],
            auc(sample.truth, pooled[name][best[name]]),
            youden_threshold(sample.truth, pooled[name][best[name]]),
            final,
        )
        for name, final in zip(parts, finals, strict=True)
    }


def fit_pipeline(
    sample: Sample, is_categorical: Array, algorithms: Sequence[str], seed: int, screen_p: Array | None = None
) -> Fitted:
    """Tunes by the mean AUC of five folds, each with its own selection, which the algorithms share."""
    areas = {name: np.zeros(len(LEARNERS[name].grid)) for name in algorithms}
    to_tune = [name for name in algorithms if len(areas[name]) > 1]
    with threadpool_limits(1), config_context(assume_finite=True, skip_parameter_validation=True):
        for fit, held in sample.folds(seed) if to_tune else ():
            inner = select(sample[fit], is_categorical, seed, screen_p)
            training, held_out = inner.encoded(sample[fit]), inner.encoded(sample[held])
            for name in to_tune:
                areas[name] += aucs(held_out.truth, LEARNERS[name].scores(training, held_out.values, seed))
        selection = select(sample, is_categorical, seed, screen_p)
        settings = {name: LEARNERS[name].grid[areas[name].round(9).argmax()] for name in algorithms}
        predictors = {name: LEARNERS[name].fit(selection.encoded(sample), settings[name], seed) for name in algorithms}
    return Fitted(selection, settings, predictors)
