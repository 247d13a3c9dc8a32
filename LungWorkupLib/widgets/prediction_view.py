"""A probability against its threshold, and the features that drove it."""

from html import escape
from itertools import pairwise
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.prediction import DRIVERS_SHOWN, Prediction, Reason
from LungWorkupLib.widgets.fitted_label import plain_tip
from LungWorkupLib.widgets.section import plain_label

UP, DOWN = "#c8553d", "#3d7ec8"
PIXELS_PER_LOG_ODDS, LONGEST_BAR = 30, 70


class PredictionView:
    def __init__(self) -> None:
        self.widget = qt.QWidget()
        self.headline, self.meaning, self.cautions = qt.QLabel(), plain_label(), plain_label()
        self.headline.wordWrap = True
        self.cautions.styleSheet = "border: 0; border-left: 3px solid #e0a000; padding: 3px 5px;"
        self.gauge = qt.QFrame()
        self.gauge.setFixedHeight(10)
        self._drivers = [(qt.QLabel(), qt.QFrame(), qt.QLabel()) for _row in range(DRIVERS_SHOWN)]
        grid = qt.QGridLayout()
        grid.setVerticalSpacing(1)
        grid.setColumnStretch(0, 1)
        grid.setColumnMinimumWidth(1, LONGEST_BAR)
        for row, (name, bar, figure) in enumerate(self._drivers):
            name.textFormat = qt.Qt.PlainText
            name.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
            figure.toolTip = _("How far this moved the log-odds from those of a typical training nodule.")
            grid.addWidget(name, row, 0)
            grid.addWidget(bar, row, 1, qt.Qt.AlignRight)
            grid.addWidget(figure, row, 2, qt.Qt.AlignRight)
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for widget in (self.headline, self.gauge, self.meaning, self.cautions):
            layout.addWidget(widget)
        layout.insertLayout(2, grid)
        self.show(None, "")

    def show(self, prediction: Prediction | None, otherwise: str) -> None:
        drivers = prediction.reasons if prediction else []
        self.headline.text = f"<qt>{escape(otherwise)}</qt>"
        self.meaning.text = prediction.meaning if prediction else ""
        self.cautions.text = "\n".join(prediction.cautions) if prediction else ""
        self.meaning.visible, self.cautions.visible = bool(self.meaning.text), bool(self.cautions.text)
        self.gauge.visible = bool(prediction and prediction.probability is not None)
        if prediction:
            figure = f"<b style='font-size: x-large'>{escape(prediction.display)}</b>"
            self.headline.text = f"{escape(prediction.label)}: {figure} &nbsp;{escape(prediction.verdict)}"
            self.gauge.styleSheet = _gauge_style(prediction.probability or 0, prediction.threshold)
        for row, widgets in enumerate(self._drivers):
            for widget in widgets:
                widget.visible = row < len(drivers)
            if row < len(drivers):
                _show_driver(*widgets, drivers[row])


def _show_driver(name: Any, bar: Any, figure: Any, reason: Reason) -> None:
    name.text, name.toolTip, change = reason.words, plain_tip("\n".join(reason.features)), reason.log_odds
    figure.text = f"{change:+z.2f}".replace("-", "−")
    bar.setFixedSize(max(min(round(abs(change) * PIXELS_PER_LOG_ODDS), LONGEST_BAR), 1), 9)
    bar.styleSheet = f"background: {UP if change > 0 else DOWN}; border-radius: 2px;"


def _gauge_style(probability: float, threshold: float) -> str:
    """Style a bar that is filled as far as the probability, with a mark at the threshold."""
    fill, mark = UP if probability >= threshold else DOWN, (max(threshold - 0.004, 0), min(threshold + 0.004, 1))
    edges, stops = sorted({0, probability, *mark, 1}), []
    for start, end in pairwise(edges):
        colour = "palette(text)" if mark[0] <= start < mark[1] else fill if start < probability else "palette(mid)"
        stops += [f"stop: {start + 1e-5:.5f} {colour}", f"stop: {end:.5f} {colour}"] if end - start > 2e-5 else []
    return f"border-radius: 3px; background: qlineargradient(x1: 0, y1: 0, x2: 1, y2: 0, {', '.join(stops)});"
