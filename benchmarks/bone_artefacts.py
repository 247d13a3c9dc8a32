"""Whether a small classifier can tell synthetic tumour from a scan's own soft tissue by the grain of its noise.

    python -m benchmarks.bone_artefacts CORPUS OUT

A real lytic lesion has the noise of the tissue around it, so an AUC near 0.5 is wanted. As a check on the classifier,
the same lesions are also made with half of their noise. OUT keeps the labelled hosts.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import ndimage, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from benchmarks.bone_hosts import TRAIN, kept_host
from lungworkup.bone.synthesis.host import Host, Patch
from lungworkup.images.volume import Array

HOSTS, PLACES, CUBE = (*TRAIN[:6], TRAIN[8], TRAIN[10]), 40, (3, 7, 7)


def grain(cube: Array) -> list[float]:
    """The strength, tails and correlations of what is left without slow changes."""
    noise = cube - ndimage.gaussian_filter(cube, 1.5)
    correlations = [np.mean(noise * np.roll(noise, lag, axis)) / noise.var() for axis in range(3) for lag in (1, 2)]
    return [float(np.log(noise.std())), float(stats.kurtosis(noise, axis=None)), *correlations]


def pairs(host: Host, rng: Generator) -> list[list[list[float]]]:
    """For cubes of muscle beside a bone: their own grain, that of tumour put there, and that with half the noise."""
    points = np.concatenate(list(host.points.values()))
    found: list[list[list[float]]] = []
    for centre in rng.choice(points, 40 * PLACES) + rng.normal(0, 10, (40 * PLACES, 3)):
        box = tuple(
            slice(max(at - n // 2, 0), at + n // 2 + 1)
            for at, n in zip(host.ct.nearest_voxel(centre), CUBE, strict=True)
        )
        own = host.ct.array[box].astype(np.float32)
        if len(found) == PLACES or own.shape != CUBE or np.abs(ndimage.gaussian_filter(own, 1) - 45).max() > 35:
            continue
        patch = Patch(host, host.ct, centre, 20, rng)
        tumour = patch.tumour_hu()
        within = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, patch.box, strict=True))
        made = patch.scanned(np.zeros_like(tumour), tumour)[within]
        found.append([grain(own), grain(made), grain((made + patch.as_sliced(tumour)[within]) / 2)])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    (options.out / "hosts").mkdir(parents=True, exist_ok=True)
    by_host = [
        pairs(kept_host(options.corpus, path, options.out / "hosts"), np.random.default_rng(0)) for path in HOSTS
    ]
    own, *made = np.array([pair for each in by_host for pair in each]).swapaxes(0, 1)
    hosts, is_made = np.tile(np.repeat(range(len(HOSTS)), list(map(len, by_host))), 2), np.repeat([0, 1], len(own))
    forest = RandomForestClassifier(60, min_samples_leaf=3, random_state=0)
    for name, features in zip(("as made", "with half the noise"), made, strict=True):
        guesses = cross_val_predict(
            forest, np.vstack([own, features]), is_made, groups=hosts, cv=LeaveOneGroupOut(), method="predict_proba"
        )
        print(f"{len(own)} places, {name}: AUC {roc_auc_score(is_made, guesses[:, 1]):.2f}")


if __name__ == "__main__":
    main()
