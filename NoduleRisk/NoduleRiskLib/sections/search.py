"""Find nodules: the reader steps through what a search proposes, and accepts or rejects each."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import qt

from lungworkup.schema.errors import InputError
from LungWorkupLib.display import views
from LungWorkupLib.scene.candidate_store import Candidate, CandidateStore
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from LungWorkupLib.widgets.section import plain_label, side_by_side
from NoduleRiskLib.search_logic import SearchLogic

MOST_ROWS_SHOWN = 6


class SearchSection(NoduleSection):
    title, starts_open = "Find nodules", True

    def __init__(self, host: NoduleHost, search: SearchLogic) -> None:
        super().__init__(host)
        self._search = search
        self._pending: list[Candidate] = []
        self._work: Future[Any] | None = None

        self.find_button = qt.QPushButton("Find nodules")
        self.find_button.toolTip = "Search the whole scan. Nothing is listed or reported until you accept it."
        self.accept_button, self.reject_button = qt.QPushButton("Accept"), qt.QPushButton("Reject")
        self.accept_button.toolTip = "Add it to the nodules, and go to the next candidate."
        self.reject_button.toolTip = "Hide it, and go to the next candidate."
        self.restore_button = qt.QPushButton()
        self.status = plain_label()
        self.table = table = qt.QTreeWidget()
        table.rootIsDecorated, table.alternatingRowColors = False, True
        table.setHeaderLabels(["Score", "Candidate", "Image"])
        table.headerItem().setToolTip(0, "How much it looks like a nodule, from 0 to 1. It says nothing of malignancy.")
        table.header().setStretchLastSection(False)
        table.header().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        table.header().setSectionResizeMode(1, qt.QHeaderView.Stretch)

        self.form.addRow(side_by_side(self.find_button, self.accept_button, self.reject_button, self.restore_button))
        self.form.addRow(self.table)
        self.form.addRow(self.status)

        self.find_button.connect("clicked()", host.working(self._find))
        self.accept_button.connect("clicked()", host.working(self._accept))
        self.reject_button.connect("clicked()", self.slot(self._reject))
        self.restore_button.connect("clicked()", self.slot(self._restore))
        table.itemSelectionChanged.connect(self.slot(self._chosen))
        table.itemClicked.connect(self.slot(self._chosen))
        self._fill(None)

    @property
    def selected(self) -> Candidate | None:
        items = self.table.selectedItems()
        return self._pending[self.table.indexOfTopLevelItem(items[0])] if items else None

    @property
    def has_selection(self) -> bool:
        return self.selected is not None

    def release_selection(self) -> None:
        self.table.blockSignals(True)
        self.table.clearSelection()
        self.table.blockSignals(False)

    def put_tools_away(self) -> None:
        self.release_selection()

    def update(self) -> None:
        try:
            self._fill(CandidateStore(self.store.scan.volume) if self.store else None)
        except InputError:
            self._fill(None)
            raise

    def _fill(self, candidates: CandidateStore | None) -> None:
        pending = self._search.pending(candidates.scan.volume) if candidates else []
        rejected = sum(candidate.is_rejected for candidate in candidates.candidates) if candidates else 0
        if pending != self._pending:
            self._list(pending)
        is_idle = candidates is not None and (self._work is None or self._work.done())
        self.find_button.enabled = is_idle
        self.accept_button.enabled = self.reject_button.enabled = is_idle and self.selected is not None
        self.restore_button.text, self.restore_button.visible = f"Restore {rejected} rejected", rejected > 0
        self.table.visible, self.status.visible = bool(pending), bool(candidates and candidates.was_searched)
        waiting = f"{len(pending)} to decide, in no report until accepted." if pending else "No candidate is waiting."
        self.status.text = f"{waiting} A search can miss nodules."

    def _list(self, pending: list[Candidate]) -> None:
        """List the candidates. The selection stays on its own, or goes to the one that took its place."""
        table, selected, ids = self.table, self.selected, [candidate.segment_id for candidate in pending]
        row = table.indexOfTopLevelItem(table.currentItem())
        row = ids.index(selected.segment_id) if selected and selected.segment_id in ids else row
        table.blockSignals(True)
        table.clear()
        self._pending = pending
        for candidate in pending:
            item, findings = qt.QTreeWidgetItem(table), candidate.findings
            for column, text in enumerate(
                [f"{candidate.score:.2f}", findings.synopsis, findings.display("image_number")]
            ):
                item.setText(column, text)
        if pending and selected:
            table.setCurrentItem(table.topLevelItem(row if row < len(pending) else 0))
        if pending:
            rows = min(len(pending), MOST_ROWS_SHOWN)
            table.setFixedHeight(table.header().sizeHint.height() + rows * table.sizeHintForRow(0) + 4)
        table.blockSignals(False)
        if selected and selected.segment_id not in ids:
            # Also when it went by another way than a decision, the views must follow the selection.
            follow = self.host.unless_left(self.slot(self._chosen))
            qt.QTimer.singleShot(0, lambda: follow(None))

    def _find(self, volume: Node) -> None:
        self._start(self._search.start_find(volume), lambda _: self._go_on())

    def _accept(self, volume: Node) -> None:
        if candidate := self.selected:
            work = self._search.start_accept(volume, candidate.segment_id)
            self._start(work, lambda nodule: self._go_on(nodule.segment_id))

    def _reject(self) -> None:
        if self.store and (candidate := self.selected):
            self._search.reject(self.store.scan.volume, candidate.segment_id)
            self._go_on()

    def _restore(self) -> None:
        if self.store:
            self._search.restore_rejected(self.store.scan.volume)
            self._go_on()

    def _start(self, work: Future[Any], then: Callable[[Any], None]) -> None:
        self._work = work
        self.update()
        work.add_done_callback(self.slot(self.update))
        self.activity.watch(work, self.host.unless_left(then))

    def _go_on(self, accepted: str | None = None) -> None:
        """Go to the next candidate, or after the last one to the nodule that was accepted or selected last."""
        if self.store and accepted:
            self.store.selected = accepted
        self.update()
        if self._pending and not self.selected:
            self.table.setCurrentItem(self.table.topLevelItem(0))
        else:
            self._chosen()

    def _chosen(self) -> None:
        if self.store and (candidate := self.selected):
            self.host.give_selection_to(self)
            views.jump_to(self.store.scan, candidate.findings)
        else:
            self.host.select(None)
