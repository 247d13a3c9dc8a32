"""For a known or presumed cancer: clinical T, the JCOG groups, and two rules on invasion."""

from bisect import bisect_left

from lungworkup.rules.given import Given, Result, rounded
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID
from lungworkup.schema.pleura import ATTACHED, FISSURE, NO, YES

T_CATEGORIES = ("Tis", "T1mi", "T1a", "T1b", "T1c", "T2a", "T2b", "T3", "T4")
T_LIMITS_MM = (10, 20, 30, 40, 50, 70)
LEAST_T = {"visceral": "T2a", "parietal": "T3"}
JCOG_TRIALS = {
    "0804": "which tested sublobar, mostly wedge, resection",
    "1211": "which tested segmentectomy",
    "0802": "which compared segmentectomy with lobectomy",
}
CIGARETTES_IN_A_PACK = 20
IIZUKA_CUT_OFF, ARCH_CUT_OFF = 8, 0.9
ONLY_GROUND_GLASS_TOUCHES = "only ground glass touches the pleura"


def clinical_t(given: Given) -> Result:
    _only_cancer(given)
    kind, total, solid = given.need("type", "long_axis_mm", "solid_long_axis_mm")
    total, solid = rounded(total, 1), rounded(solid, 1)
    if total <= 30 and solid == 0:
        category = "Tis"
    elif total <= 30 and solid <= 5 and kind == PART_SOLID:
        category = "T1mi"
    else:
        category = T_CATEGORIES[2 + bisect_left(T_LIMITS_MM, solid)]
    category = max(category, LEAST_T.get(given.optional("pleural_invasion"), category), key=T_CATEGORIES.index)
    if category != T_CATEGORIES[-1]:
        given.notes.append("Invasion of other structures, or separate tumour nodules, can raise it.")
    return category, f"c{category}"


def jcog_group(given: Given) -> Result:
    _only_cancer(given)
    given.only_if("long_axis_mm", lambda mm: rounded(mm, 1) <= 30, "the tumour is over 30 mm")
    given.only_if("peripheral", lambda answer: answer == YES, "the tumour is not peripheral")
    given.only_if("positive_nodes", lambda answer: answer == NO, "positive nodes put it beyond stage IA")
    given.unless("pleural_invasion", tuple(LEAST_T), "pleural invasion puts it beyond stage IA")
    total, ctr = given.need("long_axis_mm", "ctr")
    groups = ("0804", "1211", "0802") if rounded(total, 1) <= 20 else ("1211", "1211", None)
    if group := groups[bisect_left((0.25, 0.5), rounded(ctr, 2))]:
        return f"JCOG{group}", f"JCOG{group}, {JCOG_TRIALS[group]}"
    return "none", "in none of the three trials"


def iizuka(given: Given) -> Result:
    _only_cancer(given)
    given.only_if("pleural_relation", lambda it: it in (ATTACHED, FISSURE), "the tumour does not touch the pleura")
    given.only_if("long_axis_mm", lambda mm: rounded(mm, 1) <= 70, "the tumour is over 70 mm")
    diameter, contact, pack_years, nodes, cavity, cea = given.need(
        "long_axis_mm", "attachment_distance_mm", "pack_years", "positive_nodes", "cavity", "cea"
    )
    major = [rounded(diameter, 1) >= 24, rounded(contact, 1) >= 16, pack_years * CIGARETTES_IN_A_PACK >= 400]
    score = 3 * sum([*major, nodes == YES]) + 2 * sum([cavity == YES, cea > 4.4])
    side = "at" if score == IIZUKA_CUT_OFF else "above" if score > IIZUKA_CUT_OFF else "below"
    given.notes.append("A weak rule (AUC 0.68), for non-small cell cancer.")
    return int(score), f"{score} of 16, {side} the cut-off of {IIZUKA_CUT_OFF} for visceral pleural invasion"


def imai_arch(given: Given) -> Result:
    _only_cancer(given)
    given.only_if("pleural_relation", lambda it: it == ATTACHED, "the tumour touches no neighbouring structure")
    given.only_if("type", lambda kind: kind != GROUND_GLASS, ONLY_GROUND_GLASS_TOUCHES)
    if given.peek("type") == PART_SOLID:
        given.only_if("solid_attachment_distance_mm", lambda mm: mm > 0, ONLY_GROUND_GLASS_TOUCHES)
        contact, diameter = given.need("solid_attachment_distance_mm", "long_axis_mm")
        ratio = contact / diameter
    else:
        (ratio,) = given.need("arch_ratio")
    given.notes.append("It is about T3 or T4 invasion by non-small cell cancer, and not the visceral pleura.")
    if rounded(ratio, 2) > ARCH_CUT_OFF:
        return "positive", f"over {ARCH_CUT_OFF}, which suggests invasion of the structure that it touches"
    return "negative", f"not over {ARCH_CUT_OFF}, which does not rule out invasion, least of all at the hilum"


def _only_cancer(given: Given) -> None:
    given.only_if("presumed_cancer", lambda answer: answer == YES, "it is not marked as known or presumed cancer")
