"""The default fusion on the 129 resected cancers of NSCLC Radiogenomics, by nested cross-validation.

python -m benchmarks.resected_cancers OUT [invasion|shuffled|grade ...]

Each outcome is trained with five seeds. OUT keeps the features, and the last report.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.lidc import DATA
from lungworkup import progress_to, train_fusion
from lungworkup.stats.estimate import Estimate

SEEDS = 5
GRADES = {"G1 Well differentiated": "no", "G3 Poorly differentiated": "yes"}


def cohort(seed: int) -> pd.DataFrame:
    tumours = pd.read_csv(DATA / "tumours" / "tumours.csv")
    table = tumours.merge(
        pd.read_csv(DATA / "tables" / "nsclc-radiogenomics.csv"), left_on="case", right_on="Patient ID"
    )
    invasion = table["Pleural invasion (elastic, visceral, or parietal)"]
    return table.assign(
        **{column: [str(DATA / "tumours" / path) for path in table[column]] for column in ("ct", "mask")},
        invasion=invasion,
        shuffled=np.random.default_rng(seed).permutation(invasion),
        grade=table["Histopathological Grade"].map(GRADES),
    )


def main(out: Path, labels: list[str]) -> None:
    for label in labels:
        for seed in range(SEEDS):
            start = time.process_time()
            with progress_to(None):
                figures = train_fusion(cohort(seed), out, label=label, seed=seed)["figures"]["train"]
            areas = "; ".join(f"{model} {Estimate.from_json(own['auc'])}" for model, own in figures.items())
            print(f"{label}, seed {seed}: {areas}; {time.process_time() - start:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["invasion", "shuffled", "grade"])
