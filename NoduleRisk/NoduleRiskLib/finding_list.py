"""The one list of nodules and candidates."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.appearance import OUTLINE_COLOUR, Colour, css
from lungworkup.schema.measurements import TYPES
from lungworkup.schema.results import Findings
from LungWorkupLib.scene.candidate_store import COLOUR as CANDIDATE_COLOUR
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.widgets.fitted_label import plain_tip
from LungWorkupLib.widgets.tables import RIGHT
from NoduleRiskLib.rows import BEING_ACCEPTED, NODULE, REJECTED, UNDECIDED, Row, nodule_name

ROWS_SHOWN, MASS_OVER_MM = 12, 30
LEFT, SELECTABLE = qt.Qt.AlignLeft | qt.Qt.AlignVCenter, qt.Qt.ItemIsSelectable | qt.Qt.ItemIsEnabled
NAME, LOBE, IMAGE, SIZE, TYPE, CATEGORY = range(6)
WIDEST = {LOBE: "Lobe", IMAGE: "Image", SIZE: "188.8 mm", TYPE: "ground-glass", CATEGORY: "3 mo or PET"}
# From the least urgent to the most. Lung-RADS categories and T sort as text.
NEXT_STEPS = ("none", "optional", "6–12 mo", "3–6 mo", "3 mo or PET", "suspicious", "work-up")
COLOURS: dict[str, Colour] = {
    NODULE: OUTLINE_COLOUR,
    BEING_ACCEPTED: OUTLINE_COLOUR,
    UNDECIDED: CANDIDATE_COLOUR,
    REJECTED: (0.65, 0.65, 0.65),
}


def title_of(row: Row) -> str:
    if row.nodule:
        return row.nodule.name
    return nodule_name(row.number) if row.status == BEING_ACCEPTED else _("Candidate {n}").format(n=row.number)


class FindingList:
    """`rows` are those on show, in their order. The table keeps its size, whatever it holds."""

    def __init__(self, table: Any, fold_box: Any, on_rename: Callable[[str, str], None]) -> None:
        self._table, self._fold_box, self._on_rename = table, fold_box, on_rename
        self.rows: list[Row] = []
        self._all: list[Row] = []
        self._selected: tuple[bool, str] | None = None
        table.setColumnCount(CATEGORY + 1)
        table.setHorizontalHeaderLabels([_("Finding"), _("Lobe"), _("Image"), _("Size"), _("Type"), _("Category")])
        table.horizontalHeaderItem(SIZE).setToolTip(_("The mean diameter, or of a mass the long axis."))
        table.horizontalHeaderItem(CATEGORY).setToolTip(_("Lung-RADS, Fleischner's next CT, or clinical T."))
        header, metrics = table.horizontalHeader(), table.fontMetrics()
        header.setSectionResizeMode(qt.QHeaderView.Fixed)
        header.setSectionResizeMode(NAME, qt.QHeaderView.Stretch)
        for column, text in WIDEST.items():
            header.resizeSection(column, metrics.horizontalAdvance(f"{text}000"))
        header.setSortIndicator(NAME, qt.Qt.AscendingOrder)
        header.setSortIndicatorShown(True)
        height = metrics.height() + 2
        header.setFixedHeight(height + 3)
        table.verticalHeader().setMinimumSectionSize(height)
        table.verticalHeader().setDefaultSectionSize(height)
        table.setIconSize(qt.QSize(height // 2, height // 2))
        table.setFixedHeight(header.height + ROWS_SHOWN * height + 2 * table.frameWidth)
        table.cellChanged.connect(self._renamed)
        header.connect("sortIndicatorChanged(int,Qt::SortOrder)", lambda *_sorting: self._fill())
        fold_box.connect("toggled(bool)", lambda _is_on: self._fill())

    @property
    def current(self) -> Row | None:
        rows = self._table.selectionModel().selectedRows()
        return self.rows[rows[0].row()] if rows else None

    @property
    def selected(self) -> SceneNodule | None:
        return row.nodule if (row := self.current) else None

    def show(self, rows: list[Row], selected: Row | None) -> None:
        self._all, self._selected = rows, selected.key if selected else None
        self._fill()

    def following(self, step: int = 1) -> list[Row]:
        """List the rows on show from the one after the selected, or with -1 before it, round to the selected."""
        rows = self.rows[::step]
        start = rows.index(current) + 1 if (current := self.current) else 0
        return rows[start:] + rows[:start]

    def _fill(self) -> None:
        table, header = self._table, self._table.horizontalHeader()
        small = {row.key for row in self._all if row.brief and row.brief.is_small}
        folded = small - {self._selected} if self._fold_box.checked else set()
        self.rows = sorted(
            (row for row in self._all if row.key not in folded),
            key=lambda row: (_sort_key(row, header.sortIndicatorSection()), row.number),
            reverse=header.sortIndicatorOrder() == qt.Qt.DescendingOrder,
        )
        self._fold_box.text = _("Fold under 6 mm")
        undecided = sum(row.status == UNDECIDED for row in self._all)
        table.horizontalHeaderItem(NAME).setText(_("{n} to decide").format(n=undecided) if undecided else _("Finding"))
        table.blockSignals(True)
        table.setRowCount(len(self.rows))
        for index, row in enumerate(self.rows):
            for column, text in enumerate(_cells(row)):
                self._set(index, column, text, row)
        keys, current = [row.key for row in self.rows], self.current
        if self._selected not in keys:
            table.clearSelection()
        elif current is None or current.key != self._selected:
            table.selectRow(keys.index(self._selected))
        table.blockSignals(False)

    def _set(self, index: int, column: int, text: str, row: Row) -> None:
        if (item := self._table.item(index, column)) is None:
            self._table.setItem(index, column, item := qt.QTableWidgetItem())
            item.setTextAlignment(RIGHT if column in (IMAGE, SIZE) else qt.Qt.AlignCenter if column else LEFT)
        item.setText(text)
        font, is_renamable = self._table.font, column == NAME and row.nodule is not None
        font.setItalic(row.status == UNDECIDED)
        font.setStrikeOut(row.status == REJECTED)
        item.setFont(font)
        item.setData(qt.Qt.ForegroundRole, qt.QColor("gray") if row.status == REJECTED else None)
        item.setFlags(SELECTABLE | qt.Qt.ItemIsEditable if is_renamable else SELECTABLE)
        if column == NAME:
            item.setData(qt.Qt.DecorationRole, qt.QColor(css(COLOURS[row.status])))
            item.setToolTip(plain_tip(f"{text}\n{_('Double-click to rename.')}") if is_renamable else "")

    def _renamed(self, index: int, _column: int) -> None:
        if nodule := self.rows[index].nodule:
            self._on_rename(nodule.segment_id, self._table.item(index, NAME).text().strip() or nodule.name)


def _cells(row: Row) -> list[str]:
    if (findings := row.findings) is None:
        return [title_of(row), *["–" if row.nodule and row.nodule.problem else "…"] * CATEGORY]
    lobe = (row.brief and row.brief.lobe) or findings.display("side")
    category = row.brief.category if row.brief and row.status != REJECTED else ""
    return [title_of(row), lobe, *map(findings.display, ("image_number", _size_name(findings), "type")), category]


def _size_name(findings: Findings) -> str:
    return "long_axis_mm" if findings["long_axis_mm"] > MASS_OVER_MM else "mean_diameter_mm"


def _sort_key(row: Row, column: int) -> tuple[float, str]:
    if column == NAME or row.findings is None:
        return 0, ""
    text = _cells(row)[column]
    ranks = {
        IMAGE: row.findings["image_number"] or 0,
        SIZE: row.findings[_size_name(row.findings)],
        TYPE: TYPES.index(row.findings["type"]),
        CATEGORY: NEXT_STEPS.index(text) if text in NEXT_STEPS else len(NEXT_STEPS) if text else -1,
    }
    return ranks.get(column, 0), text
