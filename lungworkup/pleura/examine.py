"""Everything that is found about one nodule's pleura, as geometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungworkup.anatomy.lungs import lungs_of
from lungworkup.anatomy.sheet import Sheet
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.pleura.contact import Contact, contact_with
from lungworkup.pleura.fissure import NOISIEST_HU, THICKEST_SLICE_MM, find_fissure, fissure_through, lobe_boundary
from lungworkup.pleura.fissure_relation import FissureRelation, relate
from lungworkup.pleura.neighbourhood import Neighbourhood
from lungworkup.pleura.single_tags import rejected_feet
from lungworkup.pleura.strands import find_strands
from lungworkup.pleura.tags import Tag, tags_from
from lungworkup.pleura.tent import Tent, tent_at
from lungworkup.pleura.wall import WallSheet, nearest_walls
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.pleura import SAME_TAG_MM, Trace

MOST_TAGS = 6
SHOULDER_MM = 2.5
# Of the radius: beside an attached mass, a shallower tent is only the unevenness of the lung around it.
SHALLOWEST_TENT_SHARE = 0.1
NO_LUNG_BESIDE = "no aerated lung borders the outline"


@dataclass(frozen=True, eq=False)
class Examination:
    """A nodule's walls, contacts, tags and fissure. `why_no_fissures` is set when they could not be looked for."""

    around: Neighbourhood
    walls: list[WallSheet]
    contacts: list[Contact]
    tags: list[Tag]
    wall_tent: Tent | None
    fissure: Sheet | None
    fissure_relation: FissureRelation | None
    why_no_fissures: str | None

    @property
    def pleura(self) -> Array:
        """Points on the wall's pleura, with the tips of its tents."""
        sheets = {id(wall): wall.sheet for wall in self.walls + [tag.wall for tag in self.tags]}.values()
        tips = [tag.path[-1:] for tag in self.tags]
        return np.concatenate([np.empty((0, 3)), *(sheet.points[sheet.seen] for sheet in sheets), *tips])


def examine(
    scan: Scan, mask: Volume, lobes: Sequence[Volume] = (), annotations: Annotations | None = None
) -> Examination:
    around = Neighbourhood(scan.hu, lungs_of(scan), mask)
    if not around.borders_lung:
        return Examination(around, [], [], [], None, None, None, NO_LUNG_BESIDE)
    walls = nearest_walls(around)
    touched = list(filter(None, (_contact_and_tent(wall, mask) for wall in walls)))
    fissure, why_no_fissures = _fissure(scan, around, lobes, annotations or {})
    tags = tags_from(find_strands(around, fissure)[:MOST_TAGS], around, walls)
    tags = [tag for tag in tags if not any(_is_shoulder(tag, contact, around) for contact, _ in touched)]
    rejected = rejected_feet(annotations or {})
    tags = [tag for tag in tags if all(math.dist(tag.path[-1], foot) > SAME_TAG_MM for foot in rejected)]
    tents = [tent for _, tent in touched] + [tag.tent for tag in tags]
    if touched:
        tents = [tent for tent in tents if tent and tent.depth_mm >= SHALLOWEST_TENT_SHARE * around.radius_mm]
    return Examination(
        around,
        walls,
        [contact for contact, _ in touched],
        tags,
        max(filter(None, tents), key=lambda tent: tent.depth_mm, default=None),
        fissure,
        relate(around, fissure) if fissure else None,
        why_no_fissures,
    )


def with_lobe_boundary(scan: Scan, nodule: Segment, lobes: Sequence[Volume]) -> Segment:
    """Note where the lobes meet near the nodule, so that its pleura can be examined again without them."""
    if not lobes or not nodule.mask.array.any():
        return nodule
    boundary = lobe_boundary(Neighbourhood(scan.hu, lungs_of(scan), nodule.mask), lobes)
    return replace(nodule, annotations=nodule.annotations | {"lobe_boundary": {"points": boundary.tolist()}})


def _contact_and_tent(wall: WallSheet, mask: Volume) -> tuple[Contact, Tent | None] | None:
    """The nodule's contact with the wall or with the tip of a tent, and that tent."""
    for sheet in (wall.sheet, wall.unblunted):
        if contact := contact_with(sheet, mask, wall.between):
            tent = tent_at(wall.unblunted, sheet.plane[contact.nodes].mean(axis=0), wall.covered | contact.nodes)
            if tent or sheet is wall.sheet:
                return contact, tent
    return None


def _is_shoulder(tag: Tag, contact: Contact, around: Neighbourhood) -> bool:
    """Whether a tag is only the slope of an attached nodule onto the wall, which its outline left out."""
    from_contact = np.linalg.norm(contact.sheet.points[contact.nodes] - tag.path[-1], axis=1).min()
    return bool(min(from_contact, around.from_nodule(tag.path).max()) < SHOULDER_MM + tag.width_mm / 2)


def _fissure(
    scan: Scan, around: Neighbourhood, lobes: Sequence[Volume], annotations: Annotations
) -> tuple[Sheet | None, str | None]:
    if fissure := fissure_through(around, _as_points(annotations.get("fissure_points", ()))):
        return fissure, None
    if lobes:
        return fissure_through(around, lobe_boundary(around, lobes)), None
    if "lobe_boundary" in annotations:
        return fissure_through(around, _as_points(annotations["lobe_boundary"]["points"])), None
    if max(scan.slice_thickness_mm, scan.hu.spacing.max()) > THICKEST_SLICE_MM:
        return None, f"the slices are thicker than {THICKEST_SLICE_MM} mm"
    fissure = find_fissure(around)
    return fissure, "the image is too noisy" if fissure is None and around.noise_hu > NOISIEST_HU else None


def _as_points(trace: Trace) -> Array:
    return np.reshape(trace, (-1, 3)).astype(float)
