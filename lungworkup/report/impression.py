"""An exam's impression, and what limits it."""

from collections.abc import Sequence

from lungworkup.nodule.diameters import THIN_SLICE_MM
from lungworkup.nodule.measure import Nodule
from lungworkup.report.wording import in_brief, listed, noun_of
from lungworkup.rules.exam import (
    FLEISCHNER,
    LUNG_RADS,
    Conclusion,
    Exam,
    answer_of,
    conclusion_of,
    is_among,
    is_cancer,
    is_outside_the_lungs,
    is_unreviewed,
    key_findings,
    lung_nodules,
)
from lungworkup.rules.given import rounded
from lungworkup.rules.lung_rads import MANAGEMENT
from lungworkup.schema.facts import INCIDENTAL
from lungworkup.schema.rules import NEAR_A_FISSURE, RULES

NOT_REVIEWED = "No reader has reviewed these automatic findings."


def impression(exam: Exam) -> list[str]:
    """Write the exam's one category or advice, and a line for each key finding and each mass."""
    conclusion, key = conclusion_of(exam), key_findings(exam)
    lines = [conclusion_sentence(conclusion)] if conclusion else []
    outside = [nodule for nodule in exam if is_outside_the_lungs(nodule)]
    if not key and not outside:
        return [_negative(exam), *lines]
    lines += [_key_finding(nodule, conclusion, len(lung_nodules(exam))) for nodule in key]
    masses = [nodule for nodule in lung_nodules(exam) if noun_of(nodule) == "mass" and not is_among(nodule, key)]
    lines += [f"{nodule.name} is {in_brief(nodule)}." for nodule in masses]
    if outside:
        names = listed(nodule.name for nodule in outside)
        lines.append(f"Outside the aerated lung, so possibly lymph nodes or tumour in collapsed lung: {names}.")
    return lines


def conclusion_sentence(conclusion: Conclusion) -> str:
    separator = " " if conclusion.rule == LUNG_RADS else ": "
    return f"{RULES[conclusion.rule].label}{separator}{conclusion.text}."


def limits(exam: Exam, *, with_missing_facts: bool = True) -> list[str]:
    """List what a doctor must know before relying on the impression."""
    key, conclusion = key_findings(exam), conclusion_of(exam)
    sentences = [
        NOT_REVIEWED if any(is_unreviewed(nodule) for nodule in exam) else "",
        _undecided(exam.reading.undecided_mm),
        *(_unanswered(exam, conclusion) if with_missing_facts or conclusion else []),
        *(_near_a_limit(nodule, conclusion) for nodule in lung_nodules(exam)),
        *(f"{nodule.name} lies near a fissure, so its lobe is uncertain." for nodule in key if _is_at_fissure(nodule)),
        *(f"{nodule.name}: {text}" for nodule in key for text in nodule.findings.cautions if "too thick" not in text),
        *_comparison_cautions(exam, key),
        _thick_slices(exam),
        *exam.cautions,
    ]
    return list(filter(None, sentences))


def _undecided(sizes_mm: Sequence[float]) -> str:
    if not sizes_mm:
        return ""
    largest = f"{rounded(max(sizes_mm)):.0f} mm"
    if len(sizes_mm) == 1:
        return f"A candidate of {largest} from the automatic search is undecided, and is left out."
    return f"{len(sizes_mm)} candidates of up to {largest} from the automatic search are undecided, and are left out."


def _negative(exam: Exam) -> str:
    if exam.reading.is_confirmed_negative:
        return "No lung nodule."
    if exam or exam.reading.is_reviewed:
        return "No lung nodule is outlined."
    return "The automatic search found no lung nodule."


def _key_finding(nodule: Nodule, conclusion: Conclusion | None, count: int) -> str:
    if conclusion and conclusion.nodule is nodule:
        opening = f"It is decided by {nodule.name}, {in_brief(nodule)}."
    elif is_cancer(nodule) and not nodule.why_staged:
        opening = f"{nodule.name}, {in_brief(nodule)}, is a known or presumed cancer."
    elif count > 1 and not nodule.why_staged:
        opening = f"The most suspicious of {count} findings is {nodule.name}, {in_brief(nodule)}."
    else:
        opening = f"{nodule.name} is {in_brief(nodule)}."
    sentences = [opening, nodule.why_staged]
    if noun_of(nodule) == "mass" and not is_cancer(nodule) and not conclusion:
        sentences.append("A mass needs diagnostic work-up.")
    answers = [(RULES[rule], answer_of(nodule, rule)) for rule in RULES if rule not in (LUNG_RADS, FLEISCHNER)]
    sentences += [f"{rule.label}: {answer.text}." for rule, answer in answers if answer.value is not None]
    return " ".join(filter(None, sentences))


def _unanswered(exam: Exam, conclusion: Conclusion | None) -> list[str]:
    """Say what must be stated before the exam has a category or advice, or before that is final."""
    nodules, indication = lung_nodules(exam), exam.reading.facts.get("indication")
    if not nodules:
        if not any(map(is_outside_the_lungs, exam)) and not exam.reading.is_confirmed_negative:
            waits = "" if indication == INCIDENTAL else ", which a screening CT needs for Lung-RADS category 1"
            return [f"No reader has confirmed that there is no nodule{waits}."]
        return []
    if not conclusion and any(is_cancer(nodule) for nodule in nodules) and indication in (None, INCIDENTAL):
        return []
    if not conclusion and all("indication" in answer_of(nodule, LUNG_RADS).needs for nodule in nodules):
        return ["The indication is not stated, so there is no Lung-RADS category or Fleischner advice."]
    waiting: dict[tuple[str, str], list[str]] = {}
    for rule in (LUNG_RADS, FLEISCHNER):
        for nodule in nodules:
            if (answer := answer_of(nodule, rule)).needs:
                facts = answer.text.removeprefix("needs: ").lower()
                waiting.setdefault((RULES[rule].label, facts), []).append(nodule.name)
    return [
        f"{label} is not applied{'' if len(names) == len(nodules) else ' to ' + listed(names)} "
        f"until this is stated: {facts}."
        for (label, facts), names in waiting.items()
    ]


def _near_a_limit(nodule: Nodule, conclusion: Conclusion | None) -> str:
    """Name the T, or the category of the exam, that a millimetre more or less would give."""
    others = [f"c{category}" for category in answer_of(nodule, "clinical_t").within_a_millimetre]
    if conclusion and conclusion.rule == LUNG_RADS:
        rank = list(MANAGEMENT).index
        others += [
            f"category {category}"
            for category in answer_of(nodule, LUNG_RADS).within_a_millimetre
            if conclusion.nodule is nodule or rank(category) > rank(conclusion.value)
        ]
    return f"{nodule.name} is within a millimetre of {listed(others)}." if others else ""


def _comparison_cautions(exam: Exam, key: list[Nodule]) -> list[str]:
    """Give a caution about the two scans once, and one about a nodule ("It was ...") only for a key finding."""
    sentences = []
    for nodule in exam:
        change = nodule.assessment and nodule.assessment.change
        for text in change.cautions if change and change.verdicts else ():
            if not text.startswith("It "):
                sentences.append(text)
            elif is_among(nodule, key):
                sentences.append(nodule.name + text.removeprefix("It"))
    return list(dict.fromkeys(sentences))


def _is_at_fissure(nodule: Nodule) -> bool:
    return bool(nodule.assessment and nodule.assessment.lobe_note == NEAR_A_FISSURE)


def _thick_slices(exam: Exam) -> str:
    thickness = max([exam.reading.slice_thickness_mm, *(nodule["slice_thickness_mm"] for nodule in exam)])
    if thickness <= THIN_SLICE_MM:
        return ""
    return f"The slices are {thickness:.3g} mm thick, which limits sizes, types and the finding of small nodules."
