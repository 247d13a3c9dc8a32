"""A figure with its 95% interval, and how figures are written."""

import math
from dataclasses import dataclass
from statistics import NormalDist

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. What the data cannot give is NaN, and is written as nothing."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return ""
        value, low, high = (format(number, spec or ".3f") for number in (self.value, self.low, self.high))
        if math.isnan(self.low) or math.isnan(self.high):
            return value
        return f"{value} ({low}{' to ' if self.low < 0 else '–'}{high})"

    def __str__(self) -> str:
        return format(self)

    @classmethod
    def from_json(cls, stored: dict[str, float | None]) -> "Estimate":
        return cls(**{name: number for name, number in stored.items() if number is not None})

    def for_json(self) -> dict[str, float | None]:
        return {name: float(number) if math.isfinite(number) else None for name, number in vars(self).items()}


@dataclass(frozen=True)
class Comparison:
    """A difference, the first less the second, with a two-sided P."""

    difference: Estimate
    p: float


class PValue(float):
    """A float that is written as journals write P."""

    def __str__(self) -> str:
        if math.isnan(self):
            return ""
        return "<0.001" if self < 0.001 else ">0.999" if self > 0.9995 else f"{float(self):.3f}"
