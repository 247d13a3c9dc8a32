"""Generated CT with known geometry, for the demo and for tests."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lungworkup.images.volume import Array, Volume, axial_affine

LUNG_HU, FAT_HU, TISSUE_HU, MARROW_HU, BONE_HU = -860, -90, 40, 200, 600
SHORTEST_VESSEL_MM = 10


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """In LPS millimetres. The columns of `rotation` are the directions of its diameters."""

    centre: ArrayLike
    diameters: ArrayLike
    hu: float = TISSUE_HU
    rotation: Array = field(default_factory=lambda: np.eye(3))

    @property
    def _semi_axes(self) -> Array:
        return self.rotation * np.asarray(self.diameters, float) / 2

    def mask(self, grid: Volume) -> Volume:
        """The voxels whose centres lie inside."""
        near = grid.around(self._bounds())
        return near.with_array(self._radius(near) <= 1)

    def draw(self, ct: Volume) -> None:
        near = ct.around(self._bounds(), 1)
        depth_mm = (1 - self._radius(near)) * float(np.min(self.diameters)) / 2
        near.array[...] += np.clip(depth_mm / ct.spacing.min() + 0.5, 0, 1) * (self.hu - near.array)

    def _bounds(self) -> Volume:
        affine = np.diag([*2 * np.linalg.norm(self._semi_axes, axis=1), 1])
        affine[:3, 3] = self.centre
        return Volume(np.ones((1, 1, 1)), affine)

    def _radius(self, grid: Volume) -> Array:
        to_unit = np.linalg.inv(self._semi_axes)
        steps, start = to_unit @ grid.affine[:3, :3], to_unit @ (grid.affine[:3, 3] - np.asarray(self.centre))
        z, y, x = np.ogrid[tuple(slice(length) for length in grid.shape)]
        rows = zip(steps, start, strict=True)
        return np.sqrt(
            sum(((dz * z + dy * y + at).astype("f") + (dx * x).astype("f")) ** 2 for (dz, dy, dx), at in rows)
        )


def vessel(start: ArrayLike, end: ArrayLike, diameter: float) -> Ellipsoid:
    start, end = np.asarray(start, float), np.asarray(end, float)
    rotation = np.linalg.svd((end - start)[None])[2].T
    return Ellipsoid((start + end) / 2, (float(np.linalg.norm(end - start)), diameter, diameter), rotation=rotation)


def scanned(
    shapes: Sequence[Ellipsoid],
    *,
    size_mm: ArrayLike = 64,
    spacing: ArrayLike = 0.7,
    background_hu: float = LUNG_HU,
    noise_hu: float = 15,
    seed: int = 0,
) -> Volume:
    """The shapes, later ones on top, in a scan centred on the origin. Sizes are by array axis."""
    spacing = np.broadcast_to(np.asarray(spacing, float), 3)
    # Thick slices are drawn thin and averaged, which gives them their partial volume.
    thin = max(int(spacing[0] / spacing.min()), 1)
    shape = np.rint(np.asarray(size_mm) / spacing).astype(int)
    fine_shape, fine_spacing = shape * [thin, 1, 1], spacing / [thin, 1, 1]
    fine = Volume(np.full(fine_shape, background_hu, np.float32), _centred(fine_shape, fine_spacing))
    for ellipsoid in shapes:
        ellipsoid.draw(fine)
    hu = (
        ndimage.gaussian_filter(fine.array, 0.5 / fine_spacing, radius=2)
        .reshape(shape[0], thin, *shape[1:])
        .mean(axis=1)
    )
    hu += noise_hu * np.random.default_rng(seed).standard_normal(hu.shape, np.float32)
    return Volume(np.rint(hu).astype(np.int16), _centred(shape, spacing))


def _centred(shape: Array, spacing: Array) -> Array:
    return axial_affine(spacing, (-(shape - 1) / 2 * spacing)[::-1])


def chest(nodules: Sequence[Ellipsoid], *, seed: int = 0) -> Volume:
    """A body with lungs, heart, spine and vessels that keep clear of the nodules."""
    rng = np.random.default_rng(seed)
    shapes = [Ellipsoid((0, 0, 0), (290, 210, 900), FAT_HU), Ellipsoid((0, 0, 0), (272, 192, 900))]
    for side in (-1, 1):
        centre, size = np.array([side * 68, 0, 0]), np.array([108, 156, 240])
        shapes.append(Ellipsoid(centre, size, LUNG_HU))
        for _ in range(70):
            hilum, tip = np.array([side * 22, 5, 0]), centre + rng.uniform(-0.4, 0.4, 3) * size * [1, 1, 0.7]
            start = hilum + (tip - hilum) * rng.uniform(0, 0.7) + rng.normal(0, 4, 3)
            path = np.linspace(start, tip, 20)
            clearances = (
                np.linalg.norm(path - np.asarray(n.centre), axis=1).min() - np.max(n.diameters) / 2 for n in nodules
            )
            if all(clearance > 3 for clearance in clearances):
                width = rng.uniform(1.2, 3.2)
                # A stub that lies free in the lung would be a micronodule.
                if np.linalg.norm(tip - start) > SHORTEST_VESSEL_MM:
                    shapes.append(vessel(start, tip, width))
    spine = [Ellipsoid((0, 62, 0), (32, 30, 900), BONE_HU), Ellipsoid((0, 62, 0), (28, 26, 900), MARROW_HU)]
    shapes += [Ellipsoid((10, -32, -35), (92, 84, 110)), *spine, *nodules]
    return scanned(shapes, size_mm=(120, 224, 304), spacing=(1.25, 0.8, 0.8), background_hu=-1000, seed=seed)
