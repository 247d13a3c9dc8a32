"""GLRLM, GLSZM and GLDM. Each counts things by grey level and size, so they share their formulas."""

import numpy as np
from skimage.measure import label

from lungworkup.images.volume import Array
from lungworkup.radiomics.grey_levels import DIRECTIONS, GreyLevels
from lungworkup.radiomics.region import NotMeasurableError

NEIGHBOURHOOD = 27


def glrlm(grey: GreyLevels) -> dict[str, Array]:
    """Compute the features of runs of one level along a direction, each as its mean over the directions."""
    lines, joined = grey.lines
    if not (spanned := _spanned_directions(grey)).any():
        raise NotMeasurableError("no two voxels of the region are in line")
    cells = []
    for image, (line, top) in enumerate(zip(lines, grey.highest.tolist(), strict=True)):
        runs = _runs(line, joined, grey.histogram[image, : top + 1])[spanned]
        direction, level, length, count = _occupied(runs)
        cells.append((direction + image * len(runs), level, length, count))
    matrix, level, length, count = map(np.concatenate, zip(*cells, strict=True))
    features = _features(matrix, level, length, count, "ShortRun", "LongRun", "Run", "RunLength")
    return {name: values.reshape(grey.images, -1).sum(axis=1) / len(runs) for name, values in features.items()}


def glszm(grey: GreyLevels) -> dict[str, Array]:
    """Compute the features of zones: voxels of one level that touch, if only at a corner."""
    keys, largest = [], grey.voxels + 1
    for box, cells in zip(grey.boxes, grey.cells, strict=True):
        zones = label(box.reshape(grey.inside.shape)[:-1], connectivity=3).take(grey.positions)
        sizes = np.bincount(zones)
        cell_of = np.empty_like(sizes)
        cell_of[zones] = cells
        keys.append(cell_of[1:] * largest + sizes[1:])
    used, count = np.unique(np.concatenate(keys), return_counts=True)
    cell, size = np.divmod(used, largest)
    return _features(*np.divmod(cell, grey.width), size, count, "SmallArea", "LargeArea", "Zone", "SizeZone")


def gldm(grey: GreyLevels) -> dict[str, Array]:
    """Compute the features of dependence: how many of a voxel and its 26 neighbours have that voxel's level."""
    boxes = grey.boxes.ravel()
    dependence = np.ones(len(boxes), np.uint8)
    for step in grey.steps:
        same = (boxes[:-step] == boxes[step:]).view(np.uint8)
        dependence[:-step] += same
        dependence[step:] += same
    keys = grey.cells * (NEIGHBOURHOOD + 1) + dependence.reshape(grey.images, -1).take(grey.positions, axis=1)
    counts = np.bincount(keys.ravel(), minlength=grey.images * grey.width * (NEIGHBOURHOOD + 1))
    cells = _occupied(counts.reshape(grey.images, grey.width, -1))
    features = _features(*cells, "SmallDependence", "LargeDependence", "Dependence", "Dependence")
    return {name.replace("GrayLevelDependence", "GrayLevel"): values for name, values in features.items()}


def _spanned_directions(grey: GreyLevels) -> Array:
    """Tell along which directions some line meets the region twice. A single slice has four."""
    spanned: Array = np.count_nonzero(grey.lines[1], axis=1) > 0
    for direction in np.flatnonzero(~spanned):
        lines = np.cross(np.argwhere(grey.inside), DIRECTIONS[direction])
        spanned[direction] = len(np.unique(lines, axis=0)) < grey.voxels
    return spanned


def _runs(line: Array, joined: Array, histogram: Array) -> Array:
    """Count runs by direction, level and length. Most are single voxels, which are found by subtraction."""
    goes_on = np.zeros(len(line) + 1, bool)
    np.equal(line[:-1], line[1:], out=goes_on[1:-1])
    goes_on[1:] &= joined.ravel()
    changes = (goes_on[1:] != goes_on[:-1]).nonzero()[0]
    starts = changes[::2]
    lengths = changes[1::2] - starts + 1
    shape = len(joined), len(histogram), int(lengths.max(initial=1)) + 1
    keys = (starts // joined.shape[1] * shape[1] + line[starts]) * shape[2] + lengths
    counts = np.bincount(keys, minlength=shape[0] * shape[1] * shape[2]).reshape(shape)
    counts[:, :, 1] = histogram - counts @ np.arange(shape[2])
    return counts


def _occupied(counts: Array) -> tuple[Array, Array, Array, Array]:
    used = (counts.ravel() > 0).nonzero()[0]
    row = used // counts.shape[2]
    matrix = row // counts.shape[1]
    return matrix, row - matrix * counts.shape[1], used - row * counts.shape[2], counts.take(used)


def _features(
    matrix: Array, level: Array, size: Array, count: Array, small: str, large: str, unit: str, size_name: str
) -> dict[str, Array]:
    """Compute the shared formulas from the matrices' occupied cells. The four words name the features."""
    matrices = int(matrix[-1]) + 1
    starts = matrix.searchsorted(np.arange(matrices))
    total = np.add.reduceat(count, starts)
    share = count / total[matrix]

    def mean(values: Array) -> Array:
        return np.add.reduceat(share * values, starts)

    def uniformity(values: Array) -> Array:
        width = int(values.max()) + 1
        shares = np.bincount(matrix * width + values, share, matrices * width).reshape(matrices, width)
        return np.einsum("mv,mv->m", shares, shares)

    high, big = level.astype(float) ** 2, size.astype(float) ** 2
    low, little = 1 / high, 1 / big
    level_uniformity, size_uniformity, mean_size = uniformity(level), uniformity(size), mean(size)
    return {
        "GrayLevelNonUniformity": level_uniformity * total,
        "GrayLevelNonUniformityNormalized": level_uniformity,
        "GrayLevelVariance": mean((level - mean(level)[matrix]) ** 2),
        f"HighGrayLevel{unit}Emphasis": mean(high),
        f"LowGrayLevel{unit}Emphasis": mean(low),
        f"{large}Emphasis": mean(big),
        f"{large}HighGrayLevelEmphasis": mean(big * high),
        f"{large}LowGrayLevelEmphasis": mean(big * low),
        f"{small}Emphasis": mean(little),
        f"{small}HighGrayLevelEmphasis": mean(little * high),
        f"{small}LowGrayLevelEmphasis": mean(little * low),
        f"{size_name}NonUniformity": size_uniformity * total,
        f"{size_name}NonUniformityNormalized": size_uniformity,
        f"{unit}Entropy": 0.0 - mean(np.log2(share)),
        f"{unit}Percentage": 1 / mean_size,
        f"{unit}Variance": mean((size - mean_size[matrix]) ** 2),
    }
