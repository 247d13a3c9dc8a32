"""From the geometry to the findings that are proposed to the reader."""

from collections.abc import Sequence

import numpy as np

from lungworkup.anatomy.sheet import Sheet, frame_around
from lungworkup.anatomy.surfaces import surface_names
from lungworkup.images.masks import Segment, edge_points
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array, Volume
from lungworkup.pleura.contact import Contact, contact_with, shortest_line
from lungworkup.pleura.corrections import ALSO_TOUCHES, relation_from
from lungworkup.pleura.examine import NO_LUNG_BESIDE, Examination, examine
from lungworkup.pleura.fissure import NEAR_MM
from lungworkup.pleura.strands import length_of
from lungworkup.pleura.tags import Tag, is_bridge
from lungworkup.schema import pleura as names
from lungworkup.schema.measurements import Value
from lungworkup.schema.pleura import FISSURE, NO, NONE, TAG, YES, Mesh, PleuralFindings, SingleTag

THICKEST_FOR_TAGS_MM = 2.5
# The solid part is confined to the outline, which may stop a little short of the pleura.
SOLID_TOUCHING_MM = 1.0
# With less than this around the nodule, finding nothing proves nothing.
NARROWEST_MARGIN_MM = 3
SMALLEST_OTHER_CONTACT_MM2 = 150


def propose(scan: Scan, nodule: Segment, lobes: Sequence[Volume] = ()) -> PleuralFindings:
    """Find a measured nodule's pleural signs and traces. `corrections.corrected` adds what follows from them."""
    found = examine(scan, nodule.mask, lobes, nodule.annotations)
    at_fissure = found.fissure_relation
    relation = relation_from(at_fissure.name if at_fissure else NONE, bool(found.contacts), bool(found.tags))
    contacts = [at_fissure.contact] if relation == FISSURE and at_fissure and at_fissure.contact else found.contacts
    tent = at_fissure.tent if at_fissure and relation == FISSURE else found.wall_tent
    traces = _distance_and_arc(found, nodule.mask, found.contacts, contacts, names.DISTANCE, names.ARC)
    if nodule.solid and nodule.solid.array.size and not np.array_equal(nodule.solid.array, nodule.mask.array):
        on_wall, solid_contacts = (_solid_contacts(some, nodule.solid) for some in (found.contacts, contacts))
        traces |= _distance_and_arc(found, nodule.solid, on_wall, solid_contacts, names.SOLID_DISTANCE, names.SOLID_ARC)
    traces |= {names.tag_trace(n): tag.path for n, tag in enumerate(found.tags)}
    if tent:
        traces |= {names.CHORD: tent.chord, names.DEPTH: tent.depth}

    margin_mm = _margin_mm(scan.hu, nodule.mask)
    surfaces = _surfaces_met(found, traces.get(names.MAIN_TAG if relation == TAG else names.DISTANCE))
    surface, other_surfaces = next(iter(surfaces), None), surfaces[1:]
    why_unseen = "the image ends right beside the nodule" if margin_mm < NARROWEST_MARGIN_MM else None
    if not found.around.borders_lung:
        why_unseen = NO_LUNG_BESIDE
    values: dict[str, Value] = {
        "pleural_relation": None if relation == NONE and why_unseen else relation,
        "pleural_surface": surface,
        "fissure_assessed": names.NOT_ASSESSABLE if found.why_no_fissures else YES,
        "fissure_relation": None if found.why_no_fissures else at_fissure.name if at_fissure else NONE,
        "fissure_distance_mm": float(at_fissure.distance_mm) if at_fissure else None,
        "contact_area_mm2": float(sum(contact.area_mm2 for contact in contacts)),
        "pleural_indentation": YES if tent else NO,
    }
    missing = {
        "pleural_relation": why_unseen or "",
        "pleural_surface": why_unseen or "the image does not span the chest",
        "fissure_relation": found.why_no_fissures or "",
        "fissure_distance_mm": found.why_no_fissures or f"no fissure was found within {NEAR_MM} mm",
    }
    cautions = [ALSO_TOUCHES.format(other) for other in other_surfaces]
    if not found.around.borders_lung:
        cautions.append("No aerated lung borders this outline: it may be a lymph node, or lie in a collapsed lung.")
    if scan.slice_thickness_mm > THICKEST_FOR_TAGS_MM:
        cautions.append(
            f"Slices of {scan.slice_thickness_mm:.3g} mm can hide a tag, or a gap between nodule and pleura."
        )
    if names.DISTANCE in traces and length_of(traces[names.DISTANCE]) > margin_mm + 1:
        cautions.append(f"The image ends {margin_mm:.0f} mm from the nodule, so a nearer pleura may lie outside it.")
    return PleuralFindings(
        values,
        {name: reason for name, reason in missing.items() if values[name] is None},
        cautions,
        {name: trace.tolist() for name, trace in traces.items()},
        {name: trace.tolist() for name, trace in _spare_traces(found, traces).items()},
        _meshes(found, contacts),
        tags=[_single_tag(tag, found) for tag in found.tags],
    )


def _single_tag(tag: Tag, found: Examination) -> SingleTag:
    path = tag.path.tolist()
    is_a_bridge = is_bridge(tag, found.around)
    return {"foot": path[-1], "path": path, "type": tag.hsu_type, "width_mm": tag.width_mm, "is_bridge": is_a_bridge}


def _solid_contacts(contacts: list[Contact], solid: Volume) -> list[Contact]:
    return list(
        filter(None, (contact_with(contact.sheet, solid, touching_mm=SOLID_TOUCHING_MM) for contact in contacts))
    )


def _distance_and_arc(
    found: Examination, mask: Volume, on_wall: list[Contact], contacts: list[Contact], distance: str, arc: str
) -> dict[str, Array]:
    traces = {}
    if contacts:
        traces[arc] = max((contact.arc for contact in contacts), key=length_of)
    if on_wall:
        traces[distance] = on_wall[0].arc[[2, 2]]
    elif len(pleura := found.pleura):
        traces[distance] = shortest_line(edge_points(mask), pleura)
    return traces


def _margin_mm(ct: Volume, mask: Volume) -> float:
    box = ct.box_around(mask)
    voxels = [min(side.start, length - side.stop) for side, length in zip(box, ct.shape, strict=True)]
    return float((ct.spacing * voxels).min())


def _nearest_sheet(found: Examination, point: Array) -> Sheet:
    sheets = [wall.sheet for wall in found.walls] + [tag.wall.sheet for tag in found.tags]
    return min(sheets, key=lambda sheet: np.linalg.norm(sheet.origin - point))


def _surfaces_met(found: Examination, trace: Array | None) -> list[str]:
    """The parts of the pleura that the nodule touches, the broadest first, or else the one at the trace's end."""
    lungs = found.around.lungs
    if trace is None or lungs.midline_x is None or not len(lungs.pleura):
        return []
    patches = [(contact.sheet, contact.nodes) for contact in found.contacts]
    if not patches:
        sheet = _nearest_sheet(found, trace[-1])
        distances = np.linalg.norm(sheet.points - trace[-1], axis=-1)
        patches = [(sheet, distances <= distances.min() + 3)]
    points = np.concatenate([sheet.points[nodes] for sheet, nodes in patches])
    normals = np.concatenate([sheet.node_normals()[nodes] for sheet, nodes in patches])
    node_areas = np.concatenate([sheet.node_areas()[nodes] for sheet, nodes in patches])
    named = surface_names(lungs, points, normals)
    areas = {str(name): node_areas[named == name].sum() for name in np.unique(named)}
    broadest, *others = sorted(areas, key=lambda name: -areas[name])
    return [broadest, *(name for name in others if areas[name] >= SMALLEST_OTHER_CONTACT_MM2)]


def _spare_traces(found: Examination, traces: dict[str, Array]) -> dict[str, Array]:
    """Lines for a reader to drag into place: at the nearest pleura, or beside the nodule if there is none."""
    around, line = found.around, traces.get(names.DISTANCE)
    if line is None:
        site, axes = around.centre - [0, around.radius_mm, 0], frame_around(np.array([0.0, 1, 0]))
    else:
        site, axes = line[-1], _nearest_sheet(found, line[-1]).axes
    across = site + np.outer(np.linspace(-5, 5, 5), axes[0])
    inward = np.array([site, site + 3 * axes[2]])
    lines = dict.fromkeys([names.DISTANCE, names.SOLID_DISTANCE, names.MAIN_TAG], inward[::-1])
    return lines | {names.ARC: across, names.SOLID_ARC: across, names.CHORD: across[[0, -1]], names.DEPTH: inward}


def _meshes(found: Examination, contacts: list[Contact]) -> dict[str, Mesh]:
    def disc(sheet: Sheet) -> tuple[Sheet, Array]:
        return sheet, sheet.seen & (np.linalg.norm(sheet.plane, axis=-1) <= sheet.steps[-1])

    walls = found.walls
    if found.tags and found.tags[0].wall not in walls:
        walls = [*walls, found.tags[0].wall]
    parts = {
        "pleura": [disc(wall.sheet) for wall in walls],
        "fissure": [disc(found.fissure)] if found.fissure else [],
        "contact": [(contact.sheet, contact.nodes) for contact in contacts],
    }
    return {name: _mesh(pieces) for name, pieces in parts.items() if pieces}


def _mesh(pieces: list[tuple[Sheet, Array]]) -> Mesh:
    points: list[list[float]] = []
    quads: list[list[int]] = []
    for sheet, nodes in pieces:
        numbers = np.full(nodes.shape, -1)
        numbers[nodes] = len(points) + np.arange(nodes.sum())
        corners = np.stack([numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]], axis=-1)
        quads += corners[(corners >= 0).all(axis=-1)].tolist()
        points += sheet.points[nodes].round(2).tolist()
    return {"points": points, "quads": quads}
