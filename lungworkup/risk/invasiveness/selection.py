"""Which variables a model gets: those that pass a univariable screen, and of the numbers only those the LASSO keeps."""

from dataclasses import dataclass

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.encoding import Encoding
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.stats.estimate import ALPHA
from lungworkup.stats.groups import compare_counts, cross_table, mann_whitney
from lungworkup.stats.lasso import LassoFit, cross_validated_lasso


@dataclass(frozen=True)
class Selection:
    """The `chosen` candidates, each of which has a P and a coefficient. If none is kept, the least P stands in."""

    chosen: Array
    encoding: Encoding
    screen_p: Array
    coefficients: Array
    lasso: LassoFit | None
    is_a_fallback: bool

    def encoded(self, sample: Sample) -> Sample:
        return Sample(self.encoding(sample.values[:, self.chosen]), sample.truth, sample.patients)


def screen(sample: Sample, is_categorical: Array) -> Array:
    p = np.full(len(is_categorical), np.nan)
    if not is_categorical.all():
        p[~is_categorical] = mann_whitney(sample.values[:, ~is_categorical], sample.truth)
    for index in np.flatnonzero(is_categorical):
        p[index] = compare_counts(cross_table(sample.values[:, index], sample.truth)).p
    return p


def select(
    sample: Sample, is_categorical: Array, seed: int, screen_p: Array | None = None, *, whole_path: bool = False
) -> Selection:
    """Select variables. These rows are screened, unless `screen_p` gives the P values of an earlier screen."""
    p = screen(sample, is_categorical) if screen_p is None else screen_p
    numbers, coefficients, lasso = (p < ALPHA) & ~is_categorical, np.zeros(len(p)), None
    if numbers.any():
        values = sample.values[:, numbers]
        filled = Encoding.learned_from(values, is_categorical[numbers].tolist()).filled(values)
        lasso = cross_validated_lasso(filled, sample.truth, sample.folds(seed), whole_path=whole_path)
        coefficients[numbers] = lasso.coefficients
    kept = np.flatnonzero((coefficients != 0) | ((p < ALPHA) & is_categorical))
    chosen = kept if kept.size else np.argsort(p, kind="stable")[:1]
    encoding = Encoding.learned_from(sample.values[:, chosen], is_categorical[chosen].tolist())
    return Selection(chosen, encoding, p, coefficients, lasso, is_a_fallback=not kept.size)
