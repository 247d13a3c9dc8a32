"""A feature set's final model, fixed before any held-out row is seen."""

from dataclasses import dataclass

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.report.sets import SIZE_ALONE
from lungworkup.risk.invasiveness.candidates import OWN_SET
from lungworkup.risk.invasiveness.encoding import Encoding
from lungworkup.risk.invasiveness.nested import Developed
from lungworkup.risk.invasiveness.predictors import Linear, Predictor, probability_of
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.stats.auc import auc, aucs
from lungworkup.stats.calibration import platt_scaling
from lungworkup.stats.threshold import youden_threshold

PERMUTATIONS = 50


def model_name(feature_set: str, algorithm: str) -> str:
    return algorithm.upper() if feature_set == OWN_SET else f"{feature_set}-{algorithm.upper()}"


@dataclass(frozen=True, eq=False)
class FrozenModel:
    """`inputs` index the cohort's variables, and `out_of_fold` has the training rows' cross-validated probabilities."""

    name: str
    inputs: Array
    encoding: Encoding
    predictor: Predictor
    out_of_fold: Array
    threshold: float

    def probabilities(self, values: Array) -> Array:
        return probability_of(self.predictor(self.encoding(values[:, self.inputs])))

    def permutation_importance(self, sample: Sample, seed: int) -> dict[int, Array]:
        """Give, for each input, the AUC that is lost in each shuffle of it."""
        rng, whole, losses = np.random.default_rng(seed), auc(sample.truth, self.probabilities(sample.values)), {}
        shuffled = sample.values.copy()
        for index in self.inputs.tolist():
            scores = []
            for _ in range(PERMUTATIONS):
                shuffled[:, index] = rng.permutation(sample.values[:, index])
                scores.append(self.probabilities(shuffled))
            shuffled[:, index] = sample.values[:, index]
            losses[index] = whole - aucs(sample.truth, scores)
        return losses


def frozen_model(feature_set: str, developed: Developed, truth: Array, *, is_tested: bool) -> FrozenModel:
    """Freeze a set's best algorithm. Being the best flatters it, so an untested one reports the nested choice."""
    selection, own = developed.final.selection, developed.out_of_fold[developed.algorithm]
    return FrozenModel(
        model_name(feature_set, developed.algorithm),
        developed.candidates[selection.chosen],
        selection.encoding,
        developed.final.predictors[developed.algorithm],
        own if is_tested else developed.nested_choice,
        youden_threshold(truth, own),
    )


def size_model(sample: Sample, size: int, repeats: int, seed: int) -> FrozenModel:
    """Fit a logistic model of the long axis alone, in the same folds as the others."""
    encoding = Encoding.learned_from(sample.values[:, [size]], [False])
    scores, out_of_fold = encoding(sample.values[:, [size]])[:, 0].astype(float), np.zeros(len(sample.truth))
    for fit, held in sample.repeated_folds(repeats, seed):
        slope, intercept = platt_scaling(scores[fit], sample.truth[fit], may_invert=True)
        out_of_fold[held] += probability_of(slope * scores[held] + intercept) / repeats
    slope, intercept = platt_scaling(scores, sample.truth, may_invert=True)
    predictor, threshold = Linear(np.array([slope]), np.array([intercept])), youden_threshold(sample.truth, out_of_fold)
    return FrozenModel(SIZE_ALONE, np.array([size]), encoding, predictor, out_of_fold, threshold)
