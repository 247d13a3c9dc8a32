"""Takes the reader through a finished batch. It is a toolbar, so that it stays at hand in every module."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LungStudyLib.batch.case_list import STATES
from lungworkup.schema.batch import OUTDATED, REVIEWED, Batch, Case
from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.display import views
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.panel import Panel
from NoduleRiskLib.batch_review import BatchReview, case_of

HINT = _("Correct the outlines and signs, click missed nodules, and remove false ones.")
CHANGED = _("Its scan, mask or point has changed since its review, so these outlines are unreviewed.")
ALL_DONE = _("Every case that could be measured is reviewed.")


class ReviewToolbar:
    def __init__(self, tab_bar: ActivityBar, on_saved: Callable[[], None]) -> None:
        self._tab_bar, self._on_saved, worker = tab_bar, on_saved, application.shared_worker()
        self.review = BatchReview(worker, slicer.mrmlScene)
        self.activity = ActivityBar(worker)
        self._cases: list[Case] = []
        self._out = ""
        self._is_working = False

        self.widget = qt.QToolBar(_("Review of a batch"))
        self.widget.objectName = "LungWorkupReviewToolbar"
        self.previous = self._button("◀", _("The case before"), lambda: self.go_to(self._neighbour(-1)))
        self.case_box = qt.QComboBox()
        self.case_box.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.case_box.minimumContentsLength = 30
        self.case_box.connect("activated(int)", tab_bar.slot(lambda: self.go_to(self.case_box.currentIndex)))
        self.widget.addWidget(self.case_box)
        self.next = self._button(
            "▶", _("The next case, without accepting this"), lambda: self.go_to(self._neighbour(1))
        )
        self.previous.maximumWidth = self.next.maximumWidth = 2 * self.next.sizeHint.height()
        tip = _("Saves the case as reviewed, updates the table, and opens the next to review (Ctrl+Return)")
        self.accept = self._button(_("Accept and go on"), tip, lambda: self._save_then(self.go_on))
        self.accept.setShortcut(qt.QKeySequence("Ctrl+Return"))
        self.discard = self._button(
            _("Discard review"), _("Go back to what the batch measured by itself"), self._discard
        )
        self.stop = self._button(_("Close"), _("Stop reviewing for now"), lambda: self._leave_then(self._close))
        self.activity.widget.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Preferred)
        self.activity.widget.layout().setContentsMargins(8, 0, 0, 0)
        self.activity.message.wordWrap = False
        self.widget.addWidget(self.activity.widget)
        if window := slicer.util.mainWindow():
            window.addToolBarBreak()
            window.addToolBar(self.widget)
        self.widget.toggleViewAction().visible = False

    def cleanup(self) -> None:
        self.activity.close()
        self.widget.deleteLater()

    def show(self, batch: Batch | None, out: str) -> None:
        self._cases, self._out = batch.cases if batch else [], out and str(Path(out).resolve())
        self.case_box.clear()
        self.case_box.addItems([f"{n}. {case.name} ({STATES[case.state]})" for n, case in enumerate(self._cases, 1)])
        self.update()

    def update(self) -> None:
        index, is_idle = self._index, not self._is_working
        self.widget.visible = index is not None or self._is_working
        self.case_box.currentIndex = -1 if index is None else index
        self.case_box.enabled = self.accept.enabled = self.stop.enabled = is_idle
        self.previous.enabled = is_idle and self._neighbour(-1) is not None
        self.next.enabled = is_idle and self._neighbour(1) is not None
        self.discard.enabled = is_idle and index is not None and self._cases[index].state in (REVIEWED, OUTDATED)

    def go_on(self) -> None:
        """Open the next case that awaits review. With none left and none open, open the first."""
        start = 0 if self._index is None else self._index + 1
        ahead = [n for n in (*range(start, len(self._cases)), *range(start)) if not self._cases[n].failure]
        if waiting := [n for n in ahead if self._cases[n].state != REVIEWED]:
            self.go_to(waiting[0])
        elif ahead and self._index is None:
            self.go_to(ahead[0])
        else:
            self.activity.say(ALL_DONE)
            self._tab_bar.say(ALL_DONE)

    def go_to(self, index: int | None) -> None:
        self.update()  # the list names the open case until another has opened
        if index is not None and not self._is_working:
            self._leave_then(partial(self._open, self._cases[index].name))

    @property
    def _index(self) -> int | None:
        if (opened := case_of(self.review.volume)) is None or opened.out != self._out:
            return None
        return next((n for n, case in enumerate(self._cases) if case.name == opened.name), None)

    def _button(self, text: str, tip: str, action: Callable[[], None]) -> Any:
        button = qt.QPushButton(text)
        button.toolTip = tip
        button.clicked.connect(self._tab_bar.slot(action))
        self.widget.addWidget(button)
        return button

    def _neighbour(self, step: int) -> int | None:
        ahead = range((self._index or 0) + step, len(self._cases) if step > 0 else -1, step)
        return next((n for n in ahead if not self._cases[n].failure), None)

    def _leave_then(self, action: Callable[[], None]) -> None:
        box, volume = qt.QMessageBox, self.review.volume
        answer = box.Discard
        if volume and self.review.has_changes(volume):
            question = _("Save your corrections to the open case, and mark it as reviewed?")
            answer = box.question(self.widget, "LungWorkup", question, box.Save | box.Discard | box.Cancel)
        if answer == box.Save:
            self._save_then(action)
        elif answer == box.Discard:
            action()

    def _save_then(self, action: Callable[[], None]) -> None:
        self._change(self.review.start_save, action)

    def _discard(self) -> None:
        case = case_of(self.review.volume)
        if case and slicer.util.confirmOkCancelDisplay(_("Discard the review of this case, with all its corrections?")):
            self._change(self.review.start_discard, partial(self._open, case.name))

    def _change(self, start: Callable[[Node], Future[None]], then: Callable[[], None]) -> None:
        def changed(_done: None) -> None:
            self._on_saved()
            then()

        if volume := self.review.volume:
            self._work(partial(start, volume), changed)

    def _close(self) -> None:
        self.review.close()
        self.update()

    def _open(self, name: str) -> None:
        self._work(lambda: self.review.start_open(self._out, name), self._opened)

    def _opened(self, volume: Node) -> None:
        if slicer.util.selectedModule() == "LungStudy":
            slicer.util.selectModule("NoduleRisk")
        in_use = getattr(getattr(slicer.modules, f"{slicer.util.selectedModule()}Widget", None), "panel", None)
        if isinstance(in_use, Panel):
            in_use.choose_volume(volume)
        views.show_in_lung_window(volume)
        store = PleuraStore(volume)
        if store.ids and (findings := store.nodule(store.ids[0]).findings):
            views.jump_to(store.scan, findings)
        if (index := self._index) is not None:
            case = self._cases[index]
            self.activity.say(" ".join(case.problems) or (CHANGED if case.state == OUTDATED else HINT))

    def _work(self, start: Callable[[], Future[Any]], then: Callable[[Any], None]) -> None:
        """Run a job with the buttons off, or a second click would accept a case that nobody has seen."""

        def ended(future: Future[Any]) -> None:
            self._is_working = False
            self.update()
            if self._index is None and not future.cancelled() and (error := future.exception()):
                self._tab_bar.report(error)  # since the toolbar has gone

        def begin() -> None:
            try:
                future = start()
            except InputError as error:
                self.activity.report(error)
                raise
            self._is_working = True
            self.update()
            future.add_done_callback(ended)
            self.activity.watch(future, then)

        self.activity.say("")
        self._tab_bar.with_packages(self._tab_bar.slot(begin))
