"""A collapsible part of a panel, which looks after one feature, and what it may ask of that panel."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

import ctk
import qt
import slicer

from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.point_picker import Point


class _Page(qt.QWidget):
    def resizeEvent(self, _event: Any) -> None:
        # A form layout keeps the height that a wrapped text had at another width, and so cuts off its end.
        self.layout().invalidate()


class Section:
    """`widget` is a collapsible frame around `page`. A panel may show the page in a tab, and then sets `is_open`."""

    title: str
    starts_open = False

    def __init__(self, activity: ActivityBar) -> None:
        self.activity, self.slot = activity, activity.slot
        self.widget = ctk.ctkCollapsibleButton()
        self.widget.text, self.widget.collapsed = self.title, not self.starts_open
        self.widget.collapsedHeight = 0
        self.page = _Page()
        self.form = qt.QFormLayout(self.page)
        frame = qt.QVBoxLayout(self.widget)
        frame.setContentsMargins(0, 0, 0, 0)
        frame.addWidget(self.page)

    @property
    def is_open(self) -> bool:
        return not self.widget.collapsed

    @is_open.setter
    def is_open(self, is_open: bool) -> None:
        self.widget.collapsed = not is_open

    def put_tools_away(self) -> None:
        """Let go of the scene, since the panel is being left, or its volume or scene is."""

    def cleanup(self) -> None:
        """End any work, since the panel is being destroyed."""


class Host(Protocol):
    """All that a section knows of its panel. `Panel` describes these."""

    activity: ActivityBar

    def choose_volume(self, volume: Node) -> None: ...
    def refresh(self, *_: object) -> None: ...
    def select(self, segment_id: str | None) -> None: ...
    def working(self, action: Callable[[Node], object]) -> Callable[..., None]: ...
    def unless_left(self, action: Callable[[Any], None]) -> Callable[[Any], None]: ...
    def save_report(self, start: Callable[[Any], Future[list[str]]], *, then_open: bool = True) -> None: ...


class ToolHost(Host, Protocol):
    """A host whose section takes clicks in the views."""

    def clicked_volume(self) -> Node: ...
    def stop_tool(self) -> None: ...
    def connect_tool(
        self,
        button: Any,
        hint: str,
        on_point: Callable[[Point], None],
        on_line: Callable[[Point, Point], None] | None = None,
    ) -> None: ...


class SteadyComboBox(qt.QComboBox):
    """Ignores the wheel, because scrolling the panel must not change what the reader has said."""

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


def side_by_side(*widgets: Any) -> Any:
    row = qt.QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def plain_label(text: str = "") -> Any:
    """Make a label that wraps, and never takes its text for markup."""
    label = qt.QLabel()
    label.textFormat, label.wordWrap, label.text = qt.Qt.PlainText, True, text
    return label


def segmentation_box(tip: str) -> Any:
    box = slicer.qMRMLNodeComboBox()
    box.nodeTypes, box.toolTip = ["vtkMRMLSegmentationNode"], tip
    box.noneEnabled, box.addEnabled, box.removeEnabled, box.selectNodeUponCreation = True, False, False, False
    box.setMRMLScene(slicer.mrmlScene)
    return box
