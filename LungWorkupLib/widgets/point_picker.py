"""Turns clicks and drags in the views into world points and lines, while a button is down."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin
from vtkmodules.vtkCommonCore import vtkCommand

from lungworkup.schema.appearance import CALIPER_COLOUR
from LungWorkupLib.scene.scene_scan import Node

Point = list[float]
# A hand that slips while it clicks draws less than either.
SHORTEST_LINE_PIXELS, SHORTEST_LINE_MM = 8, 2.0
# Ahead of the markups, which take the events for themselves.
OBSERVER_PRIORITY = 100.0


class PointPicker(VTKObservationMixin):
    """It serves one button at a time. Slicer's place mode gives the cursor, the clicks, and right-click to stop."""

    def __init__(self) -> None:
        super().__init__()
        self._button: Any = None
        self._points: Node | None = None
        self._drags: DragWatcher | None = None

    def start(
        self, button: Any, on_point: Callable[[Point], object], on_line: Callable[[Point, Point], object] | None = None
    ) -> None:
        """Take clicks until `stop`, and with `on_line` also drags in the slice views."""
        self.stop()
        self._button, self._on_point, self._on_line = button, on_point, on_line
        self._drags = DragWatcher() if on_line else None
        points = self._points = _add_temporary(slicer.vtkMRMLMarkupsFiducialNode())
        points.GetDisplayNode().SetGlyphTypeFromString("CrossDot2D")
        slicer.modules.markups.logic().SetActiveListID(points)
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        interaction.SwitchToPersistentPlaceMode()
        self.addObserver(points, points.PointPositionDefinedEvent, self._on_placed)
        self.addObserver(interaction, interaction.InteractionModeChangedEvent, self._on_mode_changed)
        button.checked = True

    def stop(self) -> None:
        points, self._points = self._points, None
        if points is None:
            return
        self._button.checked = False
        self.removeObservers()
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        interaction.SetPlaceModePersistence(False)
        if interaction.GetCurrentInteractionMode() == interaction.Place:
            interaction.SwitchToViewTransformMode()
        _remove(points)
        if self._drags:
            self._drags.close()

    def _on_mode_changed(self, interaction: Node, _event: str) -> None:
        if interaction.GetCurrentInteractionMode() != interaction.Place:
            # Later, because the view that sent this is still using the node.
            qt.QTimer.singleShot(0, self.stop)

    def _on_placed(self, points: Node, _event: str) -> None:
        """Slicer places its point where the button comes up, which for a drag is the line's end."""
        start = self._drags.take_start() if self._drags else None
        qt.QTimer.singleShot(0, lambda: self._take_point(points, start))

    def _take_point(self, points: Node, start: Point | None) -> None:
        if self._points != points or not points.GetNumberOfDefinedControlPoints():
            return
        index = points.GetNthControlPointIndexByPositionStatus(0, points.PositionDefined)
        position = list(points.GetNthControlPointPositionWorld(index))
        points.RemoveNthControlPoint(index)
        if start and self._on_line:
            self._on_line(start, position)
        else:
            self._on_point(position)


class DragWatcher(VTKObservationMixin):
    """Follows the left button in the slice views, and draws a line from where it went down."""

    def __init__(self) -> None:
        super().__init__()
        self._pressed: tuple[tuple[int, int], Point] | None = None
        self._start: Point | None = None
        self._line = _add_temporary(slicer.vtkMRMLMarkupsLineNode())
        self._line.SetLocked(True)
        self._line.SetDisplayVisibility(False)
        self._line.GetDisplayNode().SetSelectedColor(CALIPER_COLOUR)
        self._line.GetDisplayNode().SetGlyphScale(1.5)
        slicer.app.layoutManager().connect("layoutChanged(int)", self._observe_views)
        self._observe_views()

    def take_start(self) -> Point | None:
        """Return the start of the line that has just been dragged, or None after a click."""
        start, self._start = self._start, None
        return start

    def close(self) -> None:
        if manager := slicer.app.layoutManager():
            manager.disconnect("layoutChanged(int)", self._observe_views)
        self.removeObservers()
        _remove(self._line)

    def _observe_views(self, *_: object) -> None:
        self.removeObservers()
        manager = slicer.app.layoutManager()
        for widget in map(manager.sliceWidget, manager.sliceViewNames()):
            interactor = widget.sliceView().interactor()
            for event, handler in (
                (vtkCommand.LeftButtonPressEvent, self._on_press),
                (vtkCommand.MouseMoveEvent, self._on_move),
                (vtkCommand.LeftButtonReleaseEvent, self._on_release),
            ):
                self.addObserver(
                    interactor, event, partial(handler, widget.mrmlSliceNode()), priority=OBSERVER_PRIORITY
                )

    def _on_press(self, view: Node, interactor: Any, _event: str) -> None:
        pixel = interactor.GetEventPosition()
        self._pressed, self._start = (pixel, _world_point(view, pixel)), None

    def _on_move(self, view: Node, interactor: Any, _event: str) -> None:
        if line := self._dragged(view, interactor):
            if not self._line.GetNumberOfControlPoints():
                for point in line:
                    self._line.AddControlPointWorld(point, "")
                self._line.SetDisplayVisibility(True)
            self._line.SetNthControlPointPositionWorld(1, line[1])

    def _on_release(self, view: Node, interactor: Any, _event: str) -> None:
        line = self._dragged(view, interactor)
        self._pressed, self._start = None, line[0] if line else None
        if self._line.GetNumberOfControlPoints():
            self._line.RemoveAllControlPoints()
            self._line.SetDisplayVisibility(False)

    def _dragged(self, view: Node, interactor: Any) -> tuple[Point, Point] | None:
        if self._pressed is None:
            return None
        (first_pixel, start), pixel = self._pressed, interactor.GetEventPosition()
        end = _world_point(view, pixel)
        is_line = math.dist(first_pixel, pixel) >= SHORTEST_LINE_PIXELS and math.dist(start, end) >= SHORTEST_LINE_MM
        return (start, end) if is_line else None


def _world_point(view: Node, pixel: tuple[int, int]) -> Point:
    return list(view.GetXYToRAS().MultiplyPoint([*pixel, 0, 1])[:3])


def _add_temporary(markup: Node) -> Node:
    markup.SetHideFromEditors(True)
    markup.SetSaveWithScene(False)
    slicer.mrmlScene.AddNode(markup)
    markup.CreateDefaultDisplayNodes()
    display = markup.GetDisplayNode()
    display.SetSaveWithScene(False)
    display.SetPointLabelsVisibility(False)
    display.SetPropertiesLabelVisibility(False)
    return markup


def _remove(node: Node) -> None:
    if slicer.mrmlScene.IsNodePresent(node):
        slicer.mrmlScene.RemoveNode(node)
