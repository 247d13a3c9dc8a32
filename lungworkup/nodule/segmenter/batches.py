"""The segmenter's training batches, and their loss."""

from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from lungworkup.images.volume import Array
from lungworkup.networks.device import best_device, fastest_precision
from lungworkup.networks.losses import outline_loss
from lungworkup.nodule.segmenter.chest_samples import ChestSamples
from lungworkup.nodule.segmenter.nodule_samples import NoduleSamples, Sample
from lungworkup.nodule.segmenter.prompts import Prompt, network_input
from lungworkup.nodule.segmenter.simulated_prompts import flawed_outline, simulated_correction, simulated_line
from lungworkup.nodule.segmenter.windows import LARGE, SMALL

# What each window of a batch shows and is prompted with. Every batch has the same mix, which steadies batch norm.
MIXES = {
    SMALL: {
        "nodule": ["look", "look", "look", "click", "click", "click or line", "correction", "correction"],
        "chest": ["look", "look", "look", "click", "line", "correction", "correction", "miss", "none", "none"],
    },
    LARGE: {"nodule": ["click or line", "correction"], "chest": ["click or line", "correction", "none"]},
}
LARGE_EVERY = 5
SATELLITE_SHARE = 0.3
CERTAIN_LOGIT = 20
# A correction starts from an outline that is mostly right, so its loss is small.
CORRECTION_WEIGHT = 2.0


class Batches:
    """A batch depends only on the seed, the step and the network, so a resumed run sees the same batches."""

    def __init__(self, nodules: NoduleSamples | None, chests: ChestSamples | None, seed: int) -> None:
        self._nodules, self._chests, self._seed = nodules, chests, seed

    def loss(self, network: nn.Module, step: int) -> torch.Tensor:
        rng = np.random.default_rng([self._seed, step])
        size = LARGE if step % LARGE_EVERY == LARGE_EVERY - 1 else SMALL
        drawn = [
            (kind, self._sample(source, kind, size, rng)) for source, kinds in MIXES[size].items() for kind in kinds
        ]
        samples = [sample for _, sample in drawn]
        prompts = [_first_prompt(kind, sample, rng) for kind, sample in drawn]
        flawed = [n for n, (kind, sample) in enumerate(drawn) if kind == "correction" and sample.mask.any()]
        for n, logits in zip(flawed, _own_logits(network, [samples[n] for n in flawed]), strict=True):
            outline = flawed_outline(logits, samples[n].mask, samples[n].hu, rng)
            prompts[n] = replace(prompts[n], correction=simulated_correction(outline, samples[n].mask, rng))
        return _loss(_logits(network, samples, prompts), samples, prompts)

    def _sample(self, source: str, kind: str, size: int, rng: Generator) -> Sample:
        is_close_up = kind not in ("look", "miss") or size == LARGE
        if self._nodules and (source == "nodule" or not self._chests):
            return self._nodules.draw(size, rng, close_up=is_close_up)
        assert self._chests
        draw = {"look": self._chests.first_look, "miss": self._chests.miss, "none": self._chests.unprompted}
        sample = draw.get(kind, self._chests.close_up)(size, rng)
        if self._nodules and kind != "none" and sample.mask.any() and rng.random() < SATELLITE_SHARE:
            return self._nodules.with_neighbour(sample, rng)
        return sample


def _first_prompt(kind: str, sample: Sample, rng: Generator) -> Prompt:
    if sample.mask.any() and (kind == "line" or (kind == "click or line" and rng.random() < 0.4)):
        line = simulated_line(sample.mask, rng)
        return Prompt(line.mean(axis=0), line)
    return Prompt(sample.click)


def _logits(network: nn.Module, samples: list[Sample], prompts: list[Prompt]) -> torch.Tensor:
    inputs = [network_input(s.hu, s.voxel_mm, prompt) for s, prompt in zip(samples, prompts, strict=True)]
    device = best_device()
    with fastest_precision(device):
        return network(torch.from_numpy(np.stack(inputs)).to(device, memory_format=torch.channels_last_3d)).float()


@torch.no_grad()
def _own_logits(network: nn.Module, samples: list[Sample]) -> list[Array]:
    """What the network makes of each click now, which the corrections then start from."""
    if not samples:
        return []
    was_training = network.training
    logits = _logits(network.eval(), samples, [Prompt(sample.click) for sample in samples])
    network.train(was_training)
    return list(logits[:, 0].cpu().numpy())


def _loss(logits: torch.Tensor, samples: list[Sample], prompts: list[Prompt]) -> torch.Tensor:
    """Score each outline. A correction can change only its own side of the outline, and answers only for that."""
    losses = []
    for own, sample, prompt in zip(logits[:, None], samples, prompts, strict=True):
        target, weight = torch.from_numpy(sample.mask).to(own.device), 1.0
        if correction := prompt.correction:
            outline = torch.from_numpy(correction.outline).to(own.device)
            is_fixed, weight = outline == correction.include, CORRECTION_WEIGHT
            own = torch.where(is_fixed, CERTAIN_LOGIT if correction.include else -CERTAIN_LOGIT, own)
            target = torch.where(is_fixed, outline, target)
        losses.append(weight * outline_loss(own, target.float()[None, None]))
    return torch.stack(losses).mean()
