"""A tab of the panel: choices that scroll, above messages and buttons that stay in view."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt

from LungStudyLib.command_bar import CommandBar


@dataclass
class Latest:
    """What one step of a study has made, which the next step proposes."""

    table: Path | None = None
    model: Path | None = None


class Tab:
    def __init__(self, title: str, latest: Latest) -> None:
        self.title, self.latest = title, latest
        self.bar = CommandBar(self._set_busy)
        self.bar.message.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.slot = self.bar.slot
        self.choices = qt.QWidget()
        self.form = qt.QFormLayout(self.choices)
        self.form.fieldGrowthPolicy, self.form.verticalSpacing = qt.QFormLayout.AllNonFixedFieldsGrow, 4
        self.form.setContentsMargins(0, 2, 2, 0)
        self.scroller = qt.QScrollArea()
        self.scroller.widgetResizable, self.scroller.frameShape = True, qt.QFrame.NoFrame
        self.scroller.setWidget(self.choices)
        self.choices.autoFillBackground = self.scroller.viewport().autoFillBackground = False
        self.scroller.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Ignored)
        self._buttons = qt.QHBoxLayout()
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.addWidget(self.scroller, 1)
        layout.addWidget(self.bar.widget)
        layout.addLayout(self._buttons)

    def add_button(self, text: str, tip: str, action: Callable[[], object], *, is_main: bool = False) -> Any:
        button = qt.QPushButton(text)
        button.toolTip, button.styleSheet = tip, "QPushButton { font-weight: bold }" if is_main else ""
        button.clicked.connect(self.slot(action))
        self._buttons.addWidget(button)
        return button

    def enter(self) -> None:
        """Catch up with the files and the other tabs, since this one has come into view."""

    def cleanup(self) -> None:
        self.bar.close()

    def _set_busy(self, is_busy: bool) -> None:
        self.choices.enabled = not is_busy
