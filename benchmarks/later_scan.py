"""A real scan made into a later one of the same patient, with every change known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.images.files import from_sitk, to_sitk
from lungworkup.images.masks import resample_mask
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume, axial_affine

TURN_DEGREES, BREATH_MM, RIPPLE_MM, NOISE_HU = 6, 22, 3.5, 20
FIELD_MM, AROUND_MM = 6, 18
MOST_SWELLING = 0.1


@dataclass(frozen=True, eq=False)
class Motion:
    """Another table position, a turn, another depth of breath, and ripples. It takes later points to earlier ones."""

    centre: Array
    shift: Array
    turn: Array
    breath_mm: float
    waves: Array
    phases: Array

    @classmethod
    def random(cls, centre: Array, rng: np.random.Generator) -> "Motion":
        axis, waves = rng.normal(size=3), rng.normal(size=(3, 3))
        turn = Rotation.from_rotvec(TURN_DEGREES * axis / np.linalg.norm(axis), degrees=True).as_matrix()
        waves *= 2 * np.pi / rng.uniform(130, 200, (3, 1)) / np.linalg.norm(waves, axis=1, keepdims=True)
        shift = rng.uniform(-1, 1, 3) * [30, 30, 400]
        return cls(centre, shift, turn, rng.choice([-1, 1]) * BREATH_MM, waves, rng.uniform(0, 2 * np.pi, 3))

    def back(self, later: Array) -> Array:
        local = (later - self.shift - self.centre) @ self.turn
        breath = self.breath_mm * (1 - np.tanh(local[..., 2:] / 110)) / 2 * np.array([0, 0.25, 1])
        return self.centre + local + breath + RIPPLE_MM * np.sin(local @ self.waves.T + self.phases)

    def forth(self, earlier: Array) -> Array:
        later = earlier + self.shift
        for _ in range(40):
            later = later + (earlier - self.back(later)) @ self.turn.T
        return later

    def volume_ratio(self, earlier: Array) -> float:
        """What the motion alone does to a small volume."""
        later = self.forth(earlier)
        return float(1 / np.linalg.det((self.back(later + 0.01 * np.eye(3)) - self.back(later)) / 0.01))


def grow(ct: Volume, centre: Array, radius_mm: float, volume_ratio: float) -> None:
    """Magnifies all within the radius, and pushes the lung around it aside."""
    scale = volume_ratio ** (1 / 3)
    reach = scale * radius_mm + 10
    near = ct.around(_cube(centre, 2 * reach + 6))
    offsets = near.to_physical(np.moveaxis(np.indices(near.shape), 0, -1)) - centre
    distance = np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True), 1e-6)
    source = np.interp(distance, [0, scale * radius_mm, reach, 1000], [0, radius_mm, reach, 1000])
    indices = np.moveaxis(near.to_index(centre + offsets * source / distance), -1, 0)
    near.array[...] = ndimage.map_coordinates(near.array.astype(float), indices, mode="nearest")


def erase(ct: Volume, mask: Volume, rng: np.random.Generator) -> None:
    near = ct.around(mask, 8)
    gone = ndimage.distance_transform_edt(~resample_mask(mask, near), sampling=near.spacing) <= 2.6
    near.array[gone] = np.percentile(near.array[~gone], 35) + rng.normal(0, NOISE_HU, gone.sum())


def rescanned(ct: Volume, rng: np.random.Generator, keep_sharp: Sequence[Array] = ()) -> tuple[Scan, Motion]:
    """On other pixels, with fresh noise. Linear interpolation blurs, so it is cubic around `keep_sharp`."""
    lungs = lungs_of(Scan(ct)).from_wall.corners()
    motion = Motion.random(lungs.mean(axis=0), rng)
    # A breath does not swell a nodule, so one that is meant to be stable must not grow by the motion alone.
    while any(abs(motion.volume_ratio(point) - 1) > MOST_SWELLING for point in keep_sharp):
        motion = Motion.random(lungs.mean(axis=0), rng)
    corners = motion.forth(lungs)
    size = np.ptp(corners, axis=0)[::-1] - [20, 10, 10]
    spacing = ct.spacing * [1, *[rng.uniform(1.03, 1.12)] * 2]
    origin = corners.mean(axis=0) - size[::-1] / 2
    grid = Volume(np.empty((size / spacing).astype(int), np.int16), axial_affine(spacing, origin))
    nodes = Volume(np.empty((size / FIELD_MM).astype(int) + 3), axial_affine([FIELD_MM] * 3, origin - FIELD_MM))
    points = nodes.to_physical(np.moveaxis(np.indices(nodes.shape), 0, -1))
    transform = sitk.DisplacementFieldTransform(to_sitk(motion.back(points) - points, nodes.affine))

    def resample(source: Volume, target: Volume, interpolator: int) -> None:
        images = (to_sitk(np.ascontiguousarray(volume.array), volume.affine) for volume in (source, target))
        target.array[...] = from_sitk(sitk.Resample(*images, transform, interpolator, 0, sitk.sitkInt16, True)).array

    resample(ct.with_array(np.maximum(ct.array, -1024)), grid, sitk.sitkLinear)
    for point in keep_sharp:
        target = grid.around(_cube(motion.forth(point), 2.6 * AROUND_MM))
        resample(ct.around(_cube(point, 5 * AROUND_MM)), target, sitk.sitkBSpline)
    grid.array[...] += rng.integers(-int(1.73 * NOISE_HU), int(1.73 * NOISE_HU) + 1, grid.shape, np.int16)
    return Scan(grid), motion


def _cube(centre: Array, side_mm: float) -> Volume:
    return Volume(np.ones((1, 1, 1)), axial_affine([side_mm] * 3, centre))
