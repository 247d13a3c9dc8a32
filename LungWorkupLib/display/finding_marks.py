"""Each finding's number beside it in the views, with corners around the selected one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import slicer
from slicer.util import VTKObservationMixin
from vtkmodules.vtkCommonCore import vtkCommand, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkRenderingCore import vtkActor, vtkActor2D, vtkPolyDataMapper, vtkPolyDataMapper2D, vtkTextActor

from lungworkup.schema.appearance import Colour
from LungWorkupLib.display.views import PRIOR_VIEW

FONT_PIXELS, SELECTED_FONT_PIXELS = 13, 18
# The corners keep this clear of the finding, and a number shows this far beyond its last slice.
CLEARANCE_MM, BEYOND_MM = 3.0, 1.0
LEAST_REACH_PIXELS = 9
# In 3D, a ball of this radius stands for a finding that would be too small to see.
BALL_MM = 5.0


@dataclass(frozen=True)
class Mark:
    """`centre` is in world coordinates."""

    text: str
    centre: Sequence[float]
    radius_mm: float
    colour: Colour
    is_selected: bool = False


class FindingMarks(VTKObservationMixin):
    """Draws straight into the views. A markup would be saved, take clicks, and show its label on one slice only."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: list[Mark] = []
        self.layers: dict[str, _Layer] = {}

    def show(self, marks: Sequence[Mark]) -> None:
        if list(marks) != self.shown:
            self.hide()
            self.shown = list(marks)
            if marks and (manager := slicer.app.layoutManager()):
                manager.connect("layoutChanged(int)", self._attach)
                self._attach()

    def hide(self) -> None:
        if self.shown and (manager := slicer.app.layoutManager()):
            manager.disconnect("layoutChanged(int)", self._attach)
        self.shown = []
        self._detach()

    def _detach(self) -> None:
        self.removeObservers()
        for layer in self.layers.values():
            layer.remove()
        self.layers = {}

    def _attach(self, *_: object) -> None:
        self._detach()
        manager = slicer.app.layoutManager()
        for name in set(manager.sliceViewNames()) - {PRIOR_VIEW}:
            widget = manager.sliceWidget(name)
            self.layers[name] = layer = _Layer(widget.sliceView(), self.shown)
            self.addObserver(widget.mrmlSliceNode(), vtkCommand.ModifiedEvent, layer.place_on_slice)
            layer.place_on_slice(widget.mrmlSliceNode())
        for index in range(manager.threeDViewCount):
            self.layers[f"3D {index}"] = layer = _Layer(manager.threeDWidget(index).threeDView(), self.shown)
            layer.place_in_space()


class _Layer:
    """The marks' actors in one view."""

    def __init__(self, view: Any, marks: list[Mark]) -> None:
        self._marks, self._view = marks, view
        self._renderer, self._scale = view.renderWindow().GetRenderers().GetFirstRenderer(), view.devicePixelRatioF()
        self.labels = [_label(mark, self._scale) for mark in marks]
        self._corners, self.frame = vtkPolyData(), vtkActor2D()
        self.frame.SetMapper(mapper := vtkPolyDataMapper2D())
        mapper.SetInputData(self._corners)
        self.frame.GetProperty().SetLineWidth(2 * self._scale)
        self._actors: list[Any] = []
        self._add(*self.labels, self.frame)

    def remove(self) -> None:
        for actor in self._actors:
            self._renderer.RemoveViewProp(actor)
        if self._view:  # false once Qt has deleted it
            self._view.scheduleRender()

    def place_in_space(self) -> None:
        for mark, label in zip(self._marks, self.labels, strict=True):
            label.GetPositionCoordinate().SetCoordinateSystemToWorld()
            label.GetPositionCoordinate().SetValue(*np.add(mark.centre, [0, 0, max(mark.radius_mm, BALL_MM) + 3]))
            label.GetTextProperty().SetJustificationToCentered()
            if mark.radius_mm < BALL_MM:
                self._add(_ball(mark))

    def place_on_slice(self, node: Any, _event: object = None) -> None:
        to_pixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()))
        to_slice = np.linalg.inv(slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()))
        pixels_per_mm = float(np.linalg.norm(to_pixels[0, :3]))
        slab_mm = node.GetSlabReconstructionThickness() if node.GetSlabReconstructionEnabled() else 0
        self.frame.VisibilityOff()
        for mark, label in zip(self._marks, self.labels, strict=True):
            is_near = abs((to_slice @ [*mark.centre, 1])[2]) <= mark.radius_mm + slab_mm / 2 + BEYOND_MM
            x, y = (to_pixels @ [*mark.centre, 1])[:2]
            reach = max((mark.radius_mm + CLEARANCE_MM) * pixels_per_mm, LEAST_REACH_PIXELS * self._scale)
            label.SetVisibility(bool(is_near))
            offset = reach + 2 if mark.is_selected else 0.7 * reach
            label.SetPosition(x + offset, y + offset)
            if is_near and mark.is_selected:
                self._draw_corners(x, y, reach, mark.colour)

    def _add(self, *actors: Any) -> None:
        for actor in actors:
            actor.PickableOff()
            self._renderer.AddViewProp(actor)
        self._actors += actors
        self._view.scheduleRender()

    def _draw_corners(self, x: float, y: float, reach: float, colour: Colour) -> None:
        points, lines = vtkPoints(), vtkCellArray()
        for right, up in product((-reach, reach), repeat=2):
            corner = [(0.6 * right, up), (right, up), (right, 0.6 * up)]
            lines.InsertNextCell(3, [points.InsertNextPoint(x + dx, y + dy, 0) for dx, dy in corner])
        self._corners.SetPoints(points)
        self._corners.SetLines(lines)
        self.frame.GetProperty().SetColor(colour)
        self.frame.VisibilityOn()


def _ball(mark: Mark) -> Any:
    sphere, mapper, ball = vtkSphereSource(), vtkPolyDataMapper(), vtkActor()
    sphere.SetCenter(*mark.centre)
    sphere.SetRadius(BALL_MM)
    mapper.SetInputConnection(sphere.GetOutputPort())
    ball.SetMapper(mapper)
    ball.GetProperty().SetColor(*mark.colour)
    ball.GetProperty().SetAmbient(0.5)
    return ball


def _label(mark: Mark, scale: float) -> Any:
    label = vtkTextActor()
    label.SetInput(mark.text)
    style = label.GetTextProperty()
    style.SetFontSize(round(scale * (SELECTED_FONT_PIXELS if mark.is_selected else FONT_PIXELS)))
    style.SetBold(True)
    # A plate, since no one colour can be read on both lung and bone.
    style.SetColor((0, 0, 0) if mark.is_selected else mark.colour)
    style.SetBackgroundColor(mark.colour if mark.is_selected else (0, 0, 0))
    style.SetBackgroundOpacity(1 if mark.is_selected else 0.6)
    return label
