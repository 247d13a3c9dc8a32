"""A whole scan with synthetic lesions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from lungworkup.bone.synthesis import lesions, mimics
from lungworkup.bone.synthesis.host import Host, Patch
from lungworkup.images.masks import crop_to_bbox, largest_part
from lungworkup.images.volume import Array, Volume
from lungworkup.schema.bone import BLASTIC, LYTIC, MIXED

SITE_SHARES = {"spine": 42, "rib": 28, "sternum": 7, "clavicle": 5, "scapula": 11, "limb": 7, "pelvis": 25}
FEWEST_POINTS = 300
GAP_MM = 5
# Below these, nobody could tell that the bone was changed, so the label would be noise.
MIN_VOLUME_MM3, MIN_CONTRAST_HU, MIN_CHANGED_SHARE = 70, 65, 0.7
TRIES_PER_LESION = 20
MIMICS = [
    (mimics.bone_island, None),
    (mimics.osteophyte, "spine"),
    (mimics.osteophyte, None),
    (mimics.end_plate_sclerosis, "spine"),
    (mimics.calcification, None),
    (mimics.calcification, "rib"),
    (mimics.fatty_marrow, None),
    (mimics.schmorls_node, "spine"),
    (mimics.lung_tumour, "rib"),
    (mimics.lung_tumour, None),
    (mimics.metal_or_contrast, None),
    (mimics.metal_or_contrast, "clavicle"),
    (mimics.collateral_veins, "scapula"),
    (mimics.collateral_veins, None),
    (mimics.costal_cartilage, "sternum"),
]


@dataclass(frozen=True)
class Form:
    """A way in which a lesion grows, and its share within a group."""

    grow: Callable[[Patch, float], lesions.Change]
    kind: str
    share: float


FOCAL = (Form(lesions.lytic, LYTIC, 0.5), Form(lesions.blastic, BLASTIC, 0.32), Form(lesions.mixed, MIXED, 0.18))


@dataclass(frozen=True)
class Group:
    """`conspicuity` is a range of `_conspicuity`, and `depth_mm` how far within the bone a centre must lie."""

    name: str
    radius_mm: tuple[float, float]
    conspicuity: tuple[float, float]
    depth_mm: float = 0
    forms: tuple[Form, ...] = FOCAL
    sites: tuple[str, ...] = tuple(SITE_SHARES)


TYPICAL = Group("typical", (3, 18), (40, np.inf))
FADING = (Form(lesions.speck, BLASTIC, 0.6), Form(lesions.lucency, LYTIC, 0.4))
SMALL = Group("small", (2.8, 5.5), (22, np.inf), 4.5, (*FOCAL, *FADING))
DESTRUCTIVE = Group(
    "destructive",
    (7, 19),
    (40, np.inf),
    forms=(Form(lesions.permeative, LYTIC, 0.5), Form(lesions.flecked_mass, LYTIC, 0.5)),
)
WHOLE_BODY = Group(
    "vertebral body",
    (14, 21),
    (40, np.inf),
    6.5,
    (Form(lesions.diffuse, BLASTIC, 0.7), Form(lesions.collapsed, MIXED, 0.3)),
    ("spine",),
)
# Most of these can be made out only beside the unchanged scan, so few are for training.
FAINT = Group("faint", (3, 10), (15, 40))


@dataclass(frozen=True)
class SyntheticLesion:
    mask: Volume
    form: Form
    site: str
    group: Group
    contrast_hu: float


def add_lesions(host: Host, ct: Volume, groups: Sequence[Group], rng: Generator) -> list[SyntheticLesion]:
    """Adds a lesion to `ct`, a copy of the host's, for each of `groups` that the skeleton has room for."""
    made: list[SyntheticLesion] = []
    taken = np.zeros(ct.shape, bool)
    deep_enough = {
        group: {site: at[host.point_depths_mm[site] >= group.depth_mm] for site, at in host.points.items()}
        for group in set(groups)
    }
    for group in groups:
        points = deep_enough[group]
        if not (roomy := [site for site in group.sites if len(points.get(site, ())) >= FEWEST_POINTS]):
            continue
        site, shares = _site(roomy, rng), np.array([form.share for form in group.forms])
        form = group.forms[rng.choice(len(shares), p=shares / shares.sum())]
        for centre in rng.choice(points[site], TRIES_PER_LESION):
            if grown := _try_lesion(host, ct, taken, centre, form, group, rng):
                made.append(SyntheticLesion(grown[0], form, site, group, grown[1]))
                break
    return made


def add_mimics(host: Host, ct: Volume, count: int, rng: Generator) -> None:
    for _ in range(count):
        mimic, site = MIMICS[rng.integers(len(MIMICS))]
        points = host.points.get(site or "", host.points[_site(list(host.points), rng)])
        patch = Patch(host, ct, points[rng.integers(len(points))], mimics.REACH_MM, rng)
        ct.array[patch.box] = np.rint(patch.scanned(*mimic(patch)))


def vary_marrow(host: Host, ct: Volume, rng: Generator) -> None:
    """Another patient's marrow: denser or thinner, with a coarser or finer grain."""
    voxels, share = host.marrow
    change = np.full(len(share), rng.triangular(-70, 0, 190))
    for grain_mm, strength_hu, size in ((rng.uniform(0.6, 1.6), 28, 47), (rng.uniform(3, 8), 16, 61)):
        tile = ndimage.gaussian_filter(rng.standard_normal((size,) * 3), grain_mm / ct.spacing, mode="wrap")
        change += rng.uniform(0, strength_hu) / tile.std() * tile[tuple(axis % size for axis in voxels)]
    ct.array[voxels] += np.rint(change * share).astype(ct.array.dtype)


def _site(sites: Sequence[str], rng: Generator) -> str:
    shares = np.array([SITE_SHARES[site] for site in sites])
    return str(rng.choice(sites, p=shares / shares.sum()))


def _try_lesion(
    host: Host, ct: Volume, taken: Array, centre: Array, form: Form, group: Group, rng: Generator
) -> tuple[Volume, float] | None:
    """Adds a lesion and returns its mask and mean contrast, or returns None with the scan unchanged."""
    radius = float(np.exp(rng.uniform(*np.log(group.radius_mm))))
    if not ct.contains(centre) or taken[tuple(ct.nearest_voxel(centre))]:
        return None
    patch = Patch(host, ct, centre, lesions.MAX_ELONGATION * 1.15 * radius + 3, rng)
    change = form.grow(patch, radius)
    # A collapse moves the bone around it, and would move another lesion from under its outline.
    if form.grow is lesions.collapsed and taken[patch.box][patch.ct.array != ct.array[patch.box]].any():
        return None
    whole = patch.as_sliced(change.inside) > 0.45
    inside = largest_part(whole)
    volume = inside.sum() * ct.voxel_mm3
    if volume < MIN_VOLUME_MM3 or inside.sum() < 0.93 * whole.sum() or taken[patch.box][inside].any():
        return None
    difference = np.abs(patch.as_sliced((change.kept - 1) * patch.hu + change.added_hu))[inside]
    if difference.mean() < MIN_CONTRAST_HU or np.mean(difference > MIN_CONTRAST_HU / 2) < MIN_CHANGED_SHARE:
        return None
    if not group.conspicuity[0] <= _conspicuity(patch.ct, inside, float(difference.mean())) < group.conspicuity[1]:
        return None
    ct.array[patch.box] = np.rint(patch.scanned(change.kept, change.added_hu))
    mask = crop_to_bbox(patch.ct.with_array(inside))
    taken[ct.box_around(mask, GAP_MM)] = True
    return mask, float(difference.mean())


def _conspicuity(ct: Volume, inside: Array, contrast_hu: float) -> float:
    """Contrast × √volume, over the unevenness of the place: a speck shows in even marrow, and not in a rib."""
    around = ndimage.maximum_filter(inside, 2 * np.rint(2 / ct.spacing).astype(int) + 1)
    return contrast_hu * float(np.sqrt(inside.sum() * ct.voxel_mm3) / max(ct.array[around].clip(0).std(), 30))
