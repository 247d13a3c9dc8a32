"""Shannon entropy."""

import numpy as np

from lungworkup.images.volume import Array


def entropy(probabilities: Array) -> Array:
    """Return the entropy of each row, in bits."""
    return 0.0 - (probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))).sum(axis=-1)
