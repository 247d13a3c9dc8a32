"""The list of nodules, and the measurements of the selected one."""

from collections.abc import Callable
from html import escape
from typing import Any

import qt

from lungworkup.schema.measurements import CTRV_THRESHOLDS_HU, GROUPS, MEASUREMENTS, ctrv_name, vsc_name
from lungworkup.schema.results import Findings
from LungWorkupLib.nodule_store import SceneNodule

COLUMNS: dict[str, Callable[[Findings], str]] = {
    "Type": lambda findings: findings.display("type"),
    "Side": lambda findings: findings.display("side"),
    "Size": lambda findings: findings.size,
    "Volume": lambda findings: findings.display("volume_mm3"),
}
MOST_ROWS_SHOWN = 8
RIGHT = qt.Qt.AlignRight | qt.Qt.AlignVCenter


class NoduleList:
    def __init__(self, table: Any, on_rename: Callable[[str, str], None]) -> None:
        self._table, self._on_rename = table, on_rename
        self._nodules: list[SceneNodule] = []
        table.setColumnCount(1 + len(COLUMNS))
        table.setHorizontalHeaderLabels(["Nodule", *COLUMNS])
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        table.setMinimumWidth(56 * table.fontMetrics().averageCharWidth())
        table.cellChanged.connect(self._renamed)

    @property
    def selected(self) -> SceneNodule | None:
        rows = self._table.selectionModel().selectedRows()
        return self._nodules[rows[0].row()] if rows else None

    def show(self, nodules: list[SceneNodule], stale: set[str], select: str | None = None) -> None:
        """The selection stays on its nodule, or moves to `select`, without a signal."""
        table, selected = self._table, self.selected
        select = select or (selected.segment_id if selected else None)
        table.blockSignals(True)
        self._nodules = nodules
        table.setRowCount(len(nodules))
        for row, nodule in enumerate(nodules):
            self._set(row, 0, nodule.name).setToolTip(f"<qt>{escape(nodule.name)}<br>Double-click to rename</qt>")
            for column, (title, text_of) in enumerate(COLUMNS.items(), 1):
                text = "…" if nodule.segment_id in stale else text_of(nodule.findings) if nodule.findings else "–"
                item = self._set(row, column, text)
                item.setFlags(item.flags() & ~qt.Qt.ItemIsEditable)
                if title in ("Size", "Volume"):
                    item.setTextAlignment(RIGHT)
        ids = [nodule.segment_id for nodule in nodules]
        if ids:
            table.selectRow(ids.index(select) if select in ids else 0)
        table.blockSignals(False)
        rows = min(max(len(nodules), 2), MOST_ROWS_SHOWN)
        table.setFixedHeight(
            table.horizontalHeader().sizeHint.height() + rows * table.verticalHeader().defaultSectionSize + 4
        )

    def _set(self, row: int, column: int, text: str) -> Any:
        if self._table.item(row, column) is None:
            self._table.setItem(row, column, qt.QTableWidgetItem())
        item = self._table.item(row, column)
        item.setText(text)
        return item

    def _renamed(self, row: int, _column: int) -> None:
        nodule = self._nodules[row]
        self._on_rename(nodule.segment_id, self._table.item(row, 0).text().strip() or nodule.name)


class MeasurementTabs:
    """A tab per group of measurements. Clicking a diameter asks to see its line."""

    def __init__(self, tabs: Any, on_click: Callable[[str], None]) -> None:
        self._tabs = tabs
        self.cells: dict[str, tuple[Any, int]] = {}
        for title, group in GROUPS.items():
            if title == "Thresholds":
                headers = ["From", "VSC", "CTRV"]
                rows = {f"−{-hu} HU": [vsc_name(hu), ctrv_name(hu)] for hu in CTRV_THRESHOLDS_HU}
            else:
                headers, rows = ["", ""], {measurement.label: [measurement.name] for measurement in group}
            tabs.addTab(self._tree(headers, rows, on_click), title)

    def show(self, findings: Findings | None) -> None:
        for name, (item, column) in self.cells.items():
            reason = findings.missing.get(name) if findings else None
            item.setText(column, reason or (findings.display(name) if findings else ""))
            item.setToolTip(column, escape(reason or MEASUREMENTS[name].meaning))
        self._tabs.enabled = findings is not None

    def _tree(self, headers: list[str], rows: dict[str, list[str]], on_click: Callable[[str], None]) -> Any:
        tree = qt.QTreeWidget()
        tree.rootIsDecorated, tree.alternatingRowColors, tree.headerHidden = False, True, not any(headers)
        tree.frameShape = qt.QFrame.NoFrame
        tree.setHeaderLabels(headers)
        tree.header().setSectionResizeMode(qt.QHeaderView.Stretch)
        for label, names in rows.items():
            item = qt.QTreeWidgetItem(tree)
            item.setText(0, label)
            item.setToolTip(0, MEASUREMENTS[names[0]].meaning)
            item.setData(0, qt.Qt.UserRole, names[0])
            for column, name in enumerate(names, 1):
                item.setTextAlignment(column, RIGHT)
                tree.headerItem().setTextAlignment(column, RIGHT)
                self.cells[name] = item, column
        tree.itemClicked.connect(lambda item, _column: on_click(item.data(0, qt.Qt.UserRole)))
        tree.setFixedHeight(tree.sizeHintForRow(0) * (len(CTRV_THRESHOLDS_HU) + 1) + 12)
        return tree
