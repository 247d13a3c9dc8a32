"""Trains the bundled bone models on lesions that are synthesised while they train.

    python -m benchmarks.bone_starter CORPUS OUT {sites,lesions} [--from FILE] [--steps N]

From scratch it wants a GPU. `--from` refines a network, which one core can do. OUT keeps the labelled hosts, their
false alarms and a checkpoint. The context weights and the threshold then come from `benchmarks.bone_context`.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import nn

from benchmarks.bone_hosts import TRAIN, kept_host, patient_of
from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.network import sites
from lungworkup.bone.network.cascade import COARSE_MM, Cascade
from lungworkup.bone.network.fitting import FINE_TUNING, fit_windows
from lungworkup.bone.network.inference import BUNDLED, PLAIN_WEIGHTS, BoneModel, read_network
from lungworkup.bone.network.sampler import Case, dense_voxels
from lungworkup.bone.network.unet import UNet
from lungworkup.bone.synthesis import scans
from lungworkup.bone.synthesis.host import Host
from lungworkup.bone.training.train import PREPROCESSING
from lungworkup.images.regrid import nearest_along_axes, regridded
from lungworkup.images.volume import Array, Volume
from lungworkup.model_file import read_card
from lungworkup.networks.optimizer import optimizers_for
from lungworkup.networks.training import DEFAULT_CONFIG, Schedule
from lungworkup.networks.weights import read_model, weights_of, write_model
from lungworkup.runtime.progress import Step, progress_to
from lungworkup.schema.bone import ARCHITECTURES, BLASTIC, FULL, KIND, LYTIC, MIXED, SITES, SYNTHETIC_NOTE

# Real lesions of a few millimetres are often this faint, and also lie in thin bones.
SUBTLE = replace(scans.SMALL, radius_mm=(3, 6.5), conspicuity=(15, np.inf), depth_mm=3, forms=scans.FADING)
# Cloudy sclerosis also takes the small vertebrae near the neck, and parts of other bones.
CLOUDY = replace(scans.WHOLE_BODY, radius_mm=(8, 16), depth_mm=4.5, forms=scans.WHOLE_BODY.forms[:1], sites=SITES)
# Few vertebrae are diseased as a whole, so that such a one stands out from its neighbours.
COUNTS = {scans.WHOLE_BODY: 1, CLOUDY: 2, scans.DESTRUCTIVE: 2, scans.TYPICAL: 6, scans.SMALL: 3}
COUNTS |= {SUBTLE: 2, scans.FAINT: 1}
MIX = [group for group, count in COUNTS.items() for _ in range(count)]
BONE_PER_LESION_MM3, FEWEST_LESIONS = 33_000, len(MIX)
WINDOWS_PER_NEW_SCAN = 64
# How often a window is aimed at each kind. Lytic lesions are learned soonest.
AIMS = {LYTIC: 2, BLASTIC: 3, MIXED: 3}
ALARM_LOGIT, MOST_ALARMS, ALARM_SHARE = -1, 80, 0.7
# Sclerosis in a vertebra that could be real disease, so no window is aimed at it as normal. Model-labelled, in LPS.
DOUBTFUL = {"totalsegmentator": (10, -123, 396), "LIDC-IDRI-0004": (-26, 103, -195), "LIDC-IDRI-0006": (-7, 44, -110)}
DOUBTFUL_MM = 15
FROM_SCRATCH = {"sites": Schedule(1500, 5e-3, 16), "lesions": Schedule(12_000, 4e-3, 24)}
REFINING = {"sites": Schedule(800, 1.5e-3, 2), "lesions": Schedule(1500, 4e-4, 4)}
SCANS = (
    "20 patients: five of LIDC-IDRI (Armato SG III et al., doi:10.7937/K9/TCIA.2015.LO9QL9SX), nine of "
    "Soft-tissue-Sarcoma, and one each of TCGA-THCA, ACRIN-FLT-Breast, Lung-Fused-CT-Pathology, Pancreatic-CT-CBCT-SEG "
    "and SPIE-AAPM LUNGx, all from The Cancer Imaging Archive (CC BY), and TotalSegmentator's example (Apache-2.0)"
)
TISSUE = "tumour tissue from NSCLC Radiogenomics (Bakr S et al., doi:10.7937/K9/TCIA.2017.7hs46erv, CC BY 3.0)"
LESION_CARD = {
    "outcome": "Candidates: outlines of what looks like a synthetic bone lesion, with a score for ranking.",
    "caution": SYNTHETIC_NOTE,
    "training_data": f"Synthetic lesions, some of {TISSUE}, in {SCANS}. No real bone lesion, and no skull.",
    "labelled_by": "The lesion generator, within model-labelled skeletons",
    "preprocessing": PREPROCESSING,
    "synthetic": True,
    "architecture": FULL,
    "network": ARCHITECTURES[FULL].label,
    "score_weights": PLAIN_WEIGHTS | {"spot": 0},
    "threshold": 0.5,
    "case_model": None,
}
SITE_CARD = {
    "outcome": f"Whether a voxel is {', '.join(SITES)} or no bone.",
    "training_data": f"The skeletons of {SCANS}, with synthetic lesions, some of {TISSUE}. No skull.",
    "labelled_by": "Model-labelled: by rules from seed points, by an earlier version, and by TotalSegmentator",
    "preprocessing": f"HU clipped to {list(HU_RANGE)}; voxels of {sites.SITE_MM:g} mm.",
}


def false_alarms(host: Host, model: BoneModel, file: Path) -> Array:
    """Where the first stage suspects the untouched host most: LPS points with their logits, the highest first."""
    if not file.exists():
        grid = regridded(host.ct, COARSE_MM)
        near_bone = nearest_along_axes(host.depth_mm, grid) > -4
        logits = model.search(grid.array, near_bone)
        peaks = (logits == ndimage.maximum_filter(logits, 7)) & (logits > ALARM_LOGIT)
        alarms = np.column_stack([grid.to_physical(np.argwhere(peaks)), logits[peaks]])
        np.save(file, alarms[np.argsort(-alarms[:, 3])[:MOST_ALARMS]])
    alarms = np.load(file)
    return alarms[np.linalg.norm(alarms[:, :3] - DOUBTFUL.get(file.stem, np.inf), axis=1) > DOUBTFUL_MM]


def with_lesions(host: Host, rng: Generator) -> tuple[Volume, list[scans.SyntheticLesion]]:
    ct = host.ct.with_array(host.ct.array.copy())
    count = max(round(host.bone_mm3 / BONE_PER_LESION_MM3), FEWEST_LESIONS)
    if rng.random() < 0.5:
        scans.vary_marrow(host, ct, rng)
    scans.add_mimics(host, ct, count, rng)
    return ct, scans.add_lesions(host, ct, sorted(MIX * (round(count / len(MIX))), key=MIX.index), rng)


class Stream:
    """A case for each host, listed more often the more bone it has. `refresh` gives one new lesions."""

    def __init__(self, hosts: Sequence[Host], alarms: Sequence[Array] | None, seed: int) -> None:
        self._hosts, self._alarms, self._rng = hosts, alarms, np.random.default_rng(seed)
        self._owners = [n for n, host in enumerate(hosts) for _ in range(1 + 2 * (host.bone_mm3 > 600_000))]
        self.lesions_made = 0
        cases = [self._case(number) for number in range(len(hosts))]
        self.cases = [cases[owner] for owner in self._owners]

    def refresh(self) -> None:
        case = self._case(number := self._rng.choice(self._owners))
        self.cases[:] = [case if owner == number else old for owner, old in zip(self._owners, self.cases, strict=True)]

    def _case(self, number: int) -> Case:
        host, rng = self._hosts[number], self._rng
        ct, lesions = with_lesions(host, rng)
        self.lesions_made += len(lesions)
        voxels = [np.argwhere(each.mask.array) + ct.nearest_voxel(each.mask.affine[:3, 3]) for each in lesions]
        labels = nearest_along_axes(host.skeleton, ct) if self._alarms is None else np.zeros(ct.shape, np.uint8)
        for lesion, own in zip(lesions, voxels, strict=True):
            labels[tuple(own.T)] = SITES.index(lesion.site) + 1 if self._alarms is None else 1
        aims = [own for lesion, own in zip(lesions, voxels, strict=True) for _ in range(AIMS[lesion.form.kind])]
        normal = dense_voxels(host.ct.array, rng, 2000)
        if self._alarms is not None and len(alarms := self._alarms[number]):
            weights = alarms[:, 3].clip(max=4) - ALARM_LOGIT + 0.3
            mined = rng.choice(alarms, round(len(normal) * ALARM_SHARE / (1 - ALARM_SHARE)), p=weights / weights.sum())
            normal = np.vstack([normal, ct.nearest_voxel(mined[:, :3])])
        return Case(torch.from_numpy(ct.array), torch.from_numpy(labels), ct.spacing, aims, normal)


def _beyond_the_first_level(network: nn.Module) -> list[torch.optim.Optimizer]:
    """The first level's filters are general and cost a quarter of a step, so refining leaves them as they are."""
    unets = [each for each in network.modules() if isinstance(each, UNet)]
    for unet in unets:
        unet.down[0].requires_grad_(False)
    return optimizers_for(nn.ModuleList(part for unet in unets for part in (unet.down[1:], unet.up, unet.head)))


def _with_a_pelvis(path: Path) -> UNet:
    """The site network of 0.2.0 has no output for the pelvis, so that one starts as the scapula's."""
    weights, network = read_model(path, sites.KIND)[0], sites.new_site_network()
    outputs = [n if n < len(weights["head.bias"]) else 1 + SITES.index("scapula") for n in range(1 + len(SITES))]
    network.load_state_dict(weights | {name: weights[name][outputs] for name in ("head.weight", "head.bias")})
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("network", choices=list(REFINING))
    parser.add_argument("--from", dest="start", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seed", type=int, default=3)
    options = parser.parse_args()
    out, start, is_cascade = options.out, options.start, options.network == "lesions"
    (out / "hosts").mkdir(parents=True, exist_ok=True)
    schedule = (REFINING if start else FROM_SCRATCH)[options.network].overridden(steps=options.steps, seed=options.seed)
    config = replace(FINE_TUNING, optimizers=_beyond_the_first_level) if start else DEFAULT_CONFIG
    hosts = [kept_host(options.corpus, path, out / "hosts") for path in TRAIN]
    torch.manual_seed(0)
    network: nn.Module
    if is_cascade:
        network, miner = read_network(start)[0] if start else Cascade(FULL), BoneModel(start or BUNDLED)
        files = [out / f"{patient_of(path)}.npy" for path in TRAIN]
        alarms = [false_alarms(host, miner, file) for host, file in zip(hosts, files, strict=True)]
    else:
        network, alarms = _with_a_pelvis(start) if start else sites.new_site_network(), None
    stream = Stream(hosts, alarms, schedule.seed)

    def on_step(step: Step) -> None:
        if step.done * schedule.batch_size % WINDOWS_PER_NEW_SCAN < schedule.batch_size:
            print(f"{step}, {stream.lesions_made} lesions made")
            stream.refresh()

    path, kind, card = (BUNDLED, KIND, LESION_CARD) if is_cascade else (sites.BUNDLED, sites.KIND, SITE_CARD)
    with progress_to(on_step):
        fit_windows(network, stream.cases, schedule, out / f"{path.stem}.pt", kind, config)
    training = {"patients": len(hosts), "lesions": stream.lesions_made, **vars(schedule)}
    training |= {"started_from": start and read_card(start)["training"]}
    write_model(out / path.name, kind, weights_of(network), card | {"training": training})


if __name__ == "__main__":
    main()
