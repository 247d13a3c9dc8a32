"""The straightened spine or the unrolled ribs, docked beside the views."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from BoneMetSegLib import views
from BoneMetSegLib.canvas import Canvas
from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.picture import Picture
from LungWorkupLib.display.finding_marks import Mark
from LungWorkupLib.scene.lesion_store import LesionStore
from LungWorkupLib.widgets.section import Host

SPINE, RIBS = "spine", "rib"
TITLES = {
    SPINE: _("Spine: side and front"),
    RIBS: _("Ribs, with the patient's right at the left. Click a place to check it on the slices."),
}
SHARE_OF_WIDTH, SHARE_OF_HEIGHT = 0.27, 0.42


class Overview:
    """Shows the part whose button is down: the spine, which is tall, beside the views, and the ribs above them."""

    def __init__(self, host: Host, logic: BoneMetSegLogic, buttons: Mapping[str, Any]) -> None:
        self._host, self._logic, self._buttons = host, logic, buttons
        self.canvas, self.dock = Canvas(host.select, self._go_to), qt.QDockWidget()
        self.dock.objectName = "LungWorkupBoneOverview"
        self.dock.features = qt.QDockWidget.DockWidgetMovable | qt.QDockWidget.DockWidgetFloatable
        self.dock.toggleViewAction().visible = False
        self.dock.setWidget(self.canvas)
        self._store: LesionStore | None = None
        self._pictures: dict[str, tuple[object, Future[Picture]]] = {}
        self._docked: str | None = None
        self._corner = qt.Qt.TopDockWidgetArea
        for part, button in buttons.items():
            button.clicked.connect(host.activity.slot(partial(self._toggled, part)))

    def show(self, store: LesionStore | None, marks: Mapping[str, Mark]) -> None:
        self._store = store
        part = next((part for part, button in self._buttons.items() if button.checked), None)
        if store and part and (picture := self._picture(store, part)):
            self.canvas.show_picture(picture, marks)
            self._dock(part, picture)
        else:
            self._undock()

    def put_away(self) -> None:
        self._store, self._pictures = None, {}
        self._undock()

    def cleanup(self) -> None:
        self.dock.deleteLater()

    def _toggled(self, part: str) -> None:
        is_down = self._buttons[part].checked
        for button in self._buttons.values():
            button.checked = False  # until any installation is over

        def press(_volume: object) -> None:
            self._buttons[part].checked = True
            self._host.refresh()

        (self._host.working(press) if is_down else self._host.refresh)()

    def _picture(self, store: LesionStore, part: str) -> Picture | None:
        """Return the part's picture of this very scan, or ask for it."""
        state = store.scan.state
        if part not in self._pictures or self._pictures[part][0] != state:
            self._pictures[part] = state, (asked := self._logic.start_picture(store.scan.volume, part))
            asked.add_done_callback(self._host.refresh)
            self._host.activity.watch(asked)
        if not (drawing := self._pictures[part][1]).done():
            return None
        if drawing.cancelled() or drawing.exception():
            self._buttons[part].checked = False
            del self._pictures[part]
            return None
        return drawing.result()

    def _go_to(self, lps: Sequence[float]) -> None:
        if self._store:
            views.show_place(self._store, lps)

    def _dock(self, part: str, picture: Picture) -> None:
        if part == self._docked:
            return
        self._undock()
        window, self._docked, self.dock.windowTitle = slicer.util.mainWindow(), part, TITLES[part]
        rows, columns = picture.grey.shape
        if part == SPINE:
            area, way = qt.Qt.RightDockWidgetArea, qt.Qt.Horizontal
            size = min(window.height * columns / rows, SHARE_OF_WIDTH * window.width)
        else:
            area, way, size = qt.Qt.TopDockWidgetArea, qt.Qt.Vertical, SHARE_OF_HEIGHT * window.height
        # So that the panel keeps its height, and its buttons their places.
        self._corner = window.corner(qt.Qt.TopLeftCorner)
        window.setCorner(qt.Qt.TopLeftCorner, qt.Qt.LeftDockWidgetArea)
        window.addDockWidget(area, self.dock)
        self.dock.show()
        window.resizeDocks([self.dock], [round(size)], way)

    def _undock(self) -> None:
        if self._docked and (window := slicer.util.mainWindow()):
            window.removeDockWidget(self.dock)
            window.setCorner(qt.Qt.TopLeftCorner, self._corner)
        self._docked = None
