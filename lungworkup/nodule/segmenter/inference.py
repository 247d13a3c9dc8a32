"""A trained segmenter, ready to run."""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import pad

from lungworkup.images.volume import Array
from lungworkup.model_file import Card, kept_until_changed
from lungworkup.networks.device import best_device, has_native_bfloat16
from lungworkup.networks.weights import Weights, read_model, weights_of
from lungworkup.nodule.segmenter.frozen import FrozenNetwork
from lungworkup.nodule.segmenter.prompts import INPUT_CHANNELS, Prompt, network_input
from lungworkup.schema.errors import InputError

KIND = "segmenter"
BUNDLED = Path(__file__).with_name("segmenter.safetensors")
# The first two keep the patient upright, as the network has seen masses. All four mirror each axis twice.
MIRRORS = ((), (-1,), (-3, -2), (-3, -2, -1))
FIRST_KERNEL = "input_block.conv1.conv.weight"
SMALLEST_WINDOW = 8
MISFIT = "{} is damaged, or its weights do not fit the segmenter's network."


def read_network(path: str | Path) -> tuple[nn.Module, Card]:
    """Read a model as a network that can be trained further."""
    from lungworkup.nodule.segmenter.network import new_network  # MONAI, only when it is needed

    weights, card = _read_weights(path)
    network = new_network()
    if any(name not in weights or weights[name].shape != own.shape for name, own in weights_of(network).items()):
        raise InputError(MISFIT.format(path))
    network.load_state_dict(weights, strict=False)
    return network, card


def _read_weights(path: str | Path) -> tuple[Weights, Card]:
    """Format version 1 has two input channels. With zeros for the others, it gives what it always gave."""
    weights, card = read_model(path, KIND)
    if (kernel := weights.get(FIRST_KERNEL)) is None or kernel.ndim != 5:
        raise InputError(MISFIT.format(path))
    weights[FIRST_KERNEL] = pad(kernel, (0,) * 7 + (INPUT_CHANNELS - kernel.shape[1],))
    return weights, card


class Segmenter:
    def __init__(self, path: str | Path = BUNDLED) -> None:
        weights, self.card = _read_weights(path)
        self.knows_masses = bool(weights[FIRST_KERNEL][:, 2:].any())
        self._device = best_device()
        self._dtype = torch.bfloat16 if has_native_bfloat16(self._device) else torch.float32
        try:
            self._network = FrozenNetwork(weights, self._device, self._dtype)
            self.logits(np.zeros((SMALLEST_WINDOW,) * 3), 1, Prompt(), views=1)
        except (KeyError, RuntimeError) as error:
            raise InputError(MISFIT.format(path)) from error

    @torch.inference_mode()
    def logits(self, hu: Array, voxel_mm: float, prompt: Prompt, *, views: int) -> Array:
        """Score each voxel as inside the prompted tumour, averaged over mirrored views of the window."""
        window, mirrors = torch.from_numpy(network_input(hu, voxel_mm, prompt)), MIRRORS[:views]
        batch = torch.stack([window.flip(axes) for axes in mirrors])
        outputs = self._network(batch.to(self._device, self._dtype, memory_format=torch.channels_last_3d)).float().cpu()
        return np.mean([output[0].flip(axes).numpy() for output, axes in zip(outputs, mirrors, strict=True)], axis=0)


def load_segmenter(path: str | Path | None = None) -> Segmenter:
    return _kept(path or BUNDLED)


_kept = kept_until_changed(Segmenter)
