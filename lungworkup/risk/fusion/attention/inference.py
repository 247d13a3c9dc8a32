"""What trained networks make of patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from lungworkup.images.volume import Array
from lungworkup.risk.fusion.attention.network import AttentionNetwork, scaled_to_one

# Between them, these mirror each axis as often as they leave it.
MIRRORS = ((), (-3, -2, -1), (-1,), (-3, -2))
VIEWS = 2
VOXELS_AT_ONCE = 3_000_000


class Patches(Protocol):
    """A sequence of patches, each of which holds an image in HU and then its mask."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Outputs:
    """A row per patch. `attention` is the map of the likelier class, from 0 to 1, at the last block's resolution."""

    log_odds: Array
    features: Array
    attention: Array


@torch.inference_mode()
def outputs_of(network: AttentionNetwork, patches: Patches, *, views: int = len(MIRRORS)) -> Outputs:
    """Run a network on mirrored views and average them, in float32 so that every machine gives the same."""
    device, mirrors = network.head.weight.device, MIRRORS[:views]
    together = max(VOXELS_AT_ONCE // (views * patches[0][0].size), 1)
    parts = []
    for start in range(0, len(patches), together):
        images = np.stack([patches[index][0] for index in range(start, min(start + together, len(patches)))])
        hu = torch.from_numpy(images).to(device).float()
        logits, features, maps = (
            output.unflatten(0, (views, -1)) for output in network(torch.cat([hu.flip(axes) for axes in mirrors]))
        )
        maps = torch.stack([own.flip(axes) for own, axes in zip(maps, mirrors, strict=True)]).sum(0)
        logits = logits.mean(0)
        attention = scaled_to_one(maps[torch.arange(len(hu)), logits.argmax(1)])
        parts.append([part.cpu().numpy() for part in (logits[:, 1] - logits[:, 0], features.mean(0), attention)])
    return Outputs(*map(np.concatenate, zip(*parts, strict=True)))


def ensemble_outputs(networks: Sequence[AttentionNetwork], patches: Patches) -> Outputs:
    """Average the networks' log-odds and attention, and put their deep features side by side."""
    outputs = [outputs_of(network, patches, views=VIEWS) for network in networks]
    return Outputs(
        np.mean([output.log_odds for output in outputs], axis=0, dtype=float),
        np.hstack([output.features for output in outputs]),
        np.mean([output.attention for output in outputs], axis=0),
    )


def network_score(outputs: Outputs, probe: Array | None) -> Array:
    """Give the networks' log-odds, or what a `probe` makes of them. It has a constant, and then their weights."""
    if probe is None:
        return outputs.log_odds
    return probe[0] + probe[1] * outputs.log_odds + outputs.features @ probe[2:]
