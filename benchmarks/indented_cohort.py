"""A generated cohort whose label is whether the nodule's tag indents the pleura."""

from pathlib import Path

import numpy as np

from benchmarks.pleura_phantoms import Scene, Wall, render
from lungworkup.images.files import write_volume
from lungworkup.runtime.csv_file import write_rows


def write_indented_cohort(folder: Path, count: int, seed: int = 0) -> Path:
    """Write scans whose size, density and gap vary alike in both outcomes. `shuffled` is the label in random order."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, (label, shuffled) in enumerate(zip(labels, rng.permutation(labels), strict=True)):
        radius, gap, depth = rng.uniform(4, 7), rng.uniform(8, 10), label * rng.uniform(3, 4.5)
        tag = np.array([[0, 0, depth - 0.3], [0, 0, gap + 1]]), rng.uniform(1.2, 1.8)
        wall = Wall(tent_depth_mm=depth, tent_radius_mm=rng.uniform(5, 7))
        ct, mask = render(Scene(wall, np.array([0, 0, gap + radius]), radius, rng.uniform(-60, 50), [tag]), rng, 1.0)
        write_volume(ct, folder / f"{number}.nrrd")
        write_volume(mask.with_array(mask.array.astype(np.uint8)), folder / f"{number}-mask.nrrd")
        site = "AB"[number // 2 % 2]
        rows.append([f"P{number}", f"{number}.nrrd", f"{number}-mask.nrrd", site, label, shuffled, radius > 5.5])
    write_rows(folder / "cohort.csv", ["case", "ct", "mask", "site", "indented", "shuffled", "large"], rows)
    return folder / "cohort.csv"
