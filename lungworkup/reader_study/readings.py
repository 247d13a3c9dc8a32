"""What the analysis takes: each reader's answers in each round, on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError


@dataclass(frozen=True)
class Series:
    """One reader in one round, with a value for each case. What the study does not record is None."""

    reader: str
    group: str
    round: str
    ratings: Array
    calls: Array | None = None
    seconds: Array | None = None
    lesions_found: Array | None = None
    false_marks: Array | None = None


@dataclass(frozen=True)
class Readings:
    """The second of `rounds`, if there is one, is compared with the first. `model` is the model reading alone."""

    cases: Sequence[str]
    patients: Sequence[str]
    truth: Array
    rounds: Sequence[str]
    series: Sequence[Series]
    model: Series | None = None
    lesions: Array | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if min(np.count_nonzero(self.truth), np.count_nonzero(~self.truth)) < 2:
            raise InputError("The analysis needs at least two cases with the outcome and two without it.")

    def of_round(self, round_: str) -> list[Series]:
        return [series for series in self.series if series.round == round_]

    def pairs(self) -> list[tuple[Series, Series]]:
        """Give the first and second round of each reader who finished both."""
        if len(self.rounds) < 2:
            return []
        later = {series.reader: series for series in self.of_round(self.rounds[1])}
        return [(first, later[first.reader]) for first in self.of_round(self.rounds[0]) if first.reader in later]
