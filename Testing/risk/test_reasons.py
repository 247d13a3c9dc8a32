"""A prediction's drivers, in a doctor's words."""

import random

import pytest

from lungworkup.radiomics.settings import DEFAULT
from lungworkup.schema.prediction import Prediction


def words(drivers, deviations):
    return [reason.words for reason in Prediction("x", 0.5, 0.5, drivers, deviations=deviations).reasons]


def test_a_driver_is_worded_by_its_value_and_not_by_its_effect():
    drivers = {"calcification": 0.41, "spiculation": 0.3, "Size": -0.2, "CEA": 0.1, "vacuole": 0.001}
    deviations = {"calcification": -0.3, "spiculation": 1.2, "Size": -1, "CEA": 2}
    assert words(drivers, deviations) == ["no calcification", "spiculation", "small size", "high CEA"]
    assert words(drivers | {"spiculation": 0}, {})[1:] == ["size", "CEA"]


def test_a_driver_of_unknown_value_is_not_said_to_be_present():
    assert words({"calcification": 0.41}, {}) == ["whether there is calcification"]


@pytest.mark.parametrize("seed", range(20))
def test_radiomic_features_are_taken_together_without_jargon_or_loss(seed):
    rng = random.Random(seed)
    names = rng.sample(DEFAULT.columns, 6)
    drivers, deviations = ({name: rng.uniform(-1, 1) for name in names} for _ in range(2))
    reasons = Prediction("x", 0.5, 0.5, drivers, deviations=deviations).reasons
    assert sum(reason.log_odds for reason in reasons) == pytest.approx(sum(drivers.values()), abs=0.03)
    assert all(reason.words.replace(" ", "").isalpha() and reason.words.islower() for reason in reasons)
    assert not {"even texture", "uneven texture"} <= {reason.words for reason in reasons}
