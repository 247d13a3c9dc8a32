"""The British Thoracic Society's reading of a solid nodule's volume doubling time."""

from lungworkup.rules.given import Given, Result, rounded
from lungworkup.rules.probability import NOT_INDETERMINATE
from lungworkup.schema.change import GROWN, NEW, STABLE, doubling_days
from lungworkup.schema.measurements import SOLID
from lungworkup.schema.pleura import NO

VOLUME_GROWTH = 1.25
ADVICE = ((400, "work-up"), (600, "intermediate"), (float("inf"), "consider discharge"))


def bts_growth(given: Given) -> Result:
    given.only_if("type", lambda kind: kind == SOLID, "the nodule is not solid")
    given.only_if("benign_pattern", lambda benign: benign == NO, NOT_INDETERMINATE)
    is_wide_enough = rounded(given.optional("long_axis_mm"), 1) >= 5
    given.only_if("volume_mm3", lambda mm3: is_wide_enough or mm3 >= 80, "the nodule is under 5 mm and 80 mm³")
    given.only_if("age", lambda age: age >= 18, "the patient is under 18")
    given.only_if("prior", lambda prior: prior != NEW, "the nodule is new")
    given.need()
    before, after, days = given.need("prior_volume_mm3", "volume_mm3", "interval_days")
    stated = given.optional("stated_change")
    if stated not in (None, GROWN):
        return "no growth", "no growth, in the reader's judgement"
    if after < VOLUME_GROWTH * before:
        given.unless("stated_change", (GROWN,), "the outlines differ by under 25%, which gives no doubling time")
        return "no growth", "no growth: under 25% more volume"
    if given.peek("volume_mm3_verdict") == STABLE and not stated:
        return "no growth", "no growth beyond the measurement error of so small a nodule on these slices"
    doubling = doubling_days(before, after, days)
    advice = next(advice for longest, advice in ADVICE if doubling <= longest)
    return advice, f"volume doubling time {doubling:.0f} days: {advice}"
