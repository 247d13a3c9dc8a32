"""The loss of both stages on one batch. The second learns most where the first is wrong."""

import torch
from monai.losses import DiceLoss
from torch import Tensor
from torch.nn.functional import avg_pool3d, binary_cross_entropy_with_logits, max_pool3d, pad, softplus

from lungworkup.bone.network.augment import enlarged
from lungworkup.bone.network.cascade import SMALL_WINDOW, Cascade, click_channel, intensity_channels
from lungworkup.bone.network.sampler import SIDE, Batch
from lungworkup.networks.device import fastest_precision
from lungworkup.networks.losses import outline_loss

CLICKED_SHARE = 0.2
# Of the windows that are cut for a lesion, those that also give the second stage their worst false alarm.
ALARM_SHARE = 0.3
JITTER = 6
FALSE_OUTLINE_WEIGHT = 2


def cascade_loss(network: Cascade, batch: Batch) -> Tensor:
    """Both stages' loss. A window gives the second stage a crop at its lesion, at its worst false alarm, or both."""
    device, size = batch.hu.device, len(batch.hu)
    share = avg_pool3d(batch.labels, 2)
    focus, on_lesion = _focus_on_lesion(share, batch)
    coarse_hu = avg_pool3d(batch.hu, 2)
    if network.coarse:
        with fastest_precision(device):
            logits = network.coarse(intensity_channels(coarse_hu)).float()
        loss, alarms = _search_loss(logits, share), logits.detach()
        # On new patients the first stage is less sure and less right than on its training scans.
        trust, shift = torch.rand(2, size, 1, 1, 1, 1, device=device)
        hint = torch.sigmoid(alarms * (0.6 + 0.4 * trust) + 3.5 * shift - 1)
    else:
        loss, alarms, hint = torch.zeros((), device=device), 10.0 * (coarse_hu > 150), torch.zeros_like(share)
    alarms = alarms - 100 * pad(_dilated(share)[..., 2:-2, 2:-2, 2:-2], (2,) * 6, value=1)
    used = torch.cat([on_lesion, ~on_lesion | (torch.rand(size, device=device) < ALARM_SHARE)])
    focus = torch.cat([focus, _fine_voxel_of_peak(alarms + 0.7 * torch.randn_like(alarms))])

    start = (focus - SMALL_WINDOW // 2 + torch.randint_like(focus, -JITTER, JITTER + 1)).clamp(0, SIDE - SMALL_WINDOW)
    hint = enlarged(hint, SIDE, align_corners=False)
    hu, masks, hint = (_crop_windows(windows, start) for windows in (batch.hu, batch.labels, hint))
    clicked = pad(on_lesion & (torch.rand(size, device=device) < CLICKED_SHARE), (0, size)).view(-1, 1, 1, 1, 1)
    inputs = torch.cat(
        [intensity_channels(hu), hint * ~clicked, click_channel(focus - start, hu.shape[2:]) * clicked], dim=1
    )
    with fastest_precision(device):
        outlines, verdicts = network.fine(inputs[used]).float().split(1, dim=1)
    masks = (masks[used] > 0.5).float()
    suspected = (outlines.detach().sigmoid() + 0.3 * hint[used]) * (1 - _dilated(masks))
    return loss + 2 * outline_loss(outlines, masks) + _verdict_loss(verdicts, masks, suspected)


def _search_loss(logits: Tensor, share: Tensor) -> Tensor:
    """The first stage's loss, in which a voxel of a small lesion counts for more than one of a large lesion."""
    target = (1.6 * share).clamp(max=1)
    crowding = target
    for size in ((9, 1, 1), (1, 9, 1), (1, 1, 9)):
        crowding = avg_pool3d(crowding, size, 1, [length // 2 for length in size])
    weights = 1 - target + 0.6 * target / (crowding + 0.01) ** 0.7
    cross_entropy = binary_cross_entropy_with_logits(logits, target, weights)
    return 25 * cross_entropy + 0.5 * DiceLoss(sigmoid=True, smooth_nr=5, smooth_dr=5)(logits, target)


def _verdict_loss(verdicts: Tensor, masks: Tensor, suspected: Tensor) -> Tensor:
    """A loss in which a false outline weighs like a missed lesion whatever its size, as it does not in Dice."""
    axes = (1, 2, 3, 4)
    missed, false = (
        (softplus(sign * verdicts) * weights).sum(axes) / (weights.sum(axes) + 60)
        for sign, weights in ((-1, masks), (1, suspected * (suspected > 0.1)))
    )
    return (missed + FALSE_OUTLINE_WEIGHT * false).mean()


def _dilated(masks: Tensor) -> Tensor:
    for size in ((5, 1, 1), (1, 5, 1), (1, 1, 5)):
        masks = max_pool3d(masks, size, 1, [length // 2 for length in size])
    return masks.ceil()


def _focus_on_lesion(share: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Moves each window's focus to the nearest lesion voxel, since warping shifts the lesion a little."""
    nearness = click_channel(batch.focus.float() / 2, share.shape[2:]) * (share > 0.5)
    found = batch.on_lesion & (nearness.amax(dim=(1, 2, 3, 4)) > 0.01)
    return torch.where(found[:, None], _fine_voxel_of_peak(nearness), batch.focus.long()), found


def _fine_voxel_of_peak(values: Tensor) -> Tensor:
    peak = values.flatten(1).argmax(dim=1)
    return 2 * torch.stack([peak // SMALL_WINDOW**2, peak // SMALL_WINDOW % SMALL_WINDOW, peak % SMALL_WINDOW], dim=1)


def _crop_windows(windows: Tensor, start: Tensor) -> Tensor:
    z, y, x = (start[:, :, None] + torch.arange(SMALL_WINDOW, device=start.device)).unbind(1)
    each = torch.arange(len(start), device=start.device).view(-1, 1, 1, 1) % len(windows)
    return windows[each, 0, z[:, :, None, None], y[:, None, :, None], x[:, None, None, :]][:, None]
