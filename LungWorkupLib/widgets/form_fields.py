"""Fields that forms share: paths, choices, and lists to tick."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from lungworkup.schema.errors import InputError
from LungWorkupLib.widgets.section import SteadyComboBox

TABLES = _("Tables") + " (*.csv *.xlsx *.tsv *.txt)"
MODELS = _("Models") + " (*.safetensors)"
ANY_FILE = _("All files") + " (*)"
FILTER_FROM = 12


def path_box(tip: str, files: str | None = None) -> Any:
    """Make a box for the path of a file that matches the filter, or without one of a folder."""
    box = ctk.ctkPathLineEdit()
    box.filters = qt.QDir.Files | qt.QDir.Readable if files else qt.QDir.Dirs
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
        raise InputError(_("Choose {what}.").format(what=what))
    return path


def narrow_box() -> Any:
    """Make a combo box that a long entry does not widen."""
    box = SteadyComboBox()
    box.sizeAdjustPolicy, box.minimumContentsLength = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon, 10
    return box


def show_row(form: Any, field: Any, shown: bool) -> None:
    field.visible = shown
    if label := form.labelForField(field):
        label.visible = shown


class TickList:
    """A choice of any number of names, with a filter where they are many, as in a table of radiomics."""

    def __init__(self, tip: str, lines: int = 5) -> None:
        self.widget, self.list, self.filter = qt.QWidget(), qt.QListWidget(), qt.QLineEdit()
        self.filter.placeholderText, self.list.toolTip = _("Filter"), tip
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
