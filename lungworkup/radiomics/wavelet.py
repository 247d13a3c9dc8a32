"""One level of the stationary wavelet transform, at a region's voxels only."""

import numpy as np
import pywt

from lungworkup.images.volume import Array
from lungworkup.radiomics.names import BANDS
from lungworkup.radiomics.region import Region, shifted


def wavelet_bands(region: Region, wavelet: str) -> list[Array]:
    """Return the region's values in each of `BANDS`, whose letters stand for the last array axis first."""
    reach = pywt.Wavelet(wavelet).dec_len // 2
    window = []
    for side, length in zip(region.box, region.image.shape, strict=True):
        # The transform wraps around the image, so near one edge it needs the other.
        is_clear = side.start >= reach - 1 and side.stop + reach <= length
        window.append(slice(side.start - reach + 1, side.stop + reach) if is_clear else slice(0, length))
    voxels = region.image[tuple(window)]
    even = np.pad(voxels, [(0, length % 2) for length in voxels.shape], "wrap")
    (bands,) = pywt.swtn(even, wavelet, level=1, axes=(2, 1, 0))
    box = shifted(region.box, [-side.start for side in window])
    return [bands[band.replace("L", "a").replace("H", "d")][box][region.inside] for band in BANDS]
