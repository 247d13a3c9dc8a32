"""Two U-Nets in cascade: one searches at 2 mm, and one outlines at 1 mm with the first one's output."""

import torch
from torch import Tensor, nn

from lungworkup.bone.network.unet import UNet
from lungworkup.schema.bone import ARCHITECTURES

CHANNELS = (16, 32, 64, 96)
# The side of a window, in voxels: over a whole scan, and in training and around a small lesion.
WINDOW, SMALL_WINDOW = 48, 40
COARSE_MM, FINE_MM = 2.0, 1.0
CLICK_SIGMA_MM = 2.5


class Cascade(nn.Module):
    """Both U-Nets. The paper's single-stage comparisons have no `coarse`, and search with `fine`.

    `fine` gives two logits a voxel: whether it is within the outline, and whether that outline is a lesion at all.
    """

    def __init__(self, architecture: str) -> None:
        super().__init__()
        self.architecture, design = architecture, ARCHITECTURES[architecture]
        self.coarse = UNet(2, 1, CHANNELS, design.excitation, design.upsampling) if design.cascaded else None
        self.fine = UNet(4, 2, CHANNELS, design.excitation, design.upsampling)


def intensity_channels(hu: Tensor) -> Tensor:
    """Two channels: all densities, and the narrow range in which marrow differs from tumour."""
    return torch.cat([hu.clamp(-1000, 1500) / 500, (hu.clamp(-100, 400) - 100) / 125], dim=1)


def click_channel(clicks: Tensor, shape: tuple[int, ...]) -> Tensor:
    """A spot at each window's voxel in `clicks`, where a reader says that there is a lesion."""
    z, y, x = (
        torch.exp(-0.5 * ((torch.arange(length, device=clicks.device) - clicks[:, axis, None]) / CLICK_SIGMA_MM) ** 2)
        for axis, length in enumerate(shape)
    )
    return 3 * z[:, None, :, None, None] * y[:, None, None, :, None] * x[:, None, None, None, :]
