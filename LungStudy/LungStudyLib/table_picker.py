"""Choosing a table, and columns from its header. The core reads it, as it will for the command."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from LungStudyLib.command_bar import CommandBar
from lungworkup.schema.columns import Column
from LungWorkupLib.widgets.table_picker import TABLES, narrow_box, path_box, path_in, typed_path


def columns_in(printed: list[str]) -> tuple[int, list[Column]]:
    """Return the number of rows and the columns, from what `lungworkup columns --json` printed."""
    table = json.loads(printed[-1])
    return table["rows"], [Column(**column) for column in table["columns"]]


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
        rows, columns = columns_in(printed)
        self.bar.say(f"{rows} rows, {len(columns)} columns.")
        self._on_columns(columns)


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
