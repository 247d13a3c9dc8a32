"""Statistics of the values in a region."""

import math

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.entropy import entropy


def first_order(values: Array, histogram: Array, shift: float, voxel_mm3: float) -> dict[str, float]:
    """Compute the first-order features. A flat region has a skewness and kurtosis of 0."""
    count = len(values)
    # numpy sorts single precision fastest, and that holds any 16-bit number.
    ordered = values.astype(np.promote_types(values.dtype, np.float32))
    ordered.sort()
    ordered = ordered.astype(float, copy=False)
    lowest, highest = ordered.item(0), ordered.item(-1)
    p10, p25, median, p75, p90 = (_percentile(ordered, share) for share in (0.1, 0.25, 0.5, 0.75, 0.9))
    middle = ordered[ordered.searchsorted(p10) : ordered.searchsorted(p90, "right")]
    robust_deviation = _mean_deviation(middle, middle.sum() / len(middle)) if len(middle) else math.nan
    mean = float(ordered.sum()) / count
    deviations = np.subtract(ordered, mean, out=ordered)
    squares = deviations**2
    variance = float(squares.sum()) / count
    spread = variance or 1
    energy = count * (variance + (mean + shift) ** 2)
    shares = histogram / count
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "Entropy": float(entropy(shares)),
        "InterquartileRange": p75 - p25,
        "Kurtosis": squares @ squares / count / spread**2,
        "Maximum": highest,
        "MeanAbsoluteDeviation": _mean_deviation(deviations, 0),
        "Mean": mean,
        "Median": median,
        "Minimum": lowest,
        "Range": highest - lowest,
        "RobustMeanAbsoluteDeviation": robust_deviation,
        "RootMeanSquared": math.sqrt(energy / count),
        "Skewness": squares @ deviations / count / spread**1.5,
        "StandardDeviation": math.sqrt(variance),
        "TotalEnergy": energy * voxel_mm3,
        "Uniformity": shares @ shares,
        "Variance": variance,
    }


def _percentile(ordered: Array, share: float) -> float:
    """Interpolate a percentile of values that are sorted already, which numpy's would sort again."""
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered.item(int(below)), ordered.item(int(below) + 1)
    return low + (high - low) * fraction


def _mean_deviation(ordered: Array, mean: float) -> float:
    """Sorted values lie below their mean and then above it, so no magnitudes need be taken."""
    below = int(ordered.searchsorted(mean))
    return abs(ordered[below:].sum() - ordered[:below].sum() + mean * (2 * below - len(ordered))) / len(ordered)
