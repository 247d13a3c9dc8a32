"""The user's prespecified variables, such as age and sex, as features of a fused model."""

import math
from collections.abc import Iterable

from lungworkup.cohort import Row
from lungworkup.stats.variables import YES_OR_NO, Variable


def feature_names(variable: Variable) -> list[str]:
    """Name a number's one feature, or a category's feature for each level but the reference."""
    if variable.levels in ((), YES_OR_NO):
        return [f"{variable.title} "]  # the space keeps it apart from a measured feature of that name
    return [f"{variable.title}: {level}" for level in variable.levels[1:]]


def clinical_features(variables: Iterable[Variable], row: Row) -> dict[str, float]:
    features = {}
    for variable in variables:
        value = variable.read(row)
        for level, name in enumerate(feature_names(variable), 1):
            features[name] = float(value == level) if variable.levels and not math.isnan(value) else value
    return features
