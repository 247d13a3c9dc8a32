"""The pleural findings on phantoms whose geometry is known.

python -m benchmarks.pleura_accuracy
"""

from collections import defaultdict

import numpy as np

from benchmarks.pleura_phantoms import phantom
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Header, Scan
from lungworkup.images.volume import Volume
from lungworkup.nodule.measure import measure
from lungworkup.pleura.proposal import propose
from lungworkup.schema.measurements import PLEURAL_MEASUREMENTS, SOLID_THRESHOLD_HU
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.workup.pipeline import with_pleura

THIN_MM, THICK_MM = (0.6, 1.0, 1.25), (2.0, 2.5)
THIN_COUNT, THICK_COUNT = 264, 132


def findings(ct: Volume, mask: Volume, thickness_mm: float | None = None) -> PleuralFindings:
    scan = Scan(ct, Header(thickness_mm))
    nodule = measure(scan, Segment("", mask), SOLID_THRESHOLD_HU)
    pleura = with_pleura(nodule, propose(scan, nodule.segment)).pleura
    assert pleura
    return pleura


def is_right(name: str, found: float | str | None, true: float | str) -> bool:
    if isinstance(true, str) or not isinstance(found, float):
        return found == true
    tolerance = {"pleural_distance_mm": 0.5, "pif": 0.05, "attachment_distance_mm": max(1.5, 0.1 * true)}[name]
    return abs(found - true) <= tolerance


def outcomes(seeds: range, thicknesses: tuple[float, ...]) -> dict[str, list[bool]]:
    """Fissures are left out where the slices are too thick for them to be assessed."""
    results = defaultdict(list)
    for seed in seeds:
        case = phantom(seed, thicknesses[seed % len(thicknesses)])
        pleura = findings(case.ct, case.mask)
        if "fissure_relation" in case.truth and pleura["fissure_assessed"] != "yes" and thicknesses == THICK_MM:
            continue
        for name, true in case.truth.items():
            results[name].append(is_right(name, pleura[name], true))
        if case.truth.get("pif"):
            results["indented"].append(results["pif"][-1])
    return results


def main() -> None:
    thin, thick = outcomes(range(THIN_COUNT), THIN_MM), outcomes(range(1000, 1000 + THICK_COUNT), THICK_MM)
    print("| Finding | 0.6 to 1.25 mm | 2 to 2.5 mm |\n| --- | --- | --- |")
    for name in thin:
        label = PLEURAL_MEASUREMENTS[name].label if name in PLEURAL_MEASUREMENTS else "PIF, indented only"
        cells = [
            f"{sum(right)} of {len(right)} ({np.mean(right):.0%})" if right else "–"
            for right in (thin[name], thick[name])
        ]
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
