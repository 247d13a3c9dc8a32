"""A nodule's category in Lung-RADS v2022."""

import math
from bisect import bisect_right

from lungworkup.rules.given import Given, Result, rounded
from lungworkup.rules.growth import VOLUME_GROWTH
from lungworkup.schema.change import GROWN, NEW, SHRUNK, STABLE
from lungworkup.schema.facts import INCIDENTAL, REPEAT_SCREENING
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, SOLID
from lungworkup.schema.pleura import ATTACHED, FISSURE, YES

MANAGEMENT = {
    "1": "screening CT in 12 months",
    "2": "screening CT in 12 months",
    "3": "CT in 6 months",
    "4A": "CT in 3 months",
    "4B": "diagnostic work-up",
    "4X": "diagnostic work-up",
}
# These also sort as text.
BY_SIZE = ("2", "3", "4A", "4B")
GROWTH_MM, LARGEST_JUXTAPLEURAL_MM = 1.5, 10
# The reader's verdict holds the change of diameter within these limits, in mm.
GROWTH_BY_VERDICT = {GROWN: (GROWTH_MM + 0.1, math.inf), STABLE: (0, 0), SHRUNK: (-math.inf, -GROWTH_MM - 0.1)}
# Appointments slip, so a 12-month round may take 15 months, and a 3- or 6-month CT come a sixth early.
ANNUAL_ROUND_DAYS = 456
STEPS_DOWN = {"4A": ("3", 75), "3": ("2", 150)}


def lung_rads(given: Given) -> Result:
    given.only_if("indication", lambda why: why != INCIDENTAL, "this is not a screening CT")
    given.need("benign_pattern", *(["prior"] if given.peek("indication") == REPEAT_SCREENING else []))
    category = "1" if given.peek("benign_pattern") == YES else _category(given)
    if category in BY_SIZE[1:] and given.optional("suspicious_features") == YES:
        category = "4X"
    return category, "; ".join([f"category {category}: {MANAGEMENT[category]}", *_alternatives(given, category)])


def baseline_category(kind: str, size: float, solid: float) -> str:
    """Return the category on a first screening CT, from the mean diameters of the nodule and its solid part."""
    if kind == SOLID:
        return BY_SIZE[bisect_right((6, 8, 15), size)]
    if kind == GROUND_GLASS:
        return "2" if size < 30 else "3"
    return "2" if size < 6 else BY_SIZE[1 + bisect_right((6, 8), solid)]


def _category(given: Given) -> str:
    kind, size, solid = _sizes(given)
    prior = given.optional("prior")
    if prior not in (None, NEW):
        return _since_the_prior(given, kind, size, solid)
    if _is_typical_juxtapleural(given, kind, size):
        return "2"
    if prior is None or kind == GROUND_GLASS:
        return baseline_category(kind, size, solid)
    if kind == SOLID:
        return BY_SIZE[bisect_right((4, 6, 8), size)]
    return "3" if size < 6 else _with_new_or_growing_solid_part(solid)


def _since_the_prior(given: Given, kind: str, size: float, solid: float) -> str:
    """Return the highest of the categories that apply, so that more growth never gives a lower one."""
    kind_before, size_before, solid_before = _sizes(given, "prior_")
    (days,) = given.need("interval_days")
    growth, solid_growth = rounded(size - size_before, 1), rounded(solid - solid_before, 1)
    stated = given.optional("stated_change")
    may_have_grown = stated in (None, GROWN)
    if stated:
        least, most = GROWTH_BY_VERDICT[stated]
        growth = min(max(growth, least), most)
    now, then = baseline_category(kind, size, solid), baseline_category(kind_before, size_before, solid_before)
    is_fast = growth > GROWTH_MM * (1 if days <= ANNUAL_ROUND_DAYS else days / 365)
    # A nodule that crosses a size limit is reclassified, but not by the tenth of a millimetre that a rescan adds.
    is_larger = (size / size_before) ** 3 >= VOLUME_GROWTH and given.peek("volume_mm3_verdict") != STABLE
    has_crossed = (stated == GROWN if stated else is_larger) and now > then
    if kind == GROUND_GLASS:
        return now if is_fast or has_crossed else "2"
    if growth <= GROWTH_MM and kind_before == SOLID and _is_typical_juxtapleural(given, kind, min(size, size_before)):
        return "2"

    unchanged = given.optional("prior_lung_rads") or (min(now, then) if growth < -GROWTH_MM else then)
    lower, after_days = STEPS_DOWN.get(unchanged, (unchanged, 0))
    categories = [lower if days >= after_days else unchanged, now if has_crossed else "2"]
    if may_have_grown and (kind_before == GROUND_GLASS or (kind_before == PART_SOLID and solid_growth > GROWTH_MM)):
        categories.append(_with_new_or_growing_solid_part(solid))
    if growth > GROWTH_MM and kind_before != GROUND_GLASS:
        # Slow growth gives 4B, so growth at any rate must. The guideline's exception is a small solid nodule.
        categories.append("4A" if kind_before == SOLID and is_fast and size < 8 else "4B")
    return str(max(categories))


def _alternatives(given: Given, category: str) -> list[str]:
    """Name the categories that a fact not yet stated would give."""
    if category not in BY_SIZE[1:]:
        return []
    alternatives = []
    is_small = given.peek("type") == SOLID and rounded(given.peek("mean_diameter_mm"), 1) < LARGEST_JUXTAPLEURAL_MM
    is_at_pleura = given.peek("pleural_relation") in (ATTACHED, FISSURE)
    if is_small and is_at_pleura and given.peek("juxtapleural") is None and given.peek("prior") != GROWN:
        alternatives.append("category 2 if it is smooth, and oval, lentiform or triangular")
    if given.peek("spiculation") == YES and given.peek("suspicious_features") is None:
        alternatives.append("4X if spiculation is confirmed as further suspicion")
    return alternatives


def _sizes(given: Given, when: str = "") -> tuple[str, float, float]:
    kind, size = given.need(f"{when}type", f"{when}mean_diameter_mm")
    if kind == PART_SOLID:
        (solid,) = given.need(f"{when}solid_mean_diameter_mm")
    else:
        solid = size if kind == SOLID else 0
    return kind, max(rounded(size, 1), 0.1), rounded(solid, 1)


def _with_new_or_growing_solid_part(solid: float) -> str:
    return "4A" if solid < 4 else "4B"


def _is_typical_juxtapleural(given: Given, kind: str, size: float) -> bool:
    return kind == SOLID and size < LARGEST_JUXTAPLEURAL_MM and given.optional("juxtapleural") == YES
