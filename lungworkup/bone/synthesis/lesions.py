"""What each form of metastasis does to a patch of bone."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from lungworkup.bone.synthesis.host import Patch, step
from lungworkup.images.masks import largest_part
from lungworkup.images.volume import Array

MAX_ELONGATION = 1.5
# Half of a vertebral body's height, against its radius.
BODY_HEIGHT = 0.62


@dataclass(frozen=True)
class Change:
    """`inside` is the lesion. The rest is as in Patch.scanned."""

    inside: Array
    kept: Array
    added_hu: Array


def lytic(patch: Patch, radius_mm: float) -> Change:
    """Destroys bone: within the cortex, through it, or beyond it as a mass or behind a thin new shell."""
    rng = patch.rng
    growth = rng.choice(["contained", "breach", "mass", "expansile"], p=[0.3, 0.25, 0.23, 0.22])
    beyond_mm = {
        "contained": -rng.uniform(1, 1.8),
        "breach": rng.uniform(0.3, 1.2),
        "mass": rng.uniform(0.3, 1) * radius_mm,
        "expansile": rng.uniform(0.5, 1 + 0.25 * radius_mm),
    }[growth]
    depth = _territory(patch, radius_mm, beyond_mm)
    share = step(depth, rng.uniform(0.3, 0.6 + 0.08 * radius_mm))
    if growth in ("contained", "breach"):
        share *= step(patch.hu + 40, 40)
    if radius_mm > 6 and rng.random() < 0.45:
        # Moth-eaten: fragments of the bone are left, more of them near the margin.
        fragments = step(patch.field(rng.uniform(1.2, 3)) - rng.uniform(0.1, 1) - 0.08 * depth, 0.4)
        share *= 1 - fragments * step(patch.hu - 120, 60)
    share *= 1 if beyond_mm > 1.2 else min(rng.uniform(0.7, 1.5), 1)
    added = share * patch.tumour_hu()
    if growth == "expansile":
        gaps = step(patch.field(rng.uniform(2, 5)) + rng.uniform(0, 1.8), 0.6)
        shell = np.exp(-(((depth - 0.5) / rng.uniform(0.5, 1)) ** 2)) * step(1.5 - patch.depth_mm, 1)
        added += shell * gaps * rng.uniform(250, 800)
    elif rng.random() < 0.15:
        added += np.exp(-((depth + 0.7) ** 2)) * step(patch.depth_mm - 1, 0.5) * rng.uniform(50, 200)
    return Change(depth > 0, 1 - share, added)


def blastic(patch: Patch, radius_mm: float) -> Change:
    """Adds sclerosis, from a haze to ivory, even or mottled, and at times with new bone under the periosteum."""
    rng = patch.rng
    swells = radius_mm > 7 and rng.random() < 0.15
    depth = _territory(patch, radius_mm, rng.uniform(0.5, 2.5) if swells else -0.4)
    share = step(depth, rng.uniform(0.3, 0.7 + 0.12 * radius_mm))
    if not swells:
        share *= step(patch.depth_mm, 0.5)
    return Change(depth > 0, np.ones_like(share), share * _sclerosis(patch))


def mixed(patch: Patch, radius_mm: float) -> Change:
    """Patches of each kind, or a lytic core in a thick sclerotic margin."""
    rng = patch.rng
    depth = _territory(patch, radius_mm, rng.choice([-0.5, rng.uniform(0, 0.3 * radius_mm)]))
    share = step(depth, rng.uniform(0.4, 0.7 + 0.08 * radius_mm))
    pattern = patch.field(rng.uniform(2, 2 + 0.35 * radius_mm))
    if rng.random() < 0.4:
        pattern = 0.5 * pattern + depth - rng.uniform(0.25, 0.5) * depth.max()
    destroyed = share * np.maximum(step(pattern + rng.uniform(-0.5, 0.3), 0.5), step(-patch.depth_mm - 1, 1))
    added = destroyed * patch.tumour_hu() + (share - destroyed) * _sclerosis(patch)
    return Change(depth > 0, 1 - destroyed, added)


def permeative(patch: Patch, radius_mm: float) -> Change:
    """Small holes through marrow and cortex alike, which thin out towards no edge."""
    rng = patch.rng
    depth = _territory(patch, radius_mm, rng.uniform(0.3, 1.5))
    holes = step(patch.field(rng.uniform(1, 2.2)) + rng.uniform(0, 0.9), rng.uniform(0.5, 1))
    share = step(depth + 0.5, 1.2) * holes * step(patch.hu + 40, 40)
    return Change(depth > 0, 1 - share, share * patch.tumour_hu())


def flecked_mass(patch: Patch, radius_mm: float) -> Change:
    """A soft-tissue mass where the bone was, with flecks of that bone scattered in it."""
    rng = patch.rng
    depth = _territory(patch, radius_mm, rng.uniform(0.25, 0.8) * radius_mm)
    share = step(depth, rng.uniform(0.5, 1.2))
    flecks = step(patch.field(rng.uniform(1.2, 2.5)) - rng.uniform(0.9, 1.8) + 0.5 * patch.field(7), 0.4)
    flecks *= step(patch.depth_mm + rng.uniform(1, 5), 2) * step(depth - 1, 1)
    return Change(depth > 0, 1 - share, share * (patch.tumour_hu() + flecks * rng.uniform(120, 450)))


def diffuse(patch: Patch, radius_mm: float) -> Change:
    """Sclerosis of most of a vertebral body, or of a stretch of another bone: cloudy, mottled or ivory."""
    rng = patch.rng
    depth = _body(patch, radius_mm)
    share = step(depth, rng.uniform(0.8, 2)) * step(patch.depth_mm, 0.5)
    clouds = 1 - rng.uniform(0, 0.8) * step(patch.field(rng.uniform(2, 6)) - 0.3, 0.7)
    return Change(depth > 0, np.ones_like(share), share * clouds * _sclerosis(patch, (110, 480)))


def collapsed(patch: Patch, radius_mm: float) -> Change:
    """A vertebral body that has lost height, with tumour between its crushed trabeculae."""
    rng = patch.rng
    loss = rng.uniform(0.25, 0.55)
    patch.squeeze(BODY_HEIGHT * radius_mm, 1.2 * radius_mm, loss)
    depth = _body(patch, radius_mm, 1 - loss)
    share = step(depth, 1)
    destroyed = share * step(patch.field(rng.uniform(2, 6)) + rng.uniform(-0.6, 1), 0.5)
    added = destroyed * patch.tumour_hu() + (share - destroyed) * _sclerosis(patch, (110, 480))
    return Change(depth > 0, 1 - destroyed, added)


def speck(patch: Patch, radius_mm: float) -> Change:
    """A few round millimetres of sclerosis that fade into the marrow."""
    depth = _territory(patch, radius_mm, -0.4, elongation=1.15)
    share = step(depth - 0.1 * radius_mm, 0.4 * radius_mm) * step(patch.depth_mm, 0.5)
    return Change(depth > 0, np.ones_like(share), share * _sclerosis(patch, (110, 420)))


def lucency(patch: Patch, radius_mm: float) -> Change:
    """A small hole that fades into the marrow. Some fat may be left in it."""
    depth = _territory(patch, radius_mm, -1, elongation=1.3)
    share = step(depth + 0.3, 0.25 * radius_mm) * step(patch.depth_mm - 1, 0.5)
    return Change(depth > 0, 1 - share, share * patch.rng.uniform(-35, 60))


def _body(patch: Patch, radius_mm: float, height: float = 1) -> Array:
    """The depth within a drum around the centre, as far as it is the same piece of bone."""
    z, y, x = np.meshgrid(*patch.offsets, indexing="ij", sparse=True)
    drum = np.minimum(radius_mm - np.hypot(y, x), BODY_HEIGHT * height * radius_mm - np.abs(z))
    return _seated(patch, drum + patch.rng.uniform(0.3, 1.2) * patch.field(6), radius_mm, -0.4)


def _sclerosis(patch: Patch, range_hu: tuple[float, float] = (90, 750)) -> Array:
    rng = patch.rng
    mottle = np.exp(rng.uniform(0.05, 0.45) * patch.field(rng.uniform(1.2, 4)))
    room = np.clip((1250 - patch.hu) / 1000, 0.1, 1)
    return np.minimum(float(np.exp(rng.uniform(*np.log(range_hu)))) * mottle, 950) * room


def _territory(patch: Patch, radius_mm: float, beyond_mm: float, elongation: float = MAX_ELONGATION) -> Array:
    """The depth below the margin of a lumpy blob that follows one bone, and ends `beyond_mm` outside it."""
    rng = patch.rng
    long = rng.uniform(1, elongation)
    blob = patch.ellipsoid(_bone_axes(patch, radius_mm), radius_mm * np.array([long, 1, rng.uniform(0.75, 1)]))
    blob += rng.uniform(0.04, 0.2) * radius_mm * patch.field(0.7 * radius_mm)
    blob += rng.uniform(0, 0.3 + 0.04 * radius_mm) * patch.field(2)
    return _seated(patch, blob, radius_mm, beyond_mm)


def _seated(patch: Patch, blob: Array, radius_mm: float, beyond_mm: float) -> Array:
    """Keep a blob to the one bone that it is in, and to `beyond_mm` around that."""
    own_site = patch.sites == patch.sites[tuple(np.rint(patch.centre).astype(int).clip(0, np.array(blob.shape) - 1))]
    seat = largest_part((blob > 0) & own_site & (patch.depth_mm > 0.6))
    reach = 2 * np.ceil((max(beyond_mm, 0) + 2) / patch.grid.spacing).astype(int) + 1
    near_seat = ndimage.uniform_filter(ndimage.maximum_filter(seat, reach).astype(np.float32), 3)
    # A rounded minimum, because a mass bulges where it leaves the bone.
    limit, rounding = patch.depth_mm + np.float32(beyond_mm), np.float32(max(0.2, 0.25 * beyond_mm))
    return -rounding * np.logaddexp(-blob / rounding, -limit / rounding) - (1 - near_seat) * (radius_mm + 3)


def _bone_axes(patch: Patch, radius_mm: float) -> Array:
    """The bone's principal axes, the longest first, so that a lesion runs along a rib."""
    bone = np.argwhere((patch.depth_mm > 0) & (patch.ellipsoid(np.eye(3), np.full(3, radius_mm + 3)) > 0))
    if len(bone) < 4:
        return Rotation.from_quat(patch.rng.standard_normal(4)).as_matrix()
    return np.linalg.eigh(np.cov((bone * patch.grid.spacing).T))[1].T[::-1]
