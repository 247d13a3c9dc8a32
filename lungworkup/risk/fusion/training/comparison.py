"""The fusion, and the simpler models that it has to beat. All are fitted on the training rows alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lungworkup.cohort.splits import TRAIN
from lungworkup.images.volume import Array
from lungworkup.risk.fusion.features import COLUMNS, DEEP, FINDINGS, PLEURA, RADIOMICS
from lungworkup.risk.fusion.fitting import Sample, calibrated_head, published_head
from lungworkup.risk.fusion.head import Head
from lungworkup.risk.fusion.training.cohort import Cohort
from lungworkup.risk.fusion.training.deep import Deep
from lungworkup.risk.fusion.training.options import CALIBRATED, Options
from lungworkup.runtime.progress import Progress
from lungworkup.stats.calibration import platt_scaling
from lungworkup.stats.threshold import youden_threshold

FUSED, NETWORK_ALONE, SIZE_ALONE = "Fusion", "Network", "Long axis"
GROUP_TITLES = {DEEP: "Deep features", RADIOMICS: "Radiomics", FINDINGS: "CT findings", PLEURA: "Pleural measures"}


@dataclass(frozen=True, eq=False)
class Comparison:
    """`probabilities` are by split and then by model. `fused` is the fusion's training sample."""

    head: Head
    fused: Sample
    probabilities: dict[str, dict[str, Array]]
    thresholds: dict[str, float]


def compared(cohort: Cohort, deep: Deep | None, options: Options) -> Comparison:
    labels, is_calibrated = cohort.parts[TRAIN].labels, options.protocol == CALIBRATED

    def sample(split: str, groups: list[str]) -> Sample:
        part, columns = cohort.parts[split], [name for group in groups if group != DEEP for name in COLUMNS[group]]
        table = part.cases.columns(columns)
        if deep and DEEP in groups:
            columns, table = deep.columns + columns, np.hstack([deep.tables[split], table])
        return Sample(columns, table, part.labels, part.patients, part.sites)

    def with_head(groups: list[str]) -> tuple[Head, dict[str, Array]]:
        training = sample(TRAIN, groups)
        head, held_out = (
            calibrated_head(training, options.seed) if is_calibrated else (published_head(training, options.seed), None)
        )
        log_odds = {split: sample(split, groups).log_odds(head) for split in cohort.parts}
        return head, log_odds if held_out is None else log_odds | {TRAIN: held_out}

    def scaled(scores: dict[str, Array], may_invert: bool = False) -> dict[str, Array]:
        slope, intercept = platt_scaling(scores[TRAIN], labels, may_invert=may_invert)
        return {split: slope * own + intercept for split, own in scores.items()}

    alone = [group for group in options.used_groups if not (group == DEEP and is_calibrated)]
    (progress := Progress("Fitting, model"))(0, len(alone) + 1)
    head, fused = with_head(options.used_groups)
    log_odds = {FUSED: fused}
    if deep:
        log_odds[NETWORK_ALONE] = scaled(deep.log_odds) if is_calibrated else deep.log_odds
    for done, group in enumerate(alone, 1):
        progress(done, len(alone) + 1)
        log_odds[GROUP_TITLES[group]] = with_head([group])[1]
    progress(len(alone) + 1, len(alone) + 1)
    sizes = {split: np.log(part.cases.columns(["long_axis_mm"])[:, 0]) for split, part in cohort.parts.items()}
    log_odds[SIZE_ALONE] = scaled(sizes, may_invert=True)

    probabilities = {split: {name: expit(own[split]) for name, own in log_odds.items()} for split in cohort.parts}
    thresholds = {name: float(youden_threshold(labels, own)) for name, own in probabilities[TRAIN].items()}
    return Comparison(head, sample(TRAIN, options.used_groups), probabilities, thresholds)
