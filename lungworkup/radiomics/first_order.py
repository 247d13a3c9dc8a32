"""Statistics of the values in a region, for all images at once."""

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.entropy import entropy


def first_order(values: Array, histogram: Array, shifts: Array, voxel_mm3: float) -> dict[str, Array]:
    """Compute the first-order features of each row of `values`. A flat region has a skewness and kurtosis of 0."""
    count = values.shape[1]
    ordered = np.sort(values, axis=1)
    p10, p25, median, p75, p90 = (_percentile(ordered, share) for share in (0.1, 0.25, 0.5, 0.75, 0.9))
    middles = [
        row[row.searchsorted(low) : row.searchsorted(high, "right")]
        for row, low, high in zip(ordered, p10, p90, strict=True)
    ]
    mean = values.mean(axis=1)
    deviations = values - mean[:, None]
    squares = deviations**2
    variance = squares.mean(axis=1)
    spread = np.where(variance > 0, variance, 1)
    energy = count * (variance + (mean + shifts) ** 2)
    shares = histogram / count
    return {
        "10Percentile": p10,
        "90Percentile": p90,
        "Energy": energy,
        "Entropy": entropy(shares),
        "InterquartileRange": p75 - p25,
        "Kurtosis": np.einsum("iv,iv->i", squares, squares) / count / spread**2,
        "Maximum": ordered[:, -1],
        "MeanAbsoluteDeviation": np.abs(deviations).mean(axis=1),
        "Mean": mean,
        "Median": median,
        "Minimum": ordered[:, 0],
        "Range": ordered[:, -1] - ordered[:, 0],
        "RobustMeanAbsoluteDeviation": np.array([_mean_deviation(middle) for middle in middles]),
        "RootMeanSquared": np.sqrt(energy / count),
        "Skewness": np.einsum("iv,iv->i", squares, deviations) / count / spread**1.5,
        "StandardDeviation": np.sqrt(variance),
        "TotalEnergy": energy * voxel_mm3,
        "Uniformity": (shares**2).sum(axis=1),
        "Variance": variance,
    }


def _percentile(ordered: Array, share: float) -> Array:
    """Interpolate a percentile of rows that are sorted already, which numpy's would sort again."""
    below, fraction = divmod(share * (ordered.shape[1] - 1), 1)
    low, high = ordered[:, int(below)], ordered[:, int(below) + 1]
    return low + (high - low) * fraction


def _mean_deviation(values: Array) -> float:
    return np.abs(values - values.sum() / len(values)).sum() / len(values) if len(values) else np.nan
