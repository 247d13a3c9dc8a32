"""The networks of a fused model, adapted to some training rows, and the features that they add."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device
from lungworkup.risk.fusion.attention.inference import Outputs, ensemble_outputs, network_score
from lungworkup.risk.fusion.attention.network import AttentionNetwork
from lungworkup.risk.fusion.attention.train import Examples, trained_network
from lungworkup.risk.fusion.features import deep_columns
from lungworkup.risk.fusion.fitting import Sample
from lungworkup.risk.fusion.training.cohort import Part
from lungworkup.risk.fusion.training.options import PUBLISHED, Options
from lungworkup.runtime.progress import Progress
from lungworkup.schema.prediction import NETWORK
from lungworkup.stats.folds import patient_folds

# Ridge penalties, as multiples of a row's mean squared length. The strongest comes first, and wins a tie.
RIDGES = np.array([1e9, 100, 30, 10, 3, 1, 0.3])


@dataclass(frozen=True, eq=False)
class Deep:
    """Networks for one outcome. `training` is the sample that they were fitted on, with their features added.

    In the calibrated protocol, its network scores come from fits that never saw each row's patient.
    """

    networks: list[AttentionNetwork]
    training: Sample
    probe: Array | None = None
    losses: list[Array] = field(default_factory=list)


class DeepTrainer:
    """Fits the networks to any part of a cohort, in the way that the options choose."""

    def __init__(
        self, options: Options, start: list[AttentionNetwork], checkpoints: Path, validation: Part | None
    ) -> None:
        self._options, self._checkpoints, self._validation = options, checkpoints, validation
        self._start = start
        self._outputs: dict[Path, Outputs] = {}

    def fit(self, part: Part, seed: int) -> Deep:
        sample = part.sample
        if self._options.protocol == PUBLISHED:
            network, losses = self._train(part, 0)
            return Deep([network], self.with_features(Deep([network], sample), part), losses=[losses])
        if not self._options.trains_networks:
            probe, held_out = fitted_probe(self._frozen_outputs(part), sample, seed)
            return Deep(self._start, with_columns(sample, [NETWORK], held_out[:, None]), probe)
        # Unlike deep features, the log-odds of different networks mean the same, and can be pooled.
        deep, held_out = Deep([], sample), np.zeros(len(part.rows))
        for number, (fit, held) in enumerate(patient_folds(sample.labels, sample.patients, self._options.folds, seed)):
            network, losses = self._train(part.subset(fit), number)
            held_out[held] = ensemble_outputs([network], part.cases.subset(held)).log_odds
            deep.networks.append(network)
            deep.losses.append(losses)
        return replace(deep, training=with_columns(sample, [NETWORK], held_out[:, None]))

    def with_features(self, deep: Deep, part: Part) -> Sample:
        """Add the networks' features to the sample of other rows."""
        outputs = ensemble_outputs(deep.networks, part.cases) if deep.probe is None else self._frozen_outputs(part)
        sample = with_columns(part.sample, [NETWORK], network_score(outputs, deep.probe)[:, None])
        if self._options.protocol != PUBLISHED:
            return sample
        return with_columns(sample, deep_columns(outputs.features.shape[1]), outputs.features)

    def _frozen_outputs(self, part: Part) -> Outputs:
        """Run the starting networks, on each row only once."""
        new = [index for index, file in enumerate(part.cases.files) if file not in self._outputs]
        progress = Progress("Running the network, nodule")
        for done, index in enumerate(new, 1):
            self._outputs[part.cases.files[index]] = ensemble_outputs(self._start, [part.cases[index]])
            progress(done, len(new))
        each = (vars(self._outputs[file]).values() for file in part.cases.files)
        return Outputs(*map(np.concatenate, zip(*each, strict=True)))

    def _train(self, part: Part, number: int) -> tuple[AttentionNetwork, Array]:
        options, validation = self._options, self._validation
        network, losses = trained_network(
            Examples(part.cases, part.sample.labels),
            Examples(validation.cases, validation.sample.labels) if validation else None,
            options.network,
            seed=options.seed + number,
            checkpoints=self._checkpoints,
            on_step=Progress(f"Training a network on {best_device().type}, step"),
            start=self._start[number % len(self._start)] if self._start else None,
        )
        # The fusion is fitted to the weights as the model file will hold them.
        for weight in network.parameters():
            weight.data = weight.data.half().float() if weight.ndim > 1 else weight.data
        return network, losses


def fitted_probe(outputs: Outputs, sample: Sample, seed: int) -> tuple[Array, Array]:
    """Fit a new last layer by ridge regression, and return it with each row's cross-validated score.

    The networks' own log-odds are not penalised, so that the layer starts from all that they have learned.
    """
    table = np.column_stack([np.ones(len(sample.labels)), outputs.log_odds, outputs.features])

    def probes(rows: Array) -> Array:
        """A column for each of RIDGES."""
        base, rest = table[rows, :2], np.column_stack([sample.labels[rows], table[rows, 2:]])
        explained = np.linalg.lstsq(base, rest, rcond=None)[0]
        residual = rest - base @ explained
        left, singular, right = np.linalg.svd(residual[:, 1:], full_matrices=False)
        ridges = RIDGES * max((singular**2).sum() / len(rows), 1e-12)
        weights = right.T @ ((singular * (residual[:, 0] @ left))[:, None] / (singular[:, None] ** 2 + ridges))
        return np.vstack([explained[:, :1] - explained[:, 1:] @ weights, weights])

    held_out = np.empty((len(table), len(RIDGES)))
    for fit, held in patient_folds(sample.labels, sample.patients, seed=seed):
        held_out[held] = table[held] @ probes(fit)
    best = ((held_out - sample.labels[:, None]) ** 2).sum(axis=0).argmin()
    return probes(np.arange(len(table)))[:, best], held_out[:, best]


def with_columns(sample: Sample, names: list[str], values: Array) -> Sample:
    return replace(sample, columns=sample.columns + names, table=np.hstack([sample.table, values]))
