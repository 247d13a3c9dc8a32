"""What the other nodules and the bone lesions would mean for T and M, in the 9th edition of TNM."""

from collections.abc import Sequence
from dataclasses import dataclass

from lungworkup.nodule.measure import Nodule
from lungworkup.rules.cancer import T_CATEGORIES, clinical_t
from lungworkup.rules.exam import SMALL_UNDER_MM, Exam, is_benign, is_cancer, key_findings, lung_nodules, shown_decimals
from lungworkup.rules.given import answer_with_margin, rounded
from lungworkup.rules.lung_rads import baseline_category
from lungworkup.rules.primary import CALCIFIED_MEAN_HU
from lungworkup.schema.measurements import SOLID
from lungworkup.schema.pleura import YES
from lungworkup.schema.rules import Answer

M_CATEGORIES = ("M1a", "M1b", "M1c1")
T_BY_INVADED_SITE = {"spine": "T4", "rib": "T3", "sternum": "T3"}
MULTIPLE = "(m)"


@dataclass(frozen=True)
class AcceptedLesion:
    """A bone lesion that a reader has accepted."""

    name: str
    site: str
    touches_the_tumour: bool


@dataclass(frozen=True)
class Consequence:
    """The category that the findings with these names would give, if they are confirmed as the same cancer."""

    category: str
    names: list[str]
    reason: str


@dataclass(frozen=True)
class Stage:
    """The index tumour's own clinical T, and what could raise it or give an M."""

    tumour: Nodule
    t: str
    t_within_a_millimetre: Sequence[str]
    consequences: list[Consequence]

    @property
    def t_if_confirmed(self) -> str:
        raised = [each.category for each in self.consequences if each.category in T_CATEGORIES]
        return max([self.t, *raised], key=T_CATEGORIES.index)

    @property
    def m_if_confirmed(self) -> str | None:
        """None is not M0, which a CT of the chest cannot show."""
        found = [each.category for each in self.consequences if each.category in M_CATEGORIES]
        return max(found, key=M_CATEGORIES.index, default=None)


def index_tumour(exam: Exam) -> Nodule | None:
    """Choose the cancer with the highest T, or else the key finding if it is suspicious enough to stage."""
    key = key_findings(exam)
    if cancers := [nodule for nodule in key if is_cancer(nodule)]:
        return max(cancers, key=lambda nodule: T_CATEGORIES.index(str(_t_as_a_cancer(nodule).value)))
    return next((nodule for nodule in key if _is_suspicious(nodule)), None)


def stage_of(tumour: Nodule, exam: Exam, lesions: Sequence[AcceptedLesion]) -> Stage:
    names: dict[tuple[str, str], list[str]] = {}
    for other in lung_nodules(exam):
        if not other.findings.is_same_nodule(tumour.findings) and _could_be_tumour(other):
            names.setdefault(_separate_nodule(tumour, other), []).append(other.name)
    invaded = [lesion.touches_the_tumour and lesion.site in T_BY_INVADED_SITE for lesion in lesions]
    for lesion, is_invaded in zip(lesions, invaded, strict=True):
        if is_invaded:
            meaning = T_BY_INVADED_SITE[lesion.site], f"direct invasion of the {lesion.site}"
        elif invaded.count(False) == 1:
            meaning = "M1b", "a single bone metastasis"
        else:
            meaning = "M1c1", "several metastases in the skeleton"
        names.setdefault(meaning, []).append(lesion.name)
    own = _t_as_a_cancer(tumour)
    consequences = [Consequence(category, names[category, reason], reason) for category, reason in sorted(names)]
    return Stage(tumour, str(own.value), own.within_a_millimetre, consequences)


def _t_as_a_cancer(nodule: Nodule) -> Answer:
    values = nodule.values | nodule.segment.annotations.get("facts", {}) | {"presumed_cancer": YES}
    return answer_with_margin(clinical_t, values)


def _is_suspicious(nodule: Nodule) -> bool:
    """Whether it is of Lung-RADS category 4, by its size where it has no category, or a subsolid one of category 3."""
    sizes = nodule["mean_diameter_mm"], nodule["solid_mean_diameter_mm"]
    category = str(nodule.values.get("lung_rads") or baseline_category(nodule["type"], *sizes))
    least = "4A" if nodule["type"] == SOLID else "3"
    return category >= least and _may_be_malignant(nodule)


def _could_be_tumour(nodule: Nodule) -> bool:
    """An indeterminate small nodule changes no stage."""
    is_large_enough = rounded(nodule["mean_diameter_mm"], shown_decimals(nodule)) >= SMALL_UNDER_MM
    return is_cancer(nodule) or (is_large_enough and _may_be_malignant(nodule))


def _may_be_malignant(nodule: Nodule) -> bool:
    is_ruled_out = is_benign(nodule) or nodule.segment.annotations.get("cancer") is False
    return not is_ruled_out and nodule["mean_hu"] < CALCIFIED_MEAN_HU


def _separate_nodule(tumour: Nodule, other: Nodule) -> tuple[str, str]:
    if other["type"] != SOLID and tumour["type"] == SOLID:
        return "A second primary", "a subsolid cancer, which is staged on its own"
    if other["type"] != SOLID:
        return MULTIPLE, "a further ground-glass or lepidic cancer, which leaves the highest T"
    lobes = [nodule.values.get("lobe") for nodule in (tumour, other)]
    sides = [str(lobe or nodule["side"] or "")[:1].upper() for lobe, nodule in zip(lobes, (tumour, other), strict=True)]
    if not all(sides):
        return "T3, T4 or M1a", "a separate tumour nodule whose side is not known"
    if sides[0] != sides[1]:
        return "M1a", "a separate tumour nodule in the other lung"
    if not all(lobes):
        return "T3", "a separate tumour nodule in the same lung, or T4 if it is in another lobe"
    if lobes[0] == lobes[1]:
        return "T3", "a separate tumour nodule in the same lobe"
    return "T4", "a separate tumour nodule in another lobe of the same lung"
