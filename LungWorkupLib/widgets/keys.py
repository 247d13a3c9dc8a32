"""The keys of a read, which are the same in every panel."""

from collections.abc import Mapping
from typing import Any

import qt
from slicer.i18n import tr as _

NEXT, PREVIOUS, ACCEPT, REJECT, ADD = "N", "P", "A", "X", "M"


def bind_keys(owner: Any, buttons: Mapping[str, Any]) -> None:
    """Make each key press its button, wherever the focus is except in a text box, while `owner` is on show."""
    for key, button in buttons.items():
        # The button itself would not do as the parent: while it is disabled, its key would reach the views.
        shortcut = qt.QShortcut(qt.QKeySequence(key), owner)
        shortcut.autoRepeat = False
        shortcut.activated.connect(button.click)
        button.toolTip = f"{button.toolTip} {_('Key: {key}').format(key=key)}".strip()
