"""Room for a panel in a low window."""

from typing import Any

import qt
import slicer

LOW_WINDOW_LINES = 76


class Headroom(qt.QObject):
    """While taken, it hides Slicer's logo and help and folds the Data Probe, if the main window is low."""

    def __init__(self) -> None:
        super().__init__()
        self._before: list[tuple[Any, str, bool]] = []

    def take(self) -> None:
        if window := slicer.util.mainWindow():
            window.installEventFilter(self)
            self._fit(window)

    def give_back(self) -> None:
        if window := slicer.util.mainWindow():
            window.removeEventFilter(self)
            self._restore()

    def eventFilter(self, window: Any, event: Any) -> bool:
        if event.type() == qt.QEvent.Resize:
            self._fit(window)
        return False

    def _fit(self, window: Any) -> None:
        if window.height >= LOW_WINDOW_LINES * window.fontMetrics().lineSpacing():
            self._restore()
        elif not self._before:
            for name, state, wanted in (
                ("LogoLabel", "visible", False),
                ("ModulePanel", "helpAndAcknowledgmentVisible", False),
                ("DataProbeCollapsibleWidget", "collapsed", True),
            ):
                widget = window.findChild(qt.QWidget, name)
                self._before.append((widget, state, getattr(widget, state)))
                setattr(widget, state, wanted)

    def _restore(self) -> None:
        while self._before:
            setattr(*self._before.pop())
