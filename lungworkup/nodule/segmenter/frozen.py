"""The trained network's forward pass in plain torch, since importing MONAI takes longer than all the rest of a case."""

import torch
from torch import Tensor
from torch.nn.functional import conv3d, conv_transpose3d
from torch.nn.utils.fusion import fuse_conv_bn_weights

from lungworkup.networks.weights import Weights

# DynUNet's names for its blocks, and the epsilon of its batch norms.
DOWN = ("input_block", "downsamples.0", "downsamples.1", "bottleneck")
UP = ("upsamples.0", "upsamples.1", "upsamples.2")
EPSILON = 1e-5


class FrozenNetwork:
    """Gives exactly what `network.new_network` gives once its batch norms are folded into its convolutions."""

    def __init__(self, weights: Weights, device: torch.device, dtype: torch.dtype) -> None:
        def placed(value: Tensor) -> Tensor:
            layout = torch.channels_last_3d if value.ndim == 5 else torch.preserve_format
            return value.detach().to(device, dtype, memory_format=layout)

        def block(name: str) -> list[tuple[Tensor, Tensor]]:
            return [(placed(kernel), placed(bias)) for kernel, bias in (_folded(weights, name, n) for n in (1, 2))]

        self._down = [block(name) for name in DOWN]
        self._up = [(placed(weights[f"{name}.transp_conv.conv.weight"]), block(f"{name}.conv_block")) for name in UP]
        self._kernel, self._bias = (placed(weights[f"output_block.conv.conv.{name}"]) for name in ("weight", "bias"))

    def __call__(self, features: Tensor) -> Tensor:
        levels = []
        for level, block in enumerate(self._down):
            levels.append(features := _through(block, features, stride=2 if level else 1))
        for (kernel, block), skipped in zip(self._up, levels[-2::-1], strict=True):
            features = _through(block, torch.cat([conv_transpose3d(features, kernel, stride=2), skipped], dim=1))
        return conv3d(features, self._kernel, self._bias)


def _folded(weights: Weights, block: str, number: int) -> tuple[Tensor, Tensor]:
    mean, variance, scale, shift = (
        weights[f"{block}.norm{number}.{name}"].float() for name in ("running_mean", "running_var", "weight", "bias")
    )
    kernel = weights[f"{block}.conv{number}.conv.weight"].float()
    return fuse_conv_bn_weights(kernel, None, mean, variance, EPSILON, scale, shift)


def _through(block: list[tuple[Tensor, Tensor]], features: Tensor, stride: int = 1) -> Tensor:
    first, second = block
    return conv3d(conv3d(features, *first, stride, padding=1).relu_(), *second, padding=1).relu_()
