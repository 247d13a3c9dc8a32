"""The life cycle that all panels share: one CT that the views show, sections, and work in the background."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import wraps
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib.display.shown_scan import ShownScan, check_clicked_view
from LungWorkupLib.display.view_message import ViewMessage
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.activity_bar import REFUSALS, ActivityBar
from LungWorkupLib.widgets.export import ask_for_folder, open_report
from LungWorkupLib.widgets.point_picker import Point, PointPicker
from LungWorkupLib.widgets.section import Section
from LungWorkupLib.widgets.store_watcher import StoreWatcher


def reporting(method: Callable[..., None]) -> Callable[..., None]:
    """Make a panel's method show a refusal in the panel, instead of as a traceback in the console."""

    @wraps(method)
    def guarded(panel: "Panel", *arguments: Any) -> None:
        try:
            method(panel, *arguments)
        except REFUSALS as error:
            panel.activity.report(error)

    return guarded


class Panel(VTKObservationMixin):
    """A panel shows what is in the scene, and passes the reader's wishes to its `logic`.

    Its form has a `volumeSelector`, an `activityLayout` and a `disclaimerLabel`. `show_volume` puts a CT in the views.
    """

    logic: Any

    def __init__(self, ui_file: str, worker: WorkerClient, show_volume: Callable[[Node], None]) -> None:
        super().__init__()
        self.widget = slicer.util.loadUI(ui_file)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.activity, self.view_message = ActivityBar(worker), ViewMessage()
        self.activity.on_message = self._show_in_view
        self.sections: dict[str, Section] = {}
        self._is_entered = False
        self._picker = PointPicker()
        self._watcher = StoreWatcher(self.widget, self._update_if_entered)
        self._shown = ShownScan(self.ui.volumeSelector, show_volume, self.refresh)
        self.widget.findChild(qt.QVBoxLayout, "activityLayout").addWidget(self.activity.widget)
        self.ui.disclaimerLabel.text = DISCLAIMER
        self.widget.setMRMLScene(scene := slicer.mrmlScene)
        self.ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _: self._volume_chosen())
        self.addObserver(scene, scene.StartCloseEvent, lambda *_: self._put_tools_away())

    def enter(self) -> None:
        self._is_entered = True
        self._volume_chosen()
        self._match_views()

    def exit(self) -> None:
        self.view_message.show("")
        self._is_entered = False
        self._put_tools_away()

    def cleanup(self) -> None:
        self._is_entered = False
        self._put_tools_away()
        self._watcher.close()
        self.activity.close()
        for section in self.sections.values():
            section.cleanup()
        self._shown.removeObservers()
        self.removeObservers()

    @property
    def is_settled(self) -> bool:
        return not (self.activity.is_busy or self._watcher.is_pending)

    @property
    def volume(self) -> Node | None:
        return self.ui.volumeSelector.currentNode()

    def choose_volume(self, volume: Node) -> None:
        self.ui.volumeSelector.setCurrentNode(volume)

    def refresh(self, *_: object) -> None:
        """Bring the panel in line with the scene, once the scene's events have settled."""
        self._watcher.touch()

    def working(self, action: Callable[[Node], object]) -> Callable[..., None]:
        """Make a slot of an action on the chosen CT that needs the worker's packages."""

        def start() -> None:
            if (volume := self.volume) is None:
                raise InputError(_("Choose a CT first."))
            self.activity.say("")
            self.activity.with_packages(self.activity.slot(lambda: action(volume)))

        return self.activity.slot(start)

    def unless_left(self, action: Callable[[Any], None]) -> Callable[[Any], None]:
        """Guard an action on a result, when by then the views may show another scan or belong to another module."""
        volume = self.volume
        return lambda result: action(result) if self._is_entered and self.volume is volume else None

    def save_report(self, start: Callable[[Any], Future[list[str]]], *, then_open: bool = True) -> None:
        """Ask for a folder, have `start` write the results there, and say what became of them."""
        if folder := ask_for_folder(self.widget):

            def written(warnings: list[str]) -> None:
                self.activity.say(" ".join([_("Saved in {folder}.").format(folder=folder), *warnings]))
                if then_open:
                    open_report(folder)

            self.activity.watch(start(folder), written)

    def connect_tool(
        self,
        button: Any,
        hint: str,
        on_point: Callable[[Point], None],
        on_line: Callable[[Point, Point], None] | None = None,
    ) -> None:
        """Have the clicks and drags in the views passed on while this button is down."""

        def guarded(action: Callable[..., None]) -> Callable[..., None]:
            return lambda *points: self.activity.slot(lambda: action(*points))()

        def start(volume: Node) -> None:
            if self._is_entered:
                self._take_up_tool(volume)
                self._picker.start(button, guarded(on_point), guarded(on_line) if on_line else None)
                self.activity.say(hint)

        def toggled(is_down: bool) -> None:
            self.stop_tool()
            button.checked = False  # until any installation is over
            if is_down:
                self.working(start)()

        button.connect("clicked(bool)", toggled)

    def stop_tool(self) -> None:
        self._picker.stop()

    def clicked_volume(self) -> Node:
        """Return the CT that has just been clicked, or refuse a click in a view of another."""
        self.activity.say("")
        check_clicked_view(self.volume)
        return self.volume

    def _take_up_tool(self, volume: Node) -> None:
        """Get ready for clicks on this CT, as by putting down a brush."""

    def _show_in_view(self, sentence: str, is_problem: bool) -> None:
        if self._is_entered:
            self.view_message.show(sentence, is_problem)

    @reporting
    def _volume_chosen(self) -> None:
        self._put_tools_away()
        self.activity.say("")
        self.refresh()

    def _put_tools_away(self) -> None:
        self._picker.stop()
        for section in self.sections.values():
            section.put_tools_away()

    @reporting
    def _update_if_entered(self) -> None:
        if self._is_entered:
            with slicer.util.RenderBlocker():
                self._match_views()
                self._update()

    def _match_views(self) -> None:
        """Keep the panel and the views on one CT, and hide the findings of the others."""
        raise NotImplementedError

    def _update(self) -> None:
        """Show the scene's findings, and start measuring those that are out of date."""
        raise NotImplementedError
