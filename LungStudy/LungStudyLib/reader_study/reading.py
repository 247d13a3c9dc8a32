"""A sitting in the application: shows each case, takes the keys and clicks, and keeps the clock."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from LungStudyLib.reader_study.blinding import Blinding
from LungStudyLib.reader_study.case_view import CaseView
from LungStudyLib.reader_study.form import ReadingForm
from LungStudyLib.reader_study.sitting import Sitting
from lungworkup.schema.errors import InputError
from LungWorkupLib.widgets.keys import ADD, bind_keys
from LungWorkupLib.widgets.point_picker import PointPicker

TICK_MS = 1000


class Reading:
    def __init__(self, sitting: Sitting, on_end: Callable[[str], object]) -> None:
        """`on_end` gets the reason, if the reading ended for one that the reader should know."""
        self.sitting, self._on_end = sitting, on_end
        self.form = form = ReadingForm()
        self.view = CaseView(self._slot(self._take_marks), partial(self.stop, clear=False))
        self._picker = PointPicker()
        self._blinding: Blinding | None = None
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._slot(sitting.tick))
        # Not on the whole form, since only Pause works while the scan is hidden.
        ratings = {str(number): button for number, button in enumerate(form.ratings)}
        bind_keys(form.case_part, ratings | {"Return": form.next_button, "Enter": form.next_button})
        bind_keys(form.marks_box, {ADD: form.mark_button})
        bind_keys(form.widget, {"P": form.pause_button})
        form.next_button.toolTip = _("The answer is then final.")
        actions: list[tuple[Any, Callable[[], object]]] = [
            *((button, partial(self._rate, number)) for number, button in enumerate(form.ratings)),
            (form.target_button, self._go_to_target),
            (form.outlines_box, lambda: self.view.show_outlines(form.outlines_box.checked)),
            (form.mark_button, self._toggle_marking),
            (form.undo_button, self.view.remove_last_mark),
            (form.next_button, self._finish_case),
            (form.pause_button, self._pause_or_go_on),
            (form.stop_button, self.stop),
        ]
        for button, action in actions:
            button.connect("clicked()", self._slot(action))
        form.places.connect("currentRowChanged(int)", self._slot(self._go_to_place))
        form.places.connect("itemClicked(QListWidgetItem*)", self._slot(self._go_to_place))

    @property
    def is_on(self) -> bool:
        return self._blinding is not None

    def start(self) -> None:
        self._blinding = Blinding(self.form.widget)
        self._timer.start(TICK_MS)
        self._show_case()

    def stop(self, reason: str = "", *, clear: bool = True) -> None:
        """End the reading. What has been entered for the case stays as a draft."""
        blinding, self._blinding = self._blinding, None
        if blinding is None:
            return
        try:
            self.sitting.stop_clock()
        except (InputError, OSError) as error:
            reason = reason or str(error)
        self._timer.stop()
        self._picker.stop()
        self.form.windows.put_away()
        (self.view.clear if clear else self.view.let_go)()
        slicer.app.layoutManager().viewport().show()
        blinding.lift()
        self._on_end(reason)

    def close(self) -> None:
        """Stop the clock without touching the window, which may be gone since Slicer is quitting."""
        self._timer.stop()
        self.form.windows.removeObservers()
        self.view.let_go()
        with suppress(InputError, OSError):
            self.sitting.stop_clock()

    def _show_case(self) -> None:
        name = _("Case {number}").format(number=self.sitting.standing.done + 1)
        try:
            self._picker.stop()
            self.view.show(self.sitting, name)
            self.form.show(self.sitting, name, self.sitting.assistance)
            self.form.windows.follow(self.view.volume)
            slicer.util.forceRenderAllViews()
            self.sitting.start_clock()
        except (InputError, OSError) as error:
            self.stop(str(error))

    def _rate(self, rating: int) -> None:
        try:
            self.sitting.rate(rating)
            self.form.message.text = ""
        finally:
            self.form.show_answer(self.sitting)

    def _toggle_marking(self) -> None:
        if self.form.mark_button.checked:
            self._picker.start(self.form.mark_button, self.view.add_mark)
        else:
            self._picker.stop()

    def _take_marks(self) -> None:
        self.sitting.mark(self.view.marks)
        self.form.show_answer(self.sitting)

    def _finish_case(self) -> None:
        self._take_marks()
        if self.sitting.finish_case():
            self._show_case()
        else:
            self.stop(_("The {round} round is finished.").format(round=self.sitting.round))

    def _pause_or_go_on(self) -> None:
        is_paused = self.form.pause_button.checked
        self._picker.stop()
        self.form.case_part.visible = slicer.app.layoutManager().viewport().visible = not is_paused
        self.form.pause_button.text = _("Go on (P)") if is_paused else _("Pause (P)")
        (self.sitting.stop_clock if is_paused else self.sitting.start_clock)()

    def _go_to_target(self) -> None:
        if target := self.sitting.case.target:
            self.view.centre_on(target)

    def _go_to_place(self) -> None:
        if (item := self.form.places.currentItem()) and (assistance := self.sitting.assistance):
            self.view.go_to(assistance.places[item.text()])

    def _slot(self, action: Callable[[], object]) -> Callable[..., None]:
        def guarded(*_: object) -> None:
            try:
                if self.is_on:
                    action()
            except (InputError, OSError) as error:
                self.form.message.text = str(error)

        return guarded
