"""Shannon entropy."""

import numpy as np

from lungworkup.images.volume import Array


def entropy(probabilities: Array) -> Array:
    """Return the entropy of each row, in bits."""
    bits = np.log2(probabilities, out=np.zeros(probabilities.shape), where=probabilities > 0)
    return 0.0 - np.einsum("...l,...l->...", probabilities, bits)
