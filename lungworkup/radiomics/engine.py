"""From an image and a mask to the value of every column."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array, Box
from lungworkup.radiomics.first_order import first_order
from lungworkup.radiomics.glcm import glcm
from lungworkup.radiomics.grey_levels import GreyLevels, discretised
from lungworkup.radiomics.laplacian import laplacian_of_gaussian
from lungworkup.radiomics.ngtdm import ngtdm
from lungworkup.radiomics.preparation import normalized, resampled, resegmented
from lungworkup.radiomics.region import NotMeasurableError, Region, shifted
from lungworkup.radiomics.settings import Settings, image_names
from lungworkup.radiomics.shape import shape
from lungworkup.radiomics.size_matrices import gldm, glrlm, glszm
from lungworkup.radiomics.wavelet import wavelet_bands
from lungworkup.schema.errors import InputError

# Images are taken together while they hold no more voxels than this, which bounds the memory for a mass.
BATCH_VOXELS = 400_000


@dataclass
class Extraction:
    """A region's values, in the order of the columns. `reasons` explain NaNs, by how their columns' names start."""

    values: list[float]
    reasons: dict[str, str] = field(default_factory=dict)
    diagnostics: dict[str, object] = field(default_factory=dict)


class Engine:
    def __init__(self, image: sitk.Image, settings: Settings) -> None:
        self._image, self._settings = normalized(image, settings), settings

    def extract(self, box: Box, inside: Array) -> Extraction:
        """Compute every column for `inside`, a mask on `box` of the image's array."""
        settings = self._settings
        outlined = resampled(self._image, box, inside, settings)
        region = resegmented(outlined, settings)
        result = Extraction([], diagnostics=_diagnostics(outlined, region, settings))
        if "shape" in settings.features:
            # PyRadiomics cuts the outline to the box of what resegmentation kept, even where shape is to ignore that.
            kept = shifted(region.box, [-side.start for side in outlined.box])
            values = shape(region.inside if settings.resegment_shape else outlined.inside[kept], region.spacing)
            result.values += [float(values[name]) for name in settings.features["shape"]]
        if settings.per_image:
            rows = dict.fromkeys(settings.images, [math.nan] * sum(map(len, settings.per_image.values())))
            images = self._filtered(region, result.reasons)
            together = max(BATCH_VOXELS // int(np.count_nonzero(region.inside)), 1)
            while batch := dict(islice(images, together)):
                rows.update(zip(batch, self._measured(batch, region, result.reasons).tolist(), strict=True))
            result.values += chain.from_iterable(rows.values())
        return result

    def _filtered(self, region: Region, reasons: dict[str, str]) -> Iterator[tuple[str, Array]]:
        for kind, own in self._settings.image_types.items():
            names = image_names(kind, own)
            if kind == "Original":
                yield names[0], region.values
            elif kind == "Wavelet":
                yield from zip(names, wavelet_bands(region, own.wavelet), strict=True)
            else:
                for name, sigma in zip(names, own.sigma, strict=True):
                    try:
                        yield name, laplacian_of_gaussian(region, sigma)
                    except NotMeasurableError as error:
                        reasons[f"{name}_"] = str(error)

    def _measured(self, images: dict[str, Array], region: Region, reasons: dict[str, str]) -> Array:
        """Compute the features other than shape, with a row per image."""
        features, types = self._settings.per_image, self._settings.images
        values = np.array(list(images.values()), float)
        if not math.isfinite(values.sum()):
            raise InputError("The image has voxels that are not numbers (NaN or infinite) in or near the region.")
        grey = GreyLevels([discretised(own, types[name]) for name, own in images.items()], region.inside)
        shifts = np.array([types[name].voxel_array_shift for name in images])
        families: dict[str, Callable[[], dict[str, Array]]] = {
            "firstorder": partial(first_order, values, grey.histogram, shifts, region.spacing.prod()),
            "glcm": partial(glcm, grey, features.get("glcm", ())),
            "gldm": partial(gldm, grey),
            "glrlm": partial(glrlm, grey),
            "glszm": partial(glszm, grey),
            "ngtdm": partial(ngtdm, grey),
        }
        columns: list[Array] = []
        for family, names in features.items():
            try:
                found = families[family]()
                columns += [found[name] for name in names]
            except NotMeasurableError as error:
                columns += [np.full(len(images), np.nan)] * len(names)
                reasons |= {f"{image}_{family}_": str(error) for image in images}
        return np.array(columns).T


def _diagnostics(outlined: Region, region: Region, settings: Settings) -> dict[str, object]:
    diagnostics: dict[str, object] = {}
    if settings.resampled_pixel_spacing:
        diagnostics["Image-interpolated_Spacing"] = tuple(outlined.spacing[::-1].tolist())
        diagnostics["Image-interpolated_Size"] = outlined.image.shape[::-1]
        diagnostics["Mask-interpolated_VoxelNum"] = int(np.count_nonzero(outlined.inside))
    if settings.resegment_range:
        diagnostics["Mask-resegmented_VoxelNum"] = int(np.count_nonzero(region.inside))
    return diagnostics
