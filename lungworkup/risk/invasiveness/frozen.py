"""A feature set's final model, fixed before any held-out row is seen."""

from dataclasses import dataclass

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.candidates import OWN_SET
from lungworkup.risk.invasiveness.nested import Developed
from lungworkup.risk.invasiveness.predictors import Predictor, probability_of
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.stats.auc import auc, aucs

PERMUTATIONS = 50


def model_name(feature_set: str, algorithm: str) -> str:
    return algorithm.upper() if feature_set == OWN_SET else f"{feature_set}-{algorithm.upper()}"


@dataclass(frozen=True)
class FrozenModel:
    feature_set: str
    developed: Developed

    @property
    def name(self) -> str:
        return model_name(self.feature_set, self.developed.algorithm)

    @property
    def inputs(self) -> Array:
        """Indices of the cohort's variables."""
        return self.developed.candidates[self.developed.final.selection.chosen]

    @property
    def predictor(self) -> Predictor:
        return self.developed.final.predictors[self.developed.algorithm]

    @property
    def out_of_fold(self) -> Array:
        return self.developed.out_of_fold[self.developed.algorithm]

    def probabilities(self, values: Array) -> Array:
        return probability_of(self.predictor(self.developed.final.selection.encoding(values[:, self.inputs])))

    def permutation_importance(self, sample: Sample, seed: int) -> dict[int, Array]:
        """For each input, the AUC that is lost in each shuffle of it."""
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
