"""Find nodules: the reader steps through what a search proposes, and accepts or rejects each."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import qt

from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.display import views
from LungWorkupLib.widgets.section import plain_label, side_by_side
from LungWorkupLib.widgets.table_picker import MODELS, path_box
from NoduleRiskLib.candidate_store import Candidate, CandidateStore
from NoduleRiskLib.search_logic import SearchLogic
from NoduleRiskLib.sections.nodule_section import NoduleSection

if TYPE_CHECKING:
    from NoduleRiskLib.panel import NoduleRiskPanel

DETECTOR_SETTING = "LungWorkup/Detector"
MOST_ROWS_SHOWN = 6


class SearchSection(NoduleSection):
    title, starts_open = "Find nodules", True

    def __init__(self, panel: "NoduleRiskPanel") -> None:
        super().__init__(panel)
        self.search = SearchLogic(self.logic, detector=application.setting(DETECTOR_SETTING))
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
        self.detector_path = path_box("A model from 'lungworkup train detector'. Empty: the bundled one.", MODELS)
        self.detector_path.currentPath = self.search.detector

        self.form.addRow(side_by_side(self.find_button, self.accept_button, self.reject_button, self.restore_button))
        self.form.addRow(self.table)
        self.form.addRow(self.status)
        panel.ui.settingsSection.layout().addRow("Detector:", self.detector_path)

        self.find_button.connect("clicked()", self.slot(lambda: self.activity.with_packages(self.slot(self._find))))
        self.accept_button.connect("clicked()", self.slot(lambda: self.activity.with_packages(self.slot(self._accept))))
        self.reject_button.connect("clicked()", self.slot(self._reject))
        self.restore_button.connect("clicked()", self.slot(self._restore))
        table.itemSelectionChanged.connect(self.slot(self._chosen))
        table.itemClicked.connect(self.slot(self._jump))
        self.detector_path.connect("currentPathChanged(QString)", self._set_detector)
        self._fill(None)

    @property
    def selected(self) -> Candidate | None:
        items = self.table.selectedItems()
        return self._pending[self.table.indexOfTopLevelItem(items[0])] if items else None

    def deselect(self) -> None:
        """The views are going elsewhere, and no candidate is to be judged unseen."""
        self.table.clearSelection()

    def update(self) -> None:
        try:
            self._fill(CandidateStore(self.store.scan.volume) if self.store else None)
        except InputError:
            self._fill(None)
            raise

    def _fill(self, candidates: CandidateStore | None) -> None:
        pending = self.search.pending(candidates.scan.volume) if candidates else []
        rejected = sum(candidate.is_rejected for candidate in candidates.candidates) if candidates else 0
        if pending != self._pending:
            self._list(pending)
        is_idle = candidates is not None and (self._work is None or self._work.done())
        self.find_button.enabled = is_idle
        self.accept_button.enabled = self.reject_button.enabled = is_idle and self.selected is not None
        self.restore_button.text, self.restore_button.visible = f"Restore {rejected} rejected", rejected > 0
        self.table.visible, self.status.visible = bool(pending), bool(candidates and candidates.was_searched)
        waiting = f"{len(pending)} to decide, in no report until accepted." if pending else "No candidate is waiting."
        self.status.text = f"{waiting} A search can miss nodules. {candidates.caution if candidates else ''}".strip()

    def _list(self, pending: list[Candidate]) -> None:
        """The selection stays on its candidate, or goes to the one that took its place, without a signal."""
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

    def _find(self) -> None:
        if self.store:
            self._start(self.search.start_find(self.store.scan.volume))

    def _accept(self) -> None:
        if self.store and (candidate := self.selected):
            self._start(self.search.start_accept(self.store.scan.volume, candidate.segment_id))

    def _reject(self) -> None:
        if self.store and (candidate := self.selected):
            self.search.reject(self.store.scan.volume, candidate.segment_id)
            self._go_on()

    def _restore(self) -> None:
        if self.store:
            self.search.restore_rejected(self.store.scan.volume)
            self._go_on()

    def _start(self, work: Future[Any]) -> None:
        self._work = work
        self.activity.say("")
        self.update()
        work.add_done_callback(self.slot(self.update))
        self.activity.watch(work, self.panel.unless_left(self.slot(self._go_on)))

    def _go_on(self) -> None:
        self.update()
        if self._pending and not self.selected:
            self.table.setCurrentItem(self.table.topLevelItem(0))
        else:
            self._jump()

    def _chosen(self) -> None:
        self.update()
        self._jump()

    def _jump(self) -> None:
        if self.store and (candidate := self.selected):
            views.jump_to(self.store.scan, candidate.findings)

    def _set_detector(self, path: str) -> None:
        application.set_setting(DETECTOR_SETTING, path)
        self.search.detector = path
