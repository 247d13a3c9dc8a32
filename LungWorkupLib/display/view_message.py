"""A message on the image that the reader is looking at."""

from typing import Any

import qt
import slicer

STYLE = "background: rgba(20, 20, 20, 215); color: white; border-left: 4px solid {}; padding: 5px;"
NOTE_COLOUR, PROBLEM_COLOUR = "#4aa3df", "#e0a000"
MARGIN, LEAST_MS, MS_PER_LETTER = 6, 3000, 50


class ViewMessage:
    def __init__(self) -> None:
        self.label: Any = None

    def show(self, sentence: str, is_problem: bool = False) -> None:
        """Show it for a few seconds in the slice view under the pointer, or else in the first."""
        if self.label:  # false once Qt has deleted it
            self.label.hide()
            self.label.deleteLater()
        self.label, manager = None, slicer.app.layoutManager()
        views = [manager.sliceWidget(name).sliceView() for name in manager.sliceViewNames()] if manager else []
        if not (sentence and (views := [view for view in views if view.visible])):
            return
        view = next((view for view in views if view.underMouse()), views[0])
        self.label = label = qt.QLabel(view)
        label.textFormat, label.wordWrap, label.text = qt.Qt.PlainText, True, sentence
        label.styleSheet = STYLE.format(PROBLEM_COLOUR if is_problem else NOTE_COLOUR)
        label.setAttribute(qt.Qt.WA_TransparentForMouseEvents)
        width = view.width - 2 * MARGIN
        label.setGeometry(MARGIN, MARGIN, width, label.heightForWidth(width))
        label.show()
        timer = qt.QTimer(label)
        timer.connect("timeout()", label, "hide()")
        timer.start(LEAST_MS + MS_PER_LETTER * len(sentence))
