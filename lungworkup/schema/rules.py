"""The published rules, and what they say of a nodule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lungworkup.schema.change import Change
from lungworkup.schema.measurements import Value

OUTSIDE_THE_LUNGS = "no aerated lung borders the outline"
NEAR_A_FISSURE = "proposed; near a fissure, so check it"


@dataclass(frozen=True)
class Rule:
    """A published rule. `name` is its column in the table."""

    name: str
    label: str
    population: str
    citation: str


RULES = {
    rule.name: rule
    for rule in (
        Rule(
            "fleischner",
            "Fleischner 2017",
            "Incidental nodules from age 35, without known cancer or immunosuppression.",
            "MacMahon et al. and Bankier et al., Radiology 2017",
        ),
        Rule("lung_rads", "Lung-RADS v2022", "Screening CT.", "Christensen et al., Chest 2024"),
        Rule(
            "brock_probability",
            "Brock",
            "The first screening CT of ever-smokers aged 50 to 75 without previous lung cancer.",
            "McWilliams et al., N Engl J Med 2013, model 2b",
        ),
        Rule(
            "mayo_probability",
            "Mayo",
            "A solitary indeterminate nodule of 4 to 30 mm, without previous lung cancer or any cancer in 5 years.",
            "Swensen et al., Arch Intern Med 1997",
        ),
        Rule("herder_probability", "Herder", "As Mayo, with FDG PET.", "Herder et al., Chest 2005"),
        Rule(
            "bts_growth",
            "BTS growth",
            "Solid nodules from 5 mm or 80 mm³ with a prior scan, from age 18.",
            "Callister et al., Thorax 2015",
        ),
        Rule(
            "clinical_t",
            "Clinical T",
            "Known or presumed primary lung carcinoma.",
            "TNM 8th and 9th editions; Travis et al., J Thorac Oncol 2016",
        ),
        Rule(
            "jcog_group",
            "JCOG group",
            "Peripheral lung cancer of clinical stage IA, up to 30 mm.",
            "Suzuki et al., J Thorac Cardiovasc Surg 2022; Aokage et al., Lancet Respir Med 2023; "
            "Saji et al., Lancet 2022",
        ),
        Rule(
            "iizuka_score",
            "Iizuka",
            "Non-small cell lung cancer up to 70 mm in contact with the pleura.",
            "Iizuka et al., Gen Thorac Cardiovasc Surg 2019",
        ),
        Rule(
            "imai_arch",
            "Imai arch ratio",
            "Non-small cell lung cancer that touches the chest wall, mediastinum or diaphragm.",
            "Imai et al., Radiology 2013",
        ),
    )
}


@dataclass(frozen=True)
class Answer:
    """What a rule says of a nodule. `text` has all that changes management, and `notes` only background.

    A `value` of None either `needs` inputs, given by name, or does not apply. `inputs` are
    those that the rule read, as labels and displayed values. `within_a_millimetre` has the other categories
    that a millimetre more or less would give.
    """

    value: Value
    text: str
    inputs: Mapping[str, str]
    needs: Sequence[str] = ()
    notes: Sequence[str] = ()
    within_a_millimetre: Sequence[str] = ()

    @property
    def shown_inputs(self) -> str:
        return " · ".join(f"{label}: {value}" for label, value in self.inputs.items())


@dataclass(frozen=True)
class Assessment:
    """A nodule's lobe, its change if there is a prior scan, and each rule's answer.

    `lobe_note` is where the lobe came from, or why there is none. `proposed` has the facts that follow from the CT.
    """

    lobe: str | None
    lobe_note: str
    proposed: Mapping[str, Value]
    answers: Mapping[str, Answer]
    set_by_reader: Sequence[str]
    change: Change | None

    def in_order(self) -> list[tuple[str, Answer]]:
        """Results first, then rules that wait for inputs, and last those that do not apply."""
        return sorted(self.answers.items(), key=lambda item: (item[1].value is None, not item[1].needs))

    @property
    def advice(self) -> str:
        """The results as sentences, alike in the table and the SR."""
        results = ((name, answer) for name, answer in self.answers.items() if answer.value is not None)
        return " ".join(f"{RULES[name].label}: {answer.text}." for name, answer in results)

    @property
    def values(self) -> dict[str, Value]:
        answers = {name: answer.value for name, answer in self.answers.items()}
        return {"lobe": self.lobe, **answers, "advice": self.advice, **(self.change.values if self.change else {})}

    @property
    def missing(self) -> dict[str, str]:
        reasons = {name: answer.text for name, answer in self.answers.items() if answer.value is None}
        of_change = self.change.missing if self.change else {}
        return {**({} if self.lobe else {"lobe": self.lobe_note}), **reasons, **of_change}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Assessment":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        answers = {name: Answer(**answer) for name, answer in stored["answers"].items()}
        change = Change(**stored["change"]) if stored["change"] else None
        return cls(**{**stored, "answers": answers, "change": change})
