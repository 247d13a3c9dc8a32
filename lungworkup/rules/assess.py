"""Fills in every rule for each of a scan's nodules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lungworkup.anatomy.lobes import lobe_at
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.rules import cancer, probability
from lungworkup.rules.fleischner import fleischner
from lungworkup.rules.given import answer, answer_with_margin
from lungworkup.rules.growth import bts_growth
from lungworkup.rules.lung_rads import lung_rads
from lungworkup.rules.primary import suspicion_rank
from lungworkup.schema.change import GROWN, NOT_COMPARED, Change
from lungworkup.schema.facts import Facts, checked_facts, is_in_the_other_lung, of_the_patient
from lungworkup.schema.measurements import SOLID
from lungworkup.schema.pleura import NO, YES
from lungworkup.schema.rules import NEAR_A_FISSURE, OUTSIDE_THE_LUNGS, RULES, Answer, Assessment

APPLY = {
    "fleischner": fleischner,
    "lung_rads": lung_rads,
    "brock_probability": probability.brock,
    "mayo_probability": probability.mayo,
    "herder_probability": probability.herder,
    "bts_growth": bts_growth,
    "clinical_t": cancer.clinical_t,
    "jcog_group": cancer.jcog_group,
    "iizuka_score": cancer.iizuka,
    "imai_arch": cancer.imai_arch,
}
FOLLOW_UP_RULES = ("fleischner", "lung_rads", "bts_growth")
CATEGORY_RULES = ("lung_rads", "clinical_t")
NEAR_FISSURE_MM, PERIPHERAL_MM = 10, 10


class _Others:
    """What the rules need to know of all of a scan's nodules. Lymph nodes are counted, but not followed."""

    def __init__(self, counted: list[Nodule]) -> None:
        followed = [nodule for nodule in counted if not _is_lymph_node(nodule)]
        self.count = len(counted)
        self.by_solidity = Counter(nodule["type"] == SOLID for nodule in followed)
        ranks = {id(nodule): suspicion_rank(nodule) for nodule in followed}
        highest = max(ranks.values(), default=None)
        self.is_dominant = {key: rank == highest for key, rank in ranks.items()}


def with_rules(scan: Scan, nodules: Sequence[Nodule], changes: Sequence[Change | None]) -> list[Nodule]:
    """Assess each nodule by the facts in its annotations. A fact about the patient counts for all nodules."""
    stated = [checked_facts(nodule.segment.annotations.get("facts", {})) for nodule in nodules]
    patient = {name: value for facts in stated for name, value in of_the_patient(facts).items()}
    counted = [
        nodule
        for index, nodule in enumerate(nodules)
        if stated[index].get("benign_pattern") != YES
        and not _why_no_lung_nodule(scan, nodule, stated[index])
        and not any(nodule.findings.is_same_nodule(other.findings) for other in nodules[:index])
    ]
    others = _Others(counted)
    return [
        _assessed(scan, nodule, facts | patient, change, others)
        for nodule, facts, change in zip(nodules, stated, changes, strict=True)
    ]


def answers_for(values: dict[str, Any]) -> dict[str, Answer]:
    """Apply every rule to measurements and facts by name. What is absent or None is a missing input."""
    return {name: _applied(name, values) for name in RULES}


def _applied(name: str, values: dict[str, Any]) -> Answer:
    return (answer_with_margin if name in CATEGORY_RULES else answer)(APPLY[name], values)


def _assessed(scan: Scan, nodule: Nodule, facts: Facts, change: Change | None, others: _Others) -> Nodule:
    if not is_in_the_other_lung(lobe := facts.get("lobe"), side := nodule["side"]):
        return replace(nodule, assessment=_assessment(scan, nodule, facts, change, others))
    assessment = _assessment(scan, nodule, {name: facts[name] for name in facts.keys() - {"lobe"}}, change, others)
    if assessment.lobe:
        assessment = replace(assessment, lobe_note=f"proposed, since {lobe} is not in the {side} lung")
    return replace(nodule, assessment=assessment).with_caution(f"The stated lobe, {lobe}, is not in the {side} lung.")


def _assessment(scan: Scan, nodule: Nodule, facts: Facts, change: Change | None, others: _Others) -> Assessment:
    lobe, lobe_note = _proposed_lobe(scan, nodule)
    values: dict[str, Any] = {
        **nodule.values,
        "presumed_cancer": YES if nodule.segment.annotations.get("cancer") else NO,
    }
    proposed = {"lobe": lobe, "nodule_count": max(others.count, 1), **_following_from(values | facts)}
    values |= proposed | facts
    values["nodule_count"] = max(values["nodule_count"], others.count, 1)
    # Nodules that are counted but not outlined are taken to be of this one's kind.
    values["like_count"] = others.by_solidity[nodule["type"] == SOLID] + values["nodule_count"] - others.count
    if id(nodule) in others.is_dominant:
        values["is_dominant"] = others.is_dominant[id(nodule)]
    if change and change["change"] != NOT_COMPARED:
        values |= {f"prior_{name}": value for name, value in change.before.items()}
        values |= {"prior": change["change"], "interval_days": change["interval_days"]}
        values |= {f"{name}_verdict": verdict for name, verdict in change.verdicts.items()}
        values["stated_change"] = change["change"] if change.by_reader else None
    answers = answers_for(values)
    if reason := _why_no_lung_nodule(scan, nodule, facts):
        answers = dict.fromkeys(RULES, Answer(None, f"does not apply: {reason}", {}))
    elif change and change.is_density_doubted and values["stated_change"] != GROWN:
        steady = _with_one_density(values, by_reader=_is_density_the_readers(nodule))
        answers |= {name: _applied(name, steady) for name in FOLLOW_UP_RULES}
    by_reader = ["change"] if change and change.by_reader else []
    if "lobe" in facts:
        return Assessment(values["lobe"], "set by the reader", proposed, answers, ["lobe", *by_reader], change)
    return Assessment(lobe, lobe_note, proposed, answers, by_reader, change)


def _why_no_lung_nodule(scan: Scan, nodule: Nodule, facts: Facts) -> str:
    if nodule.findings.is_plain_lung:
        return "the outline holds only aerated lung"
    if "lobe" not in facts and not lungs_of(scan).borders(nodule.segment.mask):
        return f"{OUTSIDE_THE_LUNGS}, so state the lobe if it lies in collapsed lung"
    return ""


def _with_one_density(values: dict[str, Any], *, by_reader: bool) -> dict[str, Any]:
    """Give both scans one type and solid part: the reader's, or else those of the prior scan."""
    source, target = ("", "prior_") if by_reader else ("prior_", "")
    names = ("type", "solid_long_axis_mm", "solid_mean_diameter_mm")
    return values | {target + name: values[source + name] for name in names}


def _is_density_the_readers(nodule: Nodule) -> bool:
    return "type" in nodule.findings.set_by_reader or nodule["solid_part_source"] == "edited"


def _is_lymph_node(nodule: Nodule) -> bool:
    facts = checked_facts(nodule.segment.annotations.get("facts", {}))
    return nodule["type"] == SOLID and facts.get("juxtapleural") == YES


def _proposed_lobe(scan: Scan, nodule: Nodule) -> tuple[str | None, str]:
    if not lungs_of(scan).borders(nodule.segment.mask):
        return None, OUTSIDE_THE_LUNGS
    if not (found := nodule["side"] and lobe_at(scan, nodule.findings.centre, nodule["side"])):
        return None, "the image does not show the whole lung"
    lobe, from_fissure_mm = found
    return lobe, NEAR_A_FISSURE if from_fissure_mm < NEAR_FISSURE_MM else "proposed"


def _following_from(values: dict[str, Any]) -> Facts:
    """Propose the facts that follow from the CT or from other facts."""
    facts: Facts = {}
    if values.get("calcification") == NO:
        facts["benign_pattern"] = NO
    if values.get("pack_years"):
        facts["ever_smoker"] = YES
    if values.get("ever_smoker") == NO:
        facts["pack_years"] = 0
    distance = values.get("pleural_distance_mm")
    if values.get("pleural_surface") == "costal" and distance is not None and distance <= PERIPHERAL_MM:
        facts["peripheral"] = YES
    return facts
