"""One answer for a whole exam: its Lung-RADS category or Fleischner advice, and the nodule that decides it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lungworkup.nodule.measure import Nodule
from lungworkup.rules.fleischner import DEFERS
from lungworkup.rules.given import rounded
from lungworkup.rules.lung_rads import MANAGEMENT
from lungworkup.rules.primary import suspicion_rank
from lungworkup.schema.change import STABLE
from lungworkup.schema.facts import INCIDENTAL, Facts
from lungworkup.schema.pleura import YES
from lungworkup.schema.rules import OUTSIDE_THE_LUNGS, Answer

LUNG_RADS, FLEISCHNER = "lung_rads", "fleischner"
SMALL_UNDER_MM = 6
# Words in the Fleischner advice, from the least urgent to the most.
URGENCY = ("optional", "6–12", "3–6", "highly suspicious if", "at 3 months", "persistent", "resection")


@dataclass(frozen=True)
class Reading:
    """How a scan was read. `facts` are those stated of the patient, and `is_reviewed` says that a reader saw it.

    `undecided_mm` has the mean diameter of each candidate that the reader has neither accepted nor rejected.
    """

    facts: Facts
    is_reviewed: bool = False
    covers_the_lungs: bool = True
    slice_thickness_mm: float = 0.0
    undecided_mm: Sequence[float] = ()

    @property
    def is_confirmed_negative(self) -> bool:
        return self.facts.get("nodule_count") == 0 and not self.undecided_mm


class Exam(list[Nodule]):
    """A list of a scan's nodules. `cautions` are sentences about the whole scan, which hold even with no nodule."""

    def __init__(
        self, nodules: Iterable[Nodule] = (), cautions: Iterable[str] = (), reading: Reading | None = None
    ) -> None:
        super().__init__(nodules)
        self.cautions = list(cautions)
        self.reading = reading or Reading({})


@dataclass(frozen=True)
class Conclusion:
    """What a rule says of the exam. Only a negative exam has no `nodule` that decides it."""

    rule: str
    value: str
    text: str
    nodule: Nodule | None


def conclusion_of(exam: Exam) -> Conclusion | None:
    """Conclude from the nodule with the most urgent answer, unless a more suspicious one has no answer."""
    if not (nodules := lung_nodules(exam)):
        return None if any(map(is_outside_the_lungs, exam)) else _negative(exam.reading)
    for rule in (LUNG_RADS, FLEISCHNER):
        if answered := [nodule for nodule in nodules if answer_of(nodule, rule).value is not None]:
            deciding = max(answered, key=lambda nodule: (_urgency(nodule, rule), suspicion_rank(nodule)))
            if _is_withheld(rule, deciding, nodules):
                return None
            answer = answer_of(deciding, rule)
            return Conclusion(rule, str(answer.value).removesuffix(DEFERS), answer.text.removesuffix(DEFERS), deciding)
    return None


def key_findings(exam: Exam) -> list[Nodule]:
    """List the cancers and the nodule that decides the exam, or else the most suspicious one."""
    nodules = by_suspicion(lung_nodules(exam))
    key = [nodule for nodule in nodules if is_cancer(nodule)]
    if (conclusion := conclusion_of(exam)) and conclusion.nodule:
        key += [] if is_cancer(conclusion.nodule) else [conclusion.nodule]
    return key or nodules[:1]


def by_importance(exam: Exam) -> list[Nodule]:
    """Sort the key findings first, and then the others by suspicion."""
    key = key_findings(exam)
    return key + by_suspicion([nodule for nodule in exam if not is_among(nodule, key)])


def by_suspicion(nodules: Iterable[Nodule]) -> list[Nodule]:
    return sorted(nodules, key=lambda nodule: (not is_benign(nodule), suspicion_rank(nodule)), reverse=True)


def lung_nodules(nodules: Sequence[Nodule]) -> list[Nodule]:
    """Leave out the outlines of plain lung, and those outside the lungs."""
    return [nodule for nodule in nodules if not (nodule.findings.is_plain_lung or is_outside_the_lungs(nodule))]


def answer_of(nodule: Nodule, rule: str) -> Answer:
    return nodule.assessment.answers[rule] if nodule.assessment else Answer(None, "", {})


def is_among(nodule: Nodule, nodules: Iterable[Nodule]) -> bool:
    return any(nodule is other for other in nodules)


def is_outside_the_lungs(nodule: Nodule) -> bool:
    return nodule.missing.get("lobe") == OUTSIDE_THE_LUNGS


def is_cancer(nodule: Nodule) -> bool:
    return bool(nodule.segment.annotations.get("cancer"))


def is_unreviewed(nodule: Nodule) -> bool:
    """Whether the program found or outlined it, and it has not been through a reader's panel since."""
    annotations = nodule.segment.annotations
    return ("outlined_as" in annotations or "detection_score" in annotations) and not annotations.get("reviewed")


def is_benign(nodule: Nodule) -> bool:
    """Whether the reader has stated benign calcium or fat, or the shape of a lymph node."""
    facts = nodule.segment.annotations.get("facts", {})
    return YES in (facts.get("benign_pattern"), facts.get("juxtapleural"))


def shown_decimals(nodule: Nodule) -> int:
    """Lung-RADS and clinical T read sizes to a tenth of a millimetre, and the Fleischner guideline to a whole one."""
    return 1 if nodule.values.get(LUNG_RADS) or nodule.values.get("clinical_t") else 0


def is_small(nodule: Nodule) -> bool:
    """Whether it is under 6 mm, and nothing else about it asks for a sentence of its own."""
    is_quiet = nodule.values.get("change") in (None, STABLE) and nodule.values.get(LUNG_RADS) in (None, "1", "2")
    size = rounded(nodule["mean_diameter_mm"], shown_decimals(nodule))
    return size < SMALL_UNDER_MM and is_quiet and not is_cancer(nodule) and bool(lung_nodules([nodule]))


def _negative(reading: Reading) -> Conclusion | None:
    is_screening = reading.facts.get("indication") not in (None, INCIDENTAL)
    if is_screening and reading.is_confirmed_negative and reading.covers_the_lungs:
        return Conclusion(LUNG_RADS, "1", f"category 1: {MANAGEMENT['1']}", None)
    return None


def _urgency(nodule: Nodule, rule: str) -> int:
    value = str(answer_of(nodule, rule).value)
    if rule == LUNG_RADS:
        return list(MANAGEMENT).index(value)
    return max((rank for rank, words in enumerate(URGENCY, 1) if words in value), default=0)


def _is_withheld(rule: str, deciding: Nodule, nodules: Sequence[Nodule]) -> bool:
    """Whether the answer could reassure falsely, as the advice for a small nodule beside a mass would."""
    if rule == LUNG_RADS and deciding[LUNG_RADS] in ("4B", "4X"):
        return False
    unanswered = [nodule for nodule in nodules if answer_of(nodule, rule).value is None and not is_benign(nodule)]
    return any(is_cancer(other) or suspicion_rank(other)[1:] > suspicion_rank(deciding)[1:] for other in unanswered)
