"""Slices' pixels in Hounsfield units. Uncompressed ones go from the file straight into their place."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import SimpleITK as sitk
from pydicom.pixels.utils import pixel_array
from pydicom.uid import UID, RLELossless

from lungworkup.images.dicom.slice import Kind, Slice
from lungworkup.images.stderr import muted_stderr
from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError

AIR_HU = -1024
PADDING_FROM_HU = 3000
MAX_THREADS = 8
LOWEST, HIGHEST = -(2**15), 2**15 - 1

Placed = list[tuple[Slice, Array]]


def pixel_type(slices: Sequence[Slice]) -> type:
    are_whole = all(one.kind.slope % 1 == 0 and one.kind.intercept % 1 == 0 for one in slices)
    return np.int16 if are_whole else np.float32


def read_pixels(slices: Sequence[Slice]) -> Array:
    hu: Array = np.empty((len(slices), *slices[0].kind.shape), pixel_type(slices))
    by_file = defaultdict(list)
    for one, plane in zip(slices, hu, strict=True):
        by_file[one.path].append((one, plane))
    files = list(by_file.values())
    threads = min(MAX_THREADS, sitk.ProcessObject.GetGlobalDefaultNumberOfThreads())
    shares = [files[n * len(files) // threads : (n + 1) * len(files) // threads] for n in range(threads)]
    needs_decoding = any(one.offset is None for one in slices)
    with muted_stderr() if needs_decoding else nullcontext(), ThreadPoolExecutor(threads) as pool:
        list(pool.map(_read_files, shares))
    return hu


def _read_files(files: list[Placed]) -> None:
    for placed in files:
        (_decode if placed[0][0].offset is None else _copy)(placed)
        for one, plane in placed:
            if (padding := _bright_padding(one.kind)) is not None:
                plane[plane == padding] = AIR_HU


def _copy(placed: Placed) -> None:
    with placed[0][0].path.open("rb") as file:
        for one, plane in placed:
            dtype = np.dtype(one.kind.dtype)
            stored = plane.view(dtype) if dtype.itemsize == plane.itemsize == 2 else np.empty(plane.shape, dtype)
            file.seek((one.offset or 0) + one.frame * stored.nbytes)
            if file.readinto(stored.data) < stored.nbytes:
                raise InputError(f"{one.path} is damaged: it ends before its pixels do.")
            _rescale(stored, one.kind, plane)


def _rescale(stored: Array, kind: Kind, plane: Array) -> None:
    low, high = int(stored.min()), int(stored.max())
    if (spare := 8 * stored.itemsize - kind.bits_stored) and max(high, ~low) >> kind.bits_stored - ("i" in kind.dtype):
        # Overlays in the spare bits, or a sign that was not extended into them.
        stored <<= spare
        stored >>= spare
        low, high = int(stored.min()), int(stored.max())
    fits = min(low + kind.intercept, kind.intercept) >= LOWEST and max(high, high + kind.intercept) <= HIGHEST
    if kind.slope == 1 and fits and stored.itemsize == plane.itemsize == 2:
        np.add(stored.view(np.int16), np.int16(kind.intercept), out=plane)
    else:
        plane[...] = np.clip(stored * kind.slope + kind.intercept, LOWEST, HIGHEST)


def _decode(placed: Placed) -> None:
    """GDCM also rescales, but all frames of a file alike. For RLE it takes six times as long as pydicom."""
    path, syntax = placed[0][0].path, UID(placed[0][0].kind.syntax)
    if syntax != RLELossless and len({(one.kind.slope, one.kind.intercept) for one, _ in placed}) > 1:
        raise InputError(f"{path} rescales each frame differently, which is not read with its compression.")
    try:
        if syntax == RLELossless:
            frames = pixel_array(path).reshape(-1, *placed[0][1].shape)
            for one, plane in placed:
                _rescale(frames[one.frame], one.kind, plane)
        else:
            image = sitk.ReadImage(str(path), imageIO="GDCMImageIO")
            for one, plane in placed:
                np.clip(sitk.GetArrayViewFromImage(image)[one.frame], LOWEST, HIGHEST, out=plane, casting="unsafe")
    except Exception as error:  # the decoders have no one error for a broken file
        raise InputError(f"{path} is damaged, or its compression ({syntax.name}) cannot be decoded.") from error


def _bright_padding(kind: Kind) -> float | None:
    """Padding below air does no harm, but some scanners' would pass for metal."""
    if kind.padding is None:
        return None
    hu = float(np.array(kind.padding).astype(kind.dtype)) * kind.slope + kind.intercept
    return min(hu, HIGHEST) if hu >= PADDING_FROM_HU else None
