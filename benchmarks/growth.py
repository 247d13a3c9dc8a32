"""How well automatic outlines tell growth from none: LIDC crops, turned, shifted, with fresh noise, and doubled or not.

python -m benchmarks.growth CORPUS [--split test] [--count 60]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks.later_scan import NOISE_HU, TURN_DEGREES, grow
from benchmarks.lidc import rated_nodules
from lungworkup import NoNoduleError
from lungworkup.follow_up.counterpart import centre_of
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.nodule.change import change_since
from lungworkup.nodule.measure import measure
from lungworkup.schema.change import Change, kept
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.schema.results import Findings
from lungworkup.workup.outlines import outline_prompt
from lungworkup.workup.prompts import Click

DAYS, LARGEST_MM = 120, 20


def clicked(ct: Volume, point: Array) -> Findings:
    scan = Scan(ct)
    return measure(scan, outline_prompt(scan, Click(point.tolist())), SOLID_THRESHOLD_HU).findings


def again(ct: Volume, centre: Array, before: Findings, volume_ratio: float, rng: np.random.Generator) -> Change:
    later = ct.with_array(ct.array.astype(np.float32))
    if volume_ratio != 1:
        grow(later, centre, before["max_3d_diameter_mm"] / 2 + 2, volume_ratio)
    axis = rng.normal(size=3)
    turn = Rotation.from_rotvec(TURN_DEGREES * axis / np.linalg.norm(axis), degrees=True).as_matrix()
    points = centre + (later.to_physical(np.moveaxis(np.indices(ct.shape), 0, -1)) - centre) @ turn
    indices = np.moveaxis(later.to_index(points) + rng.uniform(-0.5, 0.5, 3), -1, 0)
    hu = ndimage.map_coordinates(later.array, indices, mode="nearest") + rng.normal(0, NOISE_HU, ct.shape)
    now = clicked(ct.with_array(hu), centre)
    return change_since({"days": DAYS, "values": kept(before), "why_not_compared": ""}, kept(now))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="train", choices=["train", "test"])
    parser.add_argument("--count", type=int, default=60)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    nodules = [one for one in rated_nodules(options.split, min_readers=3) if one.long_axis_mm <= LARGEST_MM]
    same, doubled, lost = [], [], 0
    for index in rng.permutation(len(nodules))[: options.count]:
        ct, mask = nodules[index].crop(options.corpus)
        try:
            before = clicked(ct, centre := centre_of(mask))
            changes = [again(ct, centre, before, ratio, rng) for ratio in (1, 2)]
        except NoNoduleError:
            lost += 1
        else:
            same.append(changes[0])
            doubled.append(changes[1])
    print(f"{len(same)} nodules up to {LARGEST_MM} mm; {lost} more could not be outlined each time")
    low, high = np.percentile([change["volume_change_percent"] for change in same], [2.5, 97.5])
    for name, changes in (("Unchanged", same), ("Doubled", doubled)):
        print(f"{name}: {dict(Counter(change['change'] for change in changes))}")
    print(f"Volume change of 95% of the unchanged: {low:+.0f}% to {high:+.0f}%")
    for column in ("volume_doubling_days", "mass_doubling_days"):
        errors = np.array([(change[column] or np.inf) / DAYS - 1 for change in doubled])
        bias, typical, within = np.median(errors), np.median(np.abs(errors)), np.mean(np.abs(errors) <= 0.15)
        print(f"{column}: bias {bias:+.0%}, median error {typical:.0%}, {within:.0%} within 15%")


if __name__ == "__main__":
    main()
