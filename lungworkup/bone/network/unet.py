"""One 3D U-Net, with spatial squeeze-and-excitation (Roy et al.) and global attention upsampling (Li et al.)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from monai.networks.blocks import Convolution
from torch import Tensor, nn
from torch.nn.functional import conv3d, interpolate
from torch.nn.utils.fusion import fuse_conv_bn_eval


class SpatialExcitation(nn.Module):
    """Weighs each voxel by what all of its channels say."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv3d(channels, 1, 1)

    def forward(self, features: Tensor) -> Tensor:
        # The weight is computed for every channel, since a CPU takes longer to broadcast one over them.
        weight, bias = (self.squeeze.get_parameter(name) for name in ("weight", "bias"))
        alike = [0] * features.shape[1]
        return features * conv3d(features, weight[alike], bias[alike]).sigmoid_()


class AttentionUp(nn.Module):
    """The whole window's deep features choose which of the shallow channels matter."""

    def __init__(self, shallow: int, deep: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose3d(deep, shallow, 2, 2)
        self.gate = nn.Linear(deep, shallow)
        self.merge = _convolution(shallow, shallow)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        gate = torch.sigmoid(self.gate(deep.mean(dim=(2, 3, 4))))[..., None, None, None]
        # Broadcasting whole rows is ten times quicker than broadcasting single voxels.
        gate = gate.expand(-1, -1, 1, 1, shallow.shape[-1]).contiguous(memory_format=torch.channels_last_3d)
        return self.merge(torch.addcmul(self.up(deep), shallow, gate))


class PlainUp(nn.Module):
    def __init__(self, shallow: int, deep: int) -> None:
        super().__init__()
        self.up = nn.ConvTranspose3d(deep, shallow, 2, 2)
        self.merge = _convolution(2 * shallow, shallow)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        return self.merge(torch.cat([shallow, self.up(deep)], dim=1))


class ScoreUp(nn.Module):
    """A fully convolutional network has no decoder: it only adds up each level's projection."""

    def __init__(self, shallow: int, deep: int) -> None:
        super().__init__()
        self.project = nn.Conv3d(deep, shallow, 1)

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        return shallow + interpolate(self.project(deep), scale_factor=2, mode="trilinear")


UPSAMPLING = {"attention": AttentionUp, "plain": PlainUp, "fcn": ScoreUp}


class UNet(nn.Module):
    def __init__(self, inputs: int, outputs: int, channels: Sequence[int], excitation: bool, upsampling: str) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(
                _convolution(before, after, stride=2 if level else 1),
                _convolution(after, after),
                SpatialExcitation(after) if excitation else nn.Identity(),
            )
            for level, (before, after) in enumerate(pairwise([inputs, *channels]))
        )
        self.up = nn.ModuleList(UPSAMPLING[upsampling](*pair) for pair in reversed(list(pairwise(channels))))
        self.head = nn.Conv3d(channels[0], outputs, 1)
        # Few voxels are lesion, and starting from that prior saves the first few hundred steps.
        nn.init.constant_(self.get_parameter("head.bias"), -4)

    def forward(self, features: Tensor) -> Tensor:
        features, levels = features.contiguous(memory_format=torch.channels_last_3d), []
        for block in self.down:
            levels.append(features := block(features))
        for block, shallow in zip(self.up, levels[-2::-1], strict=True):
            features = block(shallow, features)
        return self.head(features)


def fold_batch_norms(network: nn.Module) -> None:
    for block in [block for block in network.eval().modules() if isinstance(block, Convolution)]:
        block.conv = fuse_conv_bn_eval(block[0], block.get_submodule("adn.N"))  # type: ignore[type-var, arg-type]
        block.adn = nn.ReLU(inplace=True)


def _convolution(before: int, after: int, stride: int = 1) -> nn.Module:
    return Convolution(3, before, after, stride, norm="batch", act=("relu", {"inplace": True}), bias=False)
