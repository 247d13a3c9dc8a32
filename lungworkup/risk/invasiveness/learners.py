"""The five algorithms and their grids. Settings that only cut a fitted model short share one fit."""

import json
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import groupby, product
from typing import Any, ClassVar

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.predictors import Kernel, Linear, Predictor, Trees
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.schema.errors import InputError
from lungworkup.stats.calibration import platt_scaling

Settings = dict[str, Any]
FOREST_TREES = 500
LIGHTGBM_LEAF_ROWS = 10


class Learner:
    """An algorithm and its grid, which runs from the simplest model, the winner of a tie. The last axis is fastest."""

    title: ClassVar[str]
    axes: ClassVar[dict[str, tuple[Any, ...]]]

    @property
    def grid(self) -> list[Settings]:
        return [dict(zip(self.axes, values, strict=True)) for values in product(*self.axes.values())]

    def fit(self, sample: Sample, settings: Settings, seed: int) -> Predictor:
        raise NotImplementedError

    def scores(self, sample: Sample, held_out: Array, seed: int) -> Array:
        """Score the held-out rows at each point of the grid."""
        families = groupby(self.grid, lambda settings: list(settings.values())[:-1])
        return np.array(
            [
                scores
                for _, family in families
                for scores in self._scores_along_last_axis(sample, [*family], held_out, seed)
            ]
        )

    def _scores_along_last_axis(
        self, sample: Sample, family: list[Settings], held_out: Array, seed: int
    ) -> Iterator[Array]:
        return (self.fit(sample, settings, seed)(held_out) for settings in family)


class Logistic(Learner):
    title = "logistic regression"
    axes: ClassVar = {"C": (0.1, 1.0, 10.0, 100.0)}

    def fit(self, sample: Sample, settings: Settings, seed: int) -> Linear:
        # A weight of C on every row is C itself, which scikit-learn 1.10 renames to what earlier ones lack.
        weights = np.full(len(sample.truth), settings["C"])
        model = LogisticRegression(max_iter=1000).fit(sample.values.astype(float), sample.truth, weights)
        return Linear(model.coef_[0], model.intercept_)


class SupportVectors(Learner):
    title = "support vector machine"
    axes: ClassVar = {"gamma_times_columns": (0.1, 0.3, 1.0), "C": (0.25, 1.0, 4.0, 16.0)}

    def fit(self, sample: Sample, settings: Settings, seed: int) -> Kernel:
        margins = np.empty(len(sample.truth))
        for fit, held in sample.folds(seed):
            margins[held] = self._margin(sample[fit], settings)(sample.values[held])
        machine = self._margin(sample, settings)
        slope, intercept = platt_scaling(margins, sample.truth, may_invert=True)
        return replace(machine, weights=slope * machine.weights, intercept=slope * machine.intercept + intercept)

    def _scores_along_last_axis(
        self, sample: Sample, family: list[Settings], held_out: Array, seed: int
    ) -> Iterator[Array]:
        return (self._margin(sample, settings)(held_out) for settings in family)

    def _margin(self, sample: Sample, settings: Settings) -> Kernel:
        gamma = settings["gamma_times_columns"] / sample.values.shape[1]
        model = SVC(C=settings["C"], gamma=gamma, class_weight="balanced").fit(sample.values, sample.truth)
        return Kernel(model.support_vectors_, np.array(gamma), model.dual_coef_[0], model.intercept_)


class Forest(Learner):
    """scikit-learn's trees without its forest, which spends longer on checking each small tree than on growing it."""

    title = "random forest"
    axes: ClassVar = {"max_features": (1, 0.5), "min_samples_split": (21, 11, 6)}

    def fit(self, sample: Sample, settings: Settings, seed: int) -> Trees:
        return self._grown(sample, settings, seed)[0]

    def _scores_along_last_axis(
        self, sample: Sample, family: list[Settings], held_out: Array, seed: int
    ) -> Iterator[Array]:
        forest, sizes = self._grown(sample, family[-1], seed)
        for settings in family:
            yield replace(forest, left=np.where(sizes < settings["min_samples_split"], -1, forest.left))(held_out)

    def _grown(self, sample: Sample, settings: Settings, seed: int) -> tuple[Trees, Array]:
        random, truth, count = np.random.RandomState(seed), sample.truth.astype(float), len(sample.truth)
        # On labels of 0 and 1, squared error splits as Gini's impurity does.
        grower, trees = DecisionTreeRegressor(**settings, random_state=random), []
        for drawn in random.randint(count, size=(FOREST_TREES, count)):
            weights = np.bincount(drawn, minlength=count).astype(float)
            trees.append(grower.fit(sample.values, truth, weights, check_input=False).tree_)
        nodes = [(t.feature, t.threshold, t.children_left, t.children_right, t.value.ravel()) for t in trees]
        return Trees.joined(nodes, is_forest=True), np.concatenate([tree.n_node_samples for tree in trees])


class Booster(Learner):
    def library(self) -> Any:
        """Import the library only when it is used, since a Mac without OpenMP can still train the others."""
        try:
            return import_module(self.title.lower())
        except (ImportError, OSError, ValueError) as error:
            raise InputError(
                f"{self.title} cannot be loaded, so install it with OpenMP (on macOS: brew install libomp), "
                "or choose lr, svm and rf as `algorithms`."
            ) from error

    def fit(self, sample: Sample, settings: Settings, seed: int) -> Trees:
        return Trees.joined(self._trees(self._train(sample, settings, seed), sample), is_forest=False)

    def _scores_along_last_axis(
        self, sample: Sample, family: list[Settings], held_out: Array, seed: int
    ) -> Iterator[Array]:
        booster = self._train(sample, family[-1], seed)
        return (self._margins_after(booster, settings["rounds"], held_out) for settings in family)

    def _train(self, sample: Sample, settings: Settings, seed: int) -> Any:
        raise NotImplementedError

    def _margins_after(self, booster: Any, rounds: int, rows: Array) -> Array:
        raise NotImplementedError

    def _trees(self, booster: Any, sample: Sample) -> list[list[Array]]:
        raise NotImplementedError


class XGBoost(Booster):
    title = "XGBoost"
    axes: ClassVar = {"max_depth": (2, 4), "learning_rate": (0.05, 0.1), "rounds": (50, 100, 200)}

    def _train(self, sample: Sample, settings: Settings, seed: int) -> Any:
        fixed = {"objective": "binary:logistic", "base_score": sample.truth.mean(), "nthread": 1, "seed": seed}
        tuned = {name: value for name, value in settings.items() if name != "rounds"}
        xgboost = self.library()
        return xgboost.train(fixed | tuned, xgboost.DMatrix(sample.values, sample.truth, nthread=1), settings["rounds"])

    def _margins_after(self, booster: Any, rounds: int, rows: Array) -> Array:
        return booster.inplace_predict(rows, iteration_range=(0, rounds), predict_type="margin")

    def _trees(self, booster: Any, sample: Sample) -> list[list[Array]]:
        trees: list[list[Array]] = []
        for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
            # A leaf keeps its value where a fork keeps its threshold, and a row goes left only under that.
            stored = np.array(tree["split_conditions"], np.float32)
            feature, left, right = (np.array(tree[key]) for key in ("split_indices", "left_children", "right_children"))
            start = 0 if trees else logit(sample.truth.mean())
            trees.append(
                [feature, np.nextafter(stored, np.float32(-np.inf)), left, right, stored.astype(float) + start]
            )
        return trees


class LightGBM(Booster):
    title = "LightGBM"
    axes: ClassVar = {"num_leaves": (4, 8), "learning_rate": (0.05, 0.1), "rounds": (50, 100, 200)}

    def _train(self, sample: Sample, settings: Settings, seed: int) -> Any:
        fixed = {"objective": "binary", "min_data_in_leaf": LIGHTGBM_LEAF_ROWS, "feature_pre_filter": False}
        running = {"num_threads": 1, "force_col_wise": True, "verbosity": -1, "seed": seed}
        tuned = {name: value for name, value in settings.items() if name != "rounds"}
        lightgbm = self.library()
        rows = lightgbm.Dataset(sample.values, sample.truth.astype(float))
        return lightgbm.train(fixed | running | tuned, rows, settings["rounds"], keep_training_booster=True)

    def _margins_after(self, booster: Any, rounds: int, rows: Array) -> Array:
        return booster.predict(rows, num_iteration=rounds, raw_score=True, num_threads=1)

    def _trees(self, booster: Any, sample: Sample) -> list[list[Array]]:
        trees = []
        for tree in booster.dump_model()["tree_info"]:
            nodes, table = [tree["tree_structure"]], []
            for node in nodes:
                if "leaf_value" in node:
                    table.append((0, 0.0, -1, -1, node["leaf_value"]))
                else:
                    table.append((node["split_feature"], node["threshold"], len(nodes), len(nodes) + 1, 0.0))
                    nodes += node["left_child"], node["right_child"]
            trees.append([np.array(column) for column in zip(*table, strict=True)])
        return trees


LEARNERS = {"lr": Logistic(), "svm": SupportVectors(), "rf": Forest(), "xgb": XGBoost(), "lgbm": LightGBM()}
