"""How many patients a study needs (Riley et al., BMJ 2020)."""

import math

from lungworkup.schema.errors import InputError

Z_AS_PUBLISHED = 1.96


def sample_size(prevalence: float, margin: float = 0.05) -> int:
    """Count the patients needed to know the outcome's proportion to within `margin`, with 95% confidence."""
    if not (0 < prevalence < 1 and 1e-6 <= margin < 1):
        raise InputError("The prevalence and the margin must each lie between 0 and 1, such as 0.38 and 0.05.")
    return math.ceil((Z_AS_PUBLISHED / margin) ** 2 * prevalence * (1 - prevalence))


def sample_size_for_predictors(prevalence: float, parameters: int) -> int:
    """Count the patients needed for a shrinkage under 10%, in a model with 15% of the greatest possible R²."""
    if not (0 < prevalence < 1 and parameters > 0):
        raise InputError("The prevalence must lie between 0 and 1, and a model needs at least one predictor.")
    greatest_r2 = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    return math.ceil(parameters / ((0.9 - 1) * math.log(1 - 0.15 * greatest_r2 / 0.9)))
