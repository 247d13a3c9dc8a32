"""Choosing a table. The core reads its header, as it will for the command."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from LungStudyLib.command_bar import CommandBar
from lungworkup.schema.columns import Column
from LungWorkupLib.widgets.form_fields import TABLES, path_box, path_in, typed_path


def columns_in(printed: list[str]) -> tuple[int, list[Column]]:
    """Return the number of rows and the columns, from what `lungworkup columns --json` printed."""
    table = json.loads(printed[-1])
    return table["rows"], [Column(**column) for column in table["columns"]]


def sets_in(columns: Sequence[Column]) -> Sequence[str] | None:
    """Return the names in the column `split`, or None if no row has one."""
    return next((column.values for column in columns if column.name.casefold() == "split" and column.filled), None)


class TablePicker:
    def __init__(self, form: Any, on_columns: Callable[[Sequence[Column]], object], tip: str = "") -> None:
        self.path = path_box(tip, TABLES)
        self.bar = CommandBar()
        self._on_columns = on_columns
        self._read_at: int | None = None
        form.addRow(_("Table:"), self.path)
        form.addRow("", self.bar.widget)
        self.bar.widget.visible = False
        # A label that may wrap takes the room of several lines.
        self.bar.on_message = lambda _sentence, is_problem: self.bar.message.setWordWrap(is_problem)
        self.path.connect("currentPathChanged(QString)", lambda _path: self._chosen())

    @property
    def table(self) -> Path:
        return path_in(self.path, _("a table"))

    def catch_up(self, proposed: Path | None) -> None:
        """Take the proposed table if none is chosen, and read a table again that has changed."""
        if proposed and not self.path.currentPath:
            self.path.currentPath = str(proposed)
        elif self._changed_at != self._read_at:
            self._read_header()

    @property
    def _changed_at(self) -> int | None:
        table = typed_path(self.path)
        return table.stat().st_mtime_ns if table.is_absolute() and table.is_file() else None

    def _chosen(self) -> None:
        self._on_columns([])
        self._read_header()

    def _read_header(self) -> None:
        self.bar.runner.cancel()
        self._read_at = self._changed_at
        self.bar.widget.visible = self._read_at is not None
        if self._read_at is not None:
            self.bar.run(_("Reading the table"), ["columns", self.table, "--json"], self._show, research=False)

    def _show(self, printed: list[str]) -> None:
        rows, columns = columns_in(printed)
        self.bar.say(_("{rows} rows, {columns} columns.").format(rows=f"{rows:,}", columns=f"{len(columns):,}"))
        self._on_columns(columns)
