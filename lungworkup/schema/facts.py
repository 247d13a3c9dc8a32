"""What the published rules need to be told, because no CT measurement gives it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, TYPES, Value

Facts = dict[str, Value]

YES_NO = ("yes", "no")
INDICATIONS = INCIDENTAL, FIRST_SCREENING, REPEAT_SCREENING = "incidental", "first-screening", "repeat-screening"
CANCERS = NO_CANCER, LUNG_CANCER, RECENT_CANCER, OLD_CANCER = "none", "lung", "within-5-years", "over-5-years-ago"
LOBES = {
    "RUL": "right upper lobe",
    "RML": "right middle lobe",
    "RLL": "right lower lobe",
    "LUL": "left upper lobe",
    "LLL": "left lower lobe",
}
_SYNONYMS = {
    "yes": ("y", "1", "true"),
    "no": ("n", "0", "false"),
    "female": ("f",),
    "male": ("m",),
    PART_SOLID: ("partsolid", "partly-solid", "semi-solid", "semisolid", "mixed", "psn", "mggn", "mggo", "mixed-ggn"),
    GROUND_GLASS: (
        "groundglass",
        "pure-ground-glass",
        "non-solid",
        "nonsolid",
        "ggn",
        "ggo",
        "pggn",
        "pggo",
        "pure-ggn",
    ),
}


@dataclass(frozen=True)
class Fact:
    """One of `choices`, or without any a number within `limits`."""

    name: str
    label: str
    meaning: str
    choices: tuple[str, ...] = YES_NO
    limits: tuple[float, float] = (0, 0)
    unit: str = ""

    def parsed(self, given: object) -> Value:
        """Return the value in its declared spelling, or raise InputError."""
        text = str(given).strip().lower()
        if self.choices:
            spelling = "-".join(text.replace("_", " ").split())
            for choice in self.choices:
                if spelling in (choice.lower(), *_SYNONYMS.get(choice, ())):
                    return choice
            raise InputError(f"The fact {self.name} is '{given}', and must be one of {', '.join(self.choices)}.")
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        lowest, highest = self.limits
        if not lowest <= number <= highest:
            raise InputError(f"The fact {self.name} is '{given}', and must be a number from {lowest} to {highest}.")
        return number


def _by_name(*facts: Fact) -> dict[str, Fact]:
    return {fact.name: fact for fact in facts}


PATIENT_FACTS = _by_name(
    Fact("indication", "Indication", "Why the CT was taken.", INDICATIONS),
    Fact("age", "Age", "At this CT.", (), (0, 120), "years"),
    Fact("sex", "Sex", "As the Brock model takes it.", ("female", "male")),
    Fact("ever_smoker", "Ever smoked", "A current or former smoker. Follows from pack-years."),
    Fact("pack_years", "Pack-years", "The smoking index is 20 times this.", (), (0, 400)),
    Fact("previous_cancer", "Previous cancer", "Lung cancer at any time, or when another was diagnosed.", CANCERS),
    Fact("family_lung_cancer", "Family lung cancer", "A family history of lung cancer."),
    Fact("emphysema", "Emphysema", "Seen on the CT."),
    Fact("immunosuppressed", "Immunosuppressed", "The Fleischner guideline leaves such patients out."),
    Fact("high_risk", "High risk", "Your judgement for the Fleischner guideline, from smoking and other risks."),
    Fact("positive_nodes", "Positive nodes", "Clinically positive lymph nodes."),
    Fact("cea", "CEA", "Carcinoembryonic antigen in serum.", (), (0, 100_000), "ng/mL"),
    Fact(
        "nodule_count", "Nodules in the scan", "If more than are outlined. 0 confirms a negative scan.", (), (0, 1000)
    ),
)
NODULE_FACTS = _by_name(
    Fact("lobe", "Lobe", "Corrects the proposed lobe. The lingula is LUL.", tuple(LOBES)),
    Fact("benign_pattern", "Benign calcium or fat", "Complete, central, popcorn or laminated calcium, or fat."),
    Fact("juxtapleural", "Typical juxtapleural", "At a pleura or fissure, smooth, and oval, lentiform or triangular."),
    Fact("suspicious_features", "Further suspicion", "Features that make Lung-RADS 3 or 4 into 4X."),
    Fact("prior_lung_rads", "Prior Lung-RADS", "Otherwise taken from its prior size.", ("2", "3", "4A", "4B")),
    Fact("fdg_uptake", "FDG uptake", "On PET.", ("absent", "faint", "moderate", "intense")),
    Fact("peripheral", "Peripheral", "Its centre is in the outer third of the lung."),
    Fact("cavity", "Cavity", "The tumour has a cavity on CT."),
    Fact("pleural_invasion", "Pleural invasion", "If known: PL1 or PL2, or PL3.", ("none", "visceral", "parietal")),
)
FACTS = PATIENT_FACTS | NODULE_FACTS
# Stated like facts, but kept as annotations of their own, because more than the rules depends on them.
MARKS = _by_name(
    Fact("cancer", "Known or presumed cancer", "The nodule is staged."),
    Fact("type", "Type", "Replaces the proposed type.", TYPES),
)


def checked_facts(given: Mapping[str, object], known: Mapping[str, Fact] = FACTS) -> Facts:
    """Return the facts in their declared spelling, without those that are None or empty."""
    if not isinstance(given, Mapping):
        raise InputError("The facts are damaged: each needs a name and a value.")
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"There is no fact named '{unknown[0]}'; the facts are {', '.join(known)}.")
    return {name: known[name].parsed(value) for name, value in given.items() if value not in (None, "")}


def is_in_the_other_lung(lobe: Value, side: Value) -> bool:
    return bool(lobe and side) and not LOBES[str(lobe)].startswith(str(side))


def check_lobe(lobe: Value, side: Value, name: str) -> None:
    if is_in_the_other_lung(lobe, side):
        raise InputError(f"'{name}' is in the {side} lung, so it cannot be in the {LOBES[str(lobe)]}.")


def of_the_patient(facts: Facts) -> Facts:
    return {name: value for name, value in facts.items() if name in PATIENT_FACTS}


def facts_by_nodule(given: Mapping[str, object], count: int) -> list[Facts]:
    """Share out facts and marks: a name such as "2:lobe" is for the second nodule alone, and a plain name for all."""
    for_all = checked_facts({key: value for key, value in given.items() if ":" not in key}, FACTS | MARKS)
    each = [for_all.copy() for _ in range(count)]
    for key, value in given.items():
        number, is_numbered, name = key.partition(":")
        if is_numbered:
            if not (number.isdecimal() and 1 <= int(number) <= count):
                raise InputError(f"The fact '{key}' needs a nodule's number from 1 to {count} before its colon.")
            if name in PATIENT_FACTS:
                raise InputError(f"The fact {name} is about the patient, so give it without a nodule's number.")
            each[int(number) - 1] |= checked_facts({name: value}, FACTS | MARKS)
    return each


def check_facts(given: Mapping[str, object]) -> None:
    """Refuse unknown names and impossible values, before the nodules are counted."""
    for key, value in given.items():
        checked_facts({key.rpartition(":")[2]: value}, FACTS | MARKS)
