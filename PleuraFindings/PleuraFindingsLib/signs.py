"""The signs, each of which the reader can confirm or change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import PLEURAL_MEASUREMENTS, Value
from lungworkup.schema.pleura import SIGNS, PleuralFindings
from LungWorkupLib.widgets.fitted_label import plain_tip
from LungWorkupLib.widgets.section import SteadyComboBox

# Of the signs without a value, these can be given one: the others do not apply.
ALWAYS_OPEN = ("pleural_relation", "pleural_surface", "fissure_relation")
# The tags' types have a tab of their own.
SHOWN = (*ALWAYS_OPEN, "pleural_indentation", "bridge_tag_sign", "jellyfish_sign")


class SignsForm:
    """`rows` has each sign's box of values, and the tick that says that it is confirmed."""

    def __init__(self, parent: Any, on_change: Callable[[str, Value], None]) -> None:
        self._on_change = on_change
        self.rows: dict[str, tuple[Any, Any]] = {}
        grid = qt.QGridLayout(parent)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for number, name in enumerate(SHOWN):
            choice, confirmed = SteadyComboBox(), qt.QCheckBox(_("Confirmed"))
            choice.addItems([str(value) for value in SIGNS[name]])
            choice.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
            confirmed.toolTip = _("Until you confirm or change it, a sign is only a proposal.")
            choice.connect("activated(int)", partial(self._changed, name, True))
            confirmed.connect("clicked(bool)", partial(self._changed, name))
            half, row = divmod(number, len(ALWAYS_OPEN))
            grid.addWidget(qt.QLabel(PLEURAL_MEASUREMENTS[name].label), row, 3 * half)
            grid.addWidget(choice, row, 3 * half + 1)
            grid.addWidget(confirmed, row, 3 * half + 2)
            grid.setColumnStretch(3 * half + 1, 1 if half else 2)
            self.rows[name] = choice, confirmed

    def show(self, pleura: PleuralFindings | None) -> None:
        for name, (choice, confirmed) in self.rows.items():
            value, why_not = (pleura[name], pleura.missing.get(name, "")) if pleura else (None, "")
            choice.placeholderText = "–" if why_not else ""
            choice.toolTip = plain_tip(why_not or PLEURAL_MEASUREMENTS[name].meaning)
            choice.currentIndex = -1 if value is None else SIGNS[name].index(value)
            choice.enabled = pleura is not None and (value is not None or name in ALWAYS_OPEN)
            confirmed.enabled = value is not None
            confirmed.checked = pleura is not None and name in pleura.set_by_reader

    def _changed(self, name: str, is_confirmed: bool, *_signal: object) -> None:
        self._on_change(name, SIGNS[name][self.rows[name][0].currentIndex] if is_confirmed else None)
