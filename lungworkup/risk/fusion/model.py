"""A trained fused model: its file, and what it says of a nodule."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from scipy.special import expit

from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, read_arrays, refusing_damage, write_arrays
from lungworkup.networks.device import best_device
from lungworkup.networks.weights import as_stored, weights_of
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.fusion.attention.inference import outputs_of
from lungworkup.risk.fusion.attention.network import AttentionNetwork
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.features import COLUMNS, SIZES, Case, case_of, deep_columns
from lungworkup.risk.fusion.head import Head
from lungworkup.risk.fusion.out_of_distribution import cautions_for
from lungworkup.risk.fusion.preparation import PREPARATIONS
from lungworkup.schema.prediction import NETWORK, Attention, Prediction

KIND = "fusion"
MODEL_FILE = f"{KIND}.safetensors"
# Above the paper's, and small enough that a foreign card cannot ask for all the memory.
MAX_PATCH_MM, MAX_PATCH_VOXELS, MAX_ACTIVATIONS, MAX_LAYERS = 250, 3 * 10**6, 4 * 10**7, 100
VIEWS = 2


@dataclass(frozen=True, eq=False)
class FusionModel:
    card: Card
    architecture: Architecture
    networks: list[AttentionNetwork]
    head: Head

    def predict_nodule(self, scan: Scan, nodule: Nodule, site: str = "") -> Prediction:
        case = case_of(scan, nodule, self.card["preparation"], self.architecture, set(self.head.columns))
        return self.predict(case, scan.slice_thickness_mm, site)

    def predict(self, case: Case, slice_thickness_mm: float, site: str = "") -> Prediction:
        """Without a `site`, the one that the model was recalibrated for, if any."""
        features, attention = self.described(case)
        values = np.array([[features[name] for name in self.head.columns]], float)
        site_number = self.site_number(site)
        scaled = self.head.scaled(values, np.array([site_number]))[0]
        drivers: dict[str, float] = {}
        for name, change in zip(self.head.columns, self.head.form.drivers(scaled).tolist(), strict=True):
            # Near copies of one another, which share their effect.
            name = NETWORK if name.startswith("deep_") else "Size" if name in SIZES else name
            drivers[name] = drivers.get(name, 0) + change
        return Prediction(
            self.card["outcome"],
            float(expit(self.head.form(scaled))),
            self.card["threshold"],
            drivers,
            cautions_for(self.card, self.head, features, slice_thickness_mm, is_site_known=site_number >= 0),
            meaning=self.card["meaning"],
            attention=attention,
        )

    def described(self, case: Case) -> tuple[dict[str, float], Attention | None]:
        """The case's features with the networks' own. Deep features are used only where there is one network."""
        if not (outputs := [outputs_of(network, [case.patch], views=VIEWS) for network in self.networks]):
            return case.features, None
        deep = outputs[0].features[0].tolist()
        features = case.features | dict(zip(deep_columns(len(deep)), deep, strict=True))
        features[NETWORK] = fmean(output.log_odds[0] for output in outputs)
        return features, _attention(np.mean([output.attention[0] for output in outputs], axis=0), case)

    def site_number(self, site: str) -> int:
        name = site_key(site) or self.card["site"]
        return self.card["sites"].index(name) if name in self.card["sites"] else -1

    def write(self, path: Path) -> None:
        arrays = {
            f"{number}.{name}": array
            for number, network in enumerate(self.networks)
            for name, array in as_stored(weights_of(network)).items()
        }
        structure = {
            "architecture": asdict(self.architecture),
            "networks": len(self.networks),
            "columns": self.head.columns,
        }
        write_arrays(path, KIND, arrays | self.head.arrays(), self.card | structure)

    @classmethod
    def read(cls, path: str | Path) -> "FusionModel":
        arrays, card = read_arrays(path, KIND)
        with refusing_damage(path):
            architecture = Architecture(**{name: tuple(values) for name, values in card["architecture"].items()})
            _check_size(architecture, card["networks"])
            networks = [_network(architecture, arrays, f"{number}.") for number in range(card["networks"])]
            model = cls(card, architecture, networks, Head.from_arrays(list(card["columns"]), arrays))
            model._try_out()
        return model

    def _try_out(self) -> None:
        """A file that cannot score a made-up case is damaged. This also warms the networks up."""
        features = dict.fromkeys((name for group in COLUMNS.values() for name in group), 1.0)
        case = Case(features, np.zeros((2, *self.architecture.shape), np.int16), np.eye(4))
        found = self.predict(case, 1.0, *self.card["sites"][-1:])
        is_sound = 0 <= found.threshold <= 1 and 0 <= (found.probability or 0) <= 1 and self.head.is_plausible
        if not (
            is_sound and found.label.strip() and found.meaning.strip() and self.card["preparation"] in PREPARATIONS
        ):
            raise ValueError("the card does not make a model")


def site_key(site: str) -> str:
    return " ".join(site.casefold().split())


def _attention(coarse: Array, case: Case) -> Attention:
    steps = np.divide(case.patch.shape[1:], coarse.shape)
    to_patch = np.diag([*steps, 1])
    to_patch[:3, 3] = (steps - 1) / 2
    voxels = np.rint(100 * coarse / max(coarse.max(), 1e-6)).astype(int)
    return {"voxels": voxels.tolist(), "affine": (case.patch_affine @ to_patch).tolist()}


def _check_size(architecture: Architecture, networks: int) -> None:
    """Refuse a card whose networks would take more time or memory than any real ones."""
    shape, channels = architecture.shape, architecture.channels
    strides, depths = architecture.strides, architecture.depths
    is_sound = (
        len(shape) == len(architecture.spacing_mm) == 3
        and all(isinstance(count, int) for count in (networks, *shape, *channels, *strides, *depths))
        and min(*shape, *channels, *strides) > 0
        and min(networks, *depths) >= 0
        and networks * (len(depths) + sum(depths)) <= MAX_LAYERS
        and all(0.1 <= spacing <= 5 for spacing in architecture.spacing_mm)
        and max(np.multiply(shape, architecture.spacing_mm)) <= MAX_PATCH_MM
        and math.prod(shape) <= MAX_PATCH_VOXELS
    )
    if not is_sound or max(math.prod(shape) / np.cumprod([1.0, *strides]) ** 3 * channels) > MAX_ACTIVATIONS:
        raise ValueError("the card does not make a network")


def _network(architecture: Architecture, arrays: dict[str, Array], prefix: str) -> AttentionNetwork:
    # Takes no memory until the file's own weights are found to fit.
    with torch.device("meta"):
        network = AttentionNetwork(architecture)
    weights = {name.removeprefix(prefix): torch.from_numpy(a) for name, a in arrays.items() if name.startswith(prefix)}
    network.load_state_dict(weights, assign=True)
    return network.float().to(best_device(), memory_format=torch.channels_last_3d).eval()  # type: ignore[call-overload]
