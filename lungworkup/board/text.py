"""The words of the tumour board's page."""

from collections import Counter

from lungworkup.board.result import BONE_PREFIX, PatientWorkup
from lungworkup.nodule.measure import Nodule
from lungworkup.pleura.evidence import LARGEST_SOLID_PART_MM, evidence_for
from lungworkup.report import wording
from lungworkup.report.impression import conclusion_sentence, impression, limits
from lungworkup.rules.exam import answer_of, is_cancer, is_unreviewed
from lungworkup.rules.given import rounded
from lungworkup.rules.stage import MULTIPLE, Consequence, Stage
from lungworkup.schema import bone
from lungworkup.schema.change import GROWN, NEW, NOT_COMPARED, SHRUNK, STABLE, VANISHED
from lungworkup.schema.measurements import PART_SOLID, SOLID
from lungworkup.schema.pleura import NO, NONE, YES

MOST_NAMES, MAY_HOLD_COLLAPSE_MM = 4, 50
FATES = GROWN, NEW, NOT_COMPARED, STABLE, SHRUNK, VANISHED
NODES = {YES: "Stated to be clinically positive.", NO: "Stated to be clinically negative."}


def headline(workup: PatientWorkup) -> list[str]:
    if not (stage := workup.stage):
        return impression(workup.nodules)
    tumour = stage.tumour
    brief = wording.in_brief(tumour)
    staged = f"c{stage.t}" if is_cancer(tumour) else f"c{stage.t} if it is a primary lung cancer"
    lines = [f"{brief[0].upper()}{brief[1:]}: {staged}."]
    if conclusion := workup.conclusion:
        decided = f" It is decided by {conclusion.nodule.name}." if conclusion.nodule else ""
        lines.append(conclusion_sentence(conclusion) + decided)
    return lines


def tumour_facts(tumour: Nodule, distance: float | None) -> dict[str, str]:
    """Give the index tumour's facts by their label. `distance` is from the carina, in mm."""
    change = tumour.assessment and tumour.assessment.change
    rows = {
        "Place": wording.place_of(tumour).removeprefix("in the ").capitalize() or "The side is not known",
        "Size": _size(tumour),
        "Solid part": _solid_part(tumour),
        "Change": wording.change_sentence(change) if change else "",
        "Pleura": _pleura(tumour),
        "Signs": wording.signs_sentence(tumour),
        "Carina": "Not found on this scan" if distance is None else f"About {distance:.0f} mm from the tumour's edge",
        "Pleural invasion": _invasion(tumour),
    }
    return {label: text for label, text in rows.items() if text}


def _tenths(nodule: Nodule, name: str) -> str:
    return f"{rounded(nodule[name], 1):.1f}"


def _size(tumour: Nodule) -> str:
    axes = f"{_tenths(tumour, 'long_axis_mm')} × {_tenths(tumour, 'short_axis_mm')} mm"
    return f"{axes} in the {tumour['long_axis_plane']} plane, {wording.volume_of(tumour)}"


def _solid_part(tumour: Nodule) -> str:
    amounts = {SOLID: "All of the tumour", PART_SOLID: f"{_tenths(tumour, 'solid_long_axis_mm')} mm"}
    return f"{amounts.get(tumour['type'], 'None')}, CTR {rounded(tumour['ctr'], 2):.2f}"


def _pleura(tumour: Nodule) -> str:
    if not tumour.pleura:
        return "Not examined"
    if tumour["pleural_relation"] is None:
        return f"Not assessed: {tumour.missing['pleural_relation']}"
    if tumour["pleural_relation"] == NONE and (distance := tumour["pleural_distance_mm"]) is not None:
        return f"No contact or tag was found. The nearest pleura is {distance:.0f} mm away."
    return wording.pleural_sentence(tumour) or "No contact or tag was found."


def _invasion(tumour: Nodule) -> str:
    """Give the published evidence, which holds if the tumour is a cancer."""
    if stated := tumour.segment.annotations.get("facts", {}).get("pleural_invasion"):
        return f"Stated: {stated}."
    sentences = []
    if tumour["solid_long_axis_mm"] > LARGEST_SOLID_PART_MM:
        sentences.append("At this size, invasion of the visceral pleura would not raise T.")
    elif tumour.pleura and tumour["pleural_relation"]:
        *_, sentences = evidence_for(tumour.pleura.values, tumour.findings, is_cancer=True)
    labels = {"iizuka_score": "Iizuka's score is", "imai_arch": "Contact length over diameter (Imai) is"}
    answers = {label: answer_of(tumour, rule) for rule, label in labels.items()}
    sentences += [f"{label} {each.text}." for label, each in answers.items() if each.value is not None]
    return " ".join(sentences)


def staging(workup: PatientWorkup) -> dict[str, list[str]]:
    """Give the lines of the staging table, by their heading."""
    if not (stage := workup.stage):
        return _since_the_prior(workup) | {"Bones": _bones(workup)}
    of_m = [each for each in stage.consequences if each.category.startswith("M")]
    of_t = [each for each in stage.consequences if each not in of_m]
    how = (
        "the stated invasion and " if stage.tumour.segment.annotations.get("facts", {}).get("pleural_invasion") else ""
    )
    own = f"c{stage.t} by {how}size."
    if stage.t != "T4":
        own += " Invasion of other structures, or collapse of the lung, can raise it."
    nodes = NODES.get(str(workup.nodules.reading.facts.get("positive_nodes")), "Not assessed: the reader states them.")
    *first_of_m, last_of_m = [_if_confirmed(each, stage) for each in of_m] or ["No finding here gives an M."]
    return {
        "T": [own, *(_if_confirmed(each, stage) for each in of_t)],
        "N": [nodes],
        "M": [*first_of_m, f"{last_of_m} Pleural or pericardial fluid and other organs were not assessed."],
        **_since_the_prior(workup),
        "Bones": _bones(workup),
    }


def _since_the_prior(workup: PatientWorkup) -> dict[str, list[str]]:
    if not (follow_up := workup.follow_up):
        return {}
    fates = Counter(pair["change"] for pair in follow_up.pairs)
    counted = wording.listed(f"{fates[fate]} {fate}" for fate in FATES if fates[fate]) or "no nodule on either scan"
    return {"Growth": [f"Since the CT {follow_up.days:g} days earlier: {counted}."]}


def _if_confirmed(consequence: Consequence, stage: Stage) -> str:
    category = consequence.category
    if category == MULTIPLE:
        category = f"{stage.t}{MULTIPLE}"
    elif category in ("T3", "T4") and stage.t in (category, "T4"):
        category = f"Still {stage.t}"
    return f"{category} if confirmed: {consequence.reason} ({_some(consequence.names)})."


def _some(names: list[str]) -> str:
    if len(names) > MOST_NAMES:
        names = [*names[: MOST_NAMES - 1], f"{len(names) - MOST_NAMES + 1} more"]
    return wording.listed(names)


def _places(workup: PatientWorkup, status: str) -> list[str]:
    lesions = ((number, lesion) for number, lesion in workup.numbered_lesions if lesion["status"] == status)
    return [f"{bone.place_of(lesion.values)} ({BONE_PREFIX}{number})" for number, lesion in lesions]


def _bones(workup: PatientWorkup) -> list[str]:
    accepted, undecided = (_places(workup, status) for status in (bone.ACCEPTED, bone.CANDIDATE))
    lines = []
    if accepted:
        lines.append(f"{len(accepted)} accepted {'lesion' if len(accepted) == 1 else 'lesions'}: {_some(accepted)}.")
    if undecided:
        counted = bone.counted_as(len(undecided), bone.CANDIDATE)
        lines.append(f"{counted}, not reviewed and so not counted for M: {_some(undecided)}.")
    if not (workup.lesions or workup.bone_search):
        return ["The bones were not searched, and no lesion is outlined."]
    nothing = "The reader has rejected every candidate." if workup.lesions else "The search found no candidate."
    return lines or [f"{nothing} {bone.NOT_EXCLUDED}"]


def board_limits(workup: PatientWorkup) -> list[str]:
    tumour = workup.stage.tumour if workup.stage else None
    sentences = list(workup.follow_up.cautions) if workup.follow_up else []
    if not workup.is_lung_searched:
        sentences.append("The lungs were not searched automatically: only the given nodules were measured.")
    if tumour and tumour.why_staged:
        sentences.append(tumour.name + tumour.why_staged.removeprefix("It"))
    if tumour and tumour["long_axis_mm"] > MAY_HOLD_COLLAPSE_MM and is_unreviewed(tumour):
        sentences.append("An outline this large may take in collapsed lung, which would overstate the size and T.")
    if workup.stage and not is_cancer(workup.stage.tumour) and workup.stage.t_within_a_millimetre:
        others = wording.listed(f"c{category}" for category in workup.stage.t_within_a_millimetre)
        sentences.append(f"{workup.stage.tumour.name} is within a millimetre of {others}.")
    return [*sentences, *limits(workup.nodules, with_missing_facts=not tumour)]
