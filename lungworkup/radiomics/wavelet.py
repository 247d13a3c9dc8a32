"""The stationary wavelet transform, at a region's voxels only."""

from collections.abc import Iterator

import numpy as np
import pywt

from lungworkup.images.volume import Array
from lungworkup.radiomics.region import Region, shifted
from lungworkup.radiomics.settings import ImageType


def wavelet_bands(region: Region, own: ImageType) -> Iterator[Array]:
    """Yield the region's values in each level's bands of detail, and then in the last approximation.

    A band's letters stand for the last array axis first. As in PyRadiomics, a level filters the approximation of the
    one before it with the same wavelet, which is not widened.
    """
    levels, reach = own.start_level + own.level, pywt.Wavelet(own.wavelet).dec_len // 2
    window = list(region.box)
    for axis in own.axes:
        start, stop = window[axis].start - levels * (reach - 1), window[axis].stop + levels * reach
        # The transform wraps around the image, so near one edge it needs the other.
        length = region.image.shape[axis]
        window[axis] = slice(start, stop) if start >= 0 and stop <= length else slice(0, length)
    voxels = region.image[tuple(window)]
    voxels = np.pad(voxels, [(0, length % 2) for length in voxels.shape], "wrap")
    box = shifted(region.box, [-side.start for side in window])
    for level in range(levels):
        (bands,) = pywt.swtn(voxels, own.wavelet, level=1, axes=own.axes[::-1])
        voxels = bands.pop("a" * len(own.axes))
        if level >= own.start_level:
            yield from (bands.pop(band)[box][region.inside] for band in sorted(bands))
    yield voxels[box][region.inside]
