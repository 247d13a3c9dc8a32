"""NIfTI, NRRD and MetaImage files, through SimpleITK."""

import gzip
import math
import os
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

MAX_VOXELS = 1024 * 1024 * 2000


def existing(path: str | Path) -> Path:
    if not Path(path).exists():
        raise InputError(f"There is no file or folder at {path}.")
    return Path(path)


def check_size(shape: Sequence[int], source: object) -> None:
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"{source} has {math.prod(shape):,} voxels, and the limit is {MAX_VOXELS:,}.")


def read_image(path: Path) -> sitk.Image:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size([*reader.GetSize(), reader.GetNumberOfComponents()], path)
        if reader.GetDimension() != 3:
            raise InputError(f"{path} is a {reader.GetDimension()}D image, and a 3D one is needed.")
        if reader.HasMetaDataKey("vox_offset") and ".nii" in path.name.lower():
            _check_nifti_is_whole(path, reader)
        return reader.Execute()
    except (RuntimeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a DICOM, NIfTI, NRRD or MetaImage file.") from error


def _check_nifti_is_whole(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK fills what a cut-off NIfTI lacks with zeros, which would pass for soft tissue."""
    needed = (
        int(float(reader.GetMetaData("vox_offset")))
        + math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
    )
    length = path.stat().st_size
    if path.suffix.lower() == ".gz":
        with path.open("rb") as file:
            file.seek(-4, os.SEEK_END)
            # gzip ends with the unpacked length, so a sound file need not be unpacked twice.
            if int.from_bytes(file.read(), "little") == needed % 2**32:
                return
        with gzip.open(path) as unpacked:
            length = unpacked.seek(0, os.SEEK_END)
    if length < needed:
        raise EOFError


def affine_of(image: sitk.Image) -> Array:
    """For the image's array, whose axes are in the reverse of SimpleITK's order."""
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return affine


def from_sitk(image: sitk.Image) -> Volume:
    return Volume(sitk.GetArrayFromImage(image), affine_of(image))


def view_of(image: sitk.Image) -> Volume:
    """Without a copy, and so valid only while the image lives."""
    return Volume(sitk.GetArrayViewFromImage(image), affine_of(image))


def to_sitk(array: Array, affine: Array) -> sitk.Image:
    """A fourth axis becomes each voxel's components."""
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    steps = affine[:3, 2::-1]
    spacing = np.linalg.norm(steps, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps / spacing).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    return image


def write_volume(volume: Volume, path: Path) -> None:
    sitk.WriteImage(to_sitk(volume.array, volume.affine), str(path))
