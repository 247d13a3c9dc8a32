"""NIfTI, NRRD and MetaImage files, through SimpleITK."""

import math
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
        return reader.Execute()
    except RuntimeError as error:
        raise InputError(f"{path} is damaged, or is not a DICOM, NIfTI, NRRD or MetaImage file.") from error


def affine_of(image: sitk.Image) -> Array:
    """For the image's array, whose axes are in the reverse of SimpleITK's order."""
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return affine


def from_sitk(image: sitk.Image) -> Volume:
    return Volume(sitk.GetArrayFromImage(image), affine_of(image))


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
