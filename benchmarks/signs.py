"""The learned signs against the readers' mean ratings, from a click, cross-validated by patient on the train split.

python -m benchmarks.signs CORPUS [--write]

With --write, the scores are also fitted on all of those nodules, and stored in the package.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold

from benchmarks.lidc import rated_nodules
from benchmarks.ratings import RATED_SIGNS, ratings_by_nodule
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.nodule.signs.close_up import close_up
from lungworkup.nodule.signs.descriptors import describe
from lungworkup.nodule.signs.scores import FILE, Score
from lungworkup.schema.errors import NoNoduleError
from lungworkup.stats.auc import delong_auc
from lungworkup.workup.outlines import outline_prompt
from lungworkup.workup.prompts import Click

Descriptors = dict[str, float]
PENALTY = 30


def fitted(described: list[Descriptors], strength: list[float], present_from: float) -> Score:
    """Ridge regression on the rating, which says more than yes or no, and then Platt's scaling."""
    table, is_present = np.array([list(row.values()) for row in described]), np.array(strength) >= present_from
    mean, spread = table.mean(axis=0), table.std(axis=0)
    direction = Ridge(PENALTY).fit((table - mean) / spread, strength).coef_ / spread
    projected = ((table - mean) @ direction)[:, None]
    platt = LogisticRegression().fit(projected, is_present, np.full(len(table), 1e4))
    weights, scores = platt.coef_[0, 0] * direction, platt.predict_proba(projected)[:, 1]
    return Score(
        round(float(platt.intercept_[0] - mean @ weights), 5),
        dict(zip(described[0], weights.round(5).tolist(), strict=True)),
        # Says yes as often as the readers did.
        round(float(np.quantile(scores, 1 - is_present.mean())), 3),
        (round(float(np.median(scores[~is_present])), 3), round(float(np.median(scores[is_present])), 3)),
    )


def agreement_with_readers(truth: Array, score: Array, called: Array, patients: Array) -> str:
    return (
        f"{truth.sum()} of {len(truth)} present; AUC {delong_auc(truth, score, patients)}; "
        f"sensitivity {called[truth].mean():.2f}, specificity {1 - called[~truth].mean():.2f}"
    )


def main(corpus: Path, write: bool) -> None:
    nodules, described, ratings = [], [], ratings_by_nodule()
    for nodule in (rated := rated_nodules("train", min_readers=2)):
        scan = Scan(nodule.crop(corpus)[0])
        try:
            described.append(describe(close_up(scan.hu, outline_prompt(scan, Click(nodule.point)).mask)))
            nodules.append(nodule)
        except NoNoduleError:
            continue
    print(f"{len(nodules)} of {len(rated)} nodules with two or more readers were outlined")
    patients, scores = np.array([nodule.patient for nodule in nodules]), {}
    for name, (strength_of, present_from) in RATED_SIGNS.items():
        strength = [strength_of(ratings[nodule.name]) for nodule in nodules]
        truth, held_out, called = (
            np.array(strength) >= present_from,
            np.zeros(len(nodules)),
            np.zeros(len(nodules), bool),
        )
        for inside, outside in GroupKFold(5).split(patients, groups=patients):
            score = fitted([described[i] for i in inside], [strength[i] for i in inside], present_from)
            held_out[outside] = [score(described[i]) for i in outside]
            called[outside] = held_out[outside] >= score.threshold
        print(f"{name}: {agreement_with_readers(truth, held_out, called, patients)}")
        scores[name] = asdict(fitted(described, strength, present_from))
    if write:
        FILE.write_text(json.dumps(scores, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--write" in sys.argv)
