"""Trains the bundled model of malignancy suspicion, and scores the signs that its networks also learn.

python -m benchmarks.suspicion_model CORPUS OUT START

START is the bundled model of 0.2.0. Each of its five networks left out a fifth of the training patients, and is
fine-tuned without them too. `train fusion`'s own fit then takes their held-out scores. OUT/model gets the report, and
the model and its card to copy into lungworkup/risk.
"""

import sys
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.ratings import RATED_SIGNS, ratings_by_nodule
from benchmarks.signs import agreement_with_readers
from benchmarks.suspicion_cohort import write_cohort
from benchmarks.suspicion_networks import EPOCHS, tune_on_ratings
from lungworkup.cohort import Row, read_table
from lungworkup.cohort.splits import TRAIN
from lungworkup.images.volume import Array
from lungworkup.risk.fusion.attention.inference import ensemble_outputs
from lungworkup.risk.fusion.features import DEEP, FINDINGS, RADIOMICS, SIZE
from lungworkup.risk.fusion.fitting import Sample
from lungworkup.risk.fusion.model import FusionModel
from lungworkup.risk.fusion.training.cases import CaseCache
from lungworkup.risk.fusion.training.cohort import Part, measured_cohort
from lungworkup.risk.fusion.training.comparison import compared
from lungworkup.risk.fusion.training.deep import Deep, DeepTrainer, with_columns
from lungworkup.risk.fusion.training.options import Options
from lungworkup.risk.fusion.training.page import scored_sets, write_up
from lungworkup.risk.fusion.training.train import model_of
from lungworkup.risk.models import BUNDLED
from lungworkup.risk.training_rows import PUBLIC_KEY
from lungworkup.schema.prediction import NETWORK, SUSPICION
from lungworkup.stats.labelled_table import read_labelled

OPTIONS = Options(groups=(DEEP, RADIOMICS, FINDINGS), preparation="crops", epochs=EPOCHS, folds=5)
# The Laplacians would double the time from a mass to its prediction.
SLOW_FEATURES = "log-sigma"
# A reader who corrects spiculation expects the prediction to take note.
KEPT = SIZE, "spiculation"
MEANING = (
    "The chance that radiologists would rate this nodule as suspicious for malignancy. It is their impression, not "
    "pathology."
)
ABOUT = {
    "training_data": "Crops of LIDC-IDRI nodules that two or more readers rated, outlined from a click "
    "(Armato et al., CC BY 3.0)",
    "labelled_by": "The LIDC-IDRI radiologists: a mean malignancy rating above 3 of 5, against below 3",
}


class RatingsTrainer(DeepTrainer):
    """Trains once, and gives every fit the score of each nodule by the network that never saw its patient."""

    def __init__(self, start: Path, rows: list[Row], cache: CaseCache, checkpoints: Path) -> None:
        super().__init__(OPTIONS, [], checkpoints, None)
        cases, by_nodule = cache.cases(rows), ratings_by_nodule()
        patches, ratings = np.stack([cases[n] for n in range(len(rows))]), [by_nodule[row["case"]] for row in rows]
        patients, folds = np.array([row["patient"] for row in rows]), folds_of_the_start(rows)
        self.networks, held_out = FusionModel.read(start).networks, np.zeros((len(rows), 1 + len(RATED_SIGNS)))
        for fold, network in enumerate(self.networks):
            held = folds == fold
            signs = tune_on_ratings(
                network, patches[~held], list(compress(ratings, ~held)), fold, checkpoints / f"{fold}.pt"
            )
            outputs = ensemble_outputs([network], patches[held])
            strengths = signs.cpu()(torch.from_numpy(outputs.features)).detach()
            held_out[held] = np.column_stack([outputs.log_odds, strengths])
        self.held_out = dict(zip((row["case"] for row in rows), held_out, strict=True))
        for (name, (strength_of, present_from)), score in zip(RATED_SIGNS.items(), held_out.T[1:], strict=True):
            truth = np.array(list(map(strength_of, ratings))) >= present_from
            called = score >= np.quantile(score, 1 - truth.mean())
            print(f"{name}, by the networks: {agreement_with_readers(truth, score, called, patients)}")

    def fit(self, part: Part, seed: int) -> Deep:
        sample = self.with_features(Deep(self.networks, part.sample), part)
        # A column that never varies is no candidate.
        is_slow = [name.startswith(SLOW_FEATURES) for name in sample.columns]
        return Deep(self.networks, replace(sample, table=np.where(is_slow, 0, sample.table)))

    def with_features(self, deep: Deep, part: Part) -> Sample:
        if part.rows[0]["case"] not in self.held_out:
            return super().with_features(deep, part)
        return with_columns(part.sample, [NETWORK], np.array([self.held_out[row["case"]][:1] for row in part.rows]))


def folds_of_the_start(rows: list[Row]) -> Array:
    """Give each row's fold as 0.2.0 drew it, and deal out the patients that it did not learn from."""
    learnt = [row for row in rows if int(row["readers"]) >= 3 and not row.is_missing(SUSPICION)]
    labels, patients = [row.label(SUSPICION) for row in learnt], np.array([row["patient"] for row in learnt])
    drawn = StratifiedGroupKFold(OPTIONS.folds, shuffle=True, random_state=0).split(labels, labels, patients)
    fold_of = {patient: fold for fold, (_, held) in enumerate(drawn) for patient in patients[held]}
    return np.array([fold_of.setdefault(row["patient"], len(fold_of) % OPTIONS.folds) for row in rows])


def centres_by_patient(rows: list[Row], cache: CaseCache) -> dict[str, str]:
    centres: dict[str, list[str]] = {}
    for row, values in zip(rows, cache.cases(rows).values, strict=True):
        centres.setdefault(row["patient"], []).extend(f"{values[f'{axis}_mm']:.1f}" for axis in "xyz")
    return {patient: " ".join(own) for patient, own in centres.items()}


def main(corpus: Path, out: Path, start: Path) -> None:
    cache = CaseCache(out / "cache", OPTIONS.preparation, OPTIONS.network.architecture, second_outlines=True)
    rows = [row for row in read_table(write_cohort(corpus, out, fewest_readers=2)) if row["split"] == TRAIN]
    failures = cache.fill(rows)
    rows = [row for row in rows if row.line not in failures]
    print(f"The networks learn from {len(rows)} nodules of {len({row['patient'] for row in rows})} patients")
    trainer = RatingsTrainer(start, rows, cache, out / "checkpoints")
    study = read_labelled(write_cohort(corpus, out), SUSPICION, ["case", "ct"])
    options = replace(OPTIONS, start_from=start)
    cohort = measured_cohort(study, options, cache, [], [])
    comparison = compared(cohort, trainer, options, KEPT)
    report, figures = write_up(cohort, comparison, scored_sets(cohort, comparison, options), options, [])
    about = ABOUT | {PUBLIC_KEY: centres_by_patient(rows, cache)}
    model = model_of(cohort, comparison, options, figures, MEANING, about)
    with report.writing(out / "model", __name__) as folder:
        model.write(folder / BUNDLED.name)
    print(*report.conclusion, f"Features: {', '.join(model.head.columns)}", sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
