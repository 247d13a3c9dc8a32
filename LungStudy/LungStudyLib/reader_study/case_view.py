"""One case in the views, alone in the scene and under a name that says nothing."""

from collections.abc import Callable, Sequence
from pathlib import Path

import qt
import slicer
from slicer.util import VTKObservationMixin

from LungStudyLib.reader_study.sitting import Sitting
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import LESIONS, outlines_file, scan_file
from lungworkup.schema.results import Point
from LungWorkupLib.display import views
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.window_buttons import WINDOWS

CLOSE_UP_MM = 110
MARK_COLOUR = (0.1, 0.9, 0.9)


class CaseView(VTKObservationMixin):
    def __init__(self, on_marks: Callable[[], object], on_scene_closed: Callable[[], object]) -> None:
        super().__init__()
        self.volume: Node | None = None
        self._marks: Node | None = None
        self._outlines: Node | None = None
        self._on_marks, self._on_scene_closed = on_marks, on_scene_closed

    def show(self, sitting: Sitting, name: str) -> None:
        self.clear()
        scene, folder, case = slicer.mrmlScene, sitting.study.folder, sitting.case
        self.volume = _loaded("vtkMRMLScalarVolumeNode", name, scan_file(folder, case.scan))
        views.show_in_window(self.volume, *WINDOWS["bone" if sitting.study.task == LESIONS else "lung"])
        if (assistance := sitting.assistance) and assistance.places:
            self._outlines = _loaded("vtkMRMLSegmentationNode", "Model", outlines_file(folder, case.number))
            self._outlines.GetDisplayNode().SetOpacity2DFill(0)
            self._outlines.GetDisplayNode().SetSliceIntersectionThickness(2)
        if sitting.study.task == LESIONS:
            self._add_marks(sitting.answer.marks)
        if case.target:
            self.centre_on(case.target)
        self.addObserver(scene, scene.StartCloseEvent, lambda *_: self._on_scene_closed())

    def let_go(self) -> None:
        self.removeObservers()
        self.volume = self._marks = self._outlines = None

    def clear(self) -> None:
        """Empty the whole scene, since a reader's own rulers would otherwise pass from case to case."""
        self.let_go()
        slicer.mrmlScene.Clear(0)

    def show_outlines(self, shown: bool) -> None:
        if self._outlines:
            self._outlines.SetDisplayVisibility(shown)

    def centre_on(self, lps: Point) -> None:
        views.centre_on(_flipped(lps), CLOSE_UP_MM)

    def go_to(self, lps: Point) -> None:
        slicer.modules.markups.logic().JumpSlicesToLocation(*_flipped(lps), False)

    @property
    def marks(self) -> list[Point]:
        points = self._marks
        count = points.GetNumberOfControlPoints() if points else 0
        return [_flipped(points.GetNthControlPointPositionWorld(n)) for n in range(count) if points]

    def add_mark(self, ras: Sequence[float]) -> None:
        if self._marks:
            self._marks.AddControlPoint(list(ras))

    def remove_last_mark(self) -> None:
        if self._marks and (count := self._marks.GetNumberOfControlPoints()):
            self._marks.RemoveNthControlPoint(count - 1)

    def _add_marks(self, marks: Sequence[Point]) -> None:
        points = self._marks = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Marks")
        points.SetControlPointLabelFormat("%d")
        display = points.GetDisplayNode()
        display.SetSelectedColor(MARK_COLOUR)
        display.SetGlyphTypeFromString("CrossDot2D")
        for mark in marks:
            self.add_mark(_flipped(mark))
        for event in (points.PointAddedEvent, points.PointRemovedEvent, points.PointEndInteractionEvent):
            self.addObserver(points, event, lambda *_: qt.QTimer.singleShot(0, self._on_marks))


def _loaded(kind: str, name: str, path: Path) -> Node:
    """Load a file and leave no trace of its name, which would be the same in both rounds."""
    node = slicer.mrmlScene.AddNewNodeByClass(kind, name)
    node.AddDefaultStorageNode(str(path))
    was_read = path.is_file() and node.GetStorageNode().ReadData(node)
    slicer.mrmlScene.RemoveNode(node.GetStorageNode())
    if not was_read:
        raise InputError(f"{path} is missing or damaged.")
    node.CreateDefaultDisplayNodes()
    return node


def _flipped(point: Sequence[float]) -> Point:
    """Convert LPS to RAS, or back."""
    return -point[0], -point[1], point[2]
