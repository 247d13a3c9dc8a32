"""Numbers that describe a nodule's shape, margin and density, for the scores that were fitted to readers' ratings."""

from functools import cache
from typing import Any

import numpy as np
from scipy import ndimage

from lungworkup.images.volume import Array
from lungworkup.nodule.signs.close_up import CloseUp

RAYS, TURN = 300, 64
STEP_MM = 0.5
RINGS_MM = (0.5, 1.5, 3.0, 5.0)


def describe(view: CloseUp) -> dict[str, float]:
    return {"size": np.log(view.radius_mm), **_density(view), **_shape(view), **_axial_margin(view), **_halo(view)}


def misfit_to_ellipsoid(view: CloseUp) -> float:
    """One minus the Dice overlap with the ellipsoid that has the nodule's moments and volume."""
    offsets = np.argwhere(view.distance < view.radius_mm) - view.centre
    inside = view.mask[view.distance < view.radius_mm]
    spread = np.linalg.inv(offsets[inside].T @ offsets[inside] / inside.sum() + np.eye(3) / 12)
    nearest = np.argsort(np.einsum("ij,jk,ik->i", offsets, spread, offsets))[: inside.sum()]
    return float(1 - inside[nearest].mean())


def _density(view: CloseUp) -> dict[str, float]:
    core, whole = view.hu[view.core], view.hu[view.mask]
    shares = {f"share_above_{hu}": float(np.mean(core >= hu)) for hu in (-600, -400, -200, 0, 150, 280)}
    low, median, high = np.percentile(core, [10, 50, 90]) / 1000
    peak = float(view.smooth[view.mask].max())
    return shares | {
        "low_hu": low,
        "median_hu": median,
        "high_hu": high,
        "mean_hu": float(whole.mean()) / 1000,
        "peak_hu": peak / 1000,
        "peak_above_tissue": float(np.clip(peak - 50, 0, None)) / 250,
        "lung_hu": view.lung_hu / 1000,
        "size_by_median_hu": median * float(np.log(view.radius_mm)),
    }


def _shape(view: CloseUp) -> dict[str, float]:
    """Describe the outline's roughness: what spherical harmonics of rising degree leave of its radii."""
    directions, bases = _sphere()
    radii = _radii(view, directions)
    left = [float(np.std(radii - basis @ (basis.T @ radii))) for basis in bases]
    return {
        **{f"roughness_{n}": float(np.log(rest / view.radius_mm + 0.01)) for n, rest in enumerate(left)},
        "misfit": misfit_to_ellipsoid(view),
        "depth": float(-view.distance.min()) / view.radius_mm,
        "in_lung": float(view.lung[(view.distance > 0) & (view.distance < 2)].mean()),
    }


def _axial_margin(view: CloseUp) -> dict[str, float]:
    """Describe the margin on three axial slices, as readers rate it. Each slice is unrolled into rings."""
    angles = np.linspace(0, 2 * np.pi, TURN, endpoint=False)
    around = np.column_stack([np.zeros(TURN), np.sin(angles), np.cos(angles)])
    offsets = np.array([-1.0, 0, *RINGS_MM])
    contrast = max(view.nodule_hu - view.lung_hu, 200)
    found: dict[str, list[float]] = {}
    for height in (-0.4, 0, 0.4):
        centre = view.centre + np.array([height * view.radius_mm / view.voxel_mm, 0, 0])
        radii = _radii(view, around, centre)
        waves = np.abs(np.fft.rfft(radii)) / TURN / max(radii.mean(), 1)
        points = centre + ((radii + offsets[:, None]) / view.voxel_mm)[..., None] * around
        rings = (_sample(np.minimum(view.hu, 50), points) - view.lung_hu) / contrast
        in_lung = _sample(view.lung.view(np.uint8), points[4], order=0) > 0
        peaks = (rings - ndimage.grey_opening(rings, (1, 7), mode="wrap")) * in_lung
        values: dict[str, Any] = {
            "oval": waves[2],
            "lobes": np.linalg.norm(waves[3:6]),
            "ripples": np.linalg.norm(waves[6:]),
            "edge_drop": np.mean((rings[0] - rings[3]) * in_lung),
            "lasting_spikes": np.mean(np.minimum(peaks[3], peaks[4])),
            "fading_spikes": np.mean(np.clip(np.minimum(peaks[2], peaks[3]) - peaks[5], 0, None)),
            **{f"spikes_{n}": np.mean(peaks[n]) for n in range(1, 6)},
        }
        for name, value in values.items():
            found.setdefault(f"axial_{name}", []).append(float(value))
    return {name: float(np.sqrt(max(sum(values) / len(values), 0))) for name, values in found.items()}


def _halo(view: CloseUp) -> dict[str, float]:
    """Describe the lung around the nodule. Radiating strands vary the image along the margin, not away from it."""
    contrast = max(view.nodule_hu - view.lung_hu, 200)
    near = view.lung & (view.distance < RINGS_MM[-1])
    slope = np.stack([axis[near] for axis in np.gradient(np.minimum(view.smooth, 50))]) / contrast / view.voxel_mm
    outward = np.stack([axis[near] for axis in np.gradient(view.distance)])
    outward /= np.linalg.norm(outward, axis=0) + 1e-6
    radial = (slope * outward).sum(axis=0)
    across = np.linalg.norm(slope - radial * outward, axis=0)
    haze, distance = (view.hu[near] - view.lung_hu) / contrast, view.distance[near]
    values: dict[str, float] = {}
    for n, (inner, outer) in enumerate(zip((0, *RINGS_MM[1:-1]), RINGS_MM[1:], strict=True)):
        ring = (distance >= inner) & (distance < outer)
        means = [float(some[ring].sum() / max(ring.sum(), 1)) for some in (haze, across, np.abs(radial))]
        values |= {
            f"haze_{n}": means[0],
            f"across_{n}": float(np.log(means[1] + 0.005)),
            f"radial_{n}": float(np.log(means[2] + 0.005)),
        }
    return values


def _radii(view: CloseUp, directions: Array, centre: Array | None = None) -> Array:
    """The length of nodule that each ray passes through."""
    steps = (np.arange(0, 2.5 * view.radius_mm + 2, STEP_MM) + STEP_MM / 2) / view.voxel_mm
    points = (view.centre if centre is None else centre) + steps[:, None, None] * directions
    return np.clip(0.5 - _sample(view.distance, points) / view.voxel_mm, 0, 1).sum(axis=0) * STEP_MM


def _sample(array: Array, points: Array, order: int = 1) -> Array:
    return ndimage.map_coordinates(array, np.moveaxis(points, -1, 0), order=order, mode="nearest")


@cache
def _sphere() -> tuple[Array, list[Array]]:
    """Evenly spread directions, and orthonormal bases of the polynomials on them up to degree 0, 2, 4 and 6."""
    z = 1 - (2 * np.arange(RAYS) + 1) / RAYS
    turn = np.pi * (3 - np.sqrt(5)) * np.arange(RAYS)
    y, x = np.sqrt(1 - z**2) * np.array([np.sin(turn), np.cos(turn)])
    bases = []
    for degree in (0, 2, 4, 6):
        powers = [(a, b, c) for a in (0, 1) for b in range(7) for c in range(7) if a + b + c <= degree]
        bases.append(np.linalg.qr(np.column_stack([z**a * y**b * x**c for a, b, c in powers]))[0])
    return np.column_stack([z, y, x]), bases
