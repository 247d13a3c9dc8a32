"""The architecture and its loss."""

import torch
from monai.losses import DiceLoss
from monai.networks.nets import DynUNet
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

CHANNELS = (16, 32, 64, 96)


def new_network() -> nn.Module:
    levels = len(CHANNELS)
    network = DynUNet(
        spatial_dims=3,
        in_channels=2,
        out_channels=1,
        kernel_size=[3] * levels,
        strides=[1] + [2] * (levels - 1),
        upsample_kernel_size=[2] * (levels - 1),
        filters=CHANNELS,
        norm_name="batch",
        act_name=("relu", {"inplace": True}),
    )
    # Few voxels are nodule, and starting from that prior saves the first few hundred steps.
    nn.init.constant_(network.get_parameter("output_block.conv.conv.bias"), -4)
    return network


def outline_loss(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Dice per window, smoothed so that an empty outline is also worth getting right."""
    dice = DiceLoss(sigmoid=True, smooth_nr=10, smooth_dr=10)(logits, masks)
    return dice + 5 * binary_cross_entropy_with_logits(logits, masks)
