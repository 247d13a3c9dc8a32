"""Which of a search's findings is taken to be the patient's cancer."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lungworkup.nodule.measure import Nodule
from lungworkup.rules.fleischner import MASS_OVER_MM
from lungworkup.rules.lung_rads import baseline_category
from lungworkup.rules.probability import brock_nodule_terms
from lungworkup.schema.pleura import YES

# Contrast medium does not raise a whole tumour's mean this far.
CALCIFIED_MEAN_HU = 150


def with_most_suspicious_marked(nodules: Sequence[Nodule]) -> list[Nodule]:
    """Mark the most suspicious nodule as the cancer, unless the reader has marked one.

    A nodule that is stated to be benign, or not to be the cancer, is never chosen.
    """
    candidates = [nodule for nodule in nodules if _may_be_cancer(nodule)]
    if not candidates or any(nodule.segment.annotations.get("cancer") for nodule in nodules):
        return list(nodules)
    chosen = max(candidates, key=suspicion_rank)
    annotations = chosen.segment.annotations | {"cancer": True, "most_suspicious_of": len(nodules)}
    marked = replace(chosen, segment=replace(chosen.segment, annotations=annotations))
    return [marked if nodule is chosen else nodule for nodule in nodules]


def _may_be_cancer(nodule: Nodule) -> bool:
    annotations = nodule.segment.annotations
    is_benign = nodule.findings.is_plain_lung or annotations.get("facts", {}).get("benign_pattern") == YES
    return annotations.get("cancer") is not False and not is_benign


def suspicion_rank(nodule: Nodule) -> tuple[bool, str, float, float]:
    """Rank by not being calcified throughout, by Lung-RADS, and then by Brock's odds times the detection score.

    Solid masses, which Brock does not cover, go by their size.
    """
    category = baseline_category(nodule["type"], nodule["mean_diameter_mm"], nodule["solid_mean_diameter_mm"])
    mass_mm = nodule["solid_long_axis_mm"] if nodule["solid_long_axis_mm"] > MASS_OVER_MM else 0
    log_odds = brock_nodule_terms(nodule["axial_long_axis_mm"], nodule["type"], nodule.values.get("spiculation"))
    return nodule["mean_hu"] < CALCIFIED_MEAN_HU, category, mass_mm, log_odds + math.log(nodule.detection_score or 1)
