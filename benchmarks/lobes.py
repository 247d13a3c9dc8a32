"""The proposed lobe against a lobe mask, at random points of the lungs.

python -m benchmarks.lobes CORPUS/series/LIDC-IDRI-0009
"""

import sys
import time
from pathlib import Path

import numpy as np

from lungworkup import read_ct
from lungworkup.anatomy.lobes import lobe_at
from lungworkup.anatomy.lungs import lungs_of
from lungworkup.follow_up.counterpart import centre_of
from lungworkup.images.read import read_segments
from lungworkup.rules.assess import NEAR_FISSURE_MM

LOBE_LABELS, POINTS = range(4, 9), 5000


def main(folder: Path) -> None:
    scan = read_ct(folder / "CT")
    masks = [segment.mask for segment in read_segments(folder / "lobes.nrrd", scan) if segment.label in LOBE_LABELS]
    masks.sort(key=lambda mask: centre_of(mask)[0])
    (lower, *front), left = (sorted(side, key=lambda mask: -centre_of(mask)[1]) for side in (masks[:3], masks[3:]))
    front.sort(key=lambda mask: -centre_of(mask)[2])
    lobes = dict(zip(("RLL", "RUL", "RML", "LLL", "LUL"), [lower, *front, *left], strict=True))
    rng, total = np.random.default_rng(0), sum(np.count_nonzero(mask.array) for mask in masks)
    lungs_of(scan)
    start = time.process_time()
    for side in ("left", "right"):
        lobe_at(scan, np.zeros(3), side)
    print(f"Both lungs' fissures: {time.process_time() - start:.2f} s of CPU")
    results = []
    for name, mask in lobes.items():
        voxels = np.argwhere(mask.array)
        points = mask.to_physical(voxels[rng.integers(len(voxels), size=POINTS * len(voxels) // total)])
        found = [lobe_at(scan, point, "left" if name[0] == "L" else "right") or ("", 0) for point in points]
        results += (own := [(lobe == name, mm < NEAR_FISSURE_MM) for lobe, mm in found])
        print(f"{name}: {np.mean(own, axis=0)[0]:.1%}")
    is_right, is_flagged = np.transpose(results)
    print(
        f"All: {is_right.mean():.1%}; {is_flagged.mean():.0%} are flagged; the rest {is_right[~is_flagged].mean():.1%}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
