"""Real tumours pasted into real chests, with the disease that lies beside them. Drawn in LPS, rendered on any grid."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungworkup.images.resample import resampled
from lungworkup.images.volume import Array, Volume, axial_affine
from lungworkup.nodule.segmenter.augment import smooth_noise
from lungworkup.nodule.segmenter.examples import Donor, Host

AIRLESS_HU = -150
# What is this much denser than the tumour is bone, or a vessel with contrast. The tumour grows around it.
DENSER_HU = 50
FAR_MM = 40


@dataclass(frozen=True, eq=False)
class PastedTumour:
    """Each of `lobules` is a depth below the surface, in millimetres. `texture` is None for plain soft tissue.

    The tumour moulds itself to the pleura, which it crosses by `invasion_mm`.
    """

    host: Host
    centre: Array
    extent_mm: float
    lobules: list[Volume]
    texture: Volume | None
    invasion_mm: float

    def depth(self, grid: Volume) -> Array:
        return np.max([resampled(lobule, grid, -FAR_MM) for lobule in self.lobules], axis=0)

    def own_side(self, grid: Volume) -> Array:
        """Millimetres from the midline, towards the tumour's lung."""
        side = np.sign(self.centre[0] - self.host.midline_x)
        return _height(grid, np.array([self.host.midline_x, 0, 0]), np.array([side, 0, 0]))

    def sample_points(self) -> tuple[Array, float]:
        """Points spread through the tumour, and the share of its shape that has room."""
        step = self.extent_mm / 12
        grid = Volume(np.empty((16,) * 3), axial_affine([step] * 3, self.centre - 7.5 * step))
        shape = self.depth(grid) > 0
        inside = shape & (resampled(self.host.from_wall, grid, -FAR_MM) > -self.invasion_mm)
        inside &= self.own_side(grid) > -self.invasion_mm
        return grid.to_physical(np.argwhere(inside)), inside.sum() / max(shape.sum(), 1)


def place_tumour(
    host: Host, donors: list[Donor], site: str, extent_mm: float, rng: Generator, *, own_texture: bool
) -> PastedTumour:
    """Turn and scale the first donor, and add the others to it as lobules."""
    point, inward = rng.choice(host.sites[site])
    is_central = site in ("hilum", "mediastinum")
    centre = point + inward * extent_mm / 2 * (0 if site == "lung" else rng.uniform(0 if is_central else 0.25, 0.75))
    if is_central and rng.random() < 0.6:
        invasion_mm = extent_mm * rng.uniform(0.04, 0.25)
    else:
        invasion_mm = rng.choice([-1.5, 0, 0, 1, 1, 2, 3, extent_mm * 0.12])
    lobules, texture = [], None
    for number, donor in enumerate(donors):
        scale = extent_mm / donor.extent_mm * (rng.uniform(0.4, 0.7) if number else 1)
        move = np.eye(4)
        move[:3, :3] = Rotation.random(None, rng).as_matrix() * scale
        move[:3, 3] = centre + rng.uniform(-0.25, 0.25, 3) * extent_mm * bool(number)
        lobules.append(Volume(donor.depth.array * np.float32(scale), move @ donor.depth.affine))
        if own_texture and not number:
            texture = Volume(donor.hu.array, move @ donor.hu.affine)
    return PastedTumour(host, centre, extent_mm, lobules, texture, invasion_mm)


def render(
    tumour: PastedTumour, ct: Volume, rng: Generator, *, collapse: bool = False, effusion: bool = False
) -> tuple[Array, Array]:
    """Return the host's voxels `ct` with the tumour in them, and its mask."""
    hu, from_wall = ct.array.astype(np.float32), resampled(tumour.host.from_wall, ct, -FAR_MM)
    depth, own_side = tumour.depth(ct), tumour.own_side(ct)
    noise = rng.standard_normal(hu.shape, np.float32) * tumour.host.noise_hu * rng.uniform(0.55, 1.05)
    tumour_hu = rng.uniform(18, 55) + rng.uniform(0, 45) * (rng.random() < 0.4)
    is_pleural = (from_wall > -7) & (own_side > -max(tumour.invasion_mm, 12))

    def fill(hu: Array, tissue: Array, opacity: Array, invasion_mm: float = 0) -> Array:
        # Where air borders the wall, its part of the voxel becomes tissue and the rest may be fat.
        air = _ramp((AIRLESS_HU - hu) / 600 - 0.5)
        airless = np.where(hu < AIRLESS_HU, air * tissue + (1 - air) * rng.uniform(-70, 50), hu)
        room = _ramp((np.minimum(from_wall, own_side) + invasion_mm) / 2)
        filled = np.where(is_pleural, airless, hu)
        filled += room * (tissue - filled)
        return hu + opacity * (np.where(tissue < AIRLESS_HU, np.maximum(hu, tissue), filled) - hu)

    is_dense = ndimage.gaussian_filter(hu.clip(-100, 300), 0.6) > max(tumour_hu, 40) + DENSER_HU + noise.std() / 3
    is_spared = is_dense & (from_wall < 3) & (rng.random() < 0.92)
    has_room = (np.minimum(from_wall, own_side) > -tumour.invasion_mm) | (is_pleural & (hu < -350))
    if rng.random() < 0.3:
        haze = _ramp(depth / rng.uniform(4, 25) + 0.5) * (_texture(ct, rng.uniform(4, 14), rng) + 0.5).clip(0)
        hu += haze * np.clip(hu / -850, 0, 1) * is_pleural * rng.uniform(80, 450) * (tumour.extent_mm > 35)
    if effusion:
        hu = fill(hu, noise + rng.uniform(0, 22), _effusion(tumour, ct, from_wall, rng) * ~is_spared)
    if collapse:
        bronchi = (_texture(ct, 5, rng) - rng.uniform(0.2, 0.8)).clip(0) * -1500
        hu = fill(hu, noise + bronchi + tumour_hu + rng.uniform(0, 50), _collapse(tumour, ct, rng) * ~is_spared)

    if tumour.texture is None:
        # Doctors draw a little outside a mass that borders air.
        opacity = _ramp((depth - rng.uniform(0, 1.2) * (hu < -350)) / rng.uniform(1, 4))
        necrosis = (_texture(ct, tumour.extent_mm / 4, rng) - 0.4) * _ramp(depth / 10 - 0.5) * rng.uniform(0, 35)
        tissue = noise + tumour_hu + necrosis
    else:
        opacity, tissue = _ramp(depth / 1.5 + 1), resampled(tumour.texture, ct)
    hu = fill(hu, tissue, opacity * ~is_spared, tumour.invasion_mm)
    return hu, (depth > 0) & has_room & ~is_spared


def add_pneumonia(host: Host, ct: Volume, rng: Generator) -> Array:
    """Patches of ground glass and consolidation, most along the pleura, which are no tumour."""
    from_wall = resampled(host.from_wall, ct, -FAR_MM)
    patches = _texture(ct, rng.uniform(18, 50), rng) + 0.5 * _texture(ct, 8, rng) - from_wall / rng.uniform(25, 150)
    opacity = _ramp((patches - rng.uniform(-0.1, 0.4)) * rng.uniform(1.5, 4)) * (from_wall > -4)
    density = rng.uniform(0.25, 0.8) * (1 + 0.4 * _texture(ct, 6, rng))
    return ct.array + opacity * density.clip(0, 1) * np.maximum(-ct.array, 0)


def _effusion(tumour: PastedTumour, ct: Volume, from_wall: Array, rng: Generator) -> Array:
    """Fluid along the back of the tumour's lung, which climbs the wall."""
    back = tumour.host.sites["wall"][:, 0, 1].max()
    level = _height(ct, np.array([0, back - rng.uniform(15, 70), tumour.centre[2]]), np.array([0, 1, -0.1]))
    return _ramp((level + rng.uniform(10, 40) * np.exp(-from_wall.clip(0) / 10)) / 3)


def _collapse(tumour: PastedTumour, ct: Volume, rng: Generator) -> Array:
    """A flat wedge from the tumour to the wall, away from the hilum."""
    outward = np.array([np.sign(tumour.centre[0] - tumour.host.midline_x), 0, 0]) + rng.normal(0, 0.7, 3)
    frame = np.linalg.qr(np.column_stack([outward, rng.normal(size=(3, 2))]))[0].T
    along = _height(ct, tumour.centre, outward / np.linalg.norm(outward))
    inside = [along]
    for across, width, spread in zip(frame[1:], (0.12, 0.3), rng.uniform(0, [0.3, 0.8]), strict=True):
        inside.append(tumour.extent_mm * width + along * spread - np.abs(_height(ct, tumour.centre, across)))
    return _ramp((np.min(inside, axis=0) + 3 * _texture(ct, 15, rng)) / 3)


def _height(grid: Volume, origin: Array, direction: Array) -> Array:
    """Each voxel's distance from a point, along a direction."""
    z, y, x = np.ogrid[tuple(map(slice, grid.shape))]
    steps = direction @ grid.affine[:3, :3]
    return (z * steps[0] + y * steps[1] + x * steps[2] + direction @ (grid.affine[:3, 3] - origin)).astype(np.float32)


def _texture(grid: Volume, lump_mm: float, rng: Generator) -> Array:
    return smooth_noise(grid.shape, np.minimum(grid.size_mm // lump_mm + 2, grid.shape).astype(int).tolist(), rng)


def _ramp(value: Array) -> Array:
    return np.clip(value + 0.5, 0, 1)
