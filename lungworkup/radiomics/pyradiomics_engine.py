"""Hands a region to PyRadiomics itself."""

import logging

import SimpleITK as sitk

from lungworkup.images.volume import Array, Box
from lungworkup.radiomics.engine import Extraction
from lungworkup.radiomics.preparation import FEWEST_FOR_ITK_SPLINE, mask_image
from lungworkup.radiomics.region import NotMeasurableError
from lungworkup.radiomics.settings import BSPLINE, Settings
from lungworkup.schema.errors import InputError


class PyRadiomicsEngine:
    def __init__(self, image: sitk.Image, settings: Settings) -> None:
        try:
            from radiomics.featureextractor import RadiomicsFeatureExtractor
        except ImportError as error:
            raise InputError("PyRadiomics is not installed in this Python, so it cannot be the engine.") from error
        logging.getLogger("radiomics").setLevel(logging.ERROR)
        parameters = settings.as_parameters()
        # The mask is on the image's grid already, and PyRadiomics would set its tolerance for the whole process.
        del parameters["setting"]["geometryTolerance"]
        self._extractor = RadiomicsFeatureExtractor(parameters)
        self._image, self._settings = image, settings

    def extract(self, box: Box, inside: Array) -> Extraction:
        settings, size = self._settings, self._image.GetSize()
        if settings.resampled_pixel_spacing and settings.interpolator == BSPLINE and min(size) < FEWEST_FOR_ITK_SPLINE:
            raise NotMeasurableError("PyRadiomics cannot resample an image of two slices")
        try:
            found = self._extractor.execute(self._image, mask_image(self._image, box, inside, size[::-1]), label=1)
        except (ValueError, RuntimeError) as error:
            raise NotMeasurableError(f"PyRadiomics says: {' '.join(str(error).split())}") from error
        return Extraction(
            values=[float(found.get(column, "nan")) for column in settings.columns],
            reasons={
                f"{image}_": "PyRadiomics left this image out"
                for image in settings.images
                if settings.per_image and not any(name.startswith(f"{image}_") for name in found)
            },
            diagnostics={
                name.removeprefix("diagnostics_"): value
                for name, value in found.items()
                if name.startswith("diagnostics_") and "_Configuration_" not in name
            },
        )
