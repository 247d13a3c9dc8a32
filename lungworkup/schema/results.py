"""What measuring a nodule gives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lungworkup.schema.measurements import MEASUREMENTS, Value

Point = tuple[float, float, float]
PLANES = ("axial", "coronal", "sagittal")
AXES, SOLID_PREFIX = ("long_axis_mm", "short_axis_mm"), "solid_"
# A line that leaves a plane by less than this share of its length still lies in it.
IN_PLANE_SHARE = 0.2
RESULT_FILES = TABLE_FILE, SEGMENTS_FILE, REPORT_FILE = "nodules.csv", "nodules.seg.nrrd", "report.html"
PLAIN_LUNG = "The outline holds only aerated lung, so it is no nodule, or it belongs to another scan."
DICOM_FILES = DICOM_SEGMENTS_FILE, DICOM_REPORT_FILE = "nodules.seg.dcm", "nodules.sr.dcm"


@dataclass(frozen=True)
class Caliper:
    """A diameter as a line in LPS millimetres, on the slice where it was measured."""

    plane: str
    start: Point
    end: Point

    @property
    def length_mm(self) -> float:
        return math.dist(self.start, self.end)

    @property
    def middle(self) -> Point:
        x, y, z = ((start + end) / 2 for start, end in zip(self.start, self.end, strict=True))
        return x, y, z

    @classmethod
    def between(cls, start: Sequence[float], end: Sequence[float], usual_plane: str) -> "Caliper":
        """Make a caliper in `usual_plane` if the line lies in it, and otherwise in the plane that it leaves least."""
        rises = {plane: abs(end[axis] - start[axis]) for plane, axis in zip(PLANES, (2, 1, 0), strict=True)}
        lies_in_it = rises[usual_plane] <= IN_PLANE_SHARE * math.dist(start, end)
        plane = usual_plane if lies_in_it else min(rises, key=rises.__getitem__)
        return cls(plane, (start[0], start[1], start[2]), (end[0], end[1], end[2]))


def caliper_key(prefix: str, plane: str, axis: str) -> str:
    """Name one plane's caliper, as in "axial_long_axis_mm" or "solid_coronal_short_axis_mm"."""
    return f"{prefix}{plane}_{axis}"


@dataclass(frozen=True)
class Findings:
    """Values and calipers by measurement name. A value of None has its reason in `missing`."""

    values: Mapping[str, Value]
    calipers: Mapping[str, Caliper]
    missing: Mapping[str, str]
    cautions: tuple[str, ...]
    set_by_reader: tuple[str, ...] = ()

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def display(self, name: str, *, with_unit: bool = True) -> str:
        return MEASUREMENTS[name].display(self.values.get(name), with_unit=with_unit)

    @property
    def centre(self) -> Point:
        return self["x_mm"], self["y_mm"], self["z_mm"]

    @property
    def is_plain_lung(self) -> bool:
        return PLAIN_LUNG in self.cautions

    @property
    def size(self) -> str:
        return f"{self.display('long_axis_mm', with_unit=False)} × {self.display('short_axis_mm')}"

    @property
    def synopsis(self) -> str:
        return ", ".join(filter(None, [self["type"], self.size, self["side"] and f"{self['side']} lung"]))

    def is_same_nodule(self, other: "Findings") -> bool:
        return bool(math.dist(self.centre, other.centre) < min(self["short_axis_mm"], other["short_axis_mm"]) / 2)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Findings":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        calipers = {
            name: Caliper(line["plane"], tuple(line["start"]), tuple(line["end"]))
            for name, line in stored["calipers"].items()
        }
        cautions, set_by_reader = tuple(stored["cautions"]), tuple(stored.get("set_by_reader", ()))
        return cls(stored["values"], calipers, stored["missing"], cautions, set_by_reader)
