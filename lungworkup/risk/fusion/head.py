"""From a nodule's features to log-odds: a scale for each feature, a correction for each site, and a quadratic form."""

from dataclasses import dataclass, fields, replace

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.risk.fusion.combat import Sites


@dataclass(frozen=True, eq=False)
class Scales:
    """Each feature's z-score, as a broken line through its row of `knots` and `scores`. An unknown value is typical."""

    knots: Array
    scores: Array

    def __call__(self, table: Array) -> Array:
        columns = [np.interp(*line) for line in zip(table.T, self.knots, self.scores, strict=True)]
        return np.nan_to_num(np.reshape(columns, table.T.shape).T)

    def only(self, features: Array) -> "Scales":
        return Scales(self.knots[features], self.scores[features])


@dataclass(frozen=True, eq=False)
class Form:
    """The log-odds as a quadratic function of z-scores. A linear model's `quadratic` is all zeros."""

    quadratic: Array
    linear: Array
    constant: Array

    def drivers(self, scaled: Array) -> Array:
        """Give each feature's Shapley value against the typical case: with the constant, they make the log-odds."""
        return scaled * (scaled @ self.quadratic + self.linear)

    def __call__(self, scaled: Array) -> Array:
        return self.drivers(scaled).sum(axis=-1) + self.constant


@dataclass(frozen=True, eq=False)
class Head:
    """A classifier of `columns`, whose least and greatest training values are `ranges`. A site of -1 is unknown."""

    columns: list[str]
    ranges: Array
    scales: Scales
    sites: Sites
    form: Form

    @property
    def is_plausible(self) -> bool:
        """Only features that vary are kept, so a flat scale means that a file's bytes were lost."""
        lines = (self.scales.knots, self.scales.scores)
        return all(np.ptp(line, axis=1).all() for line in lines) and bool((self.sites.stretch > 0).all())

    def scaled(self, table: Array, sites: Array) -> Array:
        return np.where(np.isnan(table), 0, self.sites.harmonised(self.scales(table), sites))

    def log_odds(self, table: Array, sites: Array) -> Array:
        return self.form(self.scaled(table, sites))

    def shifted(self, log_odds: float) -> "Head":
        return replace(self, form=replace(self.form, constant=np.asarray(self.form.constant + log_odds)))

    def arrays(self) -> dict[str, Array]:
        return {"ranges": self.ranges} | vars(self.scales) | vars(self.sites) | vars(self.form)

    @classmethod
    def from_arrays(cls, columns: list[str], arrays: dict[str, Array]) -> "Head":
        def own(part: type) -> list[Array]:
            return [arrays[field.name] for field in fields(part)]

        return cls(columns, arrays["ranges"], Scales(*own(Scales)), Sites(*own(Sites)), Form(*own(Form)))
