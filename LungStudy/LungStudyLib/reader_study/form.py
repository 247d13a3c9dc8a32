"""The widgets that a reader sees. `Reading` works them."""

from typing import Any

import qt
from slicer.i18n import tr as _

from LungStudyLib.reader_study.sitting import Sitting
from lungworkup.schema.reader_study import LESIONS, RATINGS, Assistance
from LungWorkupLib.widgets.section import plain_label, side_by_side
from LungWorkupLib.widgets.window_buttons import WindowButtons


class ReadingForm:
    def __init__(self) -> None:
        self.heading, self.question = _bold(plain_label()), _bold(plain_label())
        self.notes, self.model_says, self.message = plain_label(), plain_label(), plain_label()
        self.progress = qt.QProgressBar()
        self.progress.textVisible, self.progress.maximumHeight = False, 6
        self.windows = WindowButtons()
        self.target_button = qt.QPushButton(_("Centre on the nodule"))
        self.places, self.outlines_box = qt.QListWidget(), qt.QCheckBox(_("Show its outlines"))
        self.places.maximumHeight = 5 * (self.places.fontMetrics().height() + 4)
        self.model_box = _stacked(qt.QGroupBox(_("The model")), self.model_says, self.places, self.outlines_box)
        self.mark_button, self.undo_button = (
            qt.QPushButton(_("Mark lesions (M)")),
            qt.QPushButton(_("Remove last mark")),
        )
        self.mark_button.checkable = True
        self.mark_button.toolTip = _("Click once in each lesion. Right-click to stop. A mark can be dragged.")
        self.marks_box = _stacked(qt.QGroupBox(), side_by_side(self.mark_button, self.undo_button))
        self.ratings = [qt.QRadioButton(f"{number}   {words}") for number, words in enumerate(RATINGS)]
        self.next_button = _bold(qt.QPushButton(_("Save and go on (Enter)")))
        self.pause_button, self.stop_button = qt.QPushButton(_("Pause (P)")), qt.QPushButton(_("Stop for now"))
        self.pause_button.checkable = True
        self.pause_button.toolTip = _("Stops the clock, and hides the scan.")
        self.case_part = _stacked(
            qt.QWidget(),
            self.notes,
            side_by_side(self.windows.widget, self.target_button),
            self.model_box,
            self.marks_box,
            _stacked(qt.QGroupBox(), self.question, *self.ratings),
            self.next_button,
        )
        self.case_part.layout().setContentsMargins(0, 0, 0, 0)
        buttons = side_by_side(self.pause_button, self.stop_button)
        self.widget = _stacked(qt.QWidget(), self.heading, self.progress, self.case_part, buttons, self.message)
        self.widget.layout().addStretch(1)

    def show(self, sitting: Sitting, name: str, assistance: Assistance | None) -> None:
        self.heading.text = _("{case} of {total}, {round}: {reader}").format(
            case=name, total=sitting.standing.total, round=sitting.round, reader=sitting.reader
        )
        self.progress.setRange(0, sitting.standing.total)
        self.progress.setValue(sitting.standing.done)
        self.question.text, self.message.text = sitting.study.question, ""
        self.notes.text = "\n".join(
            f"{column}: {cell or _('not given')}" for column, cell in sitting.case.notes.items()
        )
        self.notes.visible, self.target_button.visible = bool(sitting.case.notes), bool(sitting.case.target)
        self.marks_box.visible, self.model_box.visible = sitting.study.task == LESIONS, assistance is not None
        self.model_says.text = "\n".join(assistance.lines) if assistance else ""
        self.places.clear()
        self.places.addItems(places := list(assistance.places) if assistance else [])
        self.places.visible = len(places) > (sitting.case.target is not None)
        self.outlines_box.visible, self.outlines_box.checked = bool(places), True
        self.show_answer(sitting)

    def show_answer(self, sitting: Sitting) -> None:
        for number, button in enumerate(self.ratings):
            # Qt would not let go of the last case's rating otherwise.
            button.autoExclusive, button.checked = False, number == sitting.answer.rating
        self.marks_box.title = _("Lesions marked: {count}").format(count=len(sitting.answer.marks))
        self.undo_button.enabled = bool(sitting.answer.marks)


def _stacked(widget: Any, *parts: Any) -> Any:
    layout = qt.QVBoxLayout(widget)
    for part in parts:
        (layout.addLayout if part.inherits("QLayout") else layout.addWidget)(part)
    return widget


def _bold(widget: Any) -> Any:
    widget.styleSheet = "font-weight: bold"
    return widget
