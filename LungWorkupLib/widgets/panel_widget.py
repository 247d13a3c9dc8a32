"""The widget that Slicer asks a module for, around one of our panels."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from LungWorkupLib.widgets.panel import Panel


class HeightKeeper(qt.QObject):
    """Keeps wrapped text whole: once a module has been left, Slicer's layout never again asks how tall that is."""

    def eventFilter(self, widget: Any, event: Any) -> bool:
        if event.type() in (qt.QEvent.LayoutRequest, qt.QEvent.Resize):
            widget.minimumHeight = max(widget.heightForWidth(widget.width), 0)
        return False


class PanelWidget(ScriptedLoadableModuleWidget):
    panel_class: Callable[[str], Panel]

    def setup(self) -> None:
        super().setup()
        self.panel = self.panel_class(self.resourcePath(f"UI/{self.moduleName}.ui"))
        # For slicer.util.getModuleLogic.
        self.logic = self.panel.logic
        self.layout.addWidget(self.panel.widget)
        self._height_keeper = HeightKeeper()
        self.parent.installEventFilter(self._height_keeper)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.parent.removeEventFilter(self._height_keeper)
        self.panel.cleanup()
