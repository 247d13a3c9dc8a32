"""The widget that Slicer asks a module for, around one of our panels."""

from collections.abc import Callable

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from LungWorkupLib.nodule_panel import NodulePanel


class PanelWidget(ScriptedLoadableModuleWidget):
    panel_class: Callable[[str], NodulePanel]

    def setup(self) -> None:
        super().setup()
        self.panel = self.panel_class(self.resourcePath(f"UI/{self.moduleName}.ui"))
        # For slicer.util.getModuleLogic.
        self.logic = self.panel.logic
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()
