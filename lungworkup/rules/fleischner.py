"""The Fleischner Society's 2017 advice on incidental nodules."""

from lungworkup.rules.given import Given, Result, rounded
from lungworkup.rules.probability import NOT_INDETERMINATE
from lungworkup.schema.change import GROWN, NEW
from lungworkup.schema.facts import INCIDENTAL, NO_CANCER
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, SOLID
from lungworkup.schema.pleura import ATTACHED, FISSURE, NO, YES

GROWTH_MM, LARGEST_LYMPH_NODE_MM, MASS_OVER_MM = 2, 12, 30
# 3, 12 and 18 months and 5 years, less the weeks by which an appointment may come early.
PERSISTENT_DAYS, SMALL_SOLID_END_DAYS, SOLID_END_DAYS, SUBSOLID_END_DAYS = 75, 335, 530, 1780
DAYS_IN_A_MONTH = 30.44
NO_FOLLOW_UP = "no routine follow-up"
DEFERS = "; the most suspicious nodule guides management"
WORK_UP = "consider PET/CT, biopsy or resection"


def fleischner(given: Given) -> Result:
    given.only_if("indication", lambda why: why == INCIDENTAL, "this is a screening CT")
    given.only_if("age", lambda age: age >= 35, "the patient is under 35")
    given.only_if("previous_cancer", lambda cancer: cancer == NO_CANCER, "the patient has a known cancer")
    given.only_if("presumed_cancer", lambda answer: answer == NO, "it is marked as known or presumed cancer")
    given.only_if("immunosuppressed", lambda answer: answer == NO, "the patient is immunosuppressed")
    given.only_if("benign_pattern", lambda benign: benign == NO, NOT_INDETERMINATE)
    given.only_if("long_axis_mm", lambda mm: rounded(mm) <= MASS_OVER_MM, "over 30 mm it is a mass, to be worked up")
    kind, diameter, count = given.need("type", "mean_diameter_mm", "like_count")
    if given.peek("prior") in (None, NEW):
        advice = _when_first_seen(given, kind, rounded(diameter), count > 1)
    else:
        advice = _since_the_prior(given, kind, diameter, count > 1)
    if given.peek("is_dominant") is False and "most suspicious" not in advice:
        advice += DEFERS
    return advice, advice


def _when_first_seen(given: Given, kind: str, size: float, is_multiple: bool) -> str:
    if kind != SOLID:
        return _subsolid(given, kind, size, is_multiple)
    is_lymph_node = given.optional("juxtapleural")
    if is_lymph_node == YES:
        return f"{NO_FOLLOW_UP}: it has the shape of an intrapulmonary lymph node"
    advice = _solid(given, size, is_multiple)
    may_be_one = given.peek("pleural_relation") in (ATTACHED, FISSURE) and size <= LARGEST_LYMPH_NODE_MM
    if is_lymph_node is None and may_be_one and advice != NO_FOLLOW_UP:
        advice += "; no follow-up if it has the shape of an intrapulmonary lymph node"
    return advice


def _since_the_prior(given: Given, kind: str, diameter: float, is_multiple: bool) -> str:
    before, days = given.need("prior_mean_diameter_mm", "interval_days")
    has_turned_solid = kind == SOLID and given.peek("prior_type") in (GROUND_GLASS, PART_SOLID)
    solid, stated = 0.0, given.optional("stated_change")
    may_have_grown = stated in (None, GROWN)
    if kind == PART_SOLID or has_turned_solid:
        solid, solid_before = given.need("solid_long_axis_mm", "prior_solid_long_axis_mm")
        if may_have_grown and rounded(solid - solid_before, 1) >= GROWTH_MM:
            return f"growing solid part: {WORK_UP}"
        if rounded(solid) > 8:
            return f"solid part over 8 mm: {WORK_UP}"
    if may_have_grown and rounded(diameter - before, 1) >= GROWTH_MM:
        return f"grown by 2 mm or more: routine follow-up no longer applies, so {WORK_UP}"
    if stated == GROWN:
        return f"grown, in the reader's judgement: routine follow-up no longer applies, so {WORK_UP}"
    if rounded(solid) >= 6 and days >= PERSISTENT_DAYS:
        return "persistent solid part of 6 mm or more: highly suspicious"

    size = rounded(diameter)
    advice = _when_first_seen(given, kind, size, is_multiple)
    if advice.startswith(NO_FOLLOW_UP):
        return advice
    if given.peek("prior") == GROWN:
        return f"{advice}; it has gained volume or mass, though not 2 mm, so follow-up goes on"
    end_days = SUBSOLID_END_DAYS if kind != SOLID else SOLID_END_DAYS if size >= 6 else SMALL_SOLID_END_DAYS
    if days >= end_days:
        return f"no further follow-up: it has not grown in {days / DAYS_IN_A_MONTH:.0f} months"
    return f"{advice}; it has not grown in {days:.0f} days, and the times count from the CT that first showed it"


def _solid(given: Given, size: float, is_multiple: bool) -> str:
    if size > 8:
        return "consider CT at 3 months, PET/CT or tissue sampling"
    is_high_risk = given.need("high_risk") == [YES]
    if size < 6:
        return "optional CT at 12 months" if is_high_risk else NO_FOLLOW_UP
    first = "3–6" if is_multiple else "6–12"
    return f"CT at {first} months, then {'' if is_high_risk else 'consider '}CT at 18–24 months"


def _subsolid(given: Given, kind: str, size: float, is_multiple: bool) -> str:
    solid = rounded(given.need("solid_long_axis_mm")[0]) if kind == PART_SOLID and size >= 6 else 0
    if solid > 8:
        return f"solid part over 8 mm: {WORK_UP}"
    if solid >= 6:
        return "CT at 3–6 months; highly suspicious if its solid part of 6 mm or more persists"
    if is_multiple:
        then = "if stable, consider CT at 2 and 4 years" if size < 6 else "then by the most suspicious nodule"
        return f"CT at 3–6 months; {then}"
    if size < 6:
        return NO_FOLLOW_UP
    if kind == GROUND_GLASS:
        return "CT at 6–12 months, then every 2 years until 5 years"
    return "CT at 3–6 months; if unchanged with a solid part under 6 mm, yearly CT for 5 years"
