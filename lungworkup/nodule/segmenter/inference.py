"""A trained segmenter, ready to run."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from lungworkup.images.volume import Array
from lungworkup.model_file import Card, kept_until_changed
from lungworkup.networks.device import best_device, has_native_bfloat16
from lungworkup.networks.weights import read_model, weights_of
from lungworkup.nodule.segmenter.frozen import FrozenNetwork
from lungworkup.nodule.segmenter.windows import network_input
from lungworkup.schema.errors import InputError

KIND = "segmenter"
BUNDLED = Path(__file__).with_name("segmenter.safetensors")
# Between them, these mirror each axis as often as they leave it.
MIRRORS = ((), (-3, -2, -1), (-1,), (-3, -2))
SMALLEST_WINDOW = 8
MISFIT = "The weights in {} do not fit the segmenter's network."


def read_network(path: str | Path) -> tuple[nn.Module, Card]:
    """To train further."""
    from lungworkup.nodule.segmenter.network import new_network  # MONAI, only when it is needed

    weights, card = read_model(path, KIND)
    network = new_network()
    if any(name not in weights or weights[name].shape != own.shape for name, own in weights_of(network).items()):
        raise InputError(MISFIT.format(path))
    network.load_state_dict(weights, strict=False)
    return network, card


class Segmenter:
    def __init__(self, path: str | Path = BUNDLED) -> None:
        weights, self.card = read_model(path, KIND)
        self._device = best_device()
        self._dtype = torch.bfloat16 if has_native_bfloat16(self._device) else torch.float32
        try:
            self._network = FrozenNetwork(weights, self._device, self._dtype)
            self.logits(np.zeros((SMALLEST_WINDOW,) * 3), np.zeros(3), views=1)
        except (KeyError, RuntimeError) as error:
            raise InputError(MISFIT.format(path)) from error

    @torch.inference_mode()
    def logits(self, hu: Array, click: Array, *, views: int) -> Array:
        """High inside the clicked nodule, averaged over mirrored views of the window."""
        window, mirrors = torch.from_numpy(network_input(hu, click)), MIRRORS[:views]
        batch = torch.stack([window.flip(axes) for axes in mirrors])
        outputs = self._network(batch.to(self._device, self._dtype, memory_format=torch.channels_last_3d)).float().cpu()
        return np.mean([output[0].flip(axes).numpy() for output, axes in zip(outputs, mirrors, strict=True)], axis=0)


def load_segmenter(path: str | Path | None = None) -> Segmenter:
    return _kept(path or BUNDLED)


_kept = kept_until_changed(Segmenter)
