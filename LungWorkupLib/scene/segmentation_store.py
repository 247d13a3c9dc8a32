"""The base of the stores of nodules, candidates and bone lesions: one segmentation that belongs to a volume."""

import zlib
from collections.abc import Mapping
from itertools import count
from typing import Any, ClassVar

import slicer

from lungworkup.schema import tags
from lungworkup.schema.annotations import Annotations, check_annotations
from lungworkup.schema.appearance import Colour
from lungworkup.schema.errors import InputError
from lungworkup.schema.jobs import PackedMask, PackedSegment
from lungworkup.schema.stored import check_format_version
from LungWorkupLib.scene.scene_scan import Node, SceneScan
from LungWorkupLib.scene.segments import outline_ids, read_mask, read_segment, tag, write_mask

SEGMENTATION = "vtkMRMLSegmentationNode"
# Followed by a segment ID, the attribute that holds its `OutlineHistory`.
EARLIER_OUTLINES = "LungWorkup.EarlierOutlines."


class SegmentationStore:
    """A store keeps no state outside the scene, so reopening and edits made elsewhere need no special care.

    The segmentation refers to its volume in `volume_role`. `noun` is what a message calls one of its segments.
    """

    volume_role: ClassVar[str]
    title: ClassVar[str]
    noun: ClassVar[str]
    format_attribute: ClassVar[str] = tags.FORMAT
    format_version: ClassVar[int] = tags.FORMAT_VERSION

    def __init__(self, volume: Node) -> None:
        self.scan = SceneScan(volume)

    @property
    def segmentation(self) -> Node | None:
        if not self.scan.is_in_scene:
            return None
        scene = self.scan.volume.GetScene()
        for index in range(scene.GetNumberOfNodesByClass(SEGMENTATION)):
            node = scene.GetNthNodeByClass(index, SEGMENTATION)
            if node.GetNodeReference(self.volume_role) is self.scan.volume:
                version = int(node.GetAttribute(self.format_attribute))
                check_format_version(version, self.format_version, f"'{node.GetName()}'")
                return node
        return None

    def node(self) -> Node:
        """Return the segmentation, and create it if there is none."""
        if node := self.segmentation:
            return node
        volume = self.scan.volume
        node = volume.GetScene().AddNewNodeByClass(SEGMENTATION, f"{volume.GetName()} {self.title}")
        node.SetAttribute(self.format_attribute, str(self.format_version))
        self.scan.attach(node)
        node.CreateDefaultDisplayNodes()
        # A tint would hide the texture that the reader is judging.
        node.GetDisplayNode().SetOpacity2DFill(0)
        node.SetNodeReferenceID(self.volume_role, volume.GetID())
        return node

    @property
    def ids(self) -> list[str]:
        return outline_ids(node) if (node := self.segmentation) else []

    def segment(self, segment_id: str) -> Any:
        node = self.segmentation
        if node is None or (segment := node.GetSegmentation().GetSegment(segment_id)) is None:
            raise InputError(f"'{self.scan.volume.GetName()}' has no {self.noun} with the segment ID '{segment_id}'.")
        return segment

    def packed(self, segment_id: str) -> PackedSegment:
        self.segment(segment_id)  # refuses an unknown ID
        return read_segment(self.node(), segment_id, self.scan)

    def outline(self, segment_id: str) -> PackedMask:
        self.segment(segment_id)  # refuses an unknown ID
        return read_mask(self.node(), segment_id, self.scan)

    def annotations(self, segment_id: str) -> Annotations:
        return self.read_tag(segment_id, tags.READING)

    def annotate(self, segment_id: str, change: Mapping[str, Any]) -> None:
        """Store what the reader has said. A value of None, or an empty list, takes it back."""
        merged: Any = {**self.annotations(segment_id), **change}
        annotations: Any = {name: value for name, value in merged.items() if value not in (None, [])}
        check_annotations(annotations)
        self.write_tag(segment_id, tags.READING, annotations)
        # So that an earlier release, which would pass over some of it, refuses the scene.
        self.note_attribute(self.format_attribute, str(self.format_version))
        self.clear_editor_undo()

    def add_segment(self, name: str, mask: PackedMask, colour: Colour) -> str:
        segment_id = self.node().GetSegmentation().AddEmptySegment("", name, colour)
        write_mask(self.node(), segment_id, mask, self.scan)
        self.clear_editor_undo()
        return segment_id

    def remove(self, segment_id: str) -> None:
        self.node().RemoveSegment(segment_id)
        self.clear_editor_undo()

    def free_name(self, stem: str, first_number: int = 1) -> str:
        taken = {self.segment(segment_id).GetName() for segment_id in self.ids}
        return next(name for number in count(first_number) if (name := f"{stem} {number}") not in taken)

    def read_tag(self, segment_id: str, name: str) -> Any:
        return tags.decode(tag(self.segment(segment_id), name))

    def write_tag(self, segment_id: str, name: str, value: object) -> None:
        self.segment(segment_id).SetTag(name, tags.encode(value))

    def attribute(self, name: str) -> str | None:
        return node.GetAttribute(name) if (node := self.segmentation) else None

    def note_attribute(self, name: str, value: str | None) -> None:
        """Set an attribute without an event, at which every view would redraw the segmentation."""
        node = self.node()
        was_disabled = node.StartModify()
        node.SetAttribute(name, value)
        node.SetDisableModifiedEvent(was_disabled)

    def read_record(self, name: str) -> dict[str, Any]:
        """Read an attribute that holds a dictionary with a format version of its own."""
        record = tags.decode(self.attribute(name))
        check_format_version(record.pop("format", 0), tags.FORMAT_VERSION, name)
        return record

    def write_record(self, name: str, record: dict[str, Any]) -> None:
        self.node().SetAttribute(name, tags.encode(record | {"format": tags.FORMAT_VERSION}))

    def clear_editor_undo(self) -> None:
        """End the undo history of every Segment Editor that shows this segmentation.

        Undo restores the whole segmentation as it was before a stroke, and so would also take back each outline,
        name and judgement that the reader has given since.
        """
        if not hasattr(slicer, "qMRMLSegmentEditorWidget"):  # outside the application
            return
        node = self.segmentation
        for widget in slicer.app.allWidgets():
            is_editor = isinstance(widget, slicer.qMRMLSegmentEditorWidget)
            if is_editor and widget.segmentationNode() is node:
                widget.setUndoEnabled(True)  # which clears its history


def checksum(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())
