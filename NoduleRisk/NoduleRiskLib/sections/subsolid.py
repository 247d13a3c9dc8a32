"""Where a subsolid nodule lies against the subsolid paper's low-risk and high-risk adenocarcinomas."""

from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import GROUND_GLASS, MEASUREMENTS, PART_SOLID
from lungworkup.schema.subsolid_reference import CAPTION, GROUP_TITLES, REFERENCES
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from LungWorkupLib.widgets.section import plain_label

GROUP_COLOURS = ("#56b4e9", "#e69f00")
LINES_A_ROW = 2.6
LEFT, RIGHT = (side | qt.Qt.AlignVCenter for side in (qt.Qt.AlignLeft, qt.Qt.AlignRight))


class ReferencePlot(qt.QWidget):
    """A row per measurement. Every length is in lines of text, so it follows the font and the screen."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, float | None] = dict.fromkeys(REFERENCES)
        self.setMinimumHeight(round(self.fontMetrics().height() * (LINES_A_ROW * len(REFERENCES) + 3.4)))

    def show_values(self, values: dict[str, float | None]) -> None:
        self.values = values
        self.toolTip = self.accessibleDescription = "\n".join(map(self._in_words, REFERENCES))
        self.update()

    def paintEvent(self, _event: Any) -> None:
        painter, line = qt.QPainter(self), self.fontMetrics().height()
        try:
            painter.setRenderHint(qt.QPainter.Antialiasing)
            for index, title in enumerate((*GROUP_TITLES, _("This nodule"))):
                if index < len(GROUP_COLOURS):
                    painter.fillRect(
                        qt.QRectF(0, (index + 0.25) * line, line, line / 2), qt.QColor(GROUP_COLOURS[index])
                    )
                else:
                    self._mark(painter, line / 2, (index + 0.1) * line, 0.8 * line)
                self._write(painter, 1.5 * line, index * line, self.width, title, LEFT)
            for index, name in enumerate(REFERENCES):
                self._draw_row(painter, name, (3.6 + LINES_A_ROW * index) * line, line)
        finally:
            painter.end()

    def _draw_row(self, painter: Any, name: str, top: float, line: float) -> None:
        reference, measurement, value = REFERENCES[name], MEASUREMENTS[name], self.values[name]
        start = max(self.fontMetrics().horizontalAdvance(MEASUREMENTS[each].label) for each in REFERENCES) + line
        length, (lowest, highest) = self.width - start - line / 2, reference.range_with(value)

        def x(at: float) -> float:
            return start + length * (at - lowest) / (highest - lowest)

        self._write(painter, 0, top - 0.2 * line, start, measurement.label, LEFT, alpha=170)
        self._write(painter, 0, top + 0.75 * line, start, measurement.display(value), LEFT)
        painter.fillRect(qt.QRectF(start, top, length, 1.35 * line), self._ink(18))
        for index, group in enumerate((reference.low_risk, reference.high_risk)):
            y, colour = top + (0.15 + 0.6 * index) * line, qt.QColor(GROUP_COLOURS[index])
            painter.fillRect(qt.QRectF(x(group.lower), y, x(group.upper) - x(group.lower), 0.45 * line), colour)
            painter.fillRect(qt.QRectF(x(group.median) - 1.5, y - 1, 3, 0.45 * line + 2), colour.darker(170))
        for end, side in ((lowest, LEFT), (highest, RIGHT)):
            self._write(painter, start, top + 1.35 * line, length, f"{end:.0f}".replace("-", "−"), side, alpha=130)
        if value is not None:
            self._mark(painter, x(value), top - 0.15 * line, 1.6 * line)

    def _mark(self, painter: Any, x: float, top: float, height: float) -> None:
        painter.setPen(qt.QPen(self._ink(), 1.5))
        painter.setBrush(qt.QBrush(self._ink()))
        painter.drawLine(qt.QLineF(x, top, x, top + height))
        painter.drawEllipse(qt.QRectF(x - 2.5, top - 1, 5, 5))

    def _write(self, painter: Any, x: float, y: float, width: float, text: str, side: int, alpha: int = 255) -> None:
        painter.setPen(self._ink(alpha))
        painter.drawText(qt.QRectF(x, y, width, self.fontMetrics().height()), side, text)

    def _ink(self, alpha: int = 255) -> Any:
        colour = qt.QColor(self.palette.color(qt.QPalette.WindowText))
        colour.setAlpha(alpha)
        return colour

    def _in_words(self, name: str) -> str:
        reference, show = REFERENCES[name], MEASUREMENTS[name].display
        low, high = (
            f"{show(group.median)} ({show(group.lower, with_unit=False)} to {show(group.upper, with_unit=False)})"
            for group in (reference.low_risk, reference.high_risk)
        )
        return f"{MEASUREMENTS[name].label} {show(self.values[name])}: low risk {low}, high risk {high}"


class SubsolidSection(NoduleSection):
    title = _("Against resected subsolid adenocarcinomas")
    starts_open = True

    def __init__(self, host: NoduleHost) -> None:
        super().__init__(host)
        self.plot, self.caption = ReferencePlot(), plain_label(CAPTION)
        self.form.addRow(self.plot)
        self.form.addRow(self.caption)
        self.widget.hide()

    def update(self) -> None:
        findings = self.nodule.findings if self.nodule else None
        is_subsolid = findings is not None and findings["type"] in (GROUND_GLASS, PART_SOLID)
        self.widget.setVisible(is_subsolid)
        if findings and is_subsolid:
            self.plot.show_values({name: findings[name] for name in REFERENCES})
