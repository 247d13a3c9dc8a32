"""A nodule's pleural findings, and what a reader can say about them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from lungworkup.schema.change import Prior, check_prior
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import Facts, checked_facts
from lungworkup.schema.measurements import CT_SIGNS, PLEURAL_MEASUREMENTS, Value
from lungworkup.schema.planes import hung_plane
from lungworkup.schema.review import Review

Trace = Sequence[Sequence[float]]

YES, NO = "yes", "no"
ATTACHED, TAG, FISSURE, NONE = "attached", "tag", "fissure", "none"
TOUCHING, PUSHING, CROSSING = "touching", "pushing", "crossing"
NOT_ASSESSABLE = "not assessable"
SIGNS: dict[str, tuple[Value, ...]] = {
    "pleural_relation": (ATTACHED, TAG, FISSURE, NONE),
    "fissure_relation": (TOUCHING, PUSHING, CROSSING, NONE),
    "tag_type": (1, 2, 3),
    "pleural_indentation": (YES, NO),
    "bridge_tag_sign": (YES, NO),
    "jellyfish_sign": (YES, NO),
}

# Each of these traces is named after the value that is its length.
DISTANCE, SOLID_DISTANCE = "pleural_distance_mm", "solid_pleural_distance_mm"
ARC, SOLID_ARC = "attachment_distance_mm", "solid_attachment_distance_mm"
MAIN_TAG, DEPTH, CHORD = "tag_length_mm", "indentation_depth_mm", "indentation_chord_mm"
OTHER_TAG = "other_tag_"


class Annotations(TypedDict, total=False):
    """What the reader has said. A sign set to its proposed value is confirmed. Points are LPS."""

    signs: dict[str, Value]
    ct_signs: dict[str, Value]
    traces: dict[str, Trace]
    cancer: bool
    detection_score: float
    fissure_points: Trace
    facts: Facts
    prior: Prior
    bone: Review


class Mesh(TypedDict):
    points: Trace
    quads: Sequence[Sequence[int]]


@dataclass(frozen=True)
class PleuralFindings:
    """A value of None has its reason in `missing`.

    `spare_traces` are starting points for a reader who sees what was not found. `evidence` is
    what the papers say of such a nodule, if the reader has marked it as cancer.
    """

    values: Mapping[str, Value]
    missing: Mapping[str, str]
    cautions: Sequence[str]
    traces: Mapping[str, Trace]
    spare_traces: Mapping[str, Trace]
    surfaces: Mapping[str, Mesh] = field(default_factory=dict)
    set_by_reader: Sequence[str] = ()
    evidence: Sequence[str] = ()

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def display(self, name: str) -> str:
        return PLEURAL_MEASUREMENTS[name].display(self.values[name])

    @property
    def main_trace(self) -> str | None:
        """The one that says most about the relation."""
        return next((name for name in (CHORD, ARC, MAIN_TAG, DISTANCE) if name in self.traces), None)

    def plane_of(self, name: str, centre: Sequence[float]) -> Trace:
        """The middle of a trace, and the directions right and down of the plane that it was measured in."""
        start, *_, end = self.traces[name]
        if name in (CHORD, DEPTH) and self.traces.keys() >= {CHORD, DEPTH}:
            (start, end), third = self.traces[CHORD], self.traces[DEPTH][-1]
        else:
            third = centre if name in (ARC, SOLID_ARC) else start
        return [(a + b) / 2 for a, b in zip(start, end, strict=True)], *hung_plane(start, end, third)

    def source(self, name: str) -> str:
        return "reader" if name in self.set_by_reader else "proposed" if name in SIGNS else "automatic"


def trace_label(name: str) -> str:
    return "Other tag" if name.startswith(OTHER_TAG) else PLEURAL_MEASUREMENTS[name].label


def check_annotations(annotations: Annotations) -> None:
    """A reading may come from a file or a script."""
    try:
        checked_facts(annotations.get("facts", {}))
        if "prior" in annotations:
            check_prior(annotations["prior"])
        for name, value in annotations.get("signs", {}).items():
            if value not in SIGNS.get(name, ()):
                raise InputError(f"{value!r} is not a value of a pleural sign named '{name}'.")
        for name, value in annotations.get("ct_signs", {}).items():
            if name not in CT_SIGNS or value not in (YES, NO):
                raise InputError(f"{value!r} is not a value of a CT finding named '{name}'.")
        traces = list(annotations.get("traces", {}).values())
        points = [point for trace in [*traces, annotations.get("fissure_points", ())] for point in trace]
        is_sound = all(len(trace) > 1 for trace in traces) and all(
            math.isfinite(math.dist(p, (0, 0, 0))) for p in points
        )
    except (AttributeError, TypeError):
        is_sound = False
    if not is_sound:
        raise InputError("A pleural reading is damaged: each of its lines needs two or more points of three numbers.")
