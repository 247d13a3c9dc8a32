"""The signs that LIDC-IDRI's readers rated, as logistic scores. `python -m benchmarks.signs --write` fits them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from scipy.special import expit

FILE = Path(__file__).with_name("scores.json")


@dataclass(frozen=True)
class Score:
    """A logistic score. `typical` are the median scores of the nodules that readers called no, and yes."""

    intercept: float
    weights: Mapping[str, float]
    threshold: float
    typical: tuple[float, float]

    def __call__(self, descriptors: Mapping[str, float]) -> float:
        return float(expit(self.intercept + sum(weight * descriptors[name] for name, weight in self.weights.items())))


@cache
def fitted_scores() -> dict[str, Score]:
    return {name: Score(**fields) for name, fields in json.loads(FILE.read_text(encoding="utf-8")).items()}
