"""Making one nodule of two, as when a search has listed the lobes of a tumour apart."""

from typing import Any

from lungworkup.schema.annotations import OF_THE_CALIPERS, Annotations
from lungworkup.schema.errors import InputError
from lungworkup.schema.facts import of_the_patient
from lungworkup.schema.jobs import PackedSegment
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.outline_history import OUTLINE_ANNOTATIONS, OutlineHistory, replace_nodules
from LungWorkupLib.scene.overlap import gap_mm
from LungWorkupLib.scene.segments import is_empty, solid_part_id, write_mask

WIDEST_GAP_MM = 30
# What was said of one part's outline, and is not true of the whole.
OF_ONE_PART = (*OF_THE_CALIPERS, *OUTLINE_ANNOTATIONS, "prior", "most_suspicious_of")


def merge_nodules(store: NoduleStore, segment_id: str, other_id: str) -> str:
    """Replace two measured nodules by one, with the first one's name, type, signs and facts. Return its segment ID.

    The ID is a new one, so that neither part's match on another scan passes for the match of the whole.
    """
    if segment_id == other_id:
        raise InputError("Choose another nodule to merge this one with.")
    is_edited = "edited" in [store.nodule(id_)["solid_part_source"] for id_ in (segment_id, other_id)]
    parts = {id_: store.packed(id_) for id_ in (segment_id, other_id)}
    first, other = parts.values()
    if (gap := gap_mm(first["mask"], other["mask"])) > WIDEST_GAP_MM:
        raise InputError(
            f"'{first['name']}' and '{other['name']}' are {gap:.0f} mm apart, "
            f"and only findings within {WIDEST_GAP_MM} mm can be one nodule."
        )
    whole: PackedSegment = {**first, "annotations": _of_both(first["annotations"], other["annotations"])}
    whole["solid"], whole["solid_found_as"] = first["solid"] if is_edited else None, None
    (merged_id,) = replace_nodules(store, list(parts), {"": whole})
    write_mask(store.node(), merged_id, other["mask"], store.scan, merge=True)
    if (solid_id := solid_part_id(store.node(), merged_id)) and other["solid"] and not is_empty(other["solid"]):
        write_mask(store.node(), solid_id, other["solid"], store.scan, merge=True)
    OutlineHistory(store, merged_id).begin_with(parts)
    return merged_id


def _of_both(first: Annotations, other: Annotations) -> Annotations:
    both: Any = {name: value for name, value in first.items() if name not in OF_ONE_PART}
    both["merged"] = first.get("merged", 1) + other.get("merged", 1)
    both["facts"] = of_the_patient(other.get("facts", {})) | first.get("facts", {}) or None
    if other.get("cancer"):
        both["cancer"] = True
    return both
