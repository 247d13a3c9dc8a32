"""The network and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lungworkup.risk.fusion.attention.presets import Architecture

MEAN_HU, SPREAD_HU = -400, 750
STEEPNESS, MIDPOINT = 100, 0.4
# The paper's 0.1 goes wholly to the other class, and torch spreads its figure over both.
LABEL_SMOOTHING = 0.2


class AttentionNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels = architecture.channels
        blocks = zip(channels[:-1], channels[1:], architecture.strides, architecture.depths, strict=True)
        self.body = nn.Sequential(_layer(1, channels[0], 3), *(_Block(*block) for block in blocks))
        self.head = nn.Linear(channels[-1], 2)
        for module in self.modules():
            # On the meta device, where a file's network is built, this would import a second of torch's compiler.
            if isinstance(module, nn.Conv3d | nn.Linear) and not module.weight.is_meta:
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")

    def forward(self, hu: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Give both classes' logits, the deep features and both classes' activation maps, from patches in HU."""
        image = ((hu[:, None] - MEAN_HU) / SPREAD_HU).clamp(-1, 1)
        maps = self.body(image.contiguous(memory_format=torch.channels_last_3d))
        # In bfloat16, a probability would move in steps.
        with torch.autocast(hu.device.type, enabled=False):
            features = maps.float().mean(dim=(2, 3, 4))
            activation = torch.einsum("bczyx,kc->bkzyx", maps.float(), self.head.weight).relu()
            return self.head(features), features, activation


def scaled_to_one(activation: Tensor) -> Tensor:
    low, high = (extreme(activation, dim=(-3, -2, -1), keepdim=True) for extreme in (torch.amin, torch.amax))
    return (activation - low) / (high - low + 1e-6)


def attention_loss(logits: Tensor, activation: Tensor, labels: Tensor, masks: Tensor, weight: float) -> Tensor:
    error = functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)
    return error + weight * guidance_loss(activation, labels, masks)


def guidance_loss(activation: Tensor, labels: Tensor, masks: Tensor) -> Tensor:
    """Measure how far the activation map of each patch's own class is from its mask."""
    own = activation[torch.arange(len(labels)), labels, None]
    attention = scaled_to_one(functional.interpolate(own, masks.shape[1:], mode="trilinear"))[:, 0]
    return functional.mse_loss(torch.sigmoid(STEEPNESS * (attention - MIDPOINT)), masks)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, depth: int) -> None:
        super().__init__()
        self.down = _layer(inputs, outputs, stride, stride)
        self.rest = nn.Sequential(*(_layer(outputs, outputs, 3) for _ in range(depth)))

    def forward(self, maps: Tensor) -> Tensor:
        maps = self.down(maps)
        return maps + self.rest(maps) if self.rest else maps


def _layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))
