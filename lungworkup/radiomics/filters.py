"""The images that features are taken from: a region's values under each of PyRadiomics' filters."""

import warnings
from collections.abc import Callable, Collection, Iterator

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array
from lungworkup.radiomics.laplacian import laplacian_of_gaussian
from lungworkup.radiomics.region import NotMeasurableError, Region
from lungworkup.radiomics.settings import ImageType, image_names
from lungworkup.radiomics.wavelet import wavelet_bands

# Each maps values to the same range, given the largest magnitude in the whole image.
INTENSITY_MAPS: dict[str, Callable[[Array, float], Array]] = {
    "Square": lambda values, top: (1 / np.sqrt(top) * values) ** 2,
    "SquareRoot": lambda values, top: np.sign(values) * np.sqrt(np.abs(values) * top),
    "Logarithm": lambda values, top: np.sign(values) * np.log(np.abs(values) + 1) * (top / np.log(top + 1)),
    "Exponential": lambda values, top: np.exp(np.log(top) / top * values),
}


def filtered(
    region: Region, kind: str, own: ImageType, wanted: Collection[str], reasons: dict[str, str]
) -> Iterator[tuple[str, Array]]:
    """Yield the name and values of each wanted image of one type. One that cannot be made is noted in `reasons`."""
    names = image_names(kind, own)
    if not any(name in wanted for name in names):
        return
    if kind == "Wavelet":
        yield from wavelet_bands(region, own, wanted)
        return
    for name, index in {name: index for index, name in enumerate(names) if name in wanted}.items():
        try:
            yield name, laplacian_of_gaussian(region, own.sigma[index]) if kind == "LoG" else _image(region, kind, own)
        except NotMeasurableError as error:
            reasons[f"{name}_"] = str(error)


def _image(region: Region, kind: str, own: ImageType) -> Array:
    if kind == "Original":
        return region.values
    if kind == "Gradient":
        near = region.cropped(1)
        return near.values_of(sitk.GradientMagnitude(near.as_itk(), own.gradient_use_spacing))
    if kind == "LBP2D":
        return _local_binary_pattern(region, own)
    top = max(float(region.image.max()), -float(region.image.min()))
    if top == 0 and kind != "SquareRoot":
        raise NotMeasurableError("the image is 0 everywhere")
    return INTENSITY_MAPS[kind](region.values.astype(float), top)


def _local_binary_pattern(region: Region, own: ImageType) -> Array:
    """Code whole planes, because rounding in a plane's coordinates decides ties. The codes have the image's type."""
    from skimage.feature import local_binary_pattern

    box, axis = list(region.box), own.force_2d_dimension
    box[0], box[axis] = box[axis], box[0]
    with warnings.catch_warnings(action="ignore"):  # of floating-point images, and of the cast
        planes = [
            local_binary_pattern(plane, own.lbp_2d_samples, own.lbp_2d_radius, own.lbp_2d_method)[box[1], box[2]]
            for plane in region.image.swapaxes(0, axis)[box[0]].astype(float)
        ]
        codes = np.array(planes).swapaxes(0, axis)[region.inside].astype(region.image.dtype)
    if np.isnan(codes).any():
        raise NotMeasurableError("the local variance is not defined where the image is flat")
    return codes
