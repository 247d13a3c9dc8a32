"""A network's file: safetensors, with its card as JSON in the header. Data only, never pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from lungworkup.images.files import existing
from lungworkup.schema.errors import InputError

FORMAT_VERSION = 1
MAX_BYTES = 2 * 10**9

Card = dict[str, Any]
Weights = dict[str, torch.Tensor]


def weights_of(network: nn.Module) -> Weights:
    """Each tensor once. A state dict repeats the layers that a network holds under two names."""
    return {name: value.detach() for name, value in (*network.named_parameters(), *network.named_buffers())}


def write_model(path: Path, kind: str, weights: Weights, card: Card) -> None:
    # Half precision halves the file. Batch variances can overflow it, and vectors are small anyway.
    stored = {
        name: (value.half() if value.ndim > 1 else value).cpu().contiguous().clone() for name, value in weights.items()
    }
    card = {"format_version": FORMAT_VERSION, "kind": kind, **card}
    partial = path.with_suffix(".part")
    partial.write_bytes(save(stored, metadata={"card": json.dumps(card)}))
    partial.replace(path)
    path.with_suffix(".json").write_text(json.dumps(card, indent=2) + "\n", encoding="utf-8")


def read_model(path: str | Path, kind: str) -> tuple[Weights, Card]:
    if existing(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**9} GB for a model.")
    try:
        with safe_open(path, "pt") as file:
            card = json.loads((file.metadata() or {})["card"])
            weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        newer, found = card["format_version"] > FORMAT_VERSION, card["kind"]
    except (SafetensorError, KeyError, ValueError, TypeError, OSError) as error:
        raise InputError(f"{path} is not a LungWorkup model file.") from error
    if newer:
        raise InputError(f"{path} was made by a later version of LungWorkup, so update to use it.")
    if found != kind:
        raise InputError(f"{path} is a {found} model, and a {kind} is needed.")
    return weights, card
