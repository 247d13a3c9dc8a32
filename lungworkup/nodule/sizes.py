"""A nodule's diameters and those of its solid part: as found on the outline, or as the reader has set them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lungworkup.images.masks import crop_to_bbox, largest_part
from lungworkup.images.volume import Volume
from lungworkup.nodule.diameters import Axes, Surface, reported_axes
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.measurements import Value
from lungworkup.schema.results import AXES, PLANES, SOLID_PREFIX, Caliper, Point, caliper_key

# The middle of a caliper that belongs to an outline lies no farther from its bounding box.
BESIDE_MM = 5
STRAY_CALIPER = "A caliper of the reader's lies beside the outline, and is not used."


@dataclass(frozen=True)
class Sizes:
    values: dict[str, Any]
    calipers: dict[str, Caliper]
    by_reader: list[str]
    cautions: list[str]


@dataclass(frozen=True)
class _Part:
    """The axes of a nodule or its solid part in each plane, and the pair that is reported."""

    by_plane: dict[str, Axes]
    axes: Axes
    is_plane_stated: bool


def sizes_of(mask: Volume, solid: Volume | None, thickness_mm: float, annotations: Annotations) -> Sizes:
    """Measure the diameters. `solid` is the solid part, or None where that is the whole nodule."""
    stated = annotations.get("calipers", {})
    drawn = {key: ends for key, ends in stated.items() if _is_on(mask, np.mean(ends, axis=0).tolist())}
    annotations = annotations | {"calipers": drawn}
    surface = Surface(mask)
    whole = _part(surface, mask, thickness_mm, annotations, "")
    dense = whole if solid is None else _solid_part(solid, whole, thickness_mm, annotations)
    axes, axial = whole.axes, whole.by_plane["axial"]
    solid_mm = min(dense.axes.long_mm, axes.long_mm) if dense else 0.0
    values: dict[str, Value] = {
        "solid_long_axis_mm": solid_mm,
        "long_axis_mm": axes.long_mm,
        "short_axis_mm": axes.short_mm,
        "axial_long_axis_mm": axial.long_mm,
        "axial_short_axis_mm": axial.short_mm,
        "mean_diameter_mm": axes.mean_mm,
        "long_axis_plane": axes.long.plane,
        "max_3d_diameter_mm": surface.max_diameter_mm(),
        "solid_mean_diameter_mm": min(dense.axes.mean_mm, solid_mm) if dense else 0.0,
        "ctr": solid_mm / axes.long_mm,
    }
    pairs = {"": axes, **{f"{plane}_": pair for plane, pair in whole.by_plane.items()}}
    pairs |= {SOLID_PREFIX: dense.axes} if dense else {}
    calipers = {
        prefix + name: caliper
        for prefix, pair in pairs.items()
        for name, caliper in zip(AXES, (pair.long, pair.short), strict=True)
    }
    return Sizes(values, calipers, _by_reader(whole, dense), [STRAY_CALIPER] if len(drawn) < len(stated) else [])


def _part(surface: Surface, mask: Volume, thickness_mm: float, annotations: Annotations, prefix: str) -> _Part:
    found, drawn = surface.axes_by_plane(), annotations["calipers"]
    by_plane = {}
    for plane, axes in zip(PLANES, found, strict=True):
        keys = {name: caliper_key(prefix, plane, name) for name in AXES}
        own = {name: Caliper(plane, *map(_point, drawn[key])) for name, key in keys.items() if key in drawn}
        by_plane[plane] = surface.with_readers(axes, own)
    stated_plane = annotations.get("solid_plane") if prefix else annotations.get("plane")
    plane = stated_plane or reported_axes(found, mask.spacing, thickness_mm).long.plane
    return _Part(by_plane, by_plane[plane], bool(stated_plane))


def _solid_part(solid: Volume, whole: _Part, thickness_mm: float, annotations: Annotations) -> _Part | None:
    if not solid.array.any():
        return None
    largest = crop_to_bbox(solid.with_array(largest_part(solid.array)))
    part = _part(Surface(largest), largest, thickness_mm, annotations, SOLID_PREFIX)
    # In another plane, or against the reader's caliper, it can come out longer than the nodule.
    return whole if part.axes.long_mm > whole.axes.long_mm and not part.axes.by_reader else part


def _by_reader(whole: _Part, dense: _Part | None) -> list[str]:
    """Name the values that the reader has set, and those that follow from them."""
    own, solid = whole.axes.by_reader, dense.axes.by_reader if dense else ()
    long = AXES[0]
    follows = {
        "mean_diameter_mm": own,
        "long_axis_plane": whole.is_plane_stated,
        "solid_long_axis_mm": long in solid,
        "solid_mean_diameter_mm": solid,
        "ctr": dense and dense is not whole and long in own + solid,
    }
    axial = [f"axial_{name}" for name in whole.by_plane["axial"].by_reader]
    return [*own, *axial, *(name for name, is_set in follows.items() if is_set)]


def _point(coordinates: Sequence[float]) -> Point:
    x, y, z = coordinates
    return x, y, z


def _is_on(mask: Volume, point: list[float]) -> bool:
    corners = mask.corners()
    return bool(((corners.min(axis=0) - BESIDE_MM <= point) & (point <= corners.max(axis=0) + BESIDE_MM)).all())
