"""Findings that are no bone metastasis, and that a few scans have too few of. They are added without a label."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungworkup.bone.synthesis.host import Patch, step
from lungworkup.images.volume import Array

REACH_MM = 22
SOFT_HU, LUNG_HU = 60, -500


def bone_island(patch: Patch) -> tuple[Array, Array]:
    """Small, sharp and as dense as cortex."""
    share = step(_lump(patch, patch.rng.uniform(0.8, 2, 3)), 0.3) * step(patch.depth_mm, 0.5)
    return 1 - share, share * patch.rng.uniform(800, 1400)


def osteophyte(patch: Patch) -> tuple[Array, Array]:
    """Dense bone that grows out from the surface. One that reached into the marrow would be a blastic lesion."""
    rng = patch.rng
    surface = _nearest(patch, (np.abs(patch.depth_mm + 2.5) < 0.5) & (patch.hu < SOFT_HU))
    depth = np.minimum(_lump(patch, rng.uniform(3, 8, 3), surface), rng.uniform(0, 0.8) - patch.depth_mm)
    share = step(depth, 0.6) * step(patch.depth_mm + rng.uniform(2, 5), 0.5)
    return 1 - share, share * np.maximum(rng.uniform(350, 900) * (1 + 0.2 * patch.field(2)), patch.hu)


def end_plate_sclerosis(patch: Patch) -> tuple[Array, Array]:
    """A band on both sides of a disc or a joint, and too thin to pass for a blastic lesion."""
    rng = patch.rng
    gap = _discs(patch)
    radii = np.array([rng.uniform(5, 9), *rng.uniform(10, 18, 2)])
    band = ndimage.gaussian_filter1d(gap.astype(np.float32), rng.uniform(1, 2), axis=0)
    share = step(_lump(patch, radii, _nearest(patch, gap)), 2) * step(patch.depth_mm - 0.3, 0.5)
    return np.ones_like(share), share * np.minimum(3 * band, 1) * rng.uniform(120, 450)


def calcification(patch: Patch) -> tuple[Array, Array]:
    """In a vessel, ligament or cartilage near the bone."""
    rng = patch.rng
    beside = _nearest(patch, (patch.depth_mm < -rng.uniform(3, 10)) & (patch.hu > -120))
    depth = _lump(patch, np.exp(rng.uniform(0, 2, 3)), beside) + 0.6 * patch.field(2)
    share = step(depth, 0.4) * step(-patch.depth_mm - 1, 0.5) * step(patch.hu + 200, 50)
    return 1 - share, share * rng.uniform(200, 1200)


def fatty_marrow(patch: Patch) -> tuple[Array, Array]:
    share = step(_lump(patch, patch.rng.uniform(3, 9, 3)), 2) * step(patch.depth_mm - 2.5, 0.7) * 0.85
    return 1 - share, share * patch.rng.uniform(-130, -70)


def schmorls_node(patch: Patch) -> tuple[Array, Array]:
    """Disc that has pushed through an end plate, behind a thin and even rim."""
    rng = patch.rng
    plate = _nearest(patch, ndimage.minimum_filter(_discs(patch), (1, 5, 5)))
    depth = _lump(patch, np.array([rng.uniform(4, 7), *rng.uniform(3, 6, 2)]), plate)
    on_one_side = step(rng.choice([-1, 1]) * (patch.offsets[0] - plate[0]), 1)[:, None, None]
    share = step(depth, 0.5) * on_one_side
    rim = np.exp(-(((depth + 0.8) / 0.9) ** 2)) * on_one_side * step(patch.depth_mm, 0.5)
    return 1 - share, share * rng.uniform(60, 100) + rim * rng.uniform(120, 350)


def lung_tumour(patch: Patch) -> tuple[Array, Array]:
    """A mass in the lung that lies against the bone and leaves it whole."""
    against = _nearest(patch, patch.hu < LUNG_HU)
    share = step(_lump(patch, patch.rng.uniform(8, 15, 3), against), 0.7) * step(-patch.depth_mm - 1, 0.5)
    share *= step(-ndimage.minimum_filter(patch.hu, 3) - 30, 25) * (patch.hu.min() < LUNG_HU)
    return 1 - share, share * patch.tumour_hu()


def metal_or_contrast(patch: Patch) -> tuple[Array, Array]:
    """A lead, a clip or a vein full of contrast, which passes the bone."""
    rng = patch.rng
    beside = _nearest(patch, patch.depth_mm < -rng.uniform(4, 12))
    radii = np.array([rng.uniform(5, 19), *[rng.uniform(1.2, 6.5)] * 2])
    axes = Rotation.from_quat(rng.standard_normal(4)).as_matrix()
    share = step(patch.ellipsoid(axes, radii, beside) + 0.4 * patch.field(6), 0.5) * step(-patch.depth_mm - 1, 0.5)
    return 1 - share, share * float(np.exp(rng.uniform(np.log(250), np.log(3000))))


def collateral_veins(patch: Patch) -> tuple[Array, Array]:
    """Winding veins full of contrast among the muscles, which can pass for the flecks of a destroyed bone."""
    rng = patch.rng
    grain_mm = rng.uniform(3.5, 6)
    # Two fields are both zero along curves.
    share = step(rng.uniform(1.3, 2.6) - grain_mm * np.hypot(patch.field(grain_mm), patch.field(grain_mm)), 0.5)
    share *= step(_lump(patch, rng.uniform(14, 19, 3)), 1) * step(-patch.depth_mm - 2, 0.5) * step(patch.hu + 200, 50)
    return 1 - share, share * rng.uniform(300, 1800)


def costal_cartilage(patch: Patch) -> tuple[Array, Array]:
    """A rod of cartilage beside a bone, with a broken shell of calcium."""
    rng = patch.rng
    beside = _nearest(patch, (patch.depth_mm < -7) & (patch.hu > -50))
    axes = Rotation.from_quat(rng.standard_normal(4)).as_matrix()
    depth = patch.ellipsoid(axes, np.array([rng.uniform(10, 16), *rng.uniform(4, 7, 2)]), beside)
    share = step(depth, 0.6) * step(-patch.depth_mm - 1, 0.5) * step(patch.hu + 200, 50)
    shell = np.exp(-(((depth - 1.5) / 1.3) ** 2)) * step(patch.field(rng.uniform(2, 4)), 0.5)
    return 1 - share, share * (rng.uniform(70, 130) + shell * rng.uniform(250, 900))


def _discs(patch: Patch) -> Array:
    return (ndimage.black_tophat(patch.depth_mm, (9, 1, 1)) > 1.5) & (patch.depth_mm < 0) & (patch.hu < 2 * SOFT_HU)


def _nearest(patch: Patch, where: Array) -> Array:
    """The offset in millimetres from the patch's centre to the nearest such voxel, or none."""
    offsets = (np.argwhere(where) - patch.centre) * patch.grid.spacing
    return offsets[np.linalg.norm(offsets, axis=1).argmin()] if len(offsets) else np.zeros(3)


def _lump(patch: Patch, radii_mm: Array, at: Array | None = None) -> Array:
    return patch.ellipsoid(np.eye(3), radii_mm, at) + 0.12 * float(radii_mm.min()) * patch.field(3)
