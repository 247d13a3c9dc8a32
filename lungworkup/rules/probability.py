"""The Brock, Mayo and Herder probabilities of malignancy."""

import math

from lungworkup.rules.given import Given, Result
from lungworkup.schema.facts import FIRST_SCREENING, LUNG_CANCER, NO_CANCER, OLD_CANCER
from lungworkup.schema.measurements import GROUND_GLASS, PART_SOLID, SOLID, Value
from lungworkup.schema.pleura import NO, YES

UPPER_LOBES = ("RUL", "LUL")
BROCK_TYPE = {SOLID: 0, PART_SOLID: 0.3770, GROUND_GLASS: -0.1276}
HERDER_UPTAKE = {"absent": 0, "faint": 2.322, "moderate": 4.617, "intense": 4.771}
NOT_INDETERMINATE = "its calcium or fat shows that it is benign"


def brock(given: Given) -> Result:
    given.only_if("indication", lambda why: why == FIRST_SCREENING, "this is not a first screening CT")
    given.only_if("age", lambda age: 50 <= age < 76, "the age is not from 50 to 75")
    given.only_if("ever_smoker", lambda smoked: smoked == YES, "the patient has never smoked")
    given.only_if("previous_cancer", lambda cancer: cancer != LUNG_CANCER, "the patient has had lung cancer")
    given.only_if("benign_pattern", lambda benign: benign == NO, NOT_INDETERMINATE)
    age, sex, family, emphysema, diameter, kind, lobe, count, spiculation = given.need(
        *("age", "sex", "family_lung_cancer", "emphysema"),
        *("axial_long_axis_mm", "type", "lobe", "nodule_count", "spiculation"),
    )
    return _probability(
        -6.7892
        + 0.0287 * (age - 62)
        + 0.6011 * (sex == "female")
        + 0.2961 * (family == YES)
        + 0.2953 * (emphysema == YES)
        + 0.6581 * (lobe in UPPER_LOBES)
        - 0.0824 * (count - 4)
        + brock_nodule_terms(diameter, kind, spiculation)
    )


def brock_nodule_terms(diameter_mm: float, kind: str, spiculation: Value) -> float:
    """The part of Brock's log-odds that comes from the nodule's size, type and margin."""
    size_term = 1 / math.sqrt(diameter_mm / 10) - 1.58113883
    return -5.3854 * size_term + BROCK_TYPE[kind] + 0.7729 * (spiculation == YES)


def mayo(given: Given) -> Result:
    return _probability(_mayo_log_odds(given))


def herder(given: Given) -> Result:
    before_pet = _logistic(_mayo_log_odds(given, "fdg_uptake"))
    return _probability(-4.739 + 3.691 * before_pet + HERDER_UPTAKE[given.peek("fdg_uptake")])


def _mayo_log_odds(given: Given, *also_needed: str) -> float:
    given.only_if("nodule_count", lambda count: count <= 1, "the nodule is not solitary")
    given.only_if("mean_diameter_mm", lambda mm: 3.95 <= mm < 30.05, "the mean diameter is not from 4 to 30 mm")
    given.only_if("benign_pattern", lambda benign: benign == NO, NOT_INDETERMINATE)
    given.only_if(
        "previous_cancer",
        lambda cancer: cancer in (NO_CANCER, OLD_CANCER),
        "the patient has had lung cancer, or another within 5 years",
    )
    age, smoked, cancer, diameter, spiculation, lobe, *_ = given.need(
        "age", "ever_smoker", "previous_cancer", "mean_diameter_mm", "spiculation", "lobe", *also_needed
    )
    if given.peek("type") != SOLID:
        given.notes.append("Derived from nodules seen on radiographs, which show few subsolid ones.")
    return (
        -6.8272
        + 0.0391 * age
        + 0.7917 * (smoked == YES)
        + 1.3388 * (cancer == OLD_CANCER)
        + 0.1274 * diameter
        + 1.0407 * (spiculation == YES)
        + 0.7838 * (lobe in UPPER_LOBES)
    )


def _logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _probability(log_odds: float) -> Result:
    probability = _logistic(log_odds)
    shown = "under 0.1%" if probability < 0.001 else f"{probability:.1%}"
    return probability, f"{shown} probability of cancer"
