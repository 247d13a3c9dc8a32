"""The default fusion, trained on 100, 200 and 400 LIDC-IDRI nodules and scored on the validation patients.

python -m benchmarks.suspicion_subsets CORPUS OUT

The bundled networks never saw the scored patients, but have seen the training ones, so `train fusion` would leave them
out. Each size is trained both ways. The tables stay in OUT, for other releases to be trained on.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.suspicion_cohort import write_cohort
from lungworkup import progress_to, train_fusion
from lungworkup.risk.fusion.model import FusionModel
from lungworkup.risk.models import BUNDLED
from lungworkup.risk.training_rows import CARD_KEY, PUBLIC_KEY
from lungworkup.schema.prediction import SUSPICION
from lungworkup.stats.auc import paired_delong
from lungworkup.stats.estimate import Estimate

SIZES = 100, 200, 400


def write_subset(cohort: Path, size: int) -> Path:
    """Keep the first nodules of the training patients, in a random order, and all of the validation patients'."""
    table = pd.read_csv(cohort, dtype=str).dropna(subset=SUSPICION)
    training = table[table["split"] == "train"].set_index("patient", drop=False)
    subset = training.loc[np.random.default_rng(0).permutation(list(training.index.unique()))].head(size)
    pd.concat([subset, table[table["split"] != "train"]]).to_csv(path := cohort.with_name(f"{size}.csv"), index=False)
    return path


def main(corpus: Path, out: Path) -> None:
    cohort, model, unlisted = write_cohort(corpus, out), FusionModel.read(BUNDLED), out / "start.safetensors"
    replace(model, card=model.card | {PUBLIC_KEY: {}, CARD_KEY: {}}).write(unlisted)
    for size in SIZES:
        for name, start in (("with the network", unlisted), ("without it", BUNDLED)):
            with progress_to(None):
                card = train_fusion(
                    write_subset(cohort, size), out, label=SUSPICION, preparation="crops", start_from=start
                )
            figures = card["figures"]["validation"]
            areas = "; ".join(f"{model} {Estimate.from_json(own['auc'])}" for model, own in figures.items())
            scored = pd.read_csv(out / "predictions.csv").query("split == 'validation'")
            gain = paired_delong(*(scored[column] for column in (SUSPICION, "Fusion", "Long axis", "patient")))
            print(f"{size} nodules, {name}: {areas}; gain {gain.difference}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
