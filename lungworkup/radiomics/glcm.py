"""Grey level co-occurrence: a symmetric matrix per direction, and each feature's mean over them."""

from collections.abc import Collection

import numpy as np
from scipy.linalg.lapack import dstebz, dsytrd

from lungworkup.images.volume import Array
from lungworkup.radiomics.entropy import entropy
from lungworkup.radiomics.grey_levels import GreyLevels
from lungworkup.radiomics.region import NotMeasurableError

EPSILON = np.spacing(1)
ROUNDING_NOISE = 1e-14
EIGENVALUE_TOLERANCE = 1e-9
BY_VALUE, BY_RANK = 1, 2
# LAPACK's usual block of 32 columns is slower on matrices this small.
BLOCK = 8


class _SparseMatrices:
    """The occupied cells of one triangle of every matrix, by image and then by direction."""

    def __init__(self, grey: GreyLevels) -> None:
        lines, joined = grey.lines
        pairs = np.count_nonzero(joined, axis=1)
        if not pairs.any():
            raise NotMeasurableError("no two voxels of the region are neighbours")
        self.directions = int(np.count_nonzero(pairs))
        self.count = grey.images * self.directions
        direction = np.maximum(np.cumsum(pairs > 0) - 1, 0)
        cells = [
            _occupied(line, joined, direction, top + 1) for line, top in zip(lines, grey.highest.tolist(), strict=True)
        ]
        self.matrix = np.concatenate([own[0] + image * self.directions for image, own in enumerate(cells)])
        self.high, self.low, self.pairs = (np.concatenate([own[part] for own in cells]) for part in (1, 2, 3))
        self.totals = np.tile(pairs[pairs > 0], grey.images)
        self.starts = self.matrix.searchsorted(np.arange(self.count))
        # `share` is that of the cell and its mirror image together.
        self.share = self.pairs / self.totals[self.matrix]
        self.probability = np.where(self.low == self.high, self.share, self.share / 2)

    def distribution(self, of: Array, width: int) -> Array:
        counts = np.bincount(self.matrix * width + of, self.pairs, self.count * width)
        return counts.reshape(self.count, width) / self.totals[:, None]

    def expected(self, values: Array) -> Array:
        return np.add.reduceat(self.share * values, self.starts)


def glcm(grey: GreyLevels, wanted: Collection[str]) -> dict[str, Array]:
    """Compute the GLCM features of each image. MCC is slow, and so is computed only if `wanted`."""
    cells, width = _SparseMatrices(grey), grey.width
    levels, sums = np.arange(width, dtype=float), np.arange(2 * width, dtype=float)
    marginal = (cells.distribution(cells.low, width) + cells.distribution(cells.high, width)) / 2
    by_difference = cells.distribution(cells.high - cells.low, width)
    by_sum = cells.distribution(cells.high + cells.low, 2 * width)

    mean, mean_difference, contrast = marginal @ levels, by_difference @ levels, by_difference @ levels**2
    variance = (marginal * (levels - mean[:, None]) ** 2).sum(axis=1)
    covariance = variance - contrast / 2
    from_mean = sums - 2 * mean[:, None]
    tendency = by_sum * from_mean**2
    shade = tendency * from_mean
    joint_entropy, marginal_entropy = 0.0 - cells.expected(np.log2(cells.probability)), entropy(marginal)
    information = 2 * marginal_entropy - joint_entropy
    information[information < ROUNDING_NOISE] = 0
    relative = levels / grey.highest.repeat(cells.directions)[:, None]
    features = {
        "Autocorrelation": covariance + mean**2,
        "ClusterProminence": (shade * from_mean).sum(axis=1),
        "ClusterShade": shade.sum(axis=1),
        "ClusterTendency": tendency.sum(axis=1),
        "Contrast": contrast,
        "Correlation": np.where(variance > 0, covariance / (variance + EPSILON), 1),
        "DifferenceAverage": mean_difference,
        "DifferenceEntropy": entropy(by_difference),
        "DifferenceVariance": (by_difference * (levels - mean_difference[:, None]) ** 2).sum(axis=1),
        "Id": by_difference @ (1 / (1 + levels)),
        "Idm": by_difference @ (1 / (1 + levels**2)),
        "Idmn": (by_difference / (1 + relative**2)).sum(axis=1),
        "Idn": (by_difference / (1 + relative)).sum(axis=1),
        "Imc1": 0.0 - information / np.where(marginal_entropy > 0, marginal_entropy, 1),
        "Imc2": np.sqrt(1 - np.exp(-2 * information)),
        "InverseVariance": by_difference[:, 1:] @ levels[1:] ** -2,
        "JointAverage": mean,
        "JointEnergy": cells.expected(cells.probability),
        "JointEntropy": joint_entropy,
        "MaximumProbability": np.maximum.reduceat(cells.probability, cells.starts),
        "SumAverage": 2 * mean,
        "SumEntropy": entropy(by_sum),
        "SumSquares": variance,
    }
    if "MCC" in wanted:
        features["MCC"] = _maximal_correlation(cells, marginal, grey)
    return {name: values.reshape(grey.images, -1).sum(axis=1) / cells.directions for name, values in features.items()}


def _occupied(line: Array, joined: Array, direction: Array, width: int) -> tuple[Array, Array, Array, Array]:
    """Count pairs of neighbours. Returns the direction, higher level, lower level and count of each occupied cell."""
    codes = np.zeros(len(line), np.min_scalar_type(width**2))
    np.maximum(line[:-1], line[1:], out=codes[:-1], casting="unsafe")
    codes *= width
    codes[:-1] += np.minimum(line[:-1], line[1:])
    codes *= joined.ravel()  # voxels that are not neighbours go to the unused level 0
    counts = np.bincount((codes.reshape(joined.shape) + width**2 * direction[:, None]).ravel())
    counts[:: width**2] = 0
    used = (counts > 0).nonzero()[0]
    row = used // width
    matrix = row // width
    return matrix, row - matrix * width, used - row * width, counts[used]


def _maximal_correlation(cells: _SparseMatrices, marginal: Array, grey: GreyLevels) -> Array:
    """Compute MCC. Haralick's Q is similar to the square of a symmetric matrix, whose eigenvalues are cheaper."""
    rows = cells.matrix * grey.width
    high, low = rows + cells.high, rows + cells.low
    scaled = cells.probability / np.sqrt(marginal.take(high) * marginal.take(low) + EPSILON)
    ranks = (marginal > 0).cumsum(axis=1)
    sizes = ranks[:, -1]
    places = (ranks.take(low) - 1) * sizes[cells.matrix] + ranks.take(high) - 1
    # Two levels that meet only each other predict each other fully. A flat image has 1 by convention.
    is_full = np.maximum.reduceat(scaled, cells.starts) > 1 - EIGENVALUE_TOLERANCE
    is_flat = np.count_nonzero(grey.histogram, axis=1).repeat(cells.directions) == 1
    correlation = np.where(sizes > 1, 1.0, is_flat)
    starts, stops = cells.starts, np.append(cells.starts[1:], len(scaled))
    unsolved = (sizes > 1) & ~is_full
    correlation[unsolved] = [
        _second_eigenvalue(size, places[start:stop], scaled[start:stop])
        for size, start, stop in np.column_stack([sizes, starts, stops])[unsolved].tolist()
    ]
    return correlation


def _second_eigenvalue(size: int, places: Array, entries: Array) -> float:
    """Find the second largest magnitude among a symmetric matrix's eigenvalues, by bisection."""
    triangle = np.zeros(size * size)
    triangle[places] = entries
    _, diagonal, beside, _, _ = dsytrd(triangle.reshape(size, size).T, lower=1, lwork=BLOCK * size, overwrite_a=1)
    second = abs(dstebz(diagonal, beside, BY_RANK, 0, 0, size - 1, size - 1, EIGENVALUE_TOLERANCE, "E")[1].item(0))
    found, negative, _, _, _ = dstebz(diagonal, beside, BY_VALUE, -2, -second, 0, 0, EIGENVALUE_TOLERANCE, "E")
    return abs(negative[0]) if found else second
