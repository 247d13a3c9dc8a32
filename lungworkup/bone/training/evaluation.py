"""Trained bone models on held-out scans: the threshold and calibration from one split, the figures from another."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
from sklearn.linear_model import LogisticRegression

from lungworkup.bone.candidates import find_candidates
from lungworkup.bone.case_level import LOWEST_SCORE, case_evidence
from lungworkup.bone.network.inference import BoneModel
from lungworkup.bone.scoring import ScoredCase, measures, scored, threshold_for
from lungworkup.bone.training.cohort import read_scans
from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.model_file import Card
from lungworkup.stats.auc import delong_auc
from lungworkup.stats.estimate import Estimate
from lungworkup.stats.threshold import proportion

FALSE_POSITIVES_PER_CASE = 2.5
# Of scans with a lesion, and of scans without, in validation and again in test.
FEWEST_FOR_A_PROBABILITY = 5


@dataclass
class HeldOut:
    """One model on one split."""

    rows: list[Row] = field(default_factory=list)
    cases: list[ScoredCase] = field(default_factory=list)

    @property
    def positive(self) -> Array:
        return np.array([case.lesions > 0 for case in self.cases], bool)

    @property
    def evidence(self) -> Array:
        return np.array([case_evidence(match.score for match in case.matches) for case in self.cases])

    @property
    def of_rarer_kind(self) -> int:
        return int(min(self.positive.sum(), (~self.positive).sum()))

    def case_auc(self) -> Estimate | None:
        if not self.of_rarer_kind:
            return None
        return delong_auc(self.positive, self.evidence, [patient_of(row) for row in self.rows])

    def sensitivity(self, threshold: float) -> Estimate | None:
        lesions = [
            (any(match.is_hit and match.lesion == lesion for match in case.above(threshold)), patient_of(row))
            for row, case in zip(self.rows, self.cases, strict=True)
            for lesion in range(case.lesions)
        ]
        return proportion([found for found, _ in lesions], [patient for _, patient in lesions]) if lesions else None

    def for_card(self, threshold: float) -> Card:
        if not self.cases:
            return {"scans": 0}
        auc = self.case_auc()
        return {"scans": len(self.cases), **asdict(measures(self.cases, threshold)), "case_auc": auc and auc.for_json()}


def held_out(models: Mapping[str, BoneModel], rows: Sequence[Row], label: str) -> dict[str, HeldOut]:
    results = {name: HeldOut() for name in models}
    for row, scan, lesions in read_scans(rows, label):
        for name, model in models.items():
            results[name].rows.append(row)
            results[name].cases.append(scored(find_candidates(scan, model, LOWEST_SCORE), lesions))
    return results


def chosen_threshold(validation: HeldOut) -> float | None:
    return threshold_for(validation.cases, FALSE_POSITIVES_PER_CASE)


def case_model(validation: HeldOut, test: HeldOut) -> Card | None:
    """A logistic curve of the best score. None with too few scans, or if higher scores do not mean more lesions."""
    if min(validation.of_rarer_kind, test.of_rarer_kind) < FEWEST_FOR_A_PROBABILITY:
        return None
    curve = LogisticRegression().fit(validation.evidence[:, None], validation.positive)
    slope, intercept = float(curve.coef_[0, 0]), float(curve.intercept_[0])
    return {"slope": slope, "intercept": intercept, "prevalence": validation.positive.mean()} if slope > 0 else None
