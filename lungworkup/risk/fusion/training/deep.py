"""Training the networks, and the columns that they add to each split's features."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lungworkup.cohort.splits import TRAIN, VALIDATION
from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device
from lungworkup.risk.fusion.attention.inference import outputs_of
from lungworkup.risk.fusion.attention.network import AttentionNetwork
from lungworkup.risk.fusion.attention.train import Examples, trained_network
from lungworkup.risk.fusion.features import deep_columns
from lungworkup.risk.fusion.model import VIEWS
from lungworkup.risk.fusion.training.cohort import Cohort
from lungworkup.risk.fusion.training.options import PUBLISHED, Options
from lungworkup.runtime.progress import Progress
from lungworkup.schema.prediction import NETWORK
from lungworkup.stats.folds import patient_folds


@dataclass(frozen=True, eq=False)
class Deep:
    """`tables` have `columns`, and like `log_odds` are by split."""

    networks: list[AttentionNetwork]
    columns: list[str]
    tables: dict[str, Array]
    log_odds: dict[str, Array]


def trained_deep(cohort: Cohort, options: Options, checkpoints: Path) -> Deep:
    training, validation = cohort.parts[TRAIN], cohort.parts.get(VALIDATION)

    def train(rows: Array, number: int, label: str) -> AttentionNetwork:
        network = trained_network(
            Examples(training.cases.subset(rows), training.labels[rows]),
            Examples(validation.cases, validation.labels) if validation else None,
            options.network,
            seed=options.seed + number,
            checkpoints=checkpoints,
            on_step=Progress(f"Training {label} on {best_device().type}, step"),
        )
        # The fusion is fitted to the weights as the model file will hold them.
        for weight in network.parameters():
            weight.data = weight.data.half().float() if weight.ndim > 1 else weight.data
        return network

    if options.protocol == PUBLISHED:
        network = train(np.arange(len(training.labels)), 0, "the network")
        outputs = {split: outputs_of(network, part.cases, views=VIEWS) for split, part in cohort.parts.items()}
        tables = {split: found.features for split, found in outputs.items()}
        log_odds = {split: found.log_odds for split, found in outputs.items()}
        return Deep([network], deep_columns(tables[TRAIN].shape[1]), tables, log_odds)

    # Unlike deep features, the log-odds of different networks mean the same, and can be pooled.
    networks, log_odds = [], {split: np.zeros(len(part.labels)) for split, part in cohort.parts.items()}
    folds = patient_folds(training.labels, training.patients, options.folds, options.seed)
    for number, (inside, outside) in enumerate(folds):
        networks.append(network := train(inside, number, f"network {number + 1} of {len(folds)}"))
        log_odds[TRAIN][outside] = outputs_of(network, training.cases.subset(outside), views=VIEWS).log_odds
        for split in cohort.parts.keys() - {TRAIN}:
            log_odds[split] += outputs_of(network, cohort.parts[split].cases, views=VIEWS).log_odds / len(folds)
    return Deep(networks, [NETWORK], {split: own[:, None] for split, own in log_odds.items()}, log_odds)
