"""The tabs that hold all but the read itself. Each scrolls by itself, so that nothing else in the panel moves."""

from typing import Any

import qt
from slicer.i18n import tr as _

from LungWorkupLib.widgets.section import Section

TAB_STYLE = """
QTabBar::tab { padding: 3px 6px; border-bottom: 2px solid transparent; }
QTabBar::tab:hover { background: palette(midlight); }
QTabBar::tab:selected { background: palette(base); border-bottom-color: palette(highlight); }
"""


class Tabs:
    """A tab shows one section's page, and below it any others in their collapsible frames.

    The corner's button gives the tabs the room of `neighbour`.
    """

    def __init__(self, widget: Any, neighbour: Any) -> None:
        self.widget = widget
        self.areas: dict[str, Any] = {}
        self._on_demand: list[tuple[Any, Section]] = []
        self.enlarge_button = button = qt.QToolButton()
        button.checkable, button.autoRaise, button.arrowType = True, True, qt.Qt.UpArrow
        button.toolTip = _("Give the tabs the room of the list, or give it back.")
        widget.setCornerWidget(button)
        # The style's own tabs are too wide for all of them to show.
        widget.tabBar().styleSheet = TAB_STYLE
        widget.minimumHeight = 4 * widget.fontMetrics().lineSpacing()

        def enlarge(is_large: bool) -> None:
            neighbour.visible, button.arrowType = not is_large, qt.Qt.DownArrow if is_large else qt.Qt.UpArrow

        button.connect("toggled(bool)", enlarge)
        widget.connect("currentChanged(int)", lambda _index: self._open_current())

    def add(self, name: str, title: str, section: Section | None, *framed: Section) -> None:
        """Add a tab. Unless its section `starts_open`, that is open, and so does its work, only while it is shown."""
        content, area = qt.QWidget(), qt.QScrollArea()
        layout = qt.QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        if section:
            section.form.setContentsMargins(4, 4, 4, 2)
            section.form.setVerticalSpacing(3)
            layout.addWidget(section.page)
            if not section.starts_open:
                self._on_demand.append((area, section))
        for other in framed:
            layout.addWidget(other.widget)
        layout.addStretch(1)
        area.widgetResizable, area.frameShape = True, qt.QFrame.NoFrame
        area.setWidget(content)
        self.areas[name] = area
        self.widget.addTab(area, title)

    def open(self, name: str) -> None:
        self.widget.setCurrentWidget(self.areas[name])

    def _open_current(self) -> None:
        for area, section in self._on_demand:
            section.is_open = area is self.widget.currentWidget()
