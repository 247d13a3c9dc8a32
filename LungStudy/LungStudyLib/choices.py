"""Fields of one line each, whose `chosen` is what a command's option gets."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import qt
from slicer.i18n import tr as _

from lungworkup.schema.columns import Column
from lungworkup.schema.errors import InputError
from LungWorkupLib.widgets.form_fields import TickList, narrow_box, path_box, path_in
from LungWorkupLib.widgets.section import SteadyComboBox

SIGNS = {"=": "=", "≠": "!=", "<": "<", "≤": "<=", ">": ">", "≥": ">="}


class Field(Protocol):
    widget: Any

    @property
    def chosen(self) -> Sequence[str]: ...


class OneOf:
    """None is chosen at first, so that no column is used unseen."""

    def __init__(self, tip: str, nothing: str = "") -> None:
        self.widget, self._nothing = narrow_box(), nothing or _("None")
        self.widget.toolTip, self.widget.maxVisibleItems = tip, 20
        self.offer([])

    @property
    def chosen(self) -> list[str]:
        return [self.widget.currentText] if self.widget.currentIndex > 0 else []

    def offer(self, names: Iterable[str]) -> None:
        offered, before = [self._nothing, *names], self.widget.currentText
        self.widget.blockSignals(True)
        self.widget.clear()
        self.widget.addItems(offered)
        self.widget.currentIndex = offered.index(before) if before in offered else 0
        self.widget.blockSignals(False)


class AnyOf:
    """A button that names what is ticked in the list that drops from it."""

    def __init__(self, tip: str, nothing: str = "", on_change: Callable[[], object] = lambda: None) -> None:
        self._tip, self._nothing, self._on_change = tip, nothing or _("None"), on_change
        self.offered: list[str] = []
        self.chosen: list[str] = []
        self._was_ticked: str | None = None
        self.widget, self.ticks = qt.QPushButton(), TickList(tip, lines=12)
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.widget.styleSheet = "QPushButton { text-align: left; padding: 4px 5px }"
        self.menu = qt.QMenu(self.widget)
        qt.QVBoxLayout(self.menu).addWidget(self.ticks.widget)
        self.menu.layout().setContentsMargins(2, 2, 2, 2)
        self.widget.setMenu(self.menu)
        self.menu.aboutToShow.connect(self._fill)
        self.ticks.list.connect("itemClicked(QListWidgetItem*)", self._clicked)
        self.ticks.list.connect("itemChanged(QListWidgetItem*)", self._ticked)
        self._show()

    def offer(self, names: Iterable[str]) -> None:
        self.offered = list(names)
        self.chosen = [name for name in self.chosen if name in self.offered]
        self._show()

    def _fill(self) -> None:
        """Only now, since a table of radiomics has thousands of columns."""
        ticks = self.ticks
        ticks.list.blockSignals(True)
        ticks.offer(self.offered)
        for item in ticks.items:
            item.setCheckState(qt.Qt.Checked if item.text() in self.chosen else qt.Qt.Unchecked)
        ticks.list.blockSignals(False)
        self._was_ticked = None
        self.menu.setFixedSize(self.widget.width, ticks.widget.sizeHint.height() + 4)
        ticks.filter.setFocus()

    def _clicked(self, item: Any) -> None:
        """Let a click on the name tick it, as one on its box already has."""
        if item.text() != self._was_ticked:
            item.setCheckState(qt.Qt.Unchecked if item.checkState() == qt.Qt.Checked else qt.Qt.Checked)
        self._was_ticked = None

    def _ticked(self, item: Any) -> None:
        self.chosen, self._was_ticked = self.ticks.chosen, item.text()
        self._show()
        self._on_change()

    def _show(self) -> None:
        names = ", ".join(self.chosen)
        self.widget.text = names.replace("&", "&&") or self._nothing
        self.widget.toolTip = "\n".join([self._tip, *self.chosen])
        self.widget.enabled = bool(self.offered)


class File:
    def __init__(self, tip: str, files: str, what: str) -> None:
        self.widget, self._what = path_box(tip, files), what

    @property
    def chosen(self) -> list[str]:
        return [str(path_in(self.widget, self._what))] if self.widget.currentPath else []


class Amount:
    """A whole number, of which the option gets that many `steps`. Zero gives it nothing."""

    def __init__(self, tip: str, most: int, unit: str, nothing: str, step: float = 1) -> None:
        self.widget, self._step = qt.QSpinBox(), step
        self.widget.setRange(0, most)
        self.widget.toolTip, self.widget.suffix, self.widget.specialValueText = tip, unit, nothing
        self.widget.singleStep = 5

    @property
    def chosen(self) -> list[str]:
        return [f"{self.widget.value * self._step:g}"] if self.widget.value else []


class Switch:
    def __init__(self, text: str) -> None:
        self.widget = qt.QCheckBox(text)

    @property
    def chosen(self) -> list[str]:
        return ["on"] if self.widget.checked else []


class Conditions:
    """A filter of the rows. Choosing a column in its last line adds another line."""

    def __init__(self) -> None:
        self.widget = qt.QWidget()
        self._grid = qt.QGridLayout(self.widget)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(0, 3)
        self._columns: dict[str, Column] = {}
        self.lines: list[tuple[OneOf, Any, Any]] = []
        self._add_line()

    @property
    def chosen(self) -> list[str]:
        conditions = []
        for column, sign, value in self.lines:
            for name in column.chosen:
                if not (text := value.currentText.strip()):
                    raise InputError(_("The filter on '{column}' needs a value.").format(column=name))
                conditions.append(f"{name}{SIGNS[sign.currentText]}{text}")
        return conditions

    def offer(self, columns: Sequence[Column]) -> None:
        self._columns = {column.name: column for column in columns}
        for column, _sign, _value in self.lines:
            column.offer(self._columns)
        self._show_lines()

    def _add_line(self) -> None:
        tip = _("A row must meet every line. Several values of one column are alternatives.")
        column, sign, value = OneOf(tip, _("And…") if self.lines else _("All rows")), SteadyComboBox(), narrow_box()
        column.offer(self._columns)
        sign.addItems(list(SIGNS))
        value.editable, value.minimumContentsLength, column.widget.minimumContentsLength = True, 4, 6
        value.setCompleter(None)
        for place, widget in enumerate((column.widget, sign, value)):
            self._grid.addWidget(widget, len(self.lines), place)
        self.lines.append((column, sign, value))
        column.widget.connect("currentIndexChanged(int)", lambda _index: self._column_chosen(column, value))
        self._show_lines()

    def _column_chosen(self, column: OneOf, value: Any) -> None:
        value.clear()
        value.addItems([text for name in column.chosen for text in self._columns[name].values])
        if self.lines[-1][0].chosen:
            self._add_line()
        self._show_lines()

    def _show_lines(self) -> None:
        last_used = max((n for n, line in enumerate(self.lines) if line[0].chosen), default=-1)
        self._grid.setColumnStretch(2, 2 if last_used >= 0 else 0)
        for number, (column, sign, value) in enumerate(self.lines):
            column.widget.visible = number <= last_used + 1
            sign.visible = value.visible = bool(column.chosen)
