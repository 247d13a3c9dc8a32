"""Trains the bundled bone models on lesions that are synthesised while they train.

    python -m benchmarks.bone_starter CORPUS OUT [--from FILE]

From scratch it wants a GPU and about 14 cores. `--from` refines a cascade, which one core can do.
The threshold comes from `benchmarks.bone_accuracy CORPUS validation`.
"""

import argparse
import multiprocessing
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from benchmarks.bone_skeletons import labelled_skeleton
from lungworkup.anatomy.skeleton import HU_RANGE
from lungworkup.bone.network import sites
from lungworkup.bone.network.cascade import WINDOW, Cascade
from lungworkup.bone.network.fitting import FINE_TUNING, fit_windows
from lungworkup.bone.network.inference import BUNDLED, read_network
from lungworkup.bone.network.sampler import Case, dense_voxels
from lungworkup.bone.synthesis.host import Host
from lungworkup.bone.synthesis.scans import SMALL, TYPICAL, add_lesions, add_mimics, vary_marrow
from lungworkup.bone.training.train import PREPROCESSING
from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.read import read_ct
from lungworkup.images.regrid import nearest_along_axes, regridded
from lungworkup.images.volume import Array, Volume
from lungworkup.networks.device import best_device
from lungworkup.networks.training import DEFAULT_CONFIG, Schedule, TrainConfig
from lungworkup.networks.weights import weights_of, write_model
from lungworkup.runtime.progress import Step, progress_to
from lungworkup.schema.bone import ARCHITECTURES, FULL, KIND, SITES, SYNTHETIC_NOTE

TRAIN = tuple(f"LIDC-IDRI-{number}" for number in ("0004", "0006", "0008", "0293", "0306"))
VALIDATION = "LIDC-IDRI-0028"
LESIONS_PER_SCAN, MIMICS_PER_SCAN = (25, 80), 60
SCANS_AT_ONCE, WINDOWS_PER_NEW_SCAN = 40, 24
# How often a window is aimed at each kind. Lytic lesions are learned soonest.
AIMS = {"lytic": 1, "blastic": 3, "mixed": 3}
SITE_SCHEDULE = Schedule(steps=900, learning_rate=5e-3, batch_size=16, seed=0)
LESION_SCHEDULE = Schedule(steps=7000, learning_rate=4e-3, batch_size=24, seed=0)
REFINING_SCHEDULE = Schedule(steps=8400, learning_rate=3e-4, batch_size=2, seed=2)
SCANS = (
    "five chest scans of LIDC-IDRI (Armato SG III et al., The Cancer Imaging Archive, "
    "doi:10.7937/K9/TCIA.2015.LO9QL9SX, CC BY 3.0)"
)
LESION_CARD = {
    "outcome": "Candidates: outlines of what looks like a synthetic bone lesion, with a score for ranking.",
    "caution": SYNTHETIC_NOTE,
    "training_data": f"Synthetic lytic, blastic and mixed lesions in {SCANS}. No real lesion, and no pelvis.",
    "labelled_by": "The lesion generator, within model-labelled skeletons",
    "preprocessing": PREPROCESSING,
    "synthetic": True,
    "architecture": FULL,
    "network": ARCHITECTURES[FULL].label,
    "threshold": 0.79,
    "case_model": None,
}
SITE_CARD = {
    "outcome": f"Whether a voxel of a chest scan is {', '.join(sites.NAMED)} or no bone.",
    "training_data": f"The skeletons of {SCANS}, with synthetic lesions.",
    "labelled_by": "Model-labelled: a watershed from seed points",
    "preprocessing": f"HU clipped to {list(HU_RANGE)}; windows of {WINDOW} voxels a side, at {sites.SITE_MM:g} mm.",
}

_hosts: list[Host] = []


@dataclass(frozen=True)
class Variant:
    """How a synthetic scan differs from its host, which is far less to send between processes."""

    host: int
    changed: Array
    values: Array
    lesions: list[Array]
    sites: list[int]
    kinds: list[str]


def as_trained_on(ct: Volume, skeleton: Volume) -> Volume:
    ct = ct.around(crop_to_bbox(skeleton), 18)
    ct = regridded(ct, np.maximum(ct.spacing, [1.25, 1, 1]), HU_RANGE)
    return ct.with_array(np.rint(ct.array).astype(np.int16))


def _variant(seed: int) -> Variant:
    rng, number = np.random.default_rng(seed), seed % len(_hosts)
    host = _hosts[number]
    ct = host.ct.with_array(host.ct.array.copy())
    if rng.random() < 0.75:
        vary_marrow(host, ct, rng)
    add_mimics(host, ct, int(rng.integers(MIMICS_PER_SCAN)), rng)
    lesions = add_lesions(host, ct, [TYPICAL, TYPICAL, SMALL] * int(rng.integers(*LESIONS_PER_SCAN) / 3), rng)
    changed = np.flatnonzero(ct.array != host.ct.array).astype(np.int32)
    voxels = [np.argwhere(each.mask.array) + ct.nearest_voxel(each.mask.affine[:3, 3]) for each in lesions]
    site_labels, kinds = [SITES.index(each.site) + 1 for each in lesions], [each.kind for each in lesions]
    return Variant(number, changed, ct.array.ravel()[changed], voxels, site_labels, kinds)


class Stream:
    """A list of cases in which the oldest gives way whenever a process has made a new one."""

    def __init__(self, hosts: Sequence[Host], skeletons: Sequence[Volume], first_seed: int, processes: int) -> None:
        _hosts[:] = hosts
        self._pool = multiprocessing.get_context("fork").Pool(processes)
        self._waiting = [self._pool.apply_async(_variant, [first_seed + n]) for n in range(2 * processes)]
        self._next_seed, self._device = first_seed + len(self._waiting), best_device()
        self._hu = [torch.from_numpy(host.ct.array).to(self._device) for host in hosts]
        self._sites = [
            torch.from_numpy(nearest_along_axes(skeleton, host.ct)).to(self._device)
            for host, skeleton in zip(hosts, skeletons, strict=True)
        ]
        self._dense = [dense_voxels(host.ct.array, np.random.default_rng(0)) for host in hosts]
        self.lesion_cases: list[Case] = []
        self.site_cases: list[Case] = []
        self.lesions_made = 0
        for _ in range(max(processes, len(hosts))):
            self.refresh(wait=True)

    def refresh(self, *, wait: bool = False) -> None:
        with suppress(multiprocessing.TimeoutError):
            self._add(self._waiting[0].get(None if wait else 0))
            self._waiting = [*self._waiting[1:], self._pool.apply_async(_variant, [self._next_seed])]
            self._next_seed += 1

    def close(self) -> None:
        self._pool.terminate()

    def _add(self, variant: Variant) -> None:
        def sent(array: Array) -> torch.Tensor:
            return torch.from_numpy(array).to(self._device)

        hu, site_labels = self._hu[variant.host].clone(), self._sites[variant.host].clone()
        hu.view(-1)[sent(variant.changed)] = sent(variant.values)
        mask, voxels = torch.zeros_like(site_labels), tuple(sent(np.concatenate(variant.lesions).T))
        mask[voxels] = 1
        site_labels[voxels] = sent(np.repeat(variant.sites, list(map(len, variant.lesions))).astype(np.uint8))
        aims = [lesion for lesion, kind in zip(variant.lesions, variant.kinds, strict=True) for _ in range(AIMS[kind])]
        for cases, labels in ((self.lesion_cases, mask), (self.site_cases, site_labels)):
            cases.append(Case(hu, labels, _hosts[variant.host].ct.spacing, aims, self._dense[variant.host]))
            del cases[:-SCANS_AT_ONCE]
        self.lesions_made += len(variant.lesions)


def train(network: torch.nn.Module, stream: Stream, schedule: Schedule, config: TrainConfig, out: Path) -> None:
    is_cascade = isinstance(network, Cascade)
    cases, kind = (stream.lesion_cases, KIND) if is_cascade else (stream.site_cases, sites.KIND)
    path = out / (BUNDLED if is_cascade else sites.BUNDLED).name

    def on_step(step: Step) -> None:
        if step.done * schedule.batch_size % WINDOWS_PER_NEW_SCAN < schedule.batch_size:
            stream.refresh()
            print(f"{step}, {stream.lesions_made} lesions made")

    with progress_to(on_step):
        fit_windows(network, cases, schedule, path.with_suffix(".pt"), kind, config)
    training = {"patients": len(_hosts), "lesions": stream.lesions_made, **vars(schedule)}
    card = (LESION_CARD if is_cascade else SITE_CARD) | {"training": training}
    write_model(path, kind, weights_of(network), card)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--from", dest="start", type=Path)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    hosts, skeletons = [], []
    for patient in TRAIN:
        ct = read_ct(options.corpus / "series" / patient / "CT").hu
        skeletons.append(skeleton := labelled_skeleton(ct, patient))
        hosts.append(Host(as_trained_on(ct, skeleton), skeleton))
    # Refining gets lesions that a run from scratch has not seen.
    stream = Stream(hosts, skeletons, 10**6 if options.start else 0, max((os.cpu_count() or 1) - 3, 1))
    torch.manual_seed(0)
    if options.start:
        train(read_network(options.start)[0], stream, REFINING_SCHEDULE, FINE_TUNING, options.out)
    else:
        train(sites.new_site_network(), stream, SITE_SCHEDULE, DEFAULT_CONFIG, options.out)
        train(Cascade(FULL), stream, LESION_SCHEDULE, DEFAULT_CONFIG, options.out)
    stream.close()


if __name__ == "__main__":
    main()
