"""Whether a nodule touches, pushes or crosses a fissure."""

from dataclasses import dataclass, replace

import numpy as np

from lungworkup.anatomy.sheet import Sheet
from lungworkup.pleura.contact import Contact, contact_with, shortest_line
from lungworkup.pleura.neighbourhood import Neighbourhood
from lungworkup.pleura.strands import length_of
from lungworkup.pleura.tent import SHALLOWEST_MM, Tent, tent_at
from lungworkup.schema.pleura import CROSSING, NONE, PUSHING, TOUCHING

TOUCHING_MM = 1.0
# A lymph node within the fissure bulges about this far to each side, and is not crossing it.
BULGE_MM = 3.0
HIDDEN_MM = 1.5
# Of the way to the nodule's far side: how far the flanks must lead, if the fissure wraps it.
PUSHED_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class FissureRelation:
    name: str
    distance_mm: float
    contact: Contact | None = None
    tent: Tent | None = None


def relate(around: Neighbourhood, fissure: Sheet) -> FissureRelation:
    contact = contact_with(fissure, around.mask, touching_mm=TOUCHING_MM)
    if contact is None:
        return FissureRelation(NONE, length_of(shortest_line(around.edge, fissure.points[fissure.seen])))
    centre = fissure.plane[contact.nodes].mean(axis=0)
    undisturbed = fissure.seen & (np.linalg.norm(fissure.plane - centre, axis=-1) > around.radius_mm + 7)
    if undisturbed.sum() > 100:
        fissure = replace(fissure, contour=fissure.contour_through(fissure.height, undisturbed))
    # The nodule's blur hides the fissure for a little way around it.
    hidden = (around.from_nodule(fissure.points) < HIDDEN_MM) | contact.nodes
    away, local = fissure.flipped(), fissure.flipped().local(around.edge)
    beyond_mm = float((local[:, 2] - away.at(away.contour, local[:, :2])).max())
    far_side = beyond_mm + float(away.at(away.contour, centre))
    # No ribs ripple a fissure, so a slight bend is believed.
    pushed = tent_at(away, centre, hidden, tip_limit=far_side, sensitivity=2)
    if pushed and beyond_mm >= SHALLOWEST_MM and pushed.depth_mm > PUSHED_SHARE * beyond_mm:
        wrapped = np.array([pushed.depth[0], away.place(centre, far_side)])
        return FissureRelation(PUSHING, 0, contact, Tent(pushed.chord, wrapped))
    name = CROSSING if np.nanmin(fissure.height_above(around.edge), initial=0) < -BULGE_MM else TOUCHING
    return FissureRelation(name, 0, contact, tent_at(fissure, centre, hidden))
