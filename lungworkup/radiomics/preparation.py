"""Normalisation, resampling and resegmentation: from a CT and a mask to the region that is measured."""

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array, Box
from lungworkup.radiomics import spline
from lungworkup.radiomics.region import NotMeasurableError, Region, check_extent
from lungworkup.radiomics.settings import BSPLINE, Settings

INSIDE, BEYOND_IMAGE = 1, 2
ROUNDING_NOISE = 1e-8
NOTHING_LEFT = "no voxel is left after resampling"
# With fewer voxels along an axis, ITK's B-spline reads memory outside the image.
FEWEST_FOR_ITK_SPLINE = 3


def normalized(image: sitk.Image, settings: Settings) -> sitk.Image:
    if not settings.normalize:
        return image
    image = sitk.Normalize(image)
    if limit := settings.remove_outliers:
        image = sitk.Clamp(image, lowerBound=-limit, upperBound=limit)
    return image * settings.normalize_scale


def resampled(image: sitk.Image, box: Box, inside: Array, settings: Settings) -> Region:
    """Resample a mask on `box` of the image, and the image around it. The region is valid while the image lives."""
    spacing = np.array(image.GetSpacing()[::-1])
    native = Region(sitk.GetArrayViewFromImage(image), spacing, box, inside).narrowed(inside, "the region is empty")
    if settings.resampled_pixel_spacing is None:
        return native.cropped(settings.pad_distance) if settings.pre_crop else native
    wanted = np.array(settings.resampled_pixel_spacing[::-1], float)
    wanted = np.where((wanted == 0) | (np.array(native.inside.shape) == 1), spacing, wanted)
    if np.allclose(spacing, wanted):
        return native.cropped(settings.pad_distance)
    return _on_new_grid(image, native, wanted, settings)


def resegmented(region: Region, settings: Settings) -> Region:
    if settings.resegment_range is None:
        return region
    values = region.values
    limits = sorted(settings.resegment_range)
    if settings.resegment_mode == "relative":
        limits = [float(values.max()) * limit for limit in limits]
    elif settings.resegment_mode == "sigma":
        limits = [values.mean() + values.std() * limit for limit in limits]
    low, high, *_ = *limits, np.inf
    voxels = region.image[region.box]
    return region.narrowed(region.inside & (voxels >= low) & (voxels <= high), "no voxel is within resegmentRange")


def check_size(region: Region, settings: Settings) -> None:
    """Refuse a region that is below minimumROIDimensions or minimumROISize."""
    if (dimensions := sum(length > 1 for length in region.inside.shape)) < settings.minimum_roi_dimensions:
        raise NotMeasurableError(f"the region is a single {('voxel', 'row of voxels', 'slice')[dimensions]}")
    if (fewest := settings.minimum_roi_size) and (count := np.count_nonzero(region.inside)) <= fewest:
        raise NotMeasurableError(f"the region has {count:,} voxels, which is not above minimumROISize")


def mask_image(image: sitk.Image, box: Box, inside: Array, shape: tuple[int, ...]) -> sitk.Image:
    """Make an image of the mask on the image's own grid, as far from its origin as `shape`."""
    voxels = np.zeros(shape, np.uint8)
    voxels[box] = inside
    mask = sitk.GetImageFromArray(voxels)
    mask.SetOrigin(image.GetOrigin())
    mask.SetSpacing(image.GetSpacing())
    mask.SetDirection(image.GetDirection())
    return mask


def _on_new_grid(image: sitk.Image, native: Region, spacing: Array, settings: Settings) -> Region:
    """Resample around the mask only, on a grid that starts at the corner of the whole image."""
    ratio = native.spacing / spacing
    starts, stops = np.array([(side.start, side.stop) for side in native.box]).T
    first = np.maximum(np.floor((starts - 0.5) * ratio - settings.pad_distance), 0)
    last = np.minimum(np.ceil((stops - 0.5) * ratio + settings.pad_distance), np.ceil(native.image.shape * ratio) - 1)
    shape = [int(length) for length in last - first + 1]
    check_extent(shape, "With this spacing and padding, the region")
    if min(shape) < 1:
        raise NotMeasurableError(NOTHING_LEFT)
    start = 0.5 * (spacing - native.spacing) / native.spacing + first / ratio
    positions = [at + np.arange(length) / step for at, length, step in zip(start, shape, ratio, strict=True)]
    resampler = sitk.ResampleImageFilter()
    resampler.SetSize(shape[::-1])
    resampler.SetOutputOrigin(image.TransformContinuousIndexToPhysicalPoint(start[::-1].tolist()))
    resampler.SetOutputSpacing(spacing[::-1].tolist())
    resampler.SetOutputDirection(image.GetDirection())

    def by_itk(source: sitk.Image, interpolator: str, beyond: int = 0) -> Array:
        resampler.SetInterpolator(getattr(sitk, interpolator))
        resampler.SetDefaultPixelValue(beyond)
        return sitk.GetArrayFromImage(resampler.Execute(source))

    # New voxels often lie just midway between old ones, where ITK's rounding, origin and all, picks the side.
    needed = np.clip([int(at[-1]) + 2 for at in positions], stops, native.image.shape)
    labels = by_itk(mask_image(image, native.box, native.inside, tuple(needed)), "sitkNearestNeighbor", BEYOND_IMAGE)
    inside = labels == INSIDE
    if not inside.any():
        raise NotMeasurableError(NOTHING_LEFT)
    voxels = _by_spline(native.image, positions, labels == BEYOND_IMAGE) if settings.interpolator == BSPLINE else None
    if voxels is None:
        voxels = by_itk(image, settings.interpolator)
    whole = tuple(slice(0, length) for length in shape)
    return Region(voxels, spacing, whole, inside).narrowed(inside, NOTHING_LEFT)


def _by_spline(image: Array, positions: list[Array], beyond: Array) -> Array | None:
    """Interpolate as ITK does, or return None where only ITK itself gives that result.

    The result is cut back to the image's type. In a flat area, or at an old voxel's centre, it is a whole
    number but for rounding noise, and that noise decides between 40 and 39. In double precision it also
    parts the equal values that mirroring gives at the image's edge.
    """
    is_mirrored = any(at[0] < 0 or at[-1] > length - 1 for at, length in zip(positions, image.shape, strict=True))
    exact = spline.interpolate(image, positions)
    whole = np.rint(exact)
    in_doubt = np.abs(exact - whole) < ROUNDING_NOISE
    if min(image.shape) >= FEWEST_FOR_ITK_SPLINE and (in_doubt.any() or (is_mirrored and image.dtype == float)):
        return None
    exact[in_doubt] = whole[in_doubt]
    exact[beyond] = 0
    if image.dtype.kind != "f":
        exact.clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max, out=exact)
    return exact.astype(image.dtype)
