"""A tab of the panel: choices that scroll, above buttons and messages that stay in view."""

import qt

from LungStudyLib.command_bar import CommandBar


class Tab:
    title: str

    def __init__(self) -> None:
        self.bar = CommandBar(self._set_busy)
        self.slot = self.bar.slot
        self.choices = qt.QWidget()
        self.form = qt.QFormLayout(self.choices)
        self.form.fieldGrowthPolicy = qt.QFormLayout.AllNonFixedFieldsGrow
        self.scroller = qt.QScrollArea()
        self.scroller.widgetResizable, self.scroller.frameShape = True, qt.QFrame.NoFrame
        self.scroller.setWidget(self.choices)
        self.buttons = qt.QHBoxLayout()
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.addWidget(self.scroller, 1)
        layout.addWidget(self.bar.widget)
        layout.addLayout(self.buttons)

    def enter(self) -> None:
        """Catch up with the files and the scene, since the tab has come into view."""

    def cleanup(self) -> None:
        self.bar.close()

    def _set_busy(self, is_busy: bool) -> None:
        self.choices.enabled = not is_busy
