"""How a nodule has changed since a prior scan."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import MEASUREMENTS, Measurement, Value
from lungworkup.schema.results import Findings

VERDICTS = GROWN, STABLE, SHRUNK = "grown", "stable", "shrunk"
NEW, VANISHED, NOT_COMPARED = "new", "vanished", "not compared"
FOLLOW_UP_FILES = FOLLOW_UP_FILE, PRIOR_SEGMENTS_FILE = "follow-up.csv", "prior.seg.nrrd"
LONGEST_INTERVAL_DAYS = 20_000

# Each compared measurement, by the column that holds its change.
COMPARED = {
    "diameter_change_mm": "mean_diameter_mm",
    "solid_change_mm": "solid_long_axis_mm",
    "volume_change_percent": "volume_mm3",
    "mass_change_percent": "mass_mg",
}
DOUBLING_TIMES = {"volume_mm3": "volume_doubling_days", "mass_mg": "mass_doubling_days"}
SIZES = (*COMPARED.values(), "long_axis_mm", "short_axis_mm", "solid_mean_diameter_mm", "slice_thickness_mm")
KEPT_OF_THE_PRIOR = (*SIZES, "type", "kernel", "contrast")

M = Measurement
CHANGE_MEASUREMENTS = {
    measurement.name: measurement
    for measurement in (
        M("change", "Change", "", 0, "grown, stable, shrunk, new, vanished or not compared."),
        M("interval_days", "Interval", "days", 0, "From the prior scan to this one."),
        M("diameter_change_mm", "Diameter change", "mm", 1, "Of the mean diameter."),
        M("solid_change_mm", "Solid part change", "mm", 1, "Of the solid long axis."),
        M("volume_change_percent", "Volume change", "%", 0, "Relative to the prior volume."),
        M("mass_change_percent", "Mass change", "%", 0, "Relative to the prior mass."),
        M("volume_doubling_days", "Volume doubling time", "days", 0, "Only for growth beyond measurement error."),
        M("mass_doubling_days", "Mass doubling time", "days", 0, "Only for growth beyond measurement error."),
    )
}


class Prior(TypedDict):
    """A nodule `days` earlier. Without `values` it was not there, unless `why_not_compared` says otherwise.

    `verdict` is the reader's, which replaces the one that the measurements give.
    """

    days: float
    values: dict[str, Any] | None
    why_not_compared: str
    verdict: NotRequired[str]


@dataclass(frozen=True)
class Change:
    """A nodule's change. `verdicts` says of each compared measurement whether it has grown, is stable or has shrunk.

    `is_density_doubted` is true where type or solid part differ, but nothing else shows that the nodule has changed.
    `by_reader` says that the overall `change` is the reader's verdict.
    """

    values: Mapping[str, Value]
    missing: Mapping[str, str]
    before: Mapping[str, Any]
    after: Mapping[str, Any]
    verdicts: Mapping[str, str]
    cautions: list[str]
    is_density_doubted: bool = False
    by_reader: bool = False

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def display(self, name: str) -> str:
        text = CHANGE_MEASUREMENTS[name].display(self[name])
        return f"+{text}" if name in COMPARED and text[0].isdigit() else text

    def rows(self) -> list[list[str]]:
        """For each compared measurement: its label, prior and current value, change, and doubling time."""
        rows = []
        for column, name in COMPARED.items():
            shown = [MEASUREMENTS[name].display(side.get(name)) for side in (self.before, self.after)]
            change = f"{STABLE} ({self.display(column)})" if self.verdicts.get(name) == STABLE else self.display(column)
            doubling = self.display(DOUBLING_TIMES[name]) if name in DOUBLING_TIMES else ""
            rows.append([MEASUREMENTS[name].label, *shown, change, doubling])
        return rows


ROW_HEADINGS = ("", "Prior", "Current", "Change", "Doubles in")


def kept(findings: Findings) -> dict[str, Any]:
    """Return the values that a later scan is compared with. A result in a stored scene may have no peak."""
    return {name: findings[name] for name in KEPT_OF_THE_PRIOR} | {"peak_hu": findings.values.get("peak_hu")}


def prior_record(days: float, values: dict[str, Any] | None, why_not_compared: str, verdict: str | None) -> Prior:
    prior: Prior = {"days": days, "values": values, "why_not_compared": why_not_compared}
    if verdict:
        prior["verdict"] = verdict
    return prior


def check_days(days: float) -> None:
    if not 0 < days <= LONGEST_INTERVAL_DAYS:
        raise InputError(f"The scans are {days:g} days apart, and must be over 0 and up to {LONGEST_INTERVAL_DAYS:,}.")


def check_verdict(verdict: object) -> None:
    if verdict not in VERDICTS:
        raise InputError(f"{verdict!r} is not a verdict on growth, which is one of {', '.join(VERDICTS)}.")


def check_prior(prior: Prior) -> None:
    """Refuse a record of the prior scan that is not well formed. It may come from a file."""
    try:
        check_days(prior["days"])
        check_verdict(prior.get("verdict", STABLE))
        values = prior["values"]
        is_sound = isinstance(prior["why_not_compared"], str) and (
            values is None
            or (
                values.keys() >= set(KEPT_OF_THE_PRIOR)
                and all(math.isfinite(values[name]) for name in SIZES)
                and math.isfinite(values.get("peak_hu") or 0)
                and min(values["volume_mm3"], values["mean_diameter_mm"]) > 0
            )
        )
    except (AttributeError, KeyError, TypeError):
        is_sound = False
    if not is_sound:
        raise InputError("A nodule's record of its prior scan is damaged.")


def doubling_days(before: float, after: float, days: float) -> float:
    return days * math.log(2) / math.log(after / before)
