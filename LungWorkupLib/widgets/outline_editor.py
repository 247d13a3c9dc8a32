"""Slicer's Segment Editor, cut down to correcting outlines."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from lungworkup.schema import tags
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segmentation_store import SegmentationStore
from LungWorkupLib.scene.segments import tag

EFFECTS = ["Paint", "Erase", "Draw", "Scissors", "Threshold", "Margin", "Smoothing", "Islands"]
FILL_OPACITY = 0.2


class OutlineEditor:
    def __init__(self, parent: Any, on_select: Callable[[str], None]) -> None:
        """`on_select` gets the ID of the outline that the user has chosen in the editor's table."""
        self.widget = editor = slicer.qMRMLSegmentEditorWidget(parent)
        parent.layout().addWidget(editor)
        editor.segmentationNodeSelectorVisible = editor.sourceVolumeNodeSelectorVisible = False
        editor.switchToSegmentationsButtonVisible = editor.addRemoveSegmentButtonsVisible = False
        editor.specifyGeometryButtonVisible = editor.unorderedEffectsVisible = False
        editor.setEffectNameOrder(EFFECTS)
        editor.maximumNumberOfUndoStates = 20
        _fit_to_panel(editor)
        self._settings: Node | None = None
        self._segmentation: Node | None = None
        self._names: list[str] = []
        self._on_select, self._is_following = on_select, False
        editor.connect("currentSegmentIDChanged(QString)", self._segment_chosen)

    def edit(self, store: SegmentationStore, selected: str | None) -> None:
        """Edit the store's segmentation. The current segment stays if it is the selected outline's solid part."""
        self._is_following = True
        try:
            if store.segmentation is not self._segmentation:
                self.close()
                self._open(store.scan.volume, store.node())
            if selected and selected != self._outline_of(self.widget.currentSegmentID()):
                self.widget.setCurrentSegmentID(selected)
        finally:
            self._is_following = False
        if (names := [store.segment(segment_id).GetName() for segment_id in store.ids]) != self._names:
            # Undo would also take back a name that was typed in the editor's own table.
            store.clear_editor_undo()
            self._names = names

    def put_down_tool(self) -> None:
        self.widget.setActiveEffect(None)

    def close(self) -> None:
        segmentation, self._segmentation = self._segmentation, None
        if segmentation is None:
            return
        self.put_down_tool()
        self.widget.uninstallKeyboardShortcuts()
        self.widget.removeViewObservations()
        self.widget.setSegmentationNode(None)
        if display := segmentation.GetDisplayNode():
            display.SetOpacity2DFill(0)

    def _segment_chosen(self, segment_id: str) -> None:
        if not self._is_following and (outline_id := self._outline_of(segment_id)):
            self._on_select(outline_id)

    def _outline_of(self, segment_id: str) -> str | None:
        node = self._segmentation
        segment = node.GetSegmentation().GetSegment(segment_id) if node and segment_id else None
        return (tag(segment, tags.SOLID_PART_OF) or segment_id) if segment else None

    def _open(self, volume: Node, segmentation: Node) -> None:
        if self._settings is None or not slicer.mrmlScene.IsNodePresent(self._settings):
            self._settings = settings = slicer.vtkMRMLSegmentEditorNode()
            settings.SetSaveWithScene(False)
            slicer.mrmlScene.AddNode(settings)
            self.widget.setMRMLSegmentEditorNode(settings)
            self.widget.setMRMLScene(slicer.mrmlScene)
        # Painting the solid part must not eat the outline around it.
        self._settings.SetOverwriteMode(self._settings.OverwriteNone)
        self.widget.setSegmentationNode(segmentation)
        self.widget.setSourceVolumeNode(volume)
        self.widget.installKeyboardShortcuts()
        segmentation.GetDisplayNode().SetOpacity2DFill(FILL_OPACITY)
        self._segmentation = segmentation


def _fit_to_panel(editor: Any) -> None:
    """Put the tools above their options, or each tool would widen the panel and move the views under the brush."""
    columns = editor.layout().findChild(qt.QHBoxLayout, "horizontalLayout")
    columns.setDirection(qt.QBoxLayout.TopToBottom)
    columns.itemAt(0).layout().setDirection(qt.QBoxLayout.LeftToRight)
    editor.effectColumnCount = 5
    editor.layout().setContentsMargins(0, 0, 0, 0)
    editor.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
