"""Slicer's Segment Editor, cut down to correcting outlines."""

from typing import Any

import qt
import slicer

from lungworkup.schema import tags
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segments import tag

EFFECTS = ["Paint", "Erase", "Draw", "Scissors", "Threshold", "Margin", "Smoothing", "Islands"]
FILL_OPACITY = 0.2


class OutlineEditor:
    def __init__(self, parent: Any) -> None:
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
        self._readings: dict[str, tuple[str, str | None]] = {}

    def edit(self, volume: Node, segmentation: Node, outlines: list[str]) -> None:
        if segmentation is not self._segmentation:
            self.close()
            self._open(volume, segmentation)
        segments = {id_: segmentation.GetSegmentation().GetSegment(id_) for id_ in outlines}
        readings = {id_: (segment.GetName(), tag(segment, tags.READING)) for id_, segment in segments.items()}
        if readings != self._readings:
            # Undo restores the whole segmentation, and would drop any outline, name or judgement that was added since.
            self.widget.setUndoEnabled(True)
            self._readings = readings

    def select(self, segment_id: str) -> None:
        if self._segmentation is not None:
            self.widget.setCurrentSegmentID(segment_id)

    def put_down_tool(self) -> None:
        self.widget.setActiveEffect(None)

    def close(self) -> None:
        if self._segmentation is None:
            return
        self.put_down_tool()
        self.widget.uninstallKeyboardShortcuts()
        self.widget.removeViewObservations()
        self.widget.setSegmentationNode(None)
        if display := self._segmentation.GetDisplayNode():
            display.SetOpacity2DFill(0)
        self._segmentation, self._readings = None, {}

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
    """With the tools beside their options, each tool would widen the panel and so move the views under the brush."""
    columns = editor.layout().findChild(qt.QHBoxLayout, "horizontalLayout")
    columns.setDirection(qt.QBoxLayout.TopToBottom)
    columns.itemAt(0).layout().setDirection(qt.QBoxLayout.LeftToRight)
    editor.effectColumnCount = 5
    editor.layout().setContentsMargins(0, 0, 0, 0)
    editor.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
