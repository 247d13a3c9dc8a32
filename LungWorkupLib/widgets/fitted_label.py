"""Text that never moves its neighbours."""

from collections.abc import Callable
from html import escape
from typing import Any

import qt

CAUTION_STYLE = "QLabel { background: rgba(224, 160, 0, 60); }"


class FittedLabel(qt.QLabel):
    """Plain text on a fixed number of lines. What does not fit ends in "…", and is whole in the tooltip."""

    def __init__(self, lines: int = 1, *, bold: bool = False, on_click: Callable[[], object] | None = None) -> None:
        super().__init__()
        self.whole, self._lines, self._on_click = "", lines, on_click
        font = self.font
        font.setBold(bold)
        self.setFont(font)
        self.textFormat, self.alignment = qt.Qt.PlainText, qt.Qt.AlignTop | qt.Qt.AlignLeft
        self.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 1)
        if on_click:
            self.setCursor(qt.QCursor(qt.Qt.PointingHandCursor))

    def put(self, text: str, *, is_caution: bool = False, tip: str = "") -> None:
        self.whole, self.toolTip = text, plain_tip(tip or text)
        if (style := CAUTION_STYLE if is_caution and text else "") != self.styleSheet:
            self.setStyleSheet(style)
        self._fit()

    def resizeEvent(self, _event: Any) -> None:
        self._fit()

    def mouseReleaseEvent(self, _event: Any) -> None:
        if self._on_click:
            self._on_click()

    def _fit(self) -> None:
        metrics, width, lines = self.fontMetrics(), self.width - 2, [""]
        for word in self.whole.split():
            is_full = lines[-1] and metrics.horizontalAdvance(f"{lines[-1]} {word}") > width
            if is_full and len(lines) < self._lines:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".lstrip()
        self.text = "\n".join(metrics.elidedText(line, qt.Qt.ElideRight, width) for line in lines)


def plain_tip(text: str) -> str:
    """Make a tooltip that wraps, and never takes its text for markup."""
    lines = "<br>".join(map(escape, text.splitlines()))
    return lines and f"<qt>{lines}</qt>"
