"""What a model says of a nodule."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from lungworkup.schema.measurements import MEASUREMENTS, PLEURAL_MEASUREMENTS, SIGN_MEASUREMENTS
from lungworkup.schema.reasons import wording_of

SUSPICION = "malignancy_suspicion"
NETWORK = "network"
DRIVERS_SHOWN = 6
DECLARED = MEASUREMENTS | PLEURAL_MEASUREMENTS | SIGN_MEASUREMENTS


class Attention(TypedDict):
    """Where the network looked, as a small volume from 0 to 100. `affine` takes its indices to LPS."""

    voxels: list[Any]
    affine: list[list[float]]


@dataclass(frozen=True)
class Reason:
    """What moved a prediction, in a doctor's words. `features` names the model's inputs that it stands for."""

    words: str
    log_odds: float
    features: tuple[str, ...]


@dataclass(frozen=True)
class Prediction:
    """A model's probability of the `outcome` that it was trained on. One of None has its reason in `missing`.

    `drivers` say by how much each feature moved the log-odds from those of a typical training case, and
    `deviations` by their sign whether its value is above or below that case's. `facts` names those that the model
    takes, such as age, so that a panel can ask for them. `own_columns` are those that no fact or measurement fills,
    each with its levels.
    """

    outcome: str
    probability: float | None
    threshold: float
    drivers: Mapping[str, float] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    missing: str = ""
    meaning: str = ""
    attention: Attention | None = None
    facts: Sequence[str] = ()
    own_columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    deviations: Mapping[str, float] = field(default_factory=dict)

    @property
    def label(self) -> str:
        words = self.outcome.replace("_", " ")
        return words[:1].upper() + words[1:]

    @property
    def display(self) -> str:
        if self.probability is None:
            return "–"
        # A model is never certain, however the figure rounds.
        if self.probability < 0.005:
            return "<0.01"
        return ">0.99" if self.probability > 0.995 else f"{self.probability:.2f}"

    @property
    def verdict(self) -> str:
        if self.probability is None:
            return self.missing
        return (
            f"{'at or above' if self.probability >= self.threshold else 'below'} the threshold of {self.threshold:.2f}"
        )

    @property
    def main_drivers(self) -> list[tuple[str, float]]:
        strongest = sorted(self.drivers.items(), key=lambda driver: -abs(driver[1]))[:DRIVERS_SHOWN]
        return [(feature_label(name), log_odds) for name, log_odds in strongest]

    @property
    def reasons(self) -> list[Reason]:
        """The strongest drivers, with those about one thing, such as texture, taken together."""
        by_topic: dict[str, list[str]] = {}
        for name in self.drivers:
            by_topic.setdefault(wording_of(name, feature_label(name))[0], []).append(name)
        reasons = (self._reason(names) for names in by_topic.values())
        strongest = sorted(reasons, key=lambda reason: -abs(reason.log_odds))[:DRIVERS_SHOWN]
        return [reason for reason in strongest if round(reason.log_odds, 2)]

    def _reason(self, names: list[str]) -> Reason:
        total = sum(self.drivers[name] for name in names)
        leading = max(names, key=lambda name: self.drivers[name] * total)
        topic, above, below = wording_of(leading, feature_label(leading))
        deviation = self.deviations.get(leading, 0)
        words = above if deviation > 0 else below if deviation < 0 else topic
        return Reason(words, total, tuple(map(feature_label, names)))


def feature_label(name: str) -> str:
    if name == NETWORK:
        return "The network"
    return DECLARED[name].label if name in DECLARED else name.replace("_", " ").strip()


def usual_meaning(outcome: str) -> str:
    return f"The probability of '{outcome}', as it was labelled in this model's training cohort."


def column_for(outcome: str, taken: Sequence[str] = ()) -> str:
    """Name a model's output after its label, with a suffix if a table already has a column of that name."""
    own, *others = (re.sub(r"[\W_]", "", name.casefold()) for name in (outcome, *DECLARED, "nodule", *taken))
    return f"{outcome}_probability" if own in others else outcome
