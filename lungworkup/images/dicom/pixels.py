"""Slices' pixels in Hounsfield units."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.pixels.utils import pixel_array
from pydicom.uid import UID, RLELossless

from lungworkup.images.dicom.slice import Acquisition, Slice, file_error
from lungworkup.images.files import itk_path
from lungworkup.images.integrity import is_out_of_memory
from lungworkup.images.stderr import muted_stderr
from lungworkup.images.volume import Array

AIR_HU = -1024
PADDING_FROM_HU = 3000
MAX_THREADS = 8
USUAL_VALUES = {"PhotometricInterpretation": "MONOCHROME2", "SamplesPerPixel": 1, "BitsStored": 16}
LOWEST, HIGHEST = -(2**15), 2**15 - 1

# The slices of one file, each with the plane that it is read into.
Targets = list[tuple[Slice, Array]]


def read_pixels(slices: Sequence[Slice]) -> Array:
    are_whole = all(one.acquisition.slope % 1 == 0 and one.acquisition.intercept % 1 == 0 for one in slices)
    hu: Array = np.empty((len(slices), *slices[0].acquisition.shape), np.int16 if are_whole else np.float32)
    by_file = defaultdict(list)
    for one, plane in zip(slices, hu, strict=True):
        by_file[one.path].append((one, plane))
    with warnings.catch_warnings(action="ignore"):
        if _needs_gdcm(slices[0].acquisition):
            threads = min(MAX_THREADS, sitk.ProcessObject.GetGlobalDefaultNumberOfThreads())
            with muted_stderr(), ThreadPoolExecutor(threads) as pool:
                list(pool.map(_read_file, by_file.values()))
        else:
            for targets in by_file.values():
                _read_file(targets)
    return hu


def _needs_gdcm(acquisition: Acquisition) -> bool:
    """pydicom has no decoder of its own for the JPEG family."""
    syntax = UID(acquisition.syntax)
    return syntax.is_transfer_syntax and syntax.is_compressed and syntax != RLELossless


def _read_file(targets: Targets) -> None:
    path, acquisition = targets[0][0].path, targets[0][0].acquisition
    needs_gdcm = _needs_gdcm(acquisition)
    if needs_gdcm and len({(one.acquisition.slope, one.acquisition.intercept) for one, _ in targets}) > 1:
        raise file_error(path, "rescales each frame differently, which is not read with its compression")
    try:
        (_decode_with_gdcm if needs_gdcm else _decode_with_pydicom)(targets)
    except Exception as error:  # the decoders have no one error for a broken file
        if is_out_of_memory(error):
            raise MemoryError from error
        other_cause = f", or its compression ({UID(acquisition.syntax).name}) cannot be decoded" if needs_gdcm else ""
        raise file_error(path, f"is damaged or cut off{other_cause}") from error
    for one, plane in targets:
        # Padding below air does no harm, but some scanners' would pass for metal.
        if (padding := one.acquisition.padding_hu) is not None and padding >= PADDING_FROM_HU:
            plane[plane == min(padding, HIGHEST)] = AIR_HU


def _decode_with_pydicom(targets: Targets) -> None:
    first, first_plane = targets[0]
    image = pydicom.dcmread(first.path, force=True)
    image.file_meta.setdefault("TransferSyntaxUID", first.acquisition.syntax)
    for keyword, usual in USUAL_VALUES.items():
        image.setdefault(keyword, usual)
    frames = pixel_array(image).reshape(-1, *first_plane.shape)
    for one, plane in targets:
        stored, slope, intercept = frames[one.frame], one.acquisition.slope, one.acquisition.intercept
        extremes = [intercept, int(stored.min()) + intercept, int(stored.max()) + intercept]
        if slope == 1 and plane.dtype == np.int16 and min(extremes) >= LOWEST and max(extremes) <= HIGHEST:
            np.add(stored, np.int16(intercept), out=plane, dtype=np.int16, casting="unsafe")  # five times as fast
        else:
            plane[...] = np.clip(stored * slope + intercept, LOWEST, HIGHEST)


def _decode_with_gdcm(targets: Targets) -> None:
    """GDCM also rescales, but all frames of a file alike."""
    image = sitk.ReadImage(itk_path(targets[0][0].path), imageIO="GDCMImageIO")
    for one, plane in targets:
        np.clip(sitk.GetArrayViewFromImage(image)[one.frame], LOWEST, HIGHEST, out=plane, casting="unsafe")
