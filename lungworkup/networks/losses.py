"""The loss of the networks that outline."""

import torch
from monai.losses import DiceLoss
from torch.nn.functional import binary_cross_entropy_with_logits


def outline_loss(logits: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Add cross-entropy to each window's Dice loss, which is smoothed so that an empty outline counts too."""
    dice = DiceLoss(sigmoid=True, smooth_nr=10, smooth_dr=10)(logits, masks)
    return dice + 5 * binary_cross_entropy_with_logits(logits, masks)
