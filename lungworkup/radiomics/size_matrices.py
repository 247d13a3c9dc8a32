"""GLRLM, GLSZM and GLDM. Each counts things by grey level and size, so they share their formulas."""

import numpy as np
from cc3d import connected_components

from lungworkup.images.volume import Array
from lungworkup.radiomics.cells import Counts, Matrices, occupied
from lungworkup.radiomics.chunks import CHUNK, chunks
from lungworkup.radiomics.grey_levels import GreyLevels
from lungworkup.radiomics.lines import Lines
from lungworkup.radiomics.region import NotMeasurableError


def glrlm(grey: GreyLevels, lines: Lines) -> dict[str, Array]:
    """Compute the features of runs of one level along a direction, each as its mean over the directions."""
    directions = grey.directions([1])
    walks = lines.walks(directions)
    used = [index for index, walk in enumerate(walks) if len(walk.pairs.count) or _is_spanned(grey, directions[index])]
    if not used:
        raise NotMeasurableError("no two voxels of the region are in line")
    weights = grey.lengths_mm(directions[used]) if grey.settings.weighting_norm else None
    cells = Matrices([walks[index].runs for index in used], grey.images, weights)
    return _features(cells, "ShortRun", "LongRun", "Run", "RunLength")


def glszm(grey: GreyLevels) -> dict[str, Array]:
    """Compute the features of zones: voxels of one level that touch, if only at a corner."""
    cells = []
    for box, levels in zip(grey.boxes, grey.levels, strict=True):
        zones, count = _zones(box.reshape(grey.inside.shape), grey)
        zones = zones.astype(np.intp)
        sizes, level_of = np.zeros(count + 1, np.intp), np.empty(count + 1, levels.dtype)
        np.add.at(sizes, zones, 1)
        level_of[zones] = levels
        used, counts = np.unique(level_of[1:].astype(np.int64) << 32 | sizes[1:], return_counts=True)
        cells.append((*np.divmod(used, 1 << 32), counts))
    return _features(_one_each(cells), "SmallArea", "LargeArea", "Zone", "SizeZone")


def gldm(grey: GreyLevels) -> dict[str, Array]:
    """Compute the features of dependence: how many of a voxel and its neighbours are within gldm_a of its level."""
    steps = grey.steps(grey.directions(grey.settings.distances))
    width = 2 * len(steps) + 2
    boxes = grey.boxes.ravel()
    dependence = np.ones(len(boxes), np.min_scalar_type(width))
    # The empty layers end each box, so no voxel of the mask is among the last.
    for part in chunks(len(boxes) - max(steps, default=0), 2 * CHUNK):
        for step in steps:
            onward = slice(part.start + step, part.stop + step)
            depends = _is_close(boxes[part], boxes[onward], grey.settings.gldm_a).view(np.uint8)
            dependence[part] += depends
            dependence[onward] += depends
    cells = []
    for own, levels, histogram in zip(dependence.reshape(grey.images, -1), grey.levels, grey.histograms, strict=True):
        table = np.zeros((len(histogram), width), np.intp)
        keys = levels.astype(np.min_scalar_type(table.size)) * width + own[grey.inside.ravel()]
        for part in chunks(grey.voxels):
            np.add.at(table.ravel(), keys[part], 1)
        cells.append(occupied(table))
    features = _features(_one_each(cells), "SmallDependence", "LargeDependence", "Dependence", "Dependence")
    return {name.replace("GrayLevelDependence", "GrayLevel"): values for name, values in features.items()}


def _is_spanned(grey: GreyLevels, direction: Array) -> bool:
    """Tell whether some line along the direction meets the region twice."""
    return len(np.unique(np.cross(np.argwhere(grey.inside), direction), axis=0)) < grey.voxels


def _zones(box: Array, grey: GreyLevels) -> tuple[Array, int]:
    """Number the zones from 1. Returns each voxel's zone, and how many there are."""
    if not grey.settings.force_2d:
        zones, count = connected_components(box[: grey.shape[0]], return_N=True)
        return zones.take(grey.positions), count
    # With an empty plane between every two, zones stay in their planes.
    planes = box.swapaxes(0, grey.settings.force_2d_dimension)
    apart = np.zeros((2 * len(planes), *planes.shape[1:]), box.dtype)
    apart[::2] = planes
    zones, count = connected_components(apart, return_N=True)
    return zones[::2].swapaxes(0, grey.settings.force_2d_dimension)[grey.inside], count


def _is_close(first: Array, second: Array, tolerance: int) -> Array:
    if not tolerance:
        return first == second
    lower = np.minimum(first, second)
    return (np.maximum(first, second) - lower <= tolerance) & (lower > 0)


def _one_each(cells: list[tuple[Array, Array, Array]]) -> Matrices:
    """Join the levels, sizes and counts of each image's one matrix."""
    image = np.arange(len(cells)).repeat([len(own[0]) for own in cells])
    return Matrices([Counts(image, *map(np.concatenate, zip(*cells, strict=True)))], len(cells))


def _features(cells: Matrices, small: str, large: str, unit: str, size_name: str) -> dict[str, Array]:
    """Compute the shared formulas. The four words name the features."""

    def uniformity(values: Array) -> Array:
        if values.max() > len(values):  # a zone may have millions of voxels
            values = np.unique(values, return_inverse=True)[1]
        shares = cells.distribution(values, int(values.max()) + 1)
        return np.einsum("mv,mv->m", shares, shares)

    mean, level, size = cells.expected, cells.level.astype(float), cells.column.astype(float)
    high, big = level**2, size**2
    low, little = 1 / high, 1 / big
    level_uniformity, size_uniformity, mean_size = uniformity(cells.level), uniformity(cells.column), mean(size)
    features = {
        "GrayLevelNonUniformity": level_uniformity * cells.totals,
        "GrayLevelNonUniformityNormalized": level_uniformity,
        "GrayLevelVariance": mean((level - mean(level).take(cells.matrix)) ** 2),
        f"HighGrayLevel{unit}Emphasis": mean(high),
        f"LowGrayLevel{unit}Emphasis": mean(low),
        f"{large}Emphasis": mean(big),
        f"{large}HighGrayLevelEmphasis": mean(big * high),
        f"{large}LowGrayLevelEmphasis": mean(big * low),
        f"{small}Emphasis": mean(little),
        f"{small}HighGrayLevelEmphasis": mean(little * high),
        f"{small}LowGrayLevelEmphasis": mean(little * low),
        f"{size_name}NonUniformity": size_uniformity * cells.totals,
        f"{size_name}NonUniformityNormalized": size_uniformity,
        f"{unit}Entropy": 0.0 - mean(np.log2(cells.share)),
        f"{unit}Percentage": 1 / mean_size,
        f"{unit}Variance": mean((size - mean_size.take(cells.matrix)) ** 2),
    }
    return cells.by_image(features)
