"""The signs, each of which the reader can confirm or change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt

from lungworkup.schema.measurements import PLEURAL_MEASUREMENTS, Value
from lungworkup.schema.pleura import SIGNS, PleuralFindings

# Of the signs without a value, these can be given one: the others do not apply.
ALWAYS_OPEN = ("pleural_relation", "fissure_relation")


class SignsForm:
    def __init__(self, parent: Any, on_change: Callable[[str, Value], None]) -> None:
        self._on_change = on_change
        self.rows: dict[str, tuple[Any, Any]] = {}
        grid = qt.QGridLayout(parent)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setColumnStretch(1, 1)
        for row, (name, values) in enumerate(SIGNS.items()):
            choice, confirmed = qt.QComboBox(), qt.QCheckBox("Confirmed")
            choice.addItems([str(value) for value in values])
            choice.toolTip = PLEURAL_MEASUREMENTS[name].meaning
            confirmed.toolTip = "Until you confirm or change it, a sign is only a proposal."
            choice.connect("activated(int)", partial(self._changed, name, True))
            confirmed.connect("clicked(bool)", partial(self._changed, name))
            for column, widget in enumerate((qt.QLabel(f"{PLEURAL_MEASUREMENTS[name].label}:"), choice, confirmed)):
                grid.addWidget(widget, row, column)
            self.rows[name] = choice, confirmed

    def show(self, pleura: PleuralFindings | None) -> None:
        for name, (choice, confirmed) in self.rows.items():
            value = pleura[name] if pleura else None
            choice.placeholderText = pleura.missing.get(name, "") if pleura else ""
            choice.currentIndex = -1 if value is None else SIGNS[name].index(value)
            is_open = name in ALWAYS_OPEN or (name == "tag_type" and pleura is not None and pleura["tag_count"] > 0)
            choice.enabled = pleura is not None and (value is not None or is_open)
            confirmed.enabled = value is not None
            confirmed.checked = pleura is not None and name in pleura.set_by_reader

    def _changed(self, name: str, is_confirmed: bool, *_: object) -> None:
        self._on_change(name, SIGNS[name][self.rows[name][0].currentIndex] if is_confirmed else None)
