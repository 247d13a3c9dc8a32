"""Generated nodules beside a curved, ribbed wall or a fissure, whose geometry is known exactly."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from lungworkup.images.masks import crop_to_bbox
from lungworkup.images.volume import Array, Volume, axial_affine

KINDS = ("attached", "tag", "none", "tent", "attached", "tent", "none", "cord", "touching", "pushing", "crossing")
LUNG_HU, TISSUE_HU = -860, 30
SIZE_MM = 66


@dataclass(frozen=True)
class Wall:
    """Height over its own x and y. The lung is above it."""

    curvatures: tuple[float, float] = (0, 0)
    ripple_mm: float = 0
    rib_phase: float = 0
    tent_depth_mm: float = 0
    tent_radius_mm: float = 1
    tent_stretch: float = 1
    # A fissure that is pushed wraps the nodule, so its tent ends in a cap of that radius.
    cap_mm: float = 0

    def ribs(self, x: Array) -> Array:
        return 2 * np.pi * x / 24 + self.rib_phase

    def undisturbed(self, x: Array, y: Array) -> Array:
        ripple = self.ripple_mm * (np.cos(self.ribs(x)) - np.cos(self.rib_phase))
        return (self.curvatures[0] * x**2 + self.curvatures[1] * y**2) / 2 + ripple

    def height(self, x: Array, y: Array) -> Array:
        out = np.hypot(x / self.tent_stretch, y)
        tent = self.tent_depth_mm * np.clip(1 - out / self.tent_radius_mm, 0, None)
        if self.cap_mm:
            angle = np.arctan(-self.tent_depth_mm / self.tent_radius_mm)
            cap = self.tent_depth_mm + self.cap_mm / np.cos(angle) - np.sqrt(np.clip(self.cap_mm**2 - out**2, 0, None))
            tent = np.where(out < self.cap_mm * np.sin(angle), cap, tent)
        return self.undisturbed(x, y) + tent

    def points(self) -> Array:
        x, y = np.mgrid[-200:201, -200:201] / 10
        return np.column_stack([x.ravel(), y.ravel(), self.height(x, y).ravel()])

    def pif(self) -> float:
        """Over the narrow direction of the tent, from the chord between its feet."""
        foot = self.undisturbed(np.zeros(1), np.array([self.tent_radius_mm]))[0]
        tip = self.height(np.zeros(1), np.zeros(1))[0]
        return float(abs(tip - foot) / (2 * self.tent_radius_mm)) if self.tent_depth_mm else 0.0


@dataclass
class Scene:
    """In the wall's frame. Each line is a polyline and a width."""

    wall: Wall
    centre: Array
    radius_mm: float
    nodule_hu: float = TISSUE_HU
    lines: list[tuple[Array, float]] = field(default_factory=list)
    is_fissure: bool = False
    stops_at_wall: bool = True
    flat_below: float = -np.inf


@dataclass(frozen=True)
class Phantom:
    kind: str
    ct: Volume
    mask: Volume
    truth: dict[str, float | str]


def render(scene: Scene, rng: np.random.Generator, thickness_mm: float, noise_hu: float = 25) -> tuple[Volume, Volume]:
    """The CT and the exact mask, in a random orientation."""
    pixel_mm, thin = rng.uniform(0.6, 0.8), int(np.ceil(thickness_mm / 0.8))
    spacing = np.array([thickness_mm, pixel_mm, pixel_mm])
    shape = np.rint(SIZE_MM / spacing).astype(int)
    rotation, shift = Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.uniform(-2, 2, 3)

    def coordinates(subdivision: int) -> tuple[Array, Array, Array]:
        counts, steps = shape * [subdivision, 1, 1], spacing / [subdivision, 1, 1]
        k, j, i = np.meshgrid(
            *((np.arange(n) - (n - 1) / 2) * s for n, s in zip(counts, steps, strict=True)), indexing="ij", sparse=True
        )
        x, y, z = (
            (r[0] * i + r[1] * j + r[2] * k + at).astype(np.float32)
            for r, at in zip(rotation, scene.centre * 0.7 + shift, strict=True)
        )
        return x, y, z

    def depth_in_nodule(x: Array, y: Array, z: Array) -> Array:
        distance = np.sqrt((x - scene.centre[0]) ** 2 + (y - scene.centre[1]) ** 2 + (z - scene.centre[2]) ** 2)
        return np.minimum(scene.radius_mm - distance, z - scene.flat_below)

    def filled(depth: Array) -> Array:
        return np.clip(depth / pixel_mm + 0.5, 0, 1)

    x, y, z = coordinates(thin)
    above = z - scene.wall.height(x, y)
    hu = LUNG_HU + (scene.nodule_hu - LUNG_HU) * filled(depth_in_nodule(x, y, z))
    for path, width in scene.lines:
        for start, end in pairwise(path):
            near = np.abs(x - (start[0] + end[0]) / 2) < abs(start[0] - end[0]) / 2 + 3
            near &= np.abs(y - (start[1] + end[1]) / 2) < abs(start[1] - end[1]) / 2 + 3
            offsets = np.column_stack([x[near], y[near], z[near]]) - start
            along = np.clip(offsets @ (end - start) / np.sum((end - start) ** 2), 0, 1)
            distance = np.linalg.norm(offsets - along[:, None] * (end - start), axis=1)
            hu[near] = np.maximum(hu[near], LUNG_HU + (TISSUE_HU - LUNG_HU) * filled(width / 2 - distance))
    if scene.is_fissure:
        hu = np.maximum(hu, LUNG_HU + 260 * np.clip(1 - np.abs(above) / 0.8, 0, 1))
    else:
        hu += filled(-above) * (TISSUE_HU - hu)
        hu[(np.abs(above + 7) < 4) & (np.cos(scene.wall.ribs(x)) > 0.3)] = 500
    hu = ndimage.gaussian_filter(hu, 0.45 * np.array([thin / thickness_mm, 1 / pixel_mm, 1 / pixel_mm]), mode="nearest")
    hu = hu.reshape(shape[0], thin, *shape[1:]).mean(axis=1) + noise_hu * rng.standard_normal(shape, np.float32)
    x, y, z = coordinates(1)
    inside = (depth_in_nodule(x, y, z) >= 0) & ((z >= scene.wall.height(x, y)) | (not scene.stops_at_wall))
    affine = axial_affine(spacing, (-(shape - 1) / 2 * spacing)[::-1])
    return Volume(np.rint(hu).astype(np.int16), affine), crop_to_bbox(Volume(inside, affine))


def random_scene(kind: str, rng: np.random.Generator) -> Scene:
    radius = rng.uniform(4, 11)
    is_fissure = kind in ("touching", "pushing", "crossing")
    depth, tent_radius = (rng.uniform(2.5, 6), rng.uniform(4, 8)) if kind == "tent" else (0, 1)
    tent_radius = min(tent_radius, depth / 0.45) if depth else 1
    if kind == "pushing":
        depth, tent_radius = -0.55 * (tent_radius := rng.uniform(1, 1.3) * radius + 3), tent_radius
    wall = Wall(
        (rng.uniform(-1 / 120, 1 / 60), rng.uniform(-1 / 120, 1 / 60)),
        0 if is_fissure else rng.uniform(0, 0.8),
        rng.uniform(0, 2 * np.pi),
        depth,
        tent_radius,
        rng.uniform(1, 1.8) if kind == "tent" else 1,
        radius if kind == "pushing" else 0,
    )
    gap = {
        "attached": -radius * rng.uniform(0.15, 0.8),
        "none": rng.uniform(1.5, 16),
        "touching": -rng.uniform(0, 1),
        "pushing": 0.14 * radius,
        "crossing": -rng.uniform(min(3.9, radius), radius),
    }.get(kind, rng.uniform(3, 10))
    sideways = np.append(rng.uniform(-3, 3, 2), 0) * (kind in ("tag", "tent", "cord"))
    scene = Scene(wall, np.array([0, 0, depth + gap + radius]) + sideways, radius, is_fissure=is_fissure)
    scene.stops_at_wall = kind != "crossing"
    scene.nodule_hu = rng.choice([TISSUE_HU, -500], p=[0.8, 0.2])
    if kind in ("tag", "tent", "cord"):
        start = scene.centre + (np.array([0, 0, depth]) - scene.centre) * (1 - (gap + 1) / (gap + radius))
        width = rng.uniform(2.6, 3.8) if kind == "cord" else rng.uniform(0.9, 1.7)
        scene.lines.append((np.array([start, [0, 0, depth - 0.3]]), width))
    for number in range(7):
        # Towards the pleura, without reaching it. The first comes out of the nodule.
        x, y = rng.uniform(-18, 18, (2, 1))
        width = rng.uniform(0.8, 2)
        end = np.concatenate([x, y, wall.height(x, y) + width / 2 + rng.uniform(2.5, 6)])
        start = (
            scene.centre if number == 0 and scene.nodule_hu == TISSUE_HU else end + np.append(rng.normal(0, 8, 2), 30)
        )
        path = np.linspace(start, end, 30)
        if (path[:, 2] - wall.height(path[:, 0], path[:, 1]))[1:].min() >= 2.4 + width / 2:
            scene.lines.append((np.array([start, end]), width))
    return scene


def phantom(seed: int, thickness_mm: float) -> Phantom:
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    scene = random_scene(kind, rng)
    ct, mask = render(scene, rng, thickness_mm, rng.uniform(10, 40))
    if scene.is_fissure:
        pif = {"pif": scene.wall.pif()} if kind == "pushing" else {}
        return Phantom(kind, ct, mask, {"pleural_relation": "fissure", "fissure_relation": kind, **pif})
    wall = scene.wall.points()
    from_nodule = np.linalg.norm(wall - scene.centre, axis=1) - scene.radius_mm
    truth: dict[str, float | str] = {"pleural_relation": kind if kind in ("attached", "none") else "tag"}
    if kind == "attached":
        return Phantom(
            kind,
            ct,
            mask,
            truth | {"attachment_distance_mm": _longest_arc(scene.wall, wall[np.abs(from_nodule) < 0.03]), "pif": 0},
        )
    truth["pleural_distance_mm"] = float(from_nodule.min())
    if kind != "none":
        truth |= {"pif": scene.wall.pif(), "tag_type": {"tag": 1, "tent": 2, "cord": 3}[kind]}
    return Phantom(kind, ct, mask, truth)


def _longest_arc(wall: Wall, rim: Array) -> float:
    lengths = cdist(rim, rim)
    start, end = rim[list(np.unravel_index(lengths.argmax(), lengths.shape))]
    x, y, _ = np.linspace(start, end, 50).T
    return float(np.linalg.norm(np.diff([x, y, wall.height(x, y)]), axis=0).sum())
