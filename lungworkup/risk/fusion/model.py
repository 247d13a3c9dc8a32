"""A trained fused model: its file, and what it says of a nodule."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from scipy.special import expit

from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.model_file import Card, arrays_under, read_arrays, refusing_damage, write_arrays
from lungworkup.networks.device import best_device
from lungworkup.networks.weights import as_stored, weights_of
from lungworkup.nodule.measure import Nodule
from lungworkup.risk.fusion.attention.inference import ensemble_outputs, network_score
from lungworkup.risk.fusion.attention.network import AttentionNetwork
from lungworkup.risk.fusion.attention.presets import Architecture
from lungworkup.risk.fusion.clinical import clinical_features, feature_names
from lungworkup.risk.fusion.features import SIZES, Case, case_of, columns_by_group, deep_columns, with_pleural_features
from lungworkup.risk.fusion.head import Head
from lungworkup.risk.fusion.out_of_distribution import cautions_for
from lungworkup.risk.fusion.preparation import PREPARATIONS
from lungworkup.risk.fusion.radiomics import RadiomicsChoice
from lungworkup.risk.stated_facts import facts_taken, own_columns, values_for
from lungworkup.schema.errors import InputError
from lungworkup.schema.prediction import NETWORK, Attention, Prediction
from lungworkup.stats.variables import Variable, as_row

KIND = "fusion"
FUSED = "Fusion"
MODEL_FILE = f"{KIND}.safetensors"
# Above the paper's, and small enough that a foreign card cannot ask for all the memory.
MAX_PATCH_MM, MAX_PATCH_VOXELS, MAX_ACTIVATIONS, MAX_LAYERS = 250, 3 * 10**6, 4 * 10**7, 100


@dataclass(frozen=True, eq=False)
class FusionModel:
    """`head` gives the prediction, and `comparators` are the simpler models that its study compared it with.

    With a `probe`, the networks were trained on another outcome, and it turns their outputs into a score for this one.
    """

    card: Card
    architecture: Architecture
    networks: list[AttentionNetwork]
    head: Head
    comparators: Mapping[str, Head] = field(default_factory=dict)
    probe: Array | None = None

    @cached_property
    def clinical(self) -> list[Variable]:
        described = self.card.get("clinical", ())
        return [Variable(str(one["column"]), str(one["title"]), tuple(map(str, one["levels"]))) for one in described]

    @cached_property
    def radiomics(self) -> RadiomicsChoice:
        return RadiomicsChoice(**self.card.get("radiomics", {}))

    def look_at(self, scan: Scan, nodule: Nodule) -> Case:
        """Do the costly part of a prediction, which needs only the outline and the image."""
        wanted = set(self.head.columns)
        case = case_of(scan, nodule, self.card["preparation"], self.architecture, wanted, self.radiomics)
        return self.with_network_features(case) if self._uses_networks else case

    @property
    def _uses_networks(self) -> bool:
        return any(name == NETWORK or name.startswith("deep_") for name in self.head.columns)

    def predict_nodule(self, scan: Scan, nodule: Nodule, site: str = "", seen: Case | None = None) -> Prediction:
        """Predict for a measured nodule. Clinical variables come from its stated facts, and `seen` from `look_at`."""
        prediction = self._prediction(scan, nodule, site, seen)
        return replace(prediction, facts=facts_taken(self.clinical), own_columns=own_columns(self.clinical))

    def _prediction(self, scan: Scan, nodule: Nodule, site: str, seen: Case | None) -> Prediction:
        row = as_row(values_for(self.clinical, scan, nodule))
        unscored = Prediction(self.card["outcome"], None, self.card["threshold"], meaning=self.card["meaning"])
        if absent := [variable.title for variable in self.clinical if not row.header.has(variable.column)]:
            return replace(unscored, missing=f"This model also needs: {'; '.join(absent)}.")
        try:
            clinical = clinical_features(self.clinical, row)
        except InputError:
            return replace(unscored, missing="This model was trained on number codes for a fact that is a word.")
        case = with_pleural_features(seen, nodule) if seen else self.look_at(scan, nodule)
        return self.predict(replace(case, features=case.features | clinical), scan.slice_thickness_mm, site)

    def predict(self, case: Case, slice_thickness_mm: float, site: str = "") -> Prediction:
        """Predict from features and a patch. Without a `site`, that of the model's recalibration is used, if any."""
        case = self.with_network_features(case) if self._uses_networks else case
        site_number = self.site_number(site)
        scaled = _scaled(self.head, case, site_number)
        # Near copies of one another share their effect, and so do the levels of a category.
        shared = dict.fromkeys(SIZES, "Size") | {n: one.title for one in self.clinical for n in feature_names(one)}
        drivers: dict[str, float] = {}
        deviations: dict[str, float] = {}
        categories = {one.title for one in self.clinical if one.levels}
        for column, z, change in zip(self.head.columns, scaled, self.head.form.drivers(scaled).tolist(), strict=True):
            name = NETWORK if column.startswith("deep_") else shared.get(column, column)
            drivers[name] = drivers.get(name, 0) + change
            deviations[name] = 0 if name in categories else deviations.get(name, 0) + float(z)
        return Prediction(
            self.card["outcome"],
            float(expit(self.head.form(scaled))),
            self.card["threshold"],
            drivers,
            cautions_for(self.card, self.head, case.features, slice_thickness_mm, is_site_known=site_number >= 0),
            meaning=self.card["meaning"],
            attention=case.attention if self._uses_networks else None,
            deviations=deviations,
        )

    def compare(self, case: Case, site: str = "") -> dict[str, float]:
        """Give each comparator's probability."""
        case, number = self.with_network_features(case), self.site_number(site)
        return {name: float(expit(head.form(_scaled(head, case, number)))) for name, head in self.comparators.items()}

    def with_network_features(self, case: Case) -> Case:
        """Run the networks on the patch, unless that has been done."""
        if not self.networks or NETWORK in case.features:
            return case
        outputs = ensemble_outputs(self.networks, [case.patch])
        deep = outputs.features[0].tolist()
        features = dict(zip(deep_columns(len(deep)), deep, strict=True))
        features[NETWORK] = float(network_score(outputs, self.probe)[0])
        return replace(case, features=case.features | features, attention=_attention(outputs.attention[0], case))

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
            "comparator_columns": {name: head.columns for name, head in self.comparators.items()},
        }
        for number, head in enumerate(self.comparators.values()):
            arrays |= {f"comparator{number}.{name}": array for name, array in head.arrays().items()}
        if self.probe is not None:
            arrays["probe"] = self.probe
        write_arrays(path, KIND, arrays | self.head.arrays(), self.card | structure)

    @classmethod
    def read(cls, path: str | Path) -> "FusionModel":
        arrays, card = read_arrays(path, KIND)
        with refusing_damage(path):
            architecture = Architecture(**{name: tuple(values) for name, values in card["architecture"].items()})
            _check_size(architecture, card["networks"])
            networks = [_network(architecture, arrays, f"{number}.") for number in range(card["networks"])]
            comparators = {
                name: Head.from_arrays(list(columns), arrays_under(f"comparator{number}.", arrays))
                for number, (name, columns) in enumerate(card.get("comparator_columns", {}).items())
            }
            head = Head.from_arrays(list(card["columns"]), arrays)
            model = cls(card, architecture, networks, head, comparators, arrays.get("probe"))
            model._try_out()
        return model

    def _try_out(self) -> None:
        """Score a made-up case, which a damaged file fails to do. This also warms the networks up."""
        names = chain(*columns_by_group(self.radiomics).values(), *map(feature_names, self.clinical))
        features = dict.fromkeys(names, 1.0)
        case = self.with_network_features(Case(features, np.zeros((2, *self.architecture.shape), np.int16), np.eye(4)))
        self.compare(case)
        found = self.predict(case, 1.0, *self.card["sites"][-1:])
        is_sound = 0 <= found.threshold <= 1 and 0 <= (found.probability or 0) <= 1 and self.head.is_plausible
        if not (
            is_sound and found.label.strip() and found.meaning.strip() and self.card["preparation"] in PREPARATIONS
        ):
            raise ValueError("the card does not make a model")


def _scaled(head: Head, case: Case, site_number: int) -> Array:
    return head.scaled(np.array([[case.features[name] for name in head.columns]], float), np.array([site_number]))[0]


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
    weights = {name: torch.from_numpy(array) for name, array in arrays_under(prefix, arrays).items()}
    network.load_state_dict(weights, assign=True)
    return network.float().to(best_device(), memory_format=torch.channels_last_3d).eval()  # type: ignore[call-overload]
