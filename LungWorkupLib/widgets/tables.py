"""The list of nodules, and the measurements of the selected one."""

from collections.abc import Callable, Iterable
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import MEASUREMENTS, Measurement
from lungworkup.schema.pleura import PleuralFindings
from lungworkup.schema.results import Findings
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.widgets.fitted_label import plain_tip

# A measurement's name by its heading. "size" stands for the long and short axes.
Columns = dict[str, str]
MOST_ROWS_SHOWN = 8
MIN_WIDTH_IN_LETTERS = 70
RIGHT = qt.Qt.AlignRight | qt.Qt.AlignVCenter


class NoduleList:
    def __init__(self, table: Any, columns: Columns, on_rename: Callable[[str, str], None]) -> None:
        self._table, self._columns, self._on_rename = table, columns, on_rename
        self._nodules: list[SceneNodule] = []
        table.setColumnCount(1 + len(columns))
        table.setHorizontalHeaderLabels([_("Nodule"), *columns])
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        table.setMinimumWidth(48 * table.fontMetrics().averageCharWidth())
        table.cellChanged.connect(self._renamed)

    @property
    def selected(self) -> SceneNodule | None:
        rows = self._table.selectionModel().selectedRows()
        return self._nodules[rows[0].row()] if rows else None

    def show(self, nodules: list[SceneNodule], stale: set[str]) -> None:
        table = self._table
        table.blockSignals(True)
        self._nodules = nodules
        table.setRowCount(len(nodules))
        for row, nodule in enumerate(nodules):
            self._set(row, 0, nodule.name).setToolTip(plain_tip(f"{nodule.name}\n{_('Double-click to rename.')}"))
            for column, name in enumerate(self._columns.values(), 1):
                text = "…" if nodule.segment_id in stale else _text(nodule, name)
                item = self._set(row, column, text)
                item.setFlags(item.flags() & ~qt.Qt.ItemIsEditable)
                if name in ("size", "volume_mm3"):
                    item.setTextAlignment(RIGHT)
        table.blockSignals(False)
        rows = min(max(len(nodules), 2), MOST_ROWS_SHOWN)
        table.setFixedHeight(
            table.horizontalHeader().sizeHint.height() + rows * table.verticalHeader().defaultSectionSize + 4
        )

    def select(self, segment_id: str | None) -> None:
        """Select that nodule, or else the first, without a signal."""
        ids = [nodule.segment_id for nodule in self._nodules]
        self._table.blockSignals(True)
        self._table.selectRow(ids.index(segment_id) if segment_id in ids else 0)
        self._table.blockSignals(False)

    def _set(self, row: int, column: int, text: str) -> Any:
        if self._table.item(row, column) is None:
            self._table.setItem(row, column, qt.QTableWidgetItem())
        item = self._table.item(row, column)
        item.setText(text)
        return item

    def _renamed(self, row: int, _column: int) -> None:
        nodule = self._nodules[row]
        self._on_rename(nodule.segment_id, self._table.item(row, 0).text().strip() or nodule.name)


def _text(nodule: SceneNodule, name: str) -> str:
    if nodule.findings and name == "size":
        return nodule.findings.size
    if nodule.findings and name in MEASUREMENTS:
        return nodule.findings.display(name)
    return nodule.pleura.display(name) if nodule.findings and nodule.pleura else "–"


class MeasurementTabs:
    """A tab per group of measurements. Clicking one asks to see where it was measured."""

    def __init__(self, tabs: Any, on_click: Callable[[str], None]) -> None:
        self._tabs, self._on_click = tabs, on_click
        self.cells: dict[str, tuple[Any, int]] = {}

    def add_list(self, title: str, measurements: Iterable[Measurement]) -> None:
        self.add_table(title, ["", ""], {measurement.label: [measurement] for measurement in measurements})

    def add_table(self, title: str, headers: list[str], rows: dict[str, list[Measurement]]) -> None:
        tree = qt.QTreeWidget()
        tree.rootIsDecorated, tree.alternatingRowColors, tree.headerHidden = False, True, not any(headers)
        tree.frameShape = qt.QFrame.NoFrame
        tree.setHeaderLabels(headers)
        tree.header().setSectionResizeMode(qt.QHeaderView.Stretch)
        tree.header().setSectionResizeMode(0, qt.QHeaderView.ResizeToContents)
        for label, measurements in rows.items():
            item = qt.QTreeWidgetItem(tree)
            item.setText(0, label)
            item.setData(0, qt.Qt.UserRole, measurements[0].name)
            for column, measurement in enumerate(measurements, 1):
                item.setTextAlignment(column, RIGHT)
                tree.headerItem().setTextAlignment(column, RIGHT)
                for with_tip in (column - 1, column):
                    item.setToolTip(with_tip, item.toolTip(with_tip) or measurement.meaning)
                self.cells[measurement.name] = item, column
        tree.itemClicked.connect(lambda item, _column: self._on_click(item.data(0, qt.Qt.UserRole)))
        header_height = tree.header().sizeHint.height() if any(headers) else 0
        tree.setFixedHeight(tree.sizeHintForRow(0) * len(rows) + header_height + 4)
        self._tabs.addTab(tree, title)
        tallest = max(self._tabs.widget(n).maximumHeight for n in range(self._tabs.count))
        self._tabs.setFixedHeight(tallest + self._tabs.tabBar().sizeHint.height() + 4)

    def show(self, findings: Findings | PleuralFindings | None) -> None:
        for name, (item, column) in self.cells.items():
            text = (findings.missing.get(name) or findings.display(name)) if findings else ""
            is_by_reader = findings is not None and name in findings.set_by_reader
            item.setText(column, _("{value} (reader)").format(value=text) if is_by_reader else text)
        self._tabs.enabled = findings is not None


def new_tree(headings: list[str]) -> Any:
    """Make a plain table of text, for `fill_tree`."""
    tree = qt.QTreeWidget()
    tree.rootIsDecorated, tree.alternatingRowColors = False, True
    tree.setHeaderLabels(headings)
    tree.header().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    tree.header().setSectionResizeMode(0, qt.QHeaderView.Stretch)
    tree.header().stretchLastSection = False
    tree.header().minimumSectionSize = 11 * tree.fontMetrics().averageCharWidth()
    tree.setMinimumWidth(MIN_WIDTH_IN_LETTERS * tree.fontMetrics().averageCharWidth())
    for column in range(1, len(headings)):
        tree.headerItem().setTextAlignment(column, RIGHT)
    return tree


def fill_tree(tree: Any, rows: list[list[str]]) -> None:
    """Show the rows. Items are reused, since one that has just been clicked must not be deleted."""
    while tree.topLevelItemCount > len(rows):
        tree.takeTopLevelItem(len(rows))
    for index, row in enumerate(rows):
        item = tree.topLevelItem(index) or qt.QTreeWidgetItem(tree)
        for column, text in enumerate(row):
            item.setText(column, text)
            if column:
                item.setTextAlignment(column, RIGHT)
    shown = min(len(rows), MOST_ROWS_SHOWN)
    tree.setFixedHeight(tree.header().sizeHint.height() + max(tree.sizeHintForRow(0), 0) * shown + 4)
