"""One level of the stationary wavelet transform, at a region's voxels only."""

import numpy as np
import pywt

from lungworkup.images.volume import Array
from lungworkup.radiomics.names import BANDS
from lungworkup.radiomics.region import Region


def wavelet_bands(region: Region, wavelet: str) -> list[Array]:
    """In the order of `BANDS`, whose letters stand for the last array axis first."""
    taps = pywt.Wavelet(wavelet).dec_len
    before, after = taps // 2 - 1, taps // 2
    indices = []
    for side, length in zip(region.box, region.image.shape, strict=True):
        wanted = np.arange(side.start - before, side.stop + after + (side.stop - side.start + taps - 1) % 2)
        # The image is periodic, after one of odd length has gained a copy of its first voxel.
        indices.append(wanted % (length + length % 2) % length)
    (bands,) = pywt.swtn(region.image[np.ix_(*indices)], wavelet, level=1, axes=(2, 1, 0))
    box = tuple(slice(before, before + length) for length in region.inside.shape)
    return [bands[band.replace("L", "a").replace("H", "d")][box][region.inside] for band in BANDS]
