"""GLRLM, GLSZM and GLDM. Each counts things by grey level and size, so they share their formulas."""

import numpy as np
from skimage.measure import label

from lungworkup.images.volume import Array
from lungworkup.radiomics.grey_levels import DIRECTIONS, GreyLevels
from lungworkup.radiomics.region import NotMeasurableError

NEIGHBOURHOOD = 27


def glrlm(grey: GreyLevels) -> dict[str, Array]:
    """Runs of one level along a direction. Each feature is the mean over the directions."""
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
    """Zones of one level whose voxels touch, be it at a corner."""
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
    """A voxel's dependence is the number of voxels of its level among itself and its 26 neighbours."""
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
    """Those along which some line meets the region twice. A single slice has four."""
    spanned: Array = np.count_nonzero(grey.lines[1], axis=1) > 0
    for direction in np.flatnonzero(~spanned):
        lines = np.cross(np.argwhere(grey.inside), DIRECTIONS[direction])
        spanned[direction] = len(np.unique(lines, axis=0)) < grey.voxels
    return spanned


def _runs(line: Array, joined: Array, histogram: Array) -> Array:
    """Counts by direction, level and length. Most runs are single voxels, which are found by subtraction."""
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
    matrix: Array, level: Array, size: Array, count: Array, small: str, large: str, thing: str, sized: str
) -> dict[str, Array]:
    """From the occupied cells, in the order of their matrices. The words are the class's own for its features."""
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
        f"HighGrayLevel{thing}Emphasis": mean(high),
        f"LowGrayLevel{thing}Emphasis": mean(low),
        f"{large}Emphasis": mean(big),
        f"{large}HighGrayLevelEmphasis": mean(big * high),
        f"{large}LowGrayLevelEmphasis": mean(big * low),
        f"{small}Emphasis": mean(little),
        f"{small}HighGrayLevelEmphasis": mean(little * high),
        f"{small}LowGrayLevelEmphasis": mean(little * low),
        f"{sized}NonUniformity": size_uniformity * total,
        f"{sized}NonUniformityNormalized": size_uniformity,
        f"{thing}Entropy": 0.0 - mean(np.log2(share)),
        f"{thing}Percentage": 1 / mean_size,
        f"{thing}Variance": mean((size - mean_size[matrix]) ** 2),
    }
