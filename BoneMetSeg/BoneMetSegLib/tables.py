"""The list of lesions, and their totals by site."""

from collections.abc import Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema import bone
from LungWorkupLib.scene.lesion_store import SceneLesion
from LungWorkupLib.widgets.tables import RIGHT

HEADINGS = {
    "status": _("Status"),
    "site": _("Site"),
    "type": _("Type"),
    "longest_diameter_mm": _("Size"),
    "image_number": _("Image"),
    "score": _("Score"),
}
FEWEST_ROWS_SHOWN = 4


class LesionList:
    def __init__(self, table: Any) -> None:
        self._table = table
        self.lesions: list[SceneLesion] = []
        _set_up(table, ["", *HEADINGS.values()], stretched=2)
        table.minimumHeight = (FEWEST_ROWS_SHOWN + 1) * table.verticalHeader().defaultSectionSize
        for column, name in enumerate(HEADINGS, 1):
            table.horizontalHeaderItem(column).setToolTip(bone.COLUMNS[name].meaning)

    @property
    def selected(self) -> SceneLesion | None:
        rows = self._table.selectionModel().selectedRows()
        return self.lesions[rows[0].row()] if rows else None

    def show(self, lesions: list[SceneLesion], select: str | None = None) -> None:
        """Without a signal, the selection moves to `select`, or stays, or else goes to the first unreviewed one."""
        table, selected, ids = self._table, self.selected, [lesion.segment_id for lesion in lesions]
        unread = (lesion.segment_id for lesion in lesions if lesion["status"] == bone.CANDIDATE)
        wishes = [select, selected and selected.segment_id, *unread]
        table.blockSignals(True)
        self.lesions = lesions
        _fill(table, [[lesion.mark, *_cells(lesion)] for lesion in lesions], numbers=(4, 5, 6))
        for row, lesion in enumerate(lesions):
            table.item(row, 0).setData(qt.Qt.DecorationRole, qt.QColor.fromRgbF(*bone.COLOURS[lesion["status"]]))
        if ids:
            table.selectRow(next((ids.index(wish) for wish in wishes if wish in ids), 0))
        table.blockSignals(False)

    def following(self, steps: int = 1) -> list[SceneLesion]:
        """List all lesions in turn, from the one after the selected one, forwards or with -1 backwards."""
        lesions = self.lesions[::steps]
        start = lesions.index(self.selected) + 1 if self.selected else 0
        return lesions[start:] + lesions[:start]


class TotalsTable:
    def __init__(self) -> None:
        self.widget = table = qt.QTableWidget()
        table.selectionMode = qt.QAbstractItemView.NoSelection
        _set_up(table, [_("Accepted, by site"), _("Count"), _("Volume")], stretched=0)

    def show(self, totals: Sequence[bone.Total] | None) -> None:
        """While there are none, the last stay in grey, so that the panel does not jump."""
        self.widget.enabled = totals is not None
        if totals is None:
            return
        volume = bone.COLUMNS["volume_mm3"]
        rows = [[total.site, str(total.count), volume.display(total.volume_mm3)] for total in totals]
        _fill(self.widget, rows, numbers=(1, 2))
        self.widget.setFixedHeight(
            self.widget.horizontalHeader().sizeHint.height() + self.widget.verticalHeader().length() + 4
        )


def _cells(lesion: SceneLesion) -> list[str]:
    cells = {name: bone.COLUMNS[name].display(lesion[name]) for name in HEADINGS}
    if lesion.is_measured:
        cells["site"] = bone.place_of(lesion.values)
    return list(cells.values())


def _set_up(table: Any, headings: list[str], stretched: int) -> None:
    table.setColumnCount(len(headings))
    table.setHorizontalHeaderLabels(headings)
    table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    table.horizontalHeader().setSectionResizeMode(stretched, qt.QHeaderView.Stretch)
    table.horizontalHeader().highlightSections = table.showGrid = table.wordWrap = False
    table.verticalHeader().hide()
    table.verticalHeader().defaultSectionSize = table.fontMetrics().height() + 6
    table.editTriggers = qt.QAbstractItemView.NoEditTriggers


def _fill(table: Any, rows: list[list[str]], numbers: Sequence[int]) -> None:
    table.setRowCount(len(rows))
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            if table.item(row, column) is None:
                table.setItem(row, column, qt.QTableWidgetItem())
            table.item(row, column).setText(text)
            if column in numbers:
                table.item(row, column).setTextAlignment(RIGHT)
