"""From a nodule's two sets of measurements to its change, with what lies within error called stable."""

import math
from collections.abc import Mapping
from typing import Any

from lungworkup.schema import change as names
from lungworkup.schema.change import COMPARED, DOUBLING_TIMES, GROWN, SHRUNK, STABLE, Change, Prior, doubling_days
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, SOLID, Value

LENGTH_ERROR_MM, VOLUME_ERROR = 2.0, 0.25
# Where the slices happen to fall can move a nodule's top and bottom by this share of their thickness.
SLICE_ERROR = 0.8
UNLIKE_THICKNESS = 1.5
# What backs a new or larger solid part: a higher peak, or the mass that it takes to make ground glass solid.
PEAK_ERROR_HU, LEAST_ADDED_MG_PER_MM3, LEAST_ADDED_SHARE = 75, 0.25, 0.05


def change_since(prior: Prior, current: Mapping[str, Any] | None) -> Change:
    """Compare a nodule's values with its prior ones. `current` is None for a nodule that is only on the prior scan."""
    before, after = prior["values"] or {}, current or {}
    values: dict[str, Value] = dict.fromkeys(names.CHANGE_MEASUREMENTS) | {"interval_days": prior["days"]}
    verdicts, is_doubted = {}, False
    if before and after:
        for column, name in COMPARED.items():
            values[column], verdicts[name] = _difference(name, before, after)
        if is_doubted := _is_density_doubted(before, after, verdicts["mass_mg"]):
            verdicts["solid_long_axis_mm"] = STABLE
        # A solid nodule's mass and solid part only repeat its size, and contrast medium alters the first.
        is_solid = before["type"] == after["type"] == SOLID
        telling = [verdicts[name] for name in (("mean_diameter_mm", "volume_mm3") if is_solid else verdicts)]
        measured = next((verdict for verdict in (GROWN, SHRUNK) if verdict in telling), STABLE)
        values["change"] = prior.get("verdict", measured)
        reason, cautions = "no growth beyond measurement error", _cautions(before, after, is_doubted)
        if values["change"] != measured:
            cautions.append(f"It measures as {measured}, and the reader judges it {values['change']}.")
        if prior.get("verdict", GROWN) != GROWN:
            reason = "the reader sees no growth"
        else:
            for name, column in DOUBLING_TIMES.items():
                if verdicts[name] == GROWN:
                    values[column] = doubling_days(before[name], after[name], prior["days"])
    else:
        alone = names.VANISHED if before else names.NEW
        values["change"] = names.NOT_COMPARED if prior["why_not_compared"] else alone
        reason = prior["why_not_compared"] or f"the nodule {'has' if before else 'is'} {alone}"
        cautions = [f"Not compared: {reason}."] if prior["why_not_compared"] else []
    missing = {name: reason for name, value in values.items() if value is None}
    by_reader = bool(verdicts) and "verdict" in prior
    return Change(values, missing, before, after, verdicts, cautions, is_doubted, by_reader)


def _is_density_doubted(before: Mapping[str, Any], after: Mapping[str, Any], mass_verdict: str) -> bool:
    """Whether type or solid part differ only as they do when a nodule on the border of two types is scanned again."""
    less, more = sorted((before, after), key=lambda side: side["solid_long_axis_mm"])
    types = {before["type"], after["type"]}
    if types in ({SOLID}, {GROUND_GLASS}) or (mass_verdict != STABLE and more["mass_mg"] > less["mass_mg"]):
        return False
    thickness = max(before["slice_thickness_mm"], after["slice_thickness_mm"])
    if thickness > LENGTH_ERROR_MM and more["solid_long_axis_mm"] - less["solid_long_axis_mm"] < thickness:
        return True
    if types == {PART_SOLID}:
        return False
    peaks = less.get("peak_hu"), more.get("peak_hu")
    if less["type"] == GROUND_GLASS and None not in peaks and more["peak_hu"] - less["peak_hu"] >= PEAK_ERROR_HU:
        return False
    added_mm3 = math.pi / 6 * (more["solid_mean_diameter_mm"] ** 3 - less["solid_mean_diameter_mm"] ** 3)
    expected_mg, added_mg = LEAST_ADDED_MG_PER_MM3 * added_mm3, more["mass_mg"] - less["mass_mg"]
    return not added_mg >= expected_mg >= LEAST_ADDED_SHARE * less["mass_mg"]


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


def _cautions(before: Mapping[str, Any], after: Mapping[str, Any], is_density_doubted: bool) -> list[str]:
    cautions = []
    thicknesses = before["slice_thickness_mm"], after["slice_thickness_mm"]
    if max(thicknesses) > UNLIKE_THICKNESS * min(thicknesses):
        cautions.append("The slices were {:.3g} mm and are now {:.3g} mm, which alters sizes.".format(*thicknesses))
    if before["kernel"] and after["kernel"] and before["kernel"] != after["kernel"]:
        cautions.append(f"The kernel was {before['kernel']} and is now {after['kernel']}, which alters volume.")
    if {before["contrast"], after["contrast"]} == {"yes", "no"}:
        cautions.append("Only one of the scans has contrast medium, which alters mass and the solid part.")
    if before["type"] != after["type"]:
        doubt = ", but its density is unchanged within measurement error" if is_density_doubted else ""
        cautions.append(f"It was {before['type']} and is now {after['type']}{doubt}.")
    return cautions
