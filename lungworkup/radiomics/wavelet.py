"""The stationary wavelet transform, at a region's voxels only."""

from collections.abc import Collection, Iterator

import numpy as np
import pywt

from lungworkup.images.volume import Array
from lungworkup.radiomics.region import Region, shifted
from lungworkup.radiomics.settings import ImageType, band_name


def wavelet_bands(region: Region, own: ImageType, wanted: Collection[str]) -> Iterator[tuple[str, Array]]:
    """Yield the name of each wanted band, and the region's values in it.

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
    lowest = "L" * len(own.axes)
    for level in range(1 - own.start_level, own.level + 1):
        start = band_name(level, "")
        bands = {name.removeprefix(start) for name in wanted if name.startswith(start)}
        needed = bands | {lowest} if level < own.level else bands
        for band, filtered in _split(voxels, own.wavelet, own.axes[::-1], needed):
            if band == lowest:
                voxels = filtered
            if band in bands:
                yield start + band, filtered[box][region.inside]


def _split(
    voxels: Array, wavelet: str, axes: tuple[int, ...], bands: Collection[str], letters: str = ""
) -> Iterator[tuple[str, Array]]:
    """Filter one axis after another, and only towards the bands that are asked for."""
    if not any(band.startswith(letters) for band in bands):
        return
    if not axes:
        yield letters, voxels
        return
    (halves,) = pywt.swtn(voxels, wavelet, level=1, axes=axes[:1])
    for letter, key in ("L", "a"), ("H", "d"):
        yield from _split(halves.pop(key), wavelet, axes[1:], bands, letters + letter)
