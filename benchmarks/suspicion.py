"""The bundled model of malignancy suspicion, from a click, on patients that it was not fitted on.

python -m benchmarks.suspicion CORPUS OUT [train|test]

`train` reports the validation patients, and `test` the test patients. OUT keeps their features for the next run.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.lidc import rated_nodules, whole_scans
from benchmarks.ratings import diagnoses
from benchmarks.suspicion_cohort import write_cohort
from lungworkup.cohort import read_table
from lungworkup.images.scan import Scan
from lungworkup.risk.fusion.model import FusionModel
from lungworkup.risk.fusion.training.cases import CaseCache
from lungworkup.risk.models import BUNDLED
from lungworkup.schema.errors import NoNoduleError
from lungworkup.schema.prediction import SUSPICION
from lungworkup.stats.auc import delong_auc, paired_delong
from lungworkup.stats.calibration import calibration
from lungworkup.workup.api import measure_nodules


def held_out_figures(corpus: Path, out: Path, split: str) -> None:
    model, rated = FusionModel.read(BUNDLED), {nodule.name: nodule for nodule in rated_nodules(split)}
    rows = [row for row in read_table(write_cohort(corpus, out, split, fewest_readers=2)) if row["split"] != "train"]
    cache = CaseCache(out / "cache", model.card["preparation"], model.architecture)
    failures = cache.fill(rows)
    print(f"{len(failures)} of {len(rows)} clicks gave no outline, and are left out")
    cases = cache.cases(rows := [row for row in rows if row.line not in failures])
    risk = np.array([model.predict(cases.case(index), 1).probability for index in range(len(rows))])
    sizes = {
        "our long axis": cases.columns(["long_axis_mm"])[:, 0],
        "the readers' long axis": np.array([rated[row["case"]].long_axis_mm for row in rows]),
    }
    patients, truth = np.array([row["patient"] for row in rows]), np.array([row.label(SUSPICION) for row in rows])
    for fewest in (3, 2):
        used = np.array([rated[row["case"]].readers >= fewest and not row.is_missing(SUSPICION) for row in rows])
        labels, who = truth[used].astype(bool), patients[used]
        print(f"{fewest} or more readers: {used.sum()} nodules of {len(set(who))} patients, {labels.sum()} suspicious")
        print(f"  AUC {delong_auc(labels, risk[used], who)}, slope {calibration(labels, risk[used], who).slope}")
        for name, size in sizes.items():
            gain = paired_delong(labels, risk[used], size[used], who).difference
            print(f"  {name}: AUC {delong_auc(labels, size[used], who)}, gain {gain}")
    known = {patient: is_malignant for patient, is_malignant in diagnoses().items() if patient in patients}
    for name, score in {"suspicion": risk, **sizes}.items():
        highest = [score[patients == patient].max() for patient in known]
        found = delong_auc(list(known.values()), highest) if len(set(known.values())) > 1 else "not defined"
        print(f"Diagnosis of {len(known)} patients ({sum(known.values())} malignant) by their highest {name}: {found}")


def crop_against_series(corpus: Path, split: str) -> None:
    by_point = {nodule.point: nodule for nodule in rated_nodules(split)}
    for scan, points in whole_scans(split, corpus):
        for nodule in (by_point[tuple(point)] for point in points.tolist()):
            try:
                whole, crop = (
                    measure_nodules(ct, at=[nodule.point])[0][SUSPICION] for ct in (scan, Scan(nodule.crop(corpus)[0]))
                )
                print(f"{nodule.name}: series {whole:.3f}, crop {crop:.3f}, difference {abs(whole - crop):.3f}")
            except NoNoduleError as error:
                print(f"{nodule.name}: {error}")


if __name__ == "__main__":
    chosen = sys.argv[3] if sys.argv[3:] else "train"
    held_out_figures(Path(sys.argv[1]), Path(sys.argv[2]), chosen)
    crop_against_series(Path(sys.argv[1]), chosen)
