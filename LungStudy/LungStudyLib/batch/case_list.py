"""A batch's cases, with how far each has come and what went wrong."""

from collections.abc import Callable, Sequence
from html import escape

import qt
from slicer.i18n import tr as _

from lungworkup.schema.batch import FAILED, OUTDATED, REVIEWED, UNREVIEWED, Case

STATES = {UNREVIEWED: _("unreviewed"), REVIEWED: _("reviewed"), OUTDATED: _("outdated"), FAILED: _("failed")}


class CaseList:
    def __init__(self, on_open: Callable[[], object]) -> None:
        self.widget = tree = qt.QTreeWidget()
        tree.setHeaderLabels([_("Case"), _("Nodules"), _("State")])
        tree.rootIsDecorated, tree.uniformRowHeights = False, True
        tree.toolTip = _("Double-click a case to review it.")
        tree.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Expanding)
        tree.minimumHeight = 5 * tree.fontMetrics().height()
        tree.connect("itemActivated(QTreeWidgetItem*,int)", on_open)

    @property
    def chosen(self) -> int:
        return self.widget.indexOfTopLevelItem(self.widget.currentItem())

    def show(self, cases: Sequence[Case]) -> None:
        self.widget.clear()
        for case in cases:
            state = ": ".join(filter(None, [STATES[case.state], case.failure or " ".join(case.problems)]))
            item = qt.QTreeWidgetItem(self.widget, [case.name, "" if case.failure else str(case.nodule_count), state])
            item.setToolTip(2, f"<p>{escape(state)}</p>")
        self.widget.resizeColumnToContents(1)
