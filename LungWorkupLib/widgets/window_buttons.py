"""Buttons for the lung, mediastinal and bone windows, and for a sliding MIP."""

from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin
from vtkmodules.vtkCommonCore import vtkCommand

from lungworkup.schema.appearance import LUNG_WINDOW, MEDIASTINAL_WINDOW
from lungworkup.schema.bone import BONE_LEVEL_HU, BONE_WIDTH_HU
from LungWorkupLib.display import views
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.keys import bind_keys

WINDOWS = {"lung": LUNG_WINDOW, "mediastinum": MEDIASTINAL_WINDOW, "bone": (BONE_WIDTH_HU, BONE_LEVEL_HU)}
KEYS = "F5", "F6", "F7", "F8"
SLAB_MM = 8


class WindowButtons(VTKObservationMixin):
    """They act on every CT in the slice views. `buttons` has them by the names in `WINDOWS`, and "mip"."""

    def __init__(self) -> None:
        super().__init__()
        self.widget = qt.QWidget()
        layout = qt.QHBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        self.buttons: dict[str, Any] = {}
        titles = _("Lung"), _("Mediastinum"), _("Bone"), _("MIP")
        for name, title in zip((*WINDOWS, "mip"), titles, strict=True):
            self.buttons[name] = button = qt.QToolButton()
            button.text, button.checkable = title, True
            layout.addWidget(button)
        for name, (width, level) in WINDOWS.items():
            self.buttons[name].toolTip = _("Width {width} HU, level {level} HU.").format(width=width, level=level)
            self.buttons[name].connect("clicked()", partial(self._set_window, name))
        self.buttons["mip"].toolTip = _("Scroll through slabs of {mm} mm, at their brightest.").format(mm=SLAB_MM)
        self.buttons["mip"].connect("clicked(bool)", lambda is_on: views.set_mip(SLAB_MM if is_on else None))
        bind_keys(self.widget, dict(zip(KEYS, self.buttons.values(), strict=True)))
        self._display: Node | None = None

    def follow(self, volume: Node | None) -> None:
        """Keep the button down whose window this volume has."""
        self.widget.enabled, self.buttons["mip"].checked = volume is not None, views.is_mip_on()
        if volume and views.is_mip_on():
            views.set_mip(SLAB_MM)  # also for a new view, or another volume's slices
        if (display := volume.GetDisplayNode() if volume else None) is not self._display:
            self.removeObservers()
            self._display = display
            if display:
                self.addObserver(display, vtkCommand.ModifiedEvent, self._show)
        self._show()

    def put_away(self) -> None:
        """End the MIP, which nothing in another module would explain."""
        if self.buttons["mip"].checked:
            views.set_mip(None)
        self.follow(None)

    def _set_window(self, name: str) -> None:
        for volume in views.shown_volumes():
            views.set_window(volume, *WINDOWS[name])
        self._show()

    def _show(self, *_event: object) -> None:
        shown = self._display and (round(self._display.GetWindow()), round(self._display.GetLevel()))
        for name, window in WINDOWS.items():
            self.buttons[name].checked = window == shown
