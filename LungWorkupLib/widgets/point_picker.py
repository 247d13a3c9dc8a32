"""Turns clicks in the views into world points, while a button is down."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin

from LungWorkupLib.scene.scene_scan import Node


class PointPicker(VTKObservationMixin):
    def __init__(self, button: Any, on_point: Callable[[list[float]], None]) -> None:
        super().__init__()
        self._button, self._on_point = button, on_point
        self._points: Node | None = None

    def start(self) -> None:
        self.stop()
        points = self._points = slicer.vtkMRMLMarkupsFiducialNode()
        points.SetHideFromEditors(True)
        points.SetSaveWithScene(False)
        slicer.mrmlScene.AddNode(points)
        points.CreateDefaultDisplayNodes()
        display = points.GetDisplayNode()
        display.SetSaveWithScene(False)
        display.SetPointLabelsVisibility(False)
        display.SetGlyphTypeFromString("CrossDot2D")
        slicer.modules.markups.logic().SetActiveListID(points)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        interaction.SwitchToPersistentPlaceMode()
        self.addObserver(
            points, points.PointPositionDefinedEvent, lambda *_: qt.QTimer.singleShot(0, self._take_points)
        )
        self.addObserver(interaction, interaction.InteractionModeChangedEvent, self._on_mode_changed)
        self._button.checked = True

    def stop(self) -> None:
        self._button.checked = False
        points, self._points = self._points, None
        if points is not None:
            self.removeObservers()
            interaction = slicer.app.applicationLogic().GetInteractionNode()
            interaction.SetPlaceModePersistence(False)
            if interaction.GetCurrentInteractionMode() == interaction.Place:
                interaction.SwitchToViewTransformMode()
            if slicer.mrmlScene.IsNodePresent(points):
                slicer.mrmlScene.RemoveNode(points)

    def _on_mode_changed(self, interaction: Node, _event: str) -> None:
        if interaction.GetCurrentInteractionMode() != interaction.Place:
            # Later, because the view that sent this is still using the node.
            qt.QTimer.singleShot(0, self.stop)

    def _take_points(self) -> None:
        if (points := self._points) is None:
            return
        indices = range(points.GetNumberOfControlPoints())
        placed = [n for n in indices if points.GetNthControlPointPositionStatus(n) == points.PositionDefined]
        positions = [list(points.GetNthControlPointPositionWorld(n)) for n in placed]
        for n in reversed(placed):
            points.RemoveNthControlPoint(n)
        for position in positions:
            self._on_point(position)
