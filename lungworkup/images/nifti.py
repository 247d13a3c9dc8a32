"""NIfTI files, through nibabel: ITK reads X.nii when asked for X.nii.gz, turns NaN into 0, and fills a cut-off file."""

import logging
import math
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from lungworkup.images.integrity import MAX_TAIL_BYTES, check_3d, check_size
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
MAX_COMPRESSION = 1100  # deflate can do no better
MM_PER_UNIT = {1: 1000, 3: 0.001}  # metres and micrometres
SCANNER_FRAME = 1
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
PAIR_ENDINGS = {".hdr": ".img", ".img": ".hdr"}

_silent = logging.Logger("nibabel's repairs", logging.CRITICAL)


def is_nifti(path: Path) -> bool:
    """By its content, since a file is often unpacked or packed without being renamed."""
    return bool(pair_of(path)) or _header(path) is not None


def pair_of(path: Path) -> dict[str, Path]:
    """The '.hdr' and '.img' files, if the path is one of such a pair."""
    packed = path.suffix if path.suffix.lower() == ".gz" else ""
    plain = path.with_suffix("") if packed else path
    if not (ending := PAIR_ENDINGS.get(plain.suffix.lower())):
        return {}
    stem = plain.with_suffix(ending.upper() if plain.suffix.isupper() else ending)
    others = [Path(f"{stem}{packed}"), stem, Path(f"{stem}.gz")]
    return {plain.suffix.lower(): path, ending: next(filter(Path.exists, others), others[0])}


def read_nifti(path: Path) -> tuple[Volume, bool]:
    """The image, and whether its header says where it lies. Raises ValueError or EOFError if it is damaged."""
    pair = pair_of(path)
    if (header := _header(pair.get(".hdr", path))) is None:
        raise ValueError("no header")
    is_placed = header["magic"].item().startswith(b"n") and bool(
        header["sform_code"] > 0 or (header["qform_code"] > 0 and header["pixdim"][1:4].all())
    )
    header.check_fix(logger=_silent, error_level=logging.CRITICAL)
    shape = header.get_data_shape()
    check_size(shape, path)
    check_3d(shape, path)
    if header.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path} has several values per voxel, as a colour image has.")
    voxels = _voxels(pair.get(".img", path), header, start=0 if pair else header.single_vox_offset)
    affine = RAS_TO_LPS @ _placement(header, path) if is_placed else np.diag([*header["pixdim"][1:4], 1.0])
    affine[:3] *= MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1)
    if not (np.isfinite(affine).all() and np.linalg.det(affine)):
        raise InputError(f"{path} has a damaged header: its position or orientation is impossible.")
    return Volume(voxels, affine[:, [2, 1, 0, 3]]), is_placed


def _opened(path: Path) -> BinaryIO:
    from isal import igzip  # twice as fast as gzip

    with path.open("rb") as file:
        is_packed = file.read(2) == GZIP_MAGIC
    return cast(BinaryIO, igzip.open(path)) if is_packed else path.open("rb")


def _header(path: Path) -> Any:
    with _opened(path) as file:
        start = file.read(540)
    # Both versions start with their header's length, in either byte order.
    for length, version in ((348, "Nifti1Header"), (540, "Nifti2Header")):
        if len(start) >= length and start[:4] in (length.to_bytes(4, "little"), length.to_bytes(4, "big")):
            import nibabel

            return getattr(nibabel, version)(start[:length], check=False)
    return None


def _voxels(path: Path, header: Any, start: int) -> Array:
    shape, dtype = header.get_data_shape()[2::-1], header.get_data_dtype()
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_COMPRESSION * path.stat().st_size:
        raise EOFError
    voxels = np.empty(shape, dtype)
    with _opened(path) as file:
        if (offset := max(header.get_data_offset(), start)) > MAX_TAIL_BYTES:
            raise ValueError("the voxels start too late")
        file.seek(offset)
        for plane in voxels:
            plane[...] = np.frombuffer(file.read(plane.nbytes), dtype).reshape(plane.shape)
        # Reading to the end also checks gzip's checksum.
        if len(file.read(MAX_TAIL_BYTES + 1)) > MAX_TAIL_BYTES:
            raise InputError(f"{path} is damaged: it goes on far beyond the voxels that its header describes.")
    slope, intercept = header.get_slope_inter()
    if slope is None or (slope, intercept) == (1, 0):
        return voxels.astype(dtype.newbyteorder("="), copy=False)
    scaled = np.empty(shape, np.float64 if dtype == np.float64 else np.float32)
    for plane, stored in zip(scaled, voxels, strict=True):
        plane[...] = stored * np.float64(slope) + intercept
    return scaled


def _placement(header: Any, path: Path) -> Array:
    """The sform if there is one, since only it can hold a gantry's tilt."""
    if header["sform_code"] <= 0:
        return np.array(header.get_qform())
    sform = np.array(header.get_sform())
    if not (spacing := np.linalg.norm(sform[:3, :3], axis=0)).all() and header["qform_code"] > 0:
        return np.array(header.get_qform())
    if not np.allclose(sform[:3, :3].T @ sform[:3, :3], np.diag(spacing**2), atol=1e-3 * np.outer(spacing, spacing)):
        return sform
    agrees = np.allclose(spacing, header["pixdim"][1:4], rtol=0.01)
    if header["qform_code"] > 0 and header["sform_code"] != SCANNER_FRAME:
        agrees &= bool(np.all(np.abs(sform - header.get_qform())[:3] <= [*0.01 * spacing, 0.1]))
    if not agrees:
        raise InputError(
            f"{path} has an sform that contradicts its qform or voxel size, and programs differ in which they "
            "follow, so save it again with the right one in both."
        )
    return sform
