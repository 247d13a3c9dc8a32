"""Grey level co-occurrence: a matrix per direction, and each feature's mean over them."""

from collections.abc import Collection

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.radiomics.cells import Matrices
from lungworkup.radiomics.entropy import entropy
from lungworkup.radiomics.grey_levels import GreyLevels
from lungworkup.radiomics.lines import Lines
from lungworkup.radiomics.maximal_correlation import EPSILON, maximal_correlation
from lungworkup.radiomics.region import NotMeasurableError

ROUNDING_NOISE = 1e-14


def glcm(grey: GreyLevels, lines: Lines, wanted: Collection[str]) -> dict[str, Array]:
    """Compute the GLCM features of each image. MCC is slow, and so is computed only if `wanted`."""
    cells, width = _matrices(grey, lines), int(grey.highest.max()) + 1
    levels, sums = np.arange(width, dtype=float), np.arange(2 * width, dtype=float)
    apart = np.abs(cells.level - cells.column)
    by_difference, by_sum = cells.distribution(apart, width), cells.distribution(cells.level + cells.column, 2 * width)
    rows, columns = cells.distribution(cells.level, width), cells.distribution(cells.column, width)
    probability = cells.share
    if grey.settings.symmetrical_glcm:
        # Only one triangle was counted, so a cell's share is also that of its mirror image.
        rows = columns = (rows + columns) / 2
        probability = probability / (1 + (apart > 0))
    mean, variance, row_entropy = moments = _moments(rows, levels)
    other_mean, other_variance, column_entropy = moments if columns is rows else _moments(columns, levels)

    mean_difference, difference_variance, difference_entropy = _moments(by_difference, levels)
    contrast = by_difference @ levels**2
    covariance = (variance + other_variance + (mean - other_mean) ** 2 - contrast) / 2
    spread = np.sqrt(variance * other_variance)
    from_mean = sums - (mean + other_mean)[:, None]
    tendency = by_sum * from_mean**2
    shade = tendency * from_mean
    joint_entropy, most_entropy = 0.0 - cells.expected(np.log2(probability)), np.maximum(row_entropy, column_entropy)
    information = row_entropy + column_entropy - joint_entropy
    information[information < ROUNDING_NOISE] = 0
    by_image, relative = by_difference.reshape(-1, grey.images, width), levels / grey.highest[:, None]
    features = {
        "Autocorrelation": covariance + mean * other_mean,
        "ClusterProminence": np.einsum("ms,ms->m", shade, from_mean),
        "ClusterShade": shade.sum(axis=1),
        "ClusterTendency": tendency.sum(axis=1),
        "Contrast": contrast,
        "Correlation": np.where(spread > 0, covariance / (spread + EPSILON), 1),
        "DifferenceAverage": mean_difference,
        "DifferenceEntropy": difference_entropy,
        "DifferenceVariance": difference_variance,
        "Id": by_difference @ (1 / (1 + levels)),
        "Idm": by_difference @ (1 / (1 + levels**2)),
        "Idmn": np.einsum("dil,il->di", by_image, 1 / (1 + relative**2)).ravel(),
        "Idn": np.einsum("dil,il->di", by_image, 1 / (1 + relative)).ravel(),
        "Imc1": 0.0 - information / np.where(most_entropy > 0, most_entropy, 1),
        "Imc2": np.sqrt(1 - np.exp(-2 * information)),
        "InverseVariance": by_difference[:, 1:] @ levels[1:] ** -2,
        "JointAverage": mean,
        "JointEnergy": cells.expected(probability),
        "JointEntropy": joint_entropy,
        "MaximumProbability": np.maximum.reduceat(probability, cells.starts),
        "SumAverage": mean + other_mean,
        "SumEntropy": entropy(by_sum),
        "SumSquares": variance,
    }
    if "MCC" in wanted:
        is_flat = np.resize([np.count_nonzero(histogram) == 1 for histogram in grey.histograms], cells.count)
        # A flat image has 1 by convention.
        features["MCC"] = np.where(is_flat, 1, maximal_correlation(cells, probability, rows, columns))
    return cells.by_image(features)


def _matrices(grey: GreyLevels, lines: Lines) -> Matrices:
    directions = grey.directions(grey.settings.distances)
    pairs = [walk.pairs for walk in lines.walks(directions)]
    weights = np.exp(-(grey.lengths_mm(directions) ** 2)) if grey.settings.weighting_norm else np.ones(len(pairs))
    if not (used := [index for index, own in enumerate(pairs) if len(own.count) and weights[index]]):
        raise NotMeasurableError("no two voxels of the region are neighbours")
    return Matrices(
        [pairs[index] for index in used], grey.images, weights[used] if grey.settings.weighting_norm else None
    )


def _moments(shares: Array, levels: Array) -> tuple[Array, Array, Array]:
    """Return the mean, variance and entropy of each row."""
    mean = shares @ levels
    return mean, np.einsum("ml,ml->m", shares, (levels - mean[:, None]) ** 2), entropy(shares)
