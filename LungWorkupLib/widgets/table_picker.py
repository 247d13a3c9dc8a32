"""Choosing a table, and columns from its header. The core reads it, as it will for the command."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import ctk
import qt

from lungworkup.schema.columns import Column
from lungworkup.schema.errors import InputError
from LungWorkupLib.widgets.command_bar import CommandBar

TABLES = "Tables (*.csv *.xlsx *.tsv *.txt)"
MODELS = "Models (*.safetensors)"
ANY_FILE = "All files (*)"
FILTER_FROM = 12


def path_box(tip: str, files: str | None = None) -> Any:
    """Make a box for the path of a file that matches the filter, or without one of a folder."""
    box = ctk.ctkPathLineEdit()
    box.filters = ctk.ctkPathLineEdit.Files | ctk.ctkPathLineEdit.Readable if files else ctk.ctkPathLineEdit.Dirs
    box.nameFilters = [files] if files else []
    box.toolTip, box.showHistoryButton = tip, False
    box.sizeAdjustPolicy = ctk.ctkPathLineEdit.AdjustToMinimumContentsLength
    # The box itself is silent about an empty text, and about one that its filter refuses.
    line = box.findChild(qt.QLineEdit)
    line.textChanged.connect(lambda text: line.hasAcceptableInput() or box.currentPathChanged(text))
    return box


def typed_path(box: Any) -> Path:
    return Path(box.currentPath.strip().strip('"'))


def path_in(box: Any, what: str) -> Path:
    """Return the box's path, and refuse a relative one, which would depend on where Slicer was started."""
    if not (path := typed_path(box)).is_absolute():
        raise InputError(f"Choose {what}.")
    return path


def narrow_box() -> Any:
    """Make a combo box that a long entry does not widen."""
    box = qt.QComboBox()
    box.sizeAdjustPolicy, box.minimumContentsLength = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon, 10
    return box


def show_row(form: Any, field: Any, shown: bool) -> None:
    field.visible = shown
    if label := form.labelForField(field):
        label.visible = shown


class TablePicker:
    def __init__(self, form: Any, on_columns: Callable[[Sequence[Column]], object], tip: str = "") -> None:
        self.path = path_box(tip, TABLES)
        self.bar = CommandBar()
        self._on_columns = on_columns
        form.addRow("Table:", self.path)
        form.addRow(self.bar.widget)
        self.path.connect("currentPathChanged(QString)", lambda _: self._read_header())

    @property
    def table(self) -> Path:
        return path_in(self.path, "a table")

    def _read_header(self) -> None:
        self.bar.runner.cancel()
        self.bar.say("")
        self._on_columns([])
        if (table := typed_path(self.path)).is_absolute() and table.is_file():
            self.bar.run("Reading the table", ["columns", table, "--json"], self._show, research=False)

    def _show(self, printed: list[str]) -> None:
        table = json.loads(printed[-1])
        self.bar.say(f"{table['rows']} rows, {len(table['columns'])} columns.")
        self._on_columns([Column(**column) for column in table["columns"]])


class ColumnBox:
    """A choice of one column. None is chosen at first, so that none is used unseen."""

    def __init__(self, tip: str, nothing: str = "Choose a column") -> None:
        self.widget, self._nothing = narrow_box(), nothing
        self.widget.toolTip = tip
        self.offer([])

    @property
    def chosen(self) -> str | None:
        return self.widget.currentText if self.widget.currentIndex > 0 else None

    def offer(self, names: Iterable[str]) -> None:
        offered, before = [self._nothing, *names], self.chosen
        self.widget.clear()
        self.widget.addItems(offered)
        self.widget.currentIndex = offered.index(before) if before in offered else 0


class TickList:
    """A choice of any number of names, with a filter where they are many, as in a table of radiomics."""

    def __init__(self, tip: str, lines: int = 5) -> None:
        self.widget, self.list, self.filter = qt.QWidget(), qt.QListWidget(), qt.QLineEdit()
        self.filter.placeholderText, self.list.toolTip = "Filter", tip
        self.list.setFixedHeight(lines * (self.list.fontMetrics().height() + 4))
        self.list.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.filter)
        layout.addWidget(self.list)
        self.filter.connect("textChanged(QString)", self._narrow_to)
        self.offer([])

    @property
    def items(self) -> list[Any]:
        return [self.list.item(row) for row in range(self.list.count)]

    @property
    def chosen(self) -> list[str]:
        return [item.text() for item in self.items if item.checkState() == qt.Qt.Checked]

    def offer(self, names: Iterable[str]) -> None:
        self.list.clear()
        self.filter.clear()
        self.list.addItems(list(names))
        self.filter.visible = self.list.count > FILTER_FROM
        for item in self.items:
            item.setCheckState(qt.Qt.Unchecked)

    def _narrow_to(self, text: str) -> None:
        for item in self.items:
            item.setHidden(text.casefold() not in item.text().casefold())
