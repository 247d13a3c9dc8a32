"""pictologics' nearest equivalent of the default set, timed for radiomics_speed in a Python of its own.

Reads the path of an .npz on each line of its input, and answers with the CPU seconds.
"""

import sys
import time
from itertools import product
from typing import Any

import numpy as np
from pictologics import Image, features, filters, preprocessing

SPACING = (0.7, 0.7, 1.0)
MARGIN_VOXELS, BIN_WIDTH = 5, 25


def extract(hu: Any, inside: Any, spacing: tuple[float, ...]) -> None:
    """Cropped first, which is quicker than its own pipeline."""
    used = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    margins = np.ceil(MARGIN_VOXELS * np.divide(SPACING, spacing)).astype(int)
    box = tuple(slice(max(at[0] - n, 0), at[-1] + n + 1) for at, n in zip(used, margins, strict=True))
    image = preprocessing.resample_image(Image(hu[box].astype(float), spacing, (0, 0, 0)), SPACING, "cubic").array
    mask = preprocessing.resample_image(Image(inside[box].astype(np.uint8), spacing, (0, 0, 0)), SPACING, "nearest")
    features.calculate_morphology_features(mask)
    images = [image, *(filters.laplacian_of_gaussian(image, sigma, SPACING) for sigma in (1.0, 2.0, 3.0, 4.0))]
    images += [filters.wavelet_transform(image, "coif1", 1, "".join(band)) for band in product("LH", repeat=3)]
    chosen = mask.array > 0
    for filtered in images:
        values = filtered[chosen]
        lowest = values.min() // BIN_WIDTH * BIN_WIDTH
        levels = preprocessing.discretise_image(filtered, "FBS", mask.array, bin_width=BIN_WIDTH, min_val=lowest)
        features.calculate_intensity_features(values)
        features.calculate_intensity_histogram_features(levels[chosen])
        families = ("glcm", "glrlm", "glszm", "ngtdm", "ngldm")
        features.calculate_all_texture_features(levels, mask.array, int(levels[chosen].max()), families=families)


def main() -> None:
    for line in sys.stdin:
        with np.load(line.strip()) as case:
            arguments = case["hu"], case["inside"], tuple(case["spacing"].tolist())
        start = time.process_time()
        extract(*arguments)
        print(time.process_time() - start, flush=True)


if __name__ == "__main__":
    main()
