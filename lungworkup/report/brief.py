"""An exam and its nodules in brief, for the panel. The words are those of the report."""

from lungworkup.nodule.measure import Nodule
from lungworkup.report.impression import impression, limits
from lungworkup.report.wording import change_sentence, pleural_sentence, signs_sentence
from lungworkup.rules.exam import FLEISCHNER, LUNG_RADS, Exam, answer_of, conclusion_of, is_small, key_findings
from lungworkup.schema.conclusion import ExamBrief, NoduleBrief
from lungworkup.schema.rules import RULES

# Words in the Fleischner advice, of which the first that it has count.
NEXT_STEPS = {
    "biopsy or resection": "work-up",
    "persistent": "suspicious",
    "no further": "none",
    "at 3 months": "3 mo or PET",
    "3–6": "3–6 mo",
    "6–12": "6–12 mo",
    "optional": "optional",
    "no routine": "none",
}
DECIDING_RULES = "clinical_t", LUNG_RADS, FLEISCHNER


def exam_brief(exam: Exam) -> ExamBrief:
    conclusion, key = conclusion_of(exam), key_findings(exam)
    nodule = conclusion.nodule if conclusion else next(iter(key), None)
    headline = " ".join(impression(exam))
    if conclusion and nodule:
        headline = _advice(conclusion.rule, conclusion.text, f", decided by {nodule.name}")
    return ExamBrief(headline, next((n for n, other in enumerate(exam) if other is nodule), None), limits(exam))


def nodule_brief(nodule: Nodule) -> NoduleBrief:
    answers = {rule: answer_of(nodule, rule) for rule in dict.fromkeys([*DECIDING_RULES, *RULES])}
    advice = [_advice(rule, answer.text) for rule, answer in answers.items() if answer.value is not None]
    waiting = next((rule for rule in (LUNG_RADS, FLEISCHNER) if answers[rule].needs), None)
    needs = answers[waiting].needs if waiting else ()
    if waiting and "indication" not in needs:
        advice.insert(0, f"{RULES[waiting].label} {answers[waiting].text}.")
    elif not advice and not waiting:
        advice = [f"{RULES[rule].label} {answers[rule].text}." for rule in (LUNG_RADS, FLEISCHNER)]
    change = nodule.assessment and nodule.assessment.change
    remarks = [change_sentence(change) if change else "", signs_sentence(nodule), pleural_sentence(nodule)]
    return NoduleBrief(
        nodule.assessment.lobe if nodule.assessment else None,
        _category(nodule) or ("?" if needs and "indication" not in needs else ""),
        " ".join(advice),
        needs,
        " ".join(filter(None, remarks)),
        is_small(nodule),
    )


def _advice(rule: str, text: str, remark: str = "") -> str:
    """Word an answer with what matters most first, since the end of a long one is cut off."""
    if rule == LUNG_RADS:
        category, _, management = text.removeprefix("category ").partition(": ")
        return f"Lung-RADS {category}{remark}: {management}."
    return f"{RULES[rule].label}{remark}: {text}."


def _category(nodule: Nodule) -> str:
    stage, lung_rads, advice = (answer_of(nodule, rule).value for rule in DECIDING_RULES)
    next_step = next((short for words, short in NEXT_STEPS.items() if words in str(advice)), None)
    return ", ".join(map(str, filter(None, [lung_rads, next_step, stage and f"c{stage}"])))
