"""A nodule's category in Lung-RADS v2022."""

from bisect import bisect_right

from lungworkup.rules.given import Given, Result, rounded
from lungworkup.schema.change import NEW, STABLE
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
BY_SIZE = ("2", "3", "4A", "4B")
GROWTH_MM = 1.5
# Appointments slip, so a 12-month round may take 15 months, and a 3- or 6-month CT come a sixth early.
ANNUAL_ROUND_DAYS = 456
STEPS_DOWN = {"4A": ("3", 75), "3": ("2", 150)}


def lung_rads(given: Given) -> Result:
    given.only_if("indication", lambda why: why != INCIDENTAL, "this is not a screening CT")
    is_repeat = given.peek("indication") == REPEAT_SCREENING
    benign, *_ = given.need("benign_pattern", *["prior"] * is_repeat)
    category = "1" if benign == YES else _category(given)
    if category in BY_SIZE[1:]:
        if (suspicious := given.optional("suspicious_features")) == YES:
            category = "4X"
        elif suspicious is None and given.peek("spiculation") == YES:
            given.notes.append("It is spiculated, which makes it 4X if you count that as further suspicion.")
    return category, f"category {category}: {MANAGEMENT[category]}"


def _category(given: Given) -> str:
    kind, size, solid = _sizes(given)
    prior = given.optional("prior")
    if prior not in (None, NEW):
        return _known_before(given, kind, size, solid)
    if _is_typical_juxtapleural(given, kind, size):
        return "2"
    if prior is None or kind == GROUND_GLASS:
        return baseline_category(kind, size, solid)
    if kind == SOLID:
        return BY_SIZE[bisect_right((4, 6, 8), size)]
    return "3" if size < 6 else _with_new_or_growing_solid_part(solid)


def _known_before(given: Given, kind: str, size: float, solid: float) -> str:
    before = kind_before, size_before, solid_before = _sizes(given, "prior_")
    (days,) = given.need("interval_days")
    growth, solid_growth = rounded(size - size_before, 1), rounded(solid - solid_before, 1)
    if {kind, kind_before} == {SOLID, PART_SOLID} and given.peek("solid_long_axis_mm_verdict") == STABLE:
        solid_growth = 0  # only its type has flipped
    now, then = baseline_category(kind, size, solid), baseline_category(*before)

    def is_fast(mm: float) -> bool:
        return mm > GROWTH_MM * (1 if days <= ANNUAL_ROUND_DAYS else days / 365)

    if kind == GROUND_GLASS:
        return now if is_fast(growth) or now != then else "2"
    if kind == SOLID and (is_fast(growth) or kind_before == GROUND_GLASS):
        return "4A" if size < 8 else "4B"
    if kind_before == GROUND_GLASS or is_fast(solid_growth):
        return _with_new_or_growing_solid_part(solid)
    if is_fast(growth):
        given.notes.append("Only the ground glass has grown, for which there is no category, so this is by size.")
        return now
    if max(growth, solid_growth) > GROWTH_MM:
        given.notes.append("Slow growth: over 1.5 mm, in more than a year.")
        return "4B"
    if _is_typical_juxtapleural(given, kind, size):
        return "2"
    if BY_SIZE.index(now) > BY_SIZE.index(then):
        given.notes.append("It has not grown by over 1.5 mm, but has crossed into a larger size category.")
        return now
    category = given.optional("prior_lung_rads") or then
    lower, after_days = STEPS_DOWN.get(category, (category, 0))
    return lower if days >= after_days else category


def _sizes(given: Given, when: str = "") -> tuple[str, float, float]:
    kind, size = given.need(f"{when}type", f"{when}mean_diameter_mm")
    solid = given.need(f"{when}solid_mean_diameter_mm")[0] if kind == PART_SOLID else size * (kind == SOLID)
    return kind, rounded(size, 1), rounded(solid, 1)


def baseline_category(kind: str, size: float, solid: float) -> str:
    if kind == SOLID:
        return BY_SIZE[bisect_right((6, 8, 15), size)]
    if kind == GROUND_GLASS:
        return "2" if size < 30 else "3"
    return "2" if size < 6 else BY_SIZE[1 + bisect_right((6, 8), solid)]


def _with_new_or_growing_solid_part(solid: float) -> str:
    return "4A" if solid < 4 else "4B"


def _is_typical_juxtapleural(given: Given, kind: str, size: float) -> bool:
    if kind != SOLID or size >= 10:
        return False
    is_typical = given.optional("juxtapleural")
    if is_typical is None and given.peek("pleural_relation") in (ATTACHED, FISSURE):
        given.notes.append("It lies at the pleura: category 2 if it is smooth, and oval, lentiform or triangular.")
    return bool(is_typical == YES)
