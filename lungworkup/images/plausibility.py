"""Whether an image can be a CT in Hounsfield units and millimetres."""

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array, Volume
from lungworkup.schema.errors import InputError

MIN_PIXEL_MM, MAX_PIXEL_MM, MAX_SLICE_MM = 0.09, 5, 25
MAX_FIELD_MM, MAX_LENGTH_MM = 1000, 2500
MAX_WINDOW_TOP_HU = 250
MIN_CHEST_MM = 65  # a newborn's is wider
# An array of this size is no crop, so it would have kept its scan's origin if it had been resampled to 1 mm.
WHOLE_MATRIX = 256


def check_is_ct(hu: Volume, name: str, *, is_dicom: bool) -> None:
    _check_hounsfield_units(hu, name)
    _check_geometry(hu, name)
    is_unplaced = not is_dicom and has_default_geometry(hu.affine)
    if is_unplaced and (sorted(hu.shape)[1] >= WHOLE_MATRIX or _chest_width_mm(hu)):
        raise no_geometry_error(name)
    if _is_sliding_projection(hu.array):
        raise projection_error(name)


def has_default_geometry(affine: Array) -> bool:
    """Voxels of 1 mm from an origin of 0, which an array gets when it is saved with no geometry."""
    return bool(np.all(np.linalg.norm(affine[:3, :3], axis=0) == 1) and not affine[:3, 3].any())


def no_geometry_error(name: str) -> InputError:
    return InputError(
        f"{name} looks like an array saved without its geometry (it has no orientation, or voxels of exactly "
        "1 mm from an origin of 0), so save it with the scan's spacing, origin and direction."
    )


def projection_error(name: object) -> InputError:
    return InputError(
        f"{name} is an intensity projection (MIP or MinIP), in which sizes and densities are not true, so give the "
        "slices that it was made from."
    )


def _check_geometry(hu: Volume, name: str) -> None:
    if not (np.isfinite(hu.affine).all() and hu.voxel_mm3 > 0.1 * hu.spacing.prod()):
        raise InputError(f"{name} has a damaged header: its position or orientation is impossible.")
    (finest, middle, coarsest), (_, field, length) = np.sort(hu.spacing), np.sort(hu.size_mm)
    if finest < MIN_PIXEL_MM or (finest < 0.5 and field < 2 * MIN_CHEST_MM and 0 < _chest_width_mm(hu) < MIN_CHEST_MM):
        problem = "too small"
    elif middle > MAX_PIXEL_MM or coarsest > MAX_SLICE_MM or field > MAX_FIELD_MM or length > MAX_LENGTH_MM:
        problem = "too large"
    else:
        return
    voxel, size = (" × ".join(f"{side:.4g}" for side in sides[::-1]) for sides in (hu.spacing, hu.size_mm))
    raise InputError(
        f"{name} has voxels of {voxel} mm and spans {size} mm, which is {problem} for a CT of a patient, so its "
        "header may use another unit, such as centimetres."
    )


def _chest_width_mm(hu: Volume) -> float:
    """The width of the body that a middle slice shows with lungs inside and air around it, or 0 for a crop."""
    for axis in range(3):
        plane = hu.array[(slice(None),) * axis + (hu.shape[axis] // 2,)]
        if np.median(plane[:: len(plane) - 1, :: plane.shape[1] - 1]) > -950:
            continue
        body = ndimage.binary_fill_holes(tissue := plane > -400)
        if body.mean() > 0.2 and np.count_nonzero(body & ~tissue) > 0.1 * np.count_nonzero(body):
            extents = [np.count_nonzero(body.any(axis=other)) for other in (1, 0)]
            return float(np.max(extents * np.delete(hu.spacing, axis)))
    return 0


def _is_sliding_projection(hu: Array) -> bool:
    """Whether neighbouring slices share many exact values, as overlapping slabs do and noisy slices cannot."""
    block = hu[tuple(slice(max(length // 2 - 20, 0), length // 2 + 20) for length in hu.shape)]
    # For each axis, the share of equal voxels in each pair of neighbouring planes.
    shares = [np.moveaxis(np.diff(block, axis=axis) == 0, axis, 0).mean(axis=(1, 2)) for axis in range(3)]
    _, within, across = sorted(shares, key=np.mean)
    # Planes that are wholly equal were only repeated, by resampling.
    return len(across) > 3 and bool(np.mean((across > max(0.15, 4 * within.mean())) & (across < 0.97)) > 0.8)


def _check_hounsfield_units(hu: Volume, name: str) -> None:
    if hu.array.ndim != 3:
        raise InputError(f"{name} has several values per voxel, as a 4D or colour image has, and one 3D CT is needed.")
    if min(hu.shape) < 2:
        raise InputError(f"{name} is a single slice; for DICOM, give the folder that holds the series.")
    if hu.array.dtype.kind == "f" and not np.isfinite(hu.array.sum(dtype=float)):
        raise InputError(f"{name} has voxels that are not numbers (NaN or infinite).")
    sample = hu.array[tuple(slice(None, None, length // 64 + 1) for length in hu.shape)]

    def share(low: float, high: float) -> float:
        return float(np.mean((sample > low) & (sample < high)))

    # Without its rescaling, soft tissue lies near 1024, and only a blurred rim of padding is like lung.
    is_unscaled = share(900, 1150) > max(0.1, 5 * share(-1100, -300))
    if is_unscaled or not share(-1100, -300):
        low, high = sample.min(), sample.max()
        like = "a window-levelled 8-bit image or a mask" if high <= 255 else "MR, PET or CT without its rescaling"
        raise InputError(
            f"{name} is not a chest CT in Hounsfield units: its values run from {low:.4g} to {high:.4g}, "
            f"with nothing like lung or air{f', as in {like}' if low >= 0 or is_unscaled else ''}."
        )
    # Where lung lands when 1024 is taken off twice. No scanner pads with such a value.
    if share(-1950, -1550) > 0.03:
        raise InputError(f"{name} is not in Hounsfield units: much of it lies far below air, as if rescaled twice.")
    if _is_clipped(sample):
        raise InputError(
            f"{name} was clipped to a window that ends at {sample.max():.0f} HU, which hides calcification and bone, "
            "so give the original scan."
        )


def _is_clipped(sample: Array) -> bool:
    """Whether many voxels of a noisy image have its highest value, and that is hardly calcium's."""
    top = sample.max()
    if not 100 <= top <= MAX_WINDOW_TOP_HU or np.mean(sample == top) < 0.005:
        return False
    _, counts = np.unique(sample[(sample > -990) & (sample < top)], return_counts=True)
    return bool(counts.size and counts.max() < 0.05 * counts.sum())
