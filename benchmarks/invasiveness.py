"""The nested cross-validation on made-up cohorts, in one process.

python -m benchmarks.invasiveness speed    against nested GridSearchCV, at the paper's size
python -m benchmarks.invasiveness large    time and memory at ten times that size
python -m benchmarks.invasiveness noise    the out-of-fold AUC on 1,000 noise features
"""

import resource
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from xgboost import XGBClassifier

from lungworkup.images.volume import Array
from lungworkup.risk.invasiveness.candidates import PAPER_2D, PAPER_3D, PAPER_FINDINGS
from lungworkup.risk.invasiveness.learners import FOREST_TREES, LEARNERS, LIGHTGBM_LEAF_ROWS
from lungworkup.risk.invasiveness.nested import Developed, develop
from lungworkup.risk.invasiveness.sample import Sample
from lungworkup.schema.measurements import CTRV_THRESHOLDS_HU, GROUND_GLASS, PART_SOLID, ctrv_name, vsc_name
from lungworkup.stats.auc import auc

PAPER_TRAINING_ROWS = 171


def made_up_cohort(count: int, seed: int = 0) -> dict[str, Array]:
    """The paper's variables, which go with each other and with the label about as closely as its own do."""
    rng = np.random.default_rng(seed)
    size, density = rng.lognormal(2.7, 0.35, count), rng.normal(size=count)
    volume, mean_hu = 0.35 * size**3 * rng.lognormal(0, 0.2, count), -500 + 120 * density + rng.normal(0, 40, count)
    ctr = (0.25 + 0.35 * density + rng.normal(0, 0.1, count)).clip(0, 1)
    truth = rng.random(count) < expit(0.9 * density + 1.5 * np.log(size / 16))
    columns = {
        "patient": np.arange(count) * 223 // 234,
        "High risk": truth.astype(int),
        "type": np.where(ctr > 0, PART_SOLID, GROUND_GLASS),
        "long_axis_mm": size,
        "solid_long_axis_mm": ctr * size,
        "ctr": ctr,
        "volume_mm3": volume,
        "mass_mg": volume * (mean_hu + 1000) / 1000,
        "mean_hu": mean_hu,
    }
    for hu in CTRV_THRESHOLDS_HU:
        share = expit((mean_hu - hu + rng.normal(0, 15, count)) / 130 - 0.5)
        columns |= {ctrv_name(hu): share, vsc_name(hu): share * volume}
    return columns | {name: (rng.random(count) < 0.25 + 0.18 * truth).astype(int) for name in PAPER_FINDINGS}


def noise_auc(count: int, algorithms: Sequence[str], seed: int, *, screen_first: bool = False) -> float:
    """The mean over the algorithms."""
    values = np.random.default_rng(seed).normal(size=(count, 1000))
    sample, everything = Sample(values, np.arange(count) < 0.46 * count, np.arange(count)), {"noise": np.arange(1000)}
    found = develop(
        sample, np.zeros(1000, bool), everything, algorithms=algorithms, screen_first=screen_first, seed=seed, jobs=1
    )
    return float(np.mean([auc(sample.truth, scores) for scores in found["noise"].out_of_fold.values()]))


def ours(count: int) -> tuple[Sample, dict[str, Developed], float]:
    columns, names = made_up_cohort(count), [*PAPER_2D, *PAPER_3D, *PAPER_FINDINGS]
    sample = Sample(np.column_stack([columns[name] for name in names]), columns["High risk"] == 1, columns["patient"])
    sets = {
        name: np.flatnonzero(np.isin(names, own + PAPER_FINDINGS)) for name, own in (("2D", PAPER_2D), ("3D", PAPER_3D))
    }
    start = time.process_time()
    developed = develop(sample, np.isin(names, PAPER_FINDINGS), sets, jobs=1)
    return sample, developed, time.process_time() - start


def grid_search(algorithm: str, sample: Sample) -> Any:
    estimator = {
        "lr": LogisticRegression(max_iter=1000),
        "svm": SVC(class_weight="balanced"),
        "rf": RandomForestClassifier(FOREST_TREES, random_state=0),
        "xgb": XGBClassifier(n_jobs=1),
        "lgbm": LGBMClassifier(min_child_samples=LIGHTGBM_LEAF_ROWS, n_jobs=1, verbosity=-1),
    }[algorithm]
    grid = {name.replace("rounds", "n_estimators"): values for name, values in LEARNERS[algorithm].axes.items()}
    if gammas := grid.pop("gamma_times_columns", None):
        grid["gamma"] = tuple(gamma / sample.values.shape[1] for gamma in gammas)
    return GridSearchCV(estimator, grid, scoring="roc_auc", cv=sample.folds(0)).fit(sample.values, sample.truth)


def speed() -> None:
    """GridSearchCV is handed each outer fold's variables, so only our side pays for the screen and the LASSO."""
    sample, developed, our_seconds = ours(PAPER_TRAINING_ROWS)
    start = time.process_time()
    for name, result in developed.items():
        part = Sample(sample.values[:, result.candidates], sample.truth, sample.patients)
        for algorithm, our_scores in result.out_of_fold.items():
            areas = []
            for (fit, held), selection in zip(part.folds(0), result.fold_selections, strict=True):
                search, held_out = grid_search(algorithm, selection.encoded(part[fit])), selection.encoded(part[held])
                areas.append((auc(held_out.truth, our_scores[held]), search.score(held_out.values, held_out.truth)))
            print(name, algorithm, "mean outer-fold AUC: ours {:.3f}, theirs {:.3f}".format(*np.mean(areas, axis=0)))
        grid_search(result.algorithm, result.final.selection.encoded(part))
    seconds = time.process_time() - start
    print(f"LungWorkup {our_seconds:.1f} s of CPU; GridSearchCV {seconds:.1f} s; ratio {seconds / our_seconds:.1f}")


def large() -> None:
    seconds = ours(10 * PAPER_TRAINING_ROWS)[2]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{10 * PAPER_TRAINING_ROWS} training rows: {seconds:.1f} s of CPU, and a peak of {megabytes:.0f} MB")


def noise() -> None:
    for screen_first, cohorts in ((False, 40), (True, 3)):
        areas = [noise_auc(PAPER_TRAINING_ROWS, ["lr"], seed, screen_first=screen_first) for seed in range(cohorts)]
        order = "before cross-validating" if screen_first else "inside the folds"
        print(f"Screened {order}: {np.mean(areas):.3f}, SD {np.std(areas, ddof=1):.3f}, over {cohorts} cohorts")


if __name__ == "__main__":
    {"speed": speed, "large": large, "noise": noise}[sys.argv[1]]()
