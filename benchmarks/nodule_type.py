"""The type against the LIDC readers' texture ratings, on `train` nodules with three or more readers.

python -m benchmarks.nodule_type CORPUS
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.lidc import rated_nodules
from lungworkup import NoNoduleError, measure_nodules
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.schema.measurements import SOLID, SOLID_THRESHOLD_HU


def main(corpus: Path) -> None:
    rng = np.random.default_rng(0)
    agreement: dict[tuple[str, str], list[bool]] = {}
    for nodule in rated_nodules("train", min_readers=3):
        is_solid = min(nodule.textures) == 5
        if not is_solid and nodule.texture > 3:
            continue
        ct, mask = nodule.crop(corpus)
        types = {"the readers' outline": measure(Scan(ct), Segment("", mask), SOLID_THRESHOLD_HU)["type"]}
        try:
            point = mask.to_physical(rng.choice(np.argwhere(mask.array)))
            types["a click"] = measure_nodules(Scan(ct), at=[point], pleura=False)[0]["type"]
        except NoNoduleError:
            types["a click"] = None
        for source, found in types.items():
            agrees = found is not None and (found == SOLID) == is_solid
            agreement.setdefault((source, "solid" if is_solid else "subsolid"), []).append(agrees)
    for (source, rating), agreed in sorted(agreement.items()):
        print(f"From {source}, rated {rating}: {sum(agreed)} of {len(agreed)} ({np.mean(agreed):.1%})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
