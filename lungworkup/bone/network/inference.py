"""A trained cascade, ready to run."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit

from lungworkup.bone.network.cascade import COARSE_MM, FINE_MM, WINDOW, Cascade, click_channel
from lungworkup.bone.network.windows import SlidingWindow
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, kept_until_changed, refusing_damage
from lungworkup.networks.weights import read_model
from lungworkup.schema.bone import KIND, note_on

BUNDLED = Path(__file__).with_name("bone.safetensors")
# For a model whose card has no `score_weights`. The verdict alone ranks small lesions too low.
PLAIN_WEIGHTS = {"outline": 2 / 3, "verdict": 1 / 3}


def read_network(path: str | Path) -> tuple[Cascade, Card]:
    weights, card = read_model(path, KIND)
    with refusing_damage(path):
        network = Cascade(card["architecture"])
        network.load_state_dict(weights)
    return network, card


class BoneModel:
    def __init__(self, path: str | Path = BUNDLED) -> None:
        network, self.card = read_network(path)
        with refusing_damage(path):
            self.threshold, self.note = float(self.card["threshold"]), note_on(self.card)
            self._weights = {name: float(w) for name, w in self.card.get("score_weights", PLAIN_WEIGHTS).items()}
        self._coarse, self._fine = network.coarse and SlidingWindow(network.coarse), SlidingWindow(network.fine)
        self.is_cascade = self._coarse is not None
        # A model whose score was not fitted to faint spots would list too many.
        self.weighs_spots = self.is_cascade and "spot" in self._weights
        self.search_mm = COARSE_MM if self.is_cascade else FINE_MM

    def score(self, evidence: Mapping[str, float]) -> float:
        """A candidate's score, which is logistic in its evidence."""
        terms = {**evidence, "constant": 1}
        return float(expit(sum(weight * terms[name] for name, weight in self._weights.items())))

    def search(self, hu: Array, where: Array) -> Array:
        """Logits, on a grid of `search_mm`."""
        if self._coarse:
            return self._coarse.logits(hu, where=where)[0]
        nothing = np.broadcast_to(np.float32(0), hu.shape)
        return self._fine.logits(hu, nothing, nothing, where=where)[0]

    def outline(self, hu: Array, hint: Array, click: Array | None = None, mirror: tuple[int, ...] = ()) -> Array:
        """The outline's and the verdict's logits at 1 mm, given the search's probabilities or a clicked voxel."""
        spot = np.zeros_like(hu) if click is None else click_channel(torch.tensor(click[None]), hu.shape)[0, 0].numpy()
        # Widespread disease is one suspect place, whose box is mostly lung.
        where = hint > 0.1 if click is None and max(hu.shape) > 2 * WINDOW else None
        inputs = hint * np.float32(self.is_cascade), spot.astype(np.float32)
        return self._fine.logits(hu, *inputs, where=where, mirror=mirror)

    def glances(self, windows: Iterable[Array], hint: Array) -> Iterator[Array]:
        """The outline's logits in each of many tiny windows."""
        return (logits[0] for logits in self._fine.logits_of_each(windows, hint, np.zeros_like(hint)))


def load_bone_model(path: str | Path | None = None) -> BoneModel:
    return _cached_model(path or BUNDLED)


_cached_model = kept_until_changed(BoneModel)
