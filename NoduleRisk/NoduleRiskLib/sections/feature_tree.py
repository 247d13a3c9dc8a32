"""Radiomic features under a heading for each image and class, with a column per region."""

from itertools import groupby
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.radiomics import NODULE, SHELL, SOLID_PART, FeatureRow
from LungWorkupLib.widgets.tables import RIGHT

TITLES = {NODULE: _("Nodule"), SOLID_PART: _("Solid part"), SHELL: _("Shell")}
LINES_SHOWN = 14
WIDEST_VALUE = "−8.88e−88"


class FeatureTree:
    def __init__(self) -> None:
        self.widget = tree = qt.QTreeWidget()
        tree.alternatingRowColors, tree.uniformRowHeights, tree.indentation = True, True, 12
        tree.textElideMode = qt.Qt.ElideMiddle
        tree.header().stretchLastSection = False
        tree.setFixedHeight(LINES_SHOWN * tree.fontMetrics().lineSpacing())
        self.lines: dict[str, Any] = {}
        self._headings: dict[str, Any] = {}
        self._words: list[str] = []

    def show(self, rows: list[FeatureRow]) -> None:
        """Show the rows' values. Lines are reused, which keeps the place that the reader has scrolled to."""
        tree = self.widget
        if rows and list(rows[0].values) != list(self.lines):
            self._make_lines(list(rows[0].values))
        tree.setColumnCount(1 + len(rows))
        tree.setHeaderLabels([_("Feature"), *(TITLES[row.region] for row in rows)])
        tree.header().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        for column, row in enumerate(rows, 1):
            tree.headerItem().setTextAlignment(column, RIGHT)
            tree.setColumnWidth(column, tree.fontMetrics().horizontalAdvance(WIDEST_VALUE) + 8)
            for name, value in row.values.items():
                self.lines[name].setText(column, _rounded(value))
        tree.enabled = bool(rows)

    def filter(self, text: str) -> None:
        """Show the features whose column names hold every word."""
        self._words = text.lower().split()
        matching = {name for name in self.lines if all(word in name.lower() for word in self._words)}
        for name, line in self.lines.items():
            line.setHidden(name not in matching)
        used = set(map(_heading, matching))
        for title, heading in self._headings.items():
            heading.setHidden(title not in used)

    def _make_lines(self, names: list[str]) -> None:
        self.lines, self._headings = {}, {}
        self.widget.clear()
        bold = qt.QFont(self.widget.font)
        bold.setBold(True)
        for title, group in groupby(names, _heading):
            self._headings[title] = heading = qt.QTreeWidgetItem(self.widget, [title])
            heading.setFont(0, bold)
            heading.setFirstColumnSpanned(True)
            for name in group:
                self.lines[name] = line = qt.QTreeWidgetItem(heading, [name.rpartition("_")[2]])
                line.setToolTip(0, name)
                for column in range(1, 1 + len(TITLES)):
                    line.setTextAlignment(column, RIGHT)
        self.widget.expandAll()
        self.filter(" ".join(self._words))


def _heading(name: str) -> str:
    return name.rpartition("_")[0]


def _rounded(value: float | None) -> str:
    if value is None:
        return "–"
    style = ".4g" if 1e-3 <= abs(value) < 1e3 else ".0f" if 1e3 <= abs(value) < 1e7 else ".3g"
    return f"{value:z{style}}".replace("-", "−")
