"""What the published counts and odds ratios say of a nodule. They give no probability."""

from collections.abc import Mapping
from typing import Any

from lungworkup.schema.measurements import GROUND_GLASS, SOLID, Value
from lungworkup.schema.pleura import ATTACHED, CROSSING, NO, NONE, PUSHING, TAG, YES
from lungworkup.schema.results import Findings

LARGEST_SOLID_PART_MM = 30
ATTACHED_DIAMETER_MM, TAG_DIAMETER_MM, PIF_CUT_OFF = 15, 13, 0.405
HSU_LIKELIHOOD_RATIOS = {1: 0.38, 2: 5.06, 3: 1.68}

# A name, whether the nodule meets it (None if unknown), and its odds ratio.
Predictor = tuple[str, bool | None, float]


def evidence_for(
    pleura: Mapping[str, Any], nodule: Findings, is_cancer: bool
) -> tuple[dict[str, Value], dict[str, str], list[str]]:
    """Values, the reasons for empty ones, and sentences for the reader."""
    values: dict[str, Value] = {"presumed_cancer": YES if is_cancer else NO}
    if not is_cancer or nodule["solid_long_axis_mm"] > LARGEST_SOLID_PART_MM:
        reason = f"the solid part is over {LARGEST_SOLID_PART_MM} mm" if is_cancer else "not marked as cancer"
        missing = dict.fromkeys(["vpi_predictors_met", "hsu_likelihood_ratio"], reason)
        return values | dict.fromkeys(missing), missing, [f"The paper does not apply: {reason}."] if is_cancer else []

    group, predictors = _group(pleura, nodule)
    sentences = [group]
    for name, is_met, odds_ratio in predictors:
        verdict = {True: "Met", False: "Not met", None: "Not measured"}[is_met]
        sentences.append(f"{verdict}: {name} (odds ratio {odds_ratio}).")
    ratio = HSU_LIKELIHOOD_RATIOS.get(pleura["tag_type"]) if pleura["pleural_relation"] == TAG else None
    if ratio:
        sentences.append(f"A tag of type {pleura['tag_type']} has a positive likelihood ratio of {ratio} (Hsu 2016).")
    sentences.append("T2a if invasion is confirmed.")
    met = "; ".join(name for name, is_met, _ in predictors if is_met) or NONE
    is_known = predictors and all(is_met is not None for _, is_met, _ in predictors)
    values |= {"vpi_predictors_met": met if is_known else None, "hsu_likelihood_ratio": ratio}
    missing = {
        "vpi_predictors_met": "PIF is not measured" if predictors else "the paper has no predictors for this group",
        "hsu_likelihood_ratio": "applies to a nodule joined only by tags of a known type",
    }
    return values, missing, sentences


def _group(pleura: Mapping[str, Any], nodule: Findings) -> tuple[str, list[Predictor]]:
    def counted(invaded: int, total: int, group: str) -> str:
        return f"Visceral pleural invasion was found in {invaded} of {total} resected {group}."

    def solid_from(diameter_mm: int, odds_ratio: float) -> Predictor:
        return (
            f"solid mean diameter {diameter_mm} mm or more",
            nodule["solid_mean_diameter_mm"] >= diameter_mm,
            odds_ratio,
        )

    relation = pleura["pleural_relation"]
    if nodule["type"] == GROUND_GLASS:
        return counted(0, 81, "pure ground-glass cancers"), []
    if relation == ATTACHED:
        predictors = [("solid type", nodule["type"] == SOLID, 4.86), solid_from(ATTACHED_DIAMETER_MM, 4.67)]
        return counted(24, 160, "solid or part-solid cancers attached to the pleura"), predictors
    if relation == TAG:
        is_indented = None if pleura["pif"] is None else pleura["pif"] >= PIF_CUT_OFF
        predictors = [solid_from(TAG_DIAMETER_MM, 3.94), (f"PIF {PIF_CUT_OFF} or more", is_indented, 23.32)]
        return counted(23, 194, "solid or part-solid cancers with a pleural tag"), predictors
    if pleura["fissure_relation"] in (PUSHING, CROSSING):
        return counted(5, 5, "solid or part-solid cancers that pushed or crossed a fissure"), []
    return "The paper has no count for a nodule that is apart from the pleura or only touches a fissure.", []
