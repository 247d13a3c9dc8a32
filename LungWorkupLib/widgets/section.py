"""A collapsible part of a panel, which looks after one feature."""

from collections.abc import Callable
from typing import Any

import ctk
import qt

from lungworkup.schema.errors import InputError
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.worker_client import WorkerError
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.widgets.activity_bar import ActivityBar


class Section:
    title: str
    starts_open = False

    def __init__(self, activity: ActivityBar) -> None:
        self.activity = activity
        self.widget = ctk.ctkCollapsibleButton()
        self.widget.text, self.widget.collapsed = self.title, not self.starts_open
        self.form = qt.QFormLayout(self.widget)

    def show(self, store: PleuraStore | None, nodule: SceneNodule | None) -> None:
        """`nodule` is the selected one, or None while there is none or its numbers are out of date."""

    def put_tools_away(self) -> None:
        """The panel is being left, or its volume or scene is."""

    def cleanup(self) -> None:
        """The panel is being destroyed."""

    def slot(self, action: Callable[[], object]) -> Callable[..., None]:
        """For a signal: drops its arguments, and shows a refusal in the panel instead of as a traceback."""

        def guarded(*_: object) -> None:
            try:
                action()
            except (InputError, WorkerError, OSError) as error:
                self.activity.report(error)

        return guarded


def side_by_side(*widgets: Any) -> Any:
    row = qt.QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget)
    return row


def plain_label(text: str = "") -> Any:
    """Wraps, and never takes its text for markup."""
    label = qt.QLabel()
    label.textFormat, label.wordWrap, label.text = qt.Qt.PlainText, True, text
    return label
