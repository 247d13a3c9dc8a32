"""Changes to a nodule's outline by a click, a line, an import or a merge, which can be undone one at a time."""

from typing import Any

from lungworkup.schema import tags
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import PackedMask, PackedSegment
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.segmentation_store import EARLIER_OUTLINES, SegmentationStore, checksum
from LungWorkupLib.scene.segments import mask_identity, write_mask

MOST_STEPS = 30
# The annotations that say how an outline was made, and so come and go with it.
OUTLINE_ANNOTATIONS = ("corrections", "outlined_as")


class OutlineHistory:
    """Each step holds the outline and clicks before a change, and the checksum of the outline after it.

    The first step of a merged nodule holds its `parts` instead: the nodules that it was made of, by segment ID.
    """

    def __init__(self, store: SegmentationStore, segment_id: str) -> None:
        self._store, self._segment_id = store, segment_id
        self._attribute = EARLIER_OUTLINES + segment_id

    @property
    def can_undo(self) -> bool:
        """False once the outline has been painted, since going back would lose the paint."""
        steps = self._steps()
        return bool(steps) and steps[-1]["after"] == self._checksum()

    def replace(self, segment: PackedSegment) -> None:
        """Give the nodule the segment's outline, with the clicks that made it."""
        self._change(segment["mask"], _outline_annotations(segment["annotations"]), merge=False)

    def extend(self, mask: PackedMask) -> None:
        self._change(mask, {}, merge=True)

    def begin_with(self, parts: dict[str, PackedSegment]) -> None:
        self._save([{"parts": parts, "after": self._checksum()}])

    def undo(self) -> str:
        """Take back the last change. Return the nodule's segment ID, which after a merge is that of its first part."""
        if not self.can_undo:
            name = self._store.segment(self._segment_id).GetName()
            raise InputError(f"'{name}' has no change to undo, or has been edited in another way since.")
        *steps, last = self._steps()
        if "parts" in last:
            first, *_ = replace_nodules(NoduleStore(self._store.scan.volume), [self._segment_id], last["parts"])
            return first
        self._write(last["mask"], last["annotations"], merge=False)
        self._save(steps)
        return self._segment_id

    def _change(self, mask: PackedMask, annotations: dict[str, Any], *, merge: bool) -> None:
        before = self._store.packed(self._segment_id)
        steps = self._steps() if self.can_undo else []
        self._write(mask, annotations, merge=merge)
        step = {"mask": before["mask"], "annotations": _outline_annotations(before["annotations"])}
        self._save([*steps, step | {"after": self._checksum()}][-MOST_STEPS:])

    def _write(self, mask: PackedMask, annotations: dict[str, Any], *, merge: bool) -> None:
        write_mask(self._store.node(), self._segment_id, mask, self._store.scan, merge=merge)
        self._store.annotate(self._segment_id, annotations)

    def _checksum(self) -> int:
        return checksum(mask_identity(self._store.outline(self._segment_id)))

    def _steps(self) -> list[dict[str, Any]]:
        return tags.decode(self._store.attribute(self._attribute)) or []

    def _save(self, steps: list[dict[str, Any]]) -> None:
        self._store.note_attribute(self._attribute, tags.encode(steps) if steps else None)


def replace_nodules(store: NoduleStore, old_ids: list[str], new: dict[str, PackedSegment]) -> list[str]:
    """Put nodules, by their segment IDs or "" for a new one, in the first old one's place in the list."""
    segmentation = store.node().GetSegmentation()
    ids = [store.add_unmeasured(packed, segment_id) for segment_id, packed in new.items()]
    for segment_id in ids:
        segmentation.SetSegmentIndex(segment_id, segmentation.GetSegmentIndex(old_ids[0]))
    for segment_id in old_ids:
        store.remove(segment_id)
    store.selected = ids[0]
    return ids


def _outline_annotations(annotations: Annotations) -> dict[str, Any]:
    return {name: annotations.get(name) for name in OUTLINE_ANNOTATIONS}
