"""A network's weights, to and from a model file."""

from pathlib import Path

import torch
from torch import nn

from lungworkup.images.volume import Array
from lungworkup.model_file import Card, read_arrays, write_arrays

Weights = dict[str, torch.Tensor]


def weights_of(network: nn.Module) -> Weights:
    """Each tensor once. A state dict repeats the layers that a network holds under two names."""
    return {name: value.detach() for name, value in (*network.named_parameters(), *network.named_buffers())}


def as_stored(weights: Weights) -> dict[str, Array]:
    """Half precision halves the file. Batch variances can overflow it, and vectors are small anyway."""
    return {name: (value.half() if value.ndim > 1 else value).cpu().numpy() for name, value in weights.items()}


def write_model(path: Path, kind: str, weights: Weights, card: Card) -> None:
    write_arrays(path, kind, as_stored(weights), card)


def read_model(path: str | Path, kind: str) -> tuple[Weights, Card]:
    arrays, card = read_arrays(path, kind)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}, card
