"""While a reader reads, the reading form takes the place of every LungWorkup panel."""

from typing import Any

import slicer

CATEGORY = "LungWorkup"


class Blinding:
    def __init__(self, form: Any) -> None:
        self._form = form
        self._covered: dict[str, Any] = {}
        slicer.util.moduleSelector().connect("moduleSelected(QString)", self._cover)
        self._cover(slicer.util.selectedModule())

    def lift(self) -> None:
        slicer.util.moduleSelector().disconnect("moduleSelected(QString)", self._cover)
        self._form.hide()
        self._form.setParent(None)
        for name, widget in self._covered.items():
            widget.panel.widget.show()
            if name == slicer.util.selectedModule():
                widget.enter()

    def _cover(self, name: str) -> None:
        """Put the form in the place of a module's panel, which Slicer has entered but not yet drawn."""
        if name and CATEGORY in slicer.util.getModule(name).categories:
            widget = self._covered[name] = slicer.util.getModuleWidget(name)
            widget.exit()
            # As wide as the panel, so that the views keep their size.
            self._form.minimumWidth = widget.panel.widget.minimumSizeHint.width()
            widget.panel.widget.hide()
            widget.layout.addWidget(self._form)
            self._form.show()
