"""NIfTI, NRRD and MetaImage files, through SimpleITK."""

import gzip
import math
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungworkup.images.integrity import check_metaimage, check_nifti
from lungworkup.images.stderr import muted_stderr
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

MAX_VOXELS = 1024 * 1024 * 2000
FORMATS = ("NiftiImageIO", "NrrdImageIO", "MetaImageIO")
ENDINGS = (".nii", ".nii.gz", ".hdr", ".img", ".nrrd", ".nhdr", ".mha", ".mhd")
MM_PER_NIFTI_UNIT = {1: 1000, 3: 0.001}
ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tar.gz", ".tgz")


def existing(path: str | Path) -> Path:
    if not Path(path).exists():
        raise InputError(f"There is no file or folder at {path}.")
    return Path(path)


def check_size(shape: Sequence[int], source: object) -> None:
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f"{source} has {math.prod(shape):,} voxels, and the limit is {MAX_VOXELS:,}.")


def read_image(path: Path) -> sitk.Image:
    if path.name.lower().endswith(ARCHIVES):
        raise InputError(f"{path} is an archive, so unpack it and give the folder.")
    try:
        with muted_stderr():
            return _read(path)
    except (RuntimeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        if "orthonormal" in str(error):
            raise InputError(f"{path} has skewed axes, as from a tilted gantry, so give its DICOM folder.") from error
        hint = "" if path.name.lower().endswith(ENDINGS) else " with its usual ending, such as .nii.gz"
        raise InputError(f"{path} is damaged, or is not a DICOM, NIfTI-1, NRRD or MetaImage file{hint}.") from error


def _read(path: Path) -> sitk.Image:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    # ITK also reads the like of TIFF, and would make up a voxel size for it.
    if (kind := reader.GetImageIOFromFileName(str(path))) not in FORMATS:
        raise RuntimeError
    reader.SetImageIO(kind)
    reader.ReadImageInformation()
    size = reader.GetSize()
    check_size([*size, reader.GetNumberOfComponents()], path)
    if len(size) < 3 or math.prod(size[3:]) > 1:
        raise InputError(f"{path} is a {len(size)}D image, and a 3D one is needed.")
    if len(size) > 3:
        reader.SetExtractIndex([0] * len(size))
        reader.SetExtractSize([*size[:3], *[0] * (len(size) - 3)])
    if kind == "MetaImageIO":
        check_metaimage(path)
    image = reader.Execute()
    if kind == "NiftiImageIO":
        check_nifti(path, image)
        if image.GetMetaData("sform_code") != "0":
            _follow_sform(image, path)
    return image


def _follow_sform(image: sitk.Image, path: Path) -> None:
    """ITK passes over a NIfTI's sform for its qform and voxel size, which cannot hold a gantry's tilt."""
    sform = np.array([image.GetMetaData(f"srow_{axis}").split() for axis in "xyz"], float) * [[-1], [-1], [1]]
    sform *= MM_PER_NIFTI_UNIT.get(int(image.GetMetaData("xyzt_units")) & 7, 1)
    if not (spacing := np.linalg.norm(sform[:, :3], axis=0)).all():
        return
    if not np.allclose((axes := sform[:, :3] / spacing).T @ axes, np.eye(3), atol=1e-3):
        image.SetDirection(axes.ravel().tolist())
        image.SetSpacing(spacing.tolist())
        image.SetOrigin(sform[:, 3].tolist())
    elif np.any(np.abs(sform - affine_of(image)[:3, [2, 1, 0, 3]]) > [*0.01 * spacing, 0.1]):
        raise InputError(
            f"{path} has an sform that contradicts its qform or voxel size, and programs differ in which they "
            "follow, so save it again with the right one in both."
        )


def check_placed(image: sitk.Image, path: str | Path, *, default_may_be_true: bool) -> None:
    """An array that was saved without its geometry gets a default one, and so does an Analyze file."""
    codes = {image.GetMetaData(key) for key in ("qform_code", "sform_code") if image.HasMetaDataKey(key)}
    has_default = image.GetSpacing() == (1, 1, 1) and not any(image.GetOrigin())
    if codes == {"0"} or (has_default and not default_may_be_true):
        raise InputError(
            f"{path} looks like an array saved without its geometry (it has no orientation, or voxels of exactly "
            "1 mm from an origin of 0), so save it with the scan's spacing, origin and direction."
        )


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


def write_image(image: sitk.Image, path: Path, *, compress: bool = False) -> None:
    sitk.WriteImage(image, str(path), useCompression=compress, compressionLevel=1)


def write_volume(volume: Volume, path: Path, *, compress: bool = False) -> None:
    write_image(to_sitk(volume.array, volume.affine), path, compress=compress)
