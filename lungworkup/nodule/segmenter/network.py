"""The segmenter's architecture."""

from monai.networks.nets import DynUNet
from torch import nn

from lungworkup.nodule.segmenter.prompts import INPUT_CHANNELS

CHANNELS = (16, 32, 64, 96)


def new_network() -> nn.Module:
    levels = len(CHANNELS)
    network = DynUNet(
        spatial_dims=3,
        in_channels=INPUT_CHANNELS,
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
