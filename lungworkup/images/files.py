"""NIfTI, NRRD and MetaImage files, as SimpleITK images."""

import locale
import math
import re
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from lungworkup.images.errors import IdentifyingError
from lungworkup.images.integrity import CHUNK, check_3d, check_compressed, check_size, is_out_of_memory, within_memory
from lungworkup.images.nifti import is_nifti, pair_of, read_nifti
from lungworkup.images.stderr import muted_stderr
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tar.gz", ".tgz")
ENDINGS = (".nii", ".nii.gz", ".hdr", ".img", ".nrrd", ".nhdr", ".mha", ".mhd")
# Set on an image whose file does not say where it lies.
UNPLACED = "LungWorkup.Unplaced"
DATA_FILE = re.compile(rb"(?im)^(?:ElementDataFile *=|data ?file:) *([^\r\n]+?) *(?:\r?\n|\Z)")
NRRD_UNIT = re.compile(rb'(?m)^space ?units: *"(cm|m|um)"')
MM_PER_UNIT = {b"cm": 10, b"m": 1000, b"um": 0.001}


def existing(path: str | Path) -> Path:
    if not Path(path).exists():
        raise InputError(f"There is no file or folder at {path}.")
    return Path(path)


def itk_path(path: Path) -> str:
    """The path for SimpleITK, which passes UTF-8 to a C library that on Windows expects it only in a UTF-8 locale."""
    if sys.platform == "win32" and "utf8" not in locale.setlocale(locale.LC_CTYPE).lower():
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
    return str(path)


def voxel_files(path: Path) -> list[Path]:
    """The other file that a detached header needs, such as the .raw of an .mhd. A list of many is not followed."""
    if pair := pair_of(path):
        return [file for file in pair.values() if file != path]
    named = DATA_FILE.search(_text_header(path)) if path.is_file() else None
    if not named or re.match(rb"(?i)(LOCAL|LIST)\b(?!\.)|.*%\d*d", named[1]):
        return []
    return [path.parent / named[1].decode(errors="surrogateescape")]


def read_image(path: Path) -> sitk.Image:
    if path.name.lower().endswith(ARCHIVES):
        raise InputError(f"{path} is an archive, so unpack it and give the folder.")
    if not path.is_file() or not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if missing := [file for file in voxel_files(path) if not file.exists()]:
        needed = f"the file {missing[0].name}"
        raise IdentifyingError(f"{path} needs {needed} beside it, which is missing.", {needed: "its data file"})
    with within_memory(path):
        try:
            return _read_with_nibabel(path) if is_nifti(path) else _read_with_itk(path)
        except Exception as error:  # the readers have no one error for a broken file
            if isinstance(error, InputError | PermissionError | ImportError) or is_out_of_memory(error):
                raise
            if path.name.lower().endswith(ENDINGS):
                raise InputError(f"{path} is damaged or cut off.") from error
            raise InputError(
                f"{path} is damaged, or is not a DICOM, NIfTI, NRRD or MetaImage file with its usual ending."
            ) from error


def _text_header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(CHUNK)


def _read_with_nibabel(path: Path) -> sitk.Image:
    volume, is_placed = read_nifti(path)
    image = to_sitk(volume.array, volume.affine)
    if not is_placed:
        image.SetMetaData(UNPLACED, "1")
    return image


def _read_with_itk(path: Path) -> sitk.Image:
    header = _text_header(path)
    # Left to choose, ITK also reads the like of TIFF, and makes up a voxel size for it.
    if not header.startswith(b"NRRD") and b"NDims" not in header:
        raise ValueError("neither NRRD nor MetaImage")
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_path(path))
    reader.SetImageIO("NrrdImageIO" if header.startswith(b"NRRD") else "MetaImageIO")
    with muted_stderr():
        reader.ReadImageInformation()
        size = reader.GetSize()
        check_size([*size, reader.GetNumberOfComponents()], path)
        check_3d(size, path)
        if len(size) > 3:
            reader.SetExtractIndex([0] * len(size))
            reader.SetExtractSize([*size[:3], *[0] * (len(size) - 3)])
        image = reader.Execute()
    if re.search(rb"(?i)CompressedData *= *True", header) and (named := DATA_FILE.search(header)):
        voxel_bytes = math.prod(size) * image.GetNumberOfComponentsPerPixel() * image.GetSizeOfPixelComponent()
        if named[1].upper() == b"LOCAL":
            check_compressed(path, named.end(), voxel_bytes)
        for file in voxel_files(path):
            check_compressed(file, 0, voxel_bytes)
    if unit := NRRD_UNIT.search(header):  # which ITK ignores
        image.SetSpacing([MM_PER_UNIT[unit[1]] * side for side in image.GetSpacing()])
        image.SetOrigin([MM_PER_UNIT[unit[1]] * place for place in image.GetOrigin()])
    return image


def affine_of(image: sitk.Image) -> Array:
    """The matrix to LPS of the image's array, whose axes are in the reverse of SimpleITK's order."""
    affine = np.eye(4)
    affine[:3, :3] = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing())[:, ::-1]
    affine[:3, 3] = image.GetOrigin()
    return affine


def from_sitk(image: sitk.Image) -> Volume:
    return Volume(sitk.GetArrayFromImage(image), affine_of(image))


def view_of(image: sitk.Image) -> Volume:
    """The image as a volume without a copy, which is valid only while the image lives."""
    return Volume(sitk.GetArrayViewFromImage(image), affine_of(image))


def to_sitk(array: Array, affine: Array) -> sitk.Image:
    """The array as a SimpleITK image. A fourth axis becomes each voxel's components."""
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    steps = affine[:3, 2::-1]
    spacing = np.linalg.norm(steps, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((steps / spacing).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    return image


def write_image(image: sitk.Image, path: Path, *, compress: bool = False) -> None:
    sitk.WriteImage(image, itk_path(path), useCompression=compress, compressionLevel=1)


def write_volume(volume: Volume, path: Path, *, compress: bool = False) -> None:
    write_image(to_sitk(volume.array, volume.affine), path, compress=compress)
