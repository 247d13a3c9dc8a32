"""From a nodule's two sets of measurements to its change, with what lies within error called stable."""

from collections.abc import Mapping
from typing import Any

from lungworkup.schema import change as names
from lungworkup.schema.change import COMPARED, DOUBLING_TIMES, GROWN, SHRUNK, STABLE, Change, Prior, doubling_days
from lungworkup.schema.measurements import PART_SOLID, SOLID, Value

LENGTH_ERROR_MM, VOLUME_ERROR = 2.0, 0.25
# Where the slices happen to fall can move a nodule's top and bottom by this share of their thickness.
SLICE_ERROR = 0.8
UNLIKE_THICKNESS = 1.5


def change_since(prior: Prior, current: Mapping[str, Any] | None) -> Change:
    """`current` is None for a nodule that is only on the prior scan."""
    before, after = prior["values"] or {}, current or {}
    values: dict[str, Value] = dict.fromkeys(names.CHANGE_MEASUREMENTS) | {"interval_days": prior["days"]}
    verdicts = {}
    if before and after:
        for column, name in COMPARED.items():
            values[column], verdicts[name] = _difference(name, before, after)
        # A nodule on the border of these types has a solid part that jumps to its whole size; a real jump adds mass.
        if {before["type"], after["type"]} == {SOLID, PART_SOLID} and verdicts["mass_mg"] == STABLE:
            verdicts["solid_long_axis_mm"] = STABLE
        for name, column in DOUBLING_TIMES.items():
            if verdicts[name] == GROWN:
                values[column] = doubling_days(before[name], after[name], prior["days"])
        # A solid nodule's mass and solid part only repeat its size, and contrast medium alters the first.
        is_solid = before["type"] == after["type"] == SOLID
        telling = [verdicts[name] for name in (("mean_diameter_mm", "volume_mm3") if is_solid else verdicts)]
        values["change"] = next((verdict for verdict in (GROWN, SHRUNK) if verdict in telling), STABLE)
        reason = "no growth beyond measurement error"
    else:
        alone = names.VANISHED if before else names.NEW
        values["change"] = names.NOT_COMPARED if prior["why_not_compared"] else alone
        reason = prior["why_not_compared"] or f"the nodule {'has' if before else 'is'} {alone}"
    missing = {name: reason for name, value in values.items() if value is None}
    cautions = _cautions(before, after) if verdicts else [f"Not compared: {reason}."] * bool(prior["why_not_compared"])
    return Change(values, missing, before, after, verdicts, cautions)


def _difference(name: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> tuple[float | None, str]:
    if name not in DOUBLING_TIMES:
        change = after[name] - before[name]
        return change, STABLE if round(abs(change), 1) < LENGTH_ERROR_MM else GROWN if change > 0 else SHRUNK
    if min(before[name], after[name]) <= 0:  # the mass of an outline around nothing but air
        return None, STABLE
    thickness = max(side["slice_thickness_mm"] for side in (before, after))
    error = max(VOLUME_ERROR, SLICE_ERROR * thickness / max(side["mean_diameter_mm"] for side in (before, after)))
    ratio = after[name] / before[name]
    return 100 * (ratio - 1), STABLE if max(ratio, 1 / ratio) < 1 + error else GROWN if ratio > 1 else SHRUNK


def _cautions(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    cautions = []
    thicknesses = before["slice_thickness_mm"], after["slice_thickness_mm"]
    if max(thicknesses) > UNLIKE_THICKNESS * min(thicknesses):
        cautions.append("The slices were {:.3g} mm and are now {:.3g} mm, which alters sizes.".format(*thicknesses))
    if before["kernel"] and after["kernel"] and before["kernel"] != after["kernel"]:
        cautions.append(f"The kernel was {before['kernel']} and is now {after['kernel']}, which alters volume.")
    if {before["contrast"], after["contrast"]} == {"yes", "no"}:
        cautions.append("Only one of the scans has contrast medium, which alters mass and the solid part.")
    if before["type"] != after["type"]:
        cautions.append(f"It was {before['type']} and is now {after['type']}.")
    return cautions
