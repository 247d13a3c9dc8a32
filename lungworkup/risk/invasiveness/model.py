"""A trained invasiveness model: its file, and what it says of a nodule."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.stated import readings_of
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, arrays_under, read_arrays, refusing_damage
from lungworkup.risk.invasiveness.encoding import Encoding
from lungworkup.risk.invasiveness.predictors import PREDICTORS, Predictor, Trees, probability_of
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import SOLID, Value
from lungworkup.schema.prediction import Prediction
from lungworkup.stats.labelled_table import without
from lungworkup.stats.variables import Variable, as_row

KIND = "invasiveness"
MODEL_FILE = f"{KIND}.safetensors"
ORDERS = 8
MAX_COLUMNS, MAX_WEIGHT = 2000, 1e6


def arrays_of(encoding: Encoding, predictor: Predictor) -> dict[str, Array]:
    return {
        f"{part}.{name}": array
        for part, holder in (("encoding", encoding), ("predictor", predictor))
        for name, array in vars(holder).items()
    }


class InvasivenessModel:
    """A model of a table's columns. Its file also holds the `comparators` that its study compared it with."""

    def __init__(self, source: str | Path | tuple[dict[str, Array], Card]) -> None:
        arrays, self.card = source if isinstance(source, tuple) else read_arrays(source, KIND)
        with nullcontext() if isinstance(source, tuple) else refusing_damage(source):
            self._encoding = Encoding(**arrays_under("encoding.", arrays))
            self._predictor = PREDICTORS[self.card["predictor"]](**arrays_under("predictor.", arrays))
            self.columns = [str(column) for column in self.card["columns"]]
            described = [(column, self.card["inputs"][column]) for column in self.columns]
            self.variables = [
                Variable(c, str(of["title"]), tuple(map(str, of.get("levels", ())))) for c, of in described
            ]
            self._ranges = {c: (float(of["lowest"]), float(of["highest"])) for c, of in described if "levels" not in of}
            self._outcome, self._threshold = str(self.card["outcome"]), float(self.card["threshold"])
            self._missing, self._subsolid_only = [*map(str, self.card["missing_texts"])], self.card["subsolid_only"]
            self._solid_thresholds = [*map(float, self.card["solid_thresholds_hu"])]
            self._check()
            self.comparators = {
                str(own["name"]): InvasivenessModel(
                    (arrays_under(f"comparator{number}.", arrays), self.card | own | {"comparators": []})
                )
                for number, own in enumerate(self.card.get("comparators", ()))
            }

    def predict(self, values: Mapping[str, Value] | Row) -> Prediction:
        """Predict from a table's row, or from a mapping of columns, in whose text a point is the decimal mark."""
        row = without(self._missing, values if isinstance(values, Row) else as_row(values))
        if self._subsolid_only and type_of(row) == SOLID:
            return self._unscored("This model was trained on subsolid nodules only, and this one is solid.")
        if absent := [v.title for v in self.variables if row.header.key(v.column) not in row.cells]:
            return self._unscored(f"This model also needs: {'; '.join(absent)}.")
        case = np.empty(len(self.columns))
        for index, variable in enumerate(self.variables):
            try:
                case[index] = variable.read(row)
            except InputError:
                return self._unscored(f"'{row[variable.column]}' cannot be read as a number for {variable.title}.")
        gaps = [variable for variable, value in zip(self.variables, case, strict=True) if np.isnan(value)]
        if 2 * len(gaps) > len(case):
            return self._unscored(f"Too much is unknown: {'; '.join(variable.title for variable in gaps)}.")
        probability = float(probability_of(self._log_odds(case[None]))[0])
        drivers, cautions = self._drivers(case), self._cautions(row, case)
        return Prediction(
            self._outcome, probability, self._threshold, drivers, cautions, deviations=self._deviations(case)
        )

    def _deviations(self, case: Array) -> dict[str, float]:
        """Give how far each number lies above the typical one. Yes counts as above, and no as below."""
        deviations = {}
        for variable, value, typical in zip(self.variables, case, self._encoding.typical, strict=True):
            if not np.isnan(value):
                level = variable.levels[int(value)] if variable.levels else None
                deviations[variable.column] = {None: float(value - typical), "yes": 1, "no": -1}.get(level, 0)
        return deviations

    def _log_odds(self, cases: Array) -> Array:
        return self._predictor(self._encoding(cases))

    def _unscored(self, reason: str) -> Prediction:
        return Prediction(self._outcome, None, self._threshold, missing=reason)

    def _drivers(self, case: Array) -> dict[str, float]:
        """Estimate Shapley values, by turning the typical case into this one, a variable at a time, in fixed orders."""
        count, rng = len(case), np.random.default_rng(0)
        turns = np.array([rng.permutation(count) for _ in range(ORDERS)])
        turns = np.vstack([turns, count - 1 - turns])
        stages = np.where(turns[:, None] < np.arange(count + 1)[:, None], case, self._encoding.typical)
        moves = np.diff(self._log_odds(stages.reshape(-1, count)).reshape(len(turns), -1))
        shares = np.take_along_axis(moves, turns, axis=1).mean(axis=0)
        return {self.columns[index]: float(shares[index]) for index in np.argsort(-np.abs(shares), kind="stable")}

    def _cautions(self, row: Row, case: Array) -> tuple[str, ...]:
        cautions = []
        for variable, value in zip(self.variables, case, strict=True):
            lowest, highest = self._ranges.get(variable.column, (-np.inf, np.inf))
            if row.is_missing(variable.column):
                cautions.append(f"{variable.title} is empty, so a typical training value stands in.")
            elif np.isnan(value):
                cautions.append(
                    f"{variable.title} was never '{row[variable.column]}' in training, so its commonest stands in."
                )
            elif not lowest <= value <= highest:
                cautions.append(
                    f"{variable.title} is {value:.5g}, outside the training range of {lowest:.5g} to {highest:.5g}."
                )
        setting = row["solid_threshold_hu"]
        if (
            self._solid_thresholds
            and row.is_number("solid_threshold_hu")
            and row.number("solid_threshold_hu") not in self._solid_thresholds
        ):
            cautions.append(
                f"The solid threshold is {setting} HU, and was {self._solid_thresholds[0]:g} HU in training."
            )
        return tuple(cautions)

    def _check(self) -> None:
        typical = self._encoding.typical
        is_sound = (
            typical.shape == (len(self.columns),)
            and max(len(self.columns), len(self._encoding.source)) <= MAX_COLUMNS
            and 0 <= self._threshold <= 1
            and (self._encoding.scale > 0).all()
            and self._is_predictor_plausible()
            and np.isfinite(self._log_odds(np.stack([typical, typical]))).tolist() == [True, True]
        )
        if not is_sound:
            raise ValueError("the arrays do not make a model")

    def _is_predictor_plausible(self) -> bool:
        predictor = self._predictor
        if not isinstance(predictor, Trees):
            largest, has_checksum = np.abs(predictor.weights).max(), self.card["format_version"] > 1
            return bool(largest < MAX_WEIGHT and (largest > 0 or has_checksum))
        return bool(predictor.value.any() and predictor.feature.max() < len(self._encoding.source))


def type_of(row: Row) -> str:
    """Give the row's type in LungWorkup's spelling, whether it is the reader's or was measured."""
    return str(readings_of(row).get("type", row["type"].lower()))
