"""A nodule's pleural findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from lungworkup.schema.measurements import PLEURAL_MEASUREMENTS, Value
from lungworkup.schema.planes import hung_plane

Trace = Sequence[Sequence[float]]

YES, NO = "yes", "no"
ATTACHED, TAG, FISSURE, NONE = "attached", "tag", "fissure", "none"
TOUCHING, PUSHING, CROSSING = "touching", "pushing", "crossing"
NOT_ASSESSABLE = "not assessable"
SURFACES = COSTAL, MEDIASTINAL, DIAPHRAGMATIC = "costal", "mediastinal", "diaphragmatic"
TAG_TYPES = LINE_TAG, TENTED_TAG, CORD_TAG = 1, 2, 3
# Two tags whose pleural ends are this near are the same one.
SAME_TAG_MM = 2.0
SIGNS: dict[str, tuple[Value, ...]] = {
    "pleural_relation": (ATTACHED, TAG, FISSURE, NONE),
    "pleural_surface": SURFACES,
    "fissure_relation": (TOUCHING, PUSHING, CROSSING, NONE),
    "tag_type": TAG_TYPES,
    "pleural_indentation": (YES, NO),
    "bridge_tag_sign": (YES, NO),
    "jellyfish_sign": (YES, NO),
}

# Each of these traces is named after the value that is its length.
DISTANCE, SOLID_DISTANCE = "pleural_distance_mm", "solid_pleural_distance_mm"
ARC, SOLID_ARC = "attachment_distance_mm", "solid_attachment_distance_mm"
MAIN_TAG, DEPTH, CHORD = "tag_length_mm", "indentation_depth_mm", "indentation_chord_mm"
OTHER_TAG = "other_tag_"


class Mesh(TypedDict):
    points: Trace
    quads: Sequence[Sequence[int]]


class SingleTag(TypedDict):
    """One tag, whose `path` runs from the nodule to the pleura. Its `type` is Hsu's, or None if the reader rejected it.

    `foot` is where it first met the pleura, and identifies it however its path is dragged.
    """

    foot: Sequence[float]
    path: Trace
    type: int | None
    width_mm: NotRequired[float]
    is_bridge: NotRequired[bool]
    by_reader: NotRequired[bool]


@dataclass(frozen=True)
class PleuralFindings:
    """A value of None has its reason in `missing`.

    `spare_traces` are starting points for a reader who sees what was not found. `evidence` is
    what the papers say of such a nodule, if the reader has marked it as cancer. `tags` has the main one first, and
    the rejected ones last.
    """

    values: Mapping[str, Value]
    missing: Mapping[str, str]
    cautions: Sequence[str]
    traces: Mapping[str, Trace]
    spare_traces: Mapping[str, Trace]
    surfaces: Mapping[str, Mesh] = field(default_factory=dict)
    set_by_reader: Sequence[str] = ()
    evidence: Sequence[str] = ()
    tags: Sequence[SingleTag] = ()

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


def tag_trace(index: int) -> str:
    """Name the trace of a tag by its place in `PleuralFindings.tags`."""
    return f"{OTHER_TAG}{index}" if index else MAIN_TAG


def trace_label(name: str) -> str:
    return "Other tag" if name.startswith(OTHER_TAG) else PLEURAL_MEASUREMENTS[name].label
