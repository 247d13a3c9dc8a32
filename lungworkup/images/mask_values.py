"""What the values of a label map mean: labels, or shares of one outline whose edge was blurred."""

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError

MAX_LABELS = 250
# Labels up to this may lie in thin layers, as ground glass does around a solid part.
MAX_LAYERED_LABEL = 15


def without_nan(values: Array, name: str) -> Array:
    """NaN is outside, unless it touches an outline that has zeros outside it too, and so may hide a part of it."""
    if values.dtype.kind != "f" or not (unknown := ~np.isfinite(values)).any():
        return values
    if np.any(values == 0) and np.any(ndimage.binary_dilation(values > 0) & unknown):
        raise InputError(f"{name} has voxels that are not numbers (NaN or infinite) at its outline.")
    return np.where(unknown, 0, values)


def as_labels(values: Array, name: str) -> Array:
    """Whole labels. A mask that was scaled, interpolated or saved as probabilities is cut at half its full value."""
    low, top = float(values.min()), float(values.max())
    labels = np.rint(values) if values.dtype.kind == "f" else values
    is_whole = low > -0.5 and top > 0.5 and (labels is values or bool(np.abs(values - labels).max() < 0.02))
    if is_whole and top <= MAX_LAYERED_LABEL:
        return labels
    if top > 0 and np.all((values == 0) | (values == top)):
        return labels if is_whole else values > 0
    may_be_one_outline = low > -0.3 * top  # cubic interpolation overshoots both ways
    if may_be_one_outline and top < 1.5:
        return values >= 0.5
    is_graded = may_be_one_outline and top > MAX_LAYERED_LABEL and _is_graded(values, top)
    # An image is graded too, but nearly all over.
    if is_graded and np.mean((values > 0.05 * top) & (values < 0.95 * top)) < 0.75:
        return values >= (255 if 200 < top < 330 else top) / 2
    if is_graded or not is_whole or len(np.unique(labels)) > MAX_LABELS + 1:
        raise InputError(
            f"{name} is not a mask: a mask has 0 outside, and up to {MAX_LABELS} whole positive labels. Several labels "
            "must be resampled by the nearest neighbour."
        )
    return labels


def _is_graded(values: Array, top: float) -> bool:
    """Whether most middle values have a higher neighbour, as on a blurred edge and not inside flat labels."""
    middle = (values > 0.05 * top) & (values < 0.75 * top)
    if not middle.any():
        middle = (values > 0) & (values < top)
    rising = np.mean(ndimage.maximum_filter(values, 3)[middle] > values[middle])
    return bool(rising > (0.6 if top == 255 else 0.85))
