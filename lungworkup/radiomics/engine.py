"""From an image and a mask to the value of every column."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array, Box
from lungworkup.radiomics.filters import filtered
from lungworkup.radiomics.first_order import first_order
from lungworkup.radiomics.glcm import glcm
from lungworkup.radiomics.grey_levels import Discretised, GreyLevels, discretised
from lungworkup.radiomics.lines import Lines
from lungworkup.radiomics.ngtdm import ngtdm
from lungworkup.radiomics.preparation import check_size, normalized, resampled, resegmented
from lungworkup.radiomics.region import NotMeasurableError, Region, shifted
from lungworkup.radiomics.settings import Settings
from lungworkup.radiomics.shape import shape
from lungworkup.radiomics.shape_2d import shape_2d
from lungworkup.radiomics.size_matrices import gldm, glrlm, glszm

Families = Mapping[str, tuple[str, ...]]

MAX_TEXTURE_LEVELS, MAX_LEVELS = 8192, 10_000_000
# Images have their texture counted together within these limits, which bound the memory.
BATCH_VOXELS, BATCH_CELLS = 100_000_000, 2_000_000


@dataclass
class Extraction:
    """A region's values, in the order of the columns. `reasons` explain NaNs, by how their columns' names start."""

    values: list[float]
    reasons: dict[str, str] = field(default_factory=dict)
    diagnostics: dict[str, object] = field(default_factory=dict)


class Engine:
    def __init__(self, image: sitk.Image, settings: Settings) -> None:
        self._image, self._settings = normalized(image, settings), settings

    def extract(self, box: Box, inside: Array, wanted: Collection[str] | None = None) -> Extraction:
        """Compute the columns for `inside`, a mask on `box` of the image's array. Those not `wanted` are NaN."""
        settings, reasons = self._settings, dict[str, str]()
        outlined = resampled(self._image, box, inside, settings)
        check_size(outlined, settings)
        region = resegmented(outlined, settings)
        check_size(region, settings)
        # PyRadiomics cuts the outline to the box of what resegmentation kept, even where shape is to ignore that.
        kept = shifted(region.box, [-side.start for side in outlined.box])
        outline = region.inside if settings.resegment_shape else outlined.inside[kept]
        values = self._shapes(outline, region.spacing, _chosen("original", settings.shapes, wanted), reasons)
        plan = {name: own for name in settings.images if (own := _chosen(name, settings.per_image, wanted))}
        for batch in self._batches(region, plan, values, reasons):
            values |= self._texture(batch, region, plan[next(iter(batch))], reasons)
        row = [float(values.get(column, math.nan)) for column in settings.columns]
        return Extraction(row, reasons, _diagnostics(outlined, region, settings))

    def _shapes(self, inside: Array, spacing: Array, families: Families, reasons: dict[str, str]) -> dict[str, float]:
        values: dict[str, float] = {}
        for family, names in families.items():
            measure = shape if family == "shape" else partial(shape_2d, axis=self._settings.force_2d_dimension)
            try:
                values |= _named(f"original_{family}", measure(inside, spacing), names)
            except NotMeasurableError as error:
                reasons[f"original_{family}_"] = str(error)
        return values

    def _batches(
        self, region: Region, plan: Mapping[str, Families], values: dict[str, float], reasons: dict[str, str]
    ) -> Iterator[dict[str, Discretised]]:
        """Make each image, add its first-order features to `values`, and yield those whose texture is alike."""
        batch: dict[str, Discretised] = {}
        batch_kind = None
        for kind, own in self._settings.image_types.items():
            for name, voxels in filtered(region, kind, own, plan, reasons):
                texture = {family: names for family, names in plan[name].items() if family != "firstorder"}
                grey = discretised(voxels, own, MAX_TEXTURE_LEVELS if texture else MAX_LEVELS)
                if names := plan[name].get("firstorder"):
                    found = first_order(voxels, grey.histogram, own.voxel_array_shift, float(region.spacing.prod()))
                    values |= _named(f"{name}_firstorder", found, names)
                if not texture:
                    continue
                if batch and (batch_kind != (own.texture, texture) or _is_too_large([*batch.values(), grey], region)):
                    yield batch
                    batch = {}
                batch[name], batch_kind = grey, (own.texture, texture)
        if batch:
            yield batch

    def _texture(
        self, images: Mapping[str, Discretised], region: Region, families: Families, reasons: dict[str, str]
    ) -> dict[str, float]:
        settings = self._settings.images[next(iter(images))]
        grey = GreyLevels(list(images.values()), region.inside, region.spacing, settings)
        lines = Lines(grey)
        measures: dict[str, Callable[[], dict[str, Array]]] = {
            "glcm": partial(glcm, grey, lines, families.get("glcm", ())),
            "gldm": partial(gldm, grey),
            "glrlm": partial(glrlm, grey, lines),
            "glszm": partial(glszm, grey),
            "ngtdm": partial(ngtdm, grey),
        }
        values: dict[str, float] = {}
        for family in filter(families.__contains__, measures):
            try:
                found = measures[family]()
            except NotMeasurableError as error:
                reasons |= {f"{image}_{family}_": str(error) for image in images}
                continue
            for name in families[family]:
                values.update(zip([f"{image}_{family}_{name}" for image in images], found[name].tolist(), strict=True))
        return values


def _chosen(image: str, families: Families, wanted: Collection[str] | None) -> Families:
    if wanted is None:
        return families
    return {
        family: some
        for family, names in families.items()
        if (some := tuple(name for name in names if f"{image}_{family}_{name}" in wanted))
    }


def _named(start: str, found: Mapping[str, float], names: Collection[str]) -> dict[str, float]:
    return {f"{start}_{name}": found[name] for name in names}


def _is_too_large(batch: Collection[Discretised], region: Region) -> bool:
    widths = [len(image.histogram) for image in batch]
    return len(batch) * region.inside.size > BATCH_VOXELS or sum(widths) * max(widths) > BATCH_CELLS


def _diagnostics(outlined: Region, region: Region, settings: Settings) -> dict[str, object]:
    diagnostics: dict[str, object] = {}
    if settings.resampled_pixel_spacing:
        diagnostics["Image-interpolated_Spacing"] = tuple(outlined.spacing[::-1].tolist())
        diagnostics["Image-interpolated_Size"] = outlined.image.shape[::-1]
        diagnostics["Mask-interpolated_VoxelNum"] = int(np.count_nonzero(outlined.inside))
    if settings.resegment_range:
        diagnostics["Mask-resegmented_VoxelNum"] = int(np.count_nonzero(region.inside))
    return diagnostics
