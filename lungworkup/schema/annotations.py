"""The record of all that a reader has said about one nodule or lesion."""

import math
from collections.abc import Sequence
from typing import TypedDict

from lungworkup.schema.change import Prior, check_prior
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import MARKS, Facts, checked_facts
from lungworkup.schema.measurements import CT_SIGNS, TYPES, Value
from lungworkup.schema.pleura import NO, SIGNS, TAG_TYPES, YES, SingleTag, Trace
from lungworkup.schema.results import AXES, PLANES, SOLID_PREFIX, caliper_key
from lungworkup.schema.review import Review

# The annotations that the measurements of an outline depend on, and those among them that are about its calipers.
OF_THE_CALIPERS = ("calipers", "plane", "solid_plane")
OF_THE_MEASUREMENTS = ("type", "merged", *OF_THE_CALIPERS)
CALIPER_KEYS = {caliper_key(prefix, plane, axis) for prefix in ("", SOLID_PREFIX) for plane in PLANES for axis in AXES}
SHORTEST_CALIPER_MM = 0.1


class Annotations(TypedDict, total=False):
    """What the reader has said. A sign set to its proposed value is confirmed. Points are LPS.

    `corrections` are the clicks on the outline, in order: x, y, z, and 1 to include or 0 to exclude.
    `lobe_boundary` stands in for a lobe segmentation: the `points`, if any, at which lobes meet near the nodule.
    `most_suspicious_of` is the number of findings among which this one was chosen as the cancer.
    `outlined_as` is the fingerprint of the mask as the segmenter drew it.
    `reviewed` says that a reader has had the finding in a panel, and kept it.
    `calipers` are the reader's own, by `caliper_key`. Those in `plane`, or the solid part's `solid_plane`, count.
    `tags` are the single tags that the reader has confirmed, changed, added or rejected.
    `model_values` are the reader's answers to a model's own columns, such as CA125.
    `merged` is the number of findings that the reader has made this one of.
    """

    signs: dict[str, Value]
    ct_signs: dict[str, Value]
    traces: dict[str, Trace]
    tags: list[SingleTag]
    type: str
    calipers: dict[str, Trace]
    plane: str
    solid_plane: str
    merged: int
    cancer: bool
    most_suspicious_of: int
    detection_score: float
    fissure_points: Trace
    lobe_boundary: dict[str, Trace]
    facts: Facts
    model_values: dict[str, Value]
    prior: Prior
    bone: Review
    corrections: list[list[float]]
    outlined_as: str
    reviewed: bool


def with_facts(annotations: Annotations, stated: Facts) -> Annotations:
    """Add one nodule's share of `facts_by_nodule` to its annotations."""
    merged = annotations.copy()
    if "cancer" in stated:
        merged["cancer"] = stated["cancer"] == YES
        merged.pop("most_suspicious_of", None)
    if "type" in stated:
        merged["type"] = str(stated["type"])
    if facts := {name: value for name, value in stated.items() if name not in MARKS}:
        merged["facts"] = annotations.get("facts", {}) | facts
    return merged


def check_annotations(annotations: Annotations) -> None:
    """Refuse annotations that are not well formed. They may come from a file or a script."""
    try:
        checked_facts(annotations.get("facts", {}))
        if "type" in annotations and annotations["type"] not in TYPES:
            raise InputError(f"{annotations['type']!r} is not a nodule's type, which is one of {', '.join(TYPES)}.")
        if "prior" in annotations:
            check_prior(annotations["prior"])
        for name, value in annotations.get("signs", {}).items():
            if value not in SIGNS.get(name, ()):
                raise InputError(f"{value!r} is not a value of a pleural sign named '{name}'.")
        for name, value in annotations.get("ct_signs", {}).items():
            if name not in CT_SIGNS or value not in (YES, NO):
                raise InputError(f"{value!r} is not a value of a CT finding named '{name}'.")
        if not all(isinstance(answer, str | int | float) for answer in annotations.get("model_values", {}).values()):
            raise InputError("Each answer to a model's own column must be a text or a number.")
        _check_calipers(annotations)
        tags = annotations.get("tags", [])
        for tag in tags:
            if tag["type"] not in (None, *TAG_TYPES):
                raise InputError(f"{tag['type']!r} is not a tag's type, which is 1, 2 or 3.")
        traces = [*annotations.get("traces", {}).values(), *(tag["path"] for tag in tags)]
        fissures = annotations.get("fissure_points", ()), annotations.get("lobe_boundary", {"points": ()})["points"]
        points = [point for trace in [*traces, *fissures, [tag["foot"] for tag in tags]] for point in trace]
        is_sound = all(len(trace) > 1 for trace in traces) and all(map(_is_point, points))
    except (AttributeError, KeyError, TypeError):
        is_sound = False
    if not is_sound:
        raise InputError("A pleural reading is damaged: each of its lines needs two or more points of three numbers.")
    corrections = annotations.get("corrections", [])
    if not isinstance(corrections, list) or not all(map(_is_correction, corrections)):
        raise InputError(
            "An outline's corrections are damaged: each needs three coordinates, then 1 to include or 0 to exclude."
        )


def _check_calipers(annotations: Annotations) -> None:
    for name in ("plane", "solid_plane"):
        if (plane := annotations.get(name, PLANES[0])) not in PLANES:
            raise InputError(f"{plane!r} is not a plane, which is one of {', '.join(PLANES)}.")
    for key, ends in annotations.get("calipers", {}).items():
        is_line = len(ends) == 2 and all(map(_is_point, ends)) and math.dist(*ends) >= SHORTEST_CALIPER_MM
        if key not in CALIPER_KEYS or not is_line:
            raise InputError(f"The caliper '{key}' needs a known name and two different points of three numbers.")


def _is_point(point: Sequence[float]) -> bool:
    try:
        return len(point) == 3 and all(map(math.isfinite, point))
    except TypeError:
        return False


def _is_correction(click: object) -> bool:
    return isinstance(click, list | tuple) and len(click) == 4 and _is_point(click[:3]) and click[3] in (0, 1)
