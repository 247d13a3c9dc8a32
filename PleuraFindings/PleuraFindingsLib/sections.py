"""The tabs of the PleuraFindings panel that are its own."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import PLEURAL_GROUPS
from lungworkup.schema.pleura import SIGNS, TAG_TYPES, YES, PleuralFindings, SingleTag, tag_trace
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.section import Section, SteadyComboBox, plain_label, segmentation_box, side_by_side
from LungWorkupLib.widgets.tables import MeasurementTabs

TAG_CHOICES = (*TAG_TYPES, None)


class ValuesSection(Section):
    title, starts_open = _("Values"), True

    def __init__(self, activity: ActivityBar, on_click: Callable[[str], None]) -> None:
        super().__init__(activity)
        self.form.addRow(tabs := qt.QTabWidget())
        tabs.tabBarAutoHide = tabs.documentMode = True
        self.measurements = MeasurementTabs(tabs, on_click)
        shown = [each for title, group in PLEURAL_GROUPS.items() if title != "Invasion" for each in group]
        self.measurements.add_list(self.title, [each for each in shown if each.name not in SIGNS])


class TagRow(NamedTuple):
    show_button: Any
    sizes: Any
    type_box: Any


class TagsSection(Section):
    """`on_show` gets the name of a tag's trace, and `on_type` its index and its type, or None for no tag."""

    title, starts_open = _("Tags"), True

    def __init__(
        self, activity: ActivityBar, on_show: Callable[[str], None], on_type: Callable[[int, int | None], None]
    ) -> None:
        super().__init__(activity)
        self._on_show, self._on_type = on_show, on_type
        self.rows: list[TagRow] = []
        self._grid = qt.QGridLayout()
        self._grid.setColumnStretch(1, 1)
        self.add_button = qt.QPushButton(_("Add a tag"))
        self.add_button.checkable = True
        self.add_button.toolTip = _("Drag a line from the nodule to the pleura, in any slice view.")
        self.form.addRow(self._grid)
        self.form.addRow(self.add_button)

    def show(self, pleura: PleuralFindings | None) -> None:
        tags = pleura.tags if pleura else ()
        while len(self.rows) < len(tags):
            self._add_row(len(self.rows))
        for index, row in enumerate(self.rows):
            for widget in row:
                widget.visible = index < len(tags)
        for row, tag in zip(self.rows, tags, strict=False):
            row.show_button.enabled, row.sizes.text = tag["type"] is not None, _described(tag)
            row.type_box.currentIndex = TAG_CHOICES.index(tag["type"])

    def _add_row(self, index: int) -> None:
        row = TagRow(qt.QToolButton(), plain_label(), SteadyComboBox())
        row.show_button.text = _("Tag {number}").format(number=index + 1)
        row.show_button.toolTip = _("Turn the red view to this tag, where its points can be dragged.")
        row.type_box.addItems([_("1: a line"), _("2: with soft tissue"), _("3: a cord"), _("Not a tag")])
        row.type_box.toolTip = _("Hsu's type. Choosing the one that is shown confirms it.")
        row.show_button.connect("clicked()", partial(self._on_show, tag_trace(index)))
        row.type_box.connect("activated(int)", lambda choice: self._on_type(index, TAG_CHOICES[choice]))
        for column, widget in enumerate(row):
            self._grid.addWidget(widget, index, column)
        self.rows.append(row)


def _described(tag: SingleTag) -> str:
    words = [_("{mm:.1f} mm long").format(mm=sum(math.dist(*ends) for ends in pairwise(tag["path"])))]
    if "width_mm" in tag:
        words.append(_("{mm:.1f} mm wide").format(mm=tag["width_mm"]))
    return ", ".join([*words, _("yours") if tag.get("by_reader") else _("proposed")])


class InvasionSection(Section):
    title, starts_open = _("Invasion"), True

    def __init__(self, activity: ActivityBar) -> None:
        super().__init__(activity)
        self.cancer_box, self.evidence = qt.QCheckBox(_("Known or presumed cancer")), plain_label()
        self.form.addRow(self.cancer_box)
        self.form.addRow(self.evidence)

    def show(self, pleura: PleuralFindings | None) -> None:
        self.cancer_box.enabled = pleura is not None
        if pleura:
            self.cancer_box.checked = pleura["presumed_cancer"] == YES
        offer = _("Tick it to see what was published about pleural invasion in resected cancers like this one.")
        self.evidence.text = "\n".join(pleura.evidence or [offer]) if pleura else ""


class FissureSection(Section):
    title, starts_open = _("Fissure"), True

    def __init__(self, activity: ActivityBar) -> None:
        super().__init__(activity)
        self.lobes_box = segmentation_box(_("A segmentation with a segment for each lobe."))
        self.place_button, self.clear_button = qt.QPushButton(_("Place")), qt.QPushButton(_("Clear"))
        self.place_button.checkable = True
        self.form.addRow(plain_label(_("Give a fissure that was not found.")))
        self.form.addRow(_("Lobes:"), self.lobes_box)
        self.form.addRow(_("Or points:"), side_by_side(self.place_button, self.clear_button))

    def show(self, store: PleuraStore | None) -> None:
        self.page.enabled = bool(store and store.ids)
        self.clear_button.enabled = bool(store and store.fissure_points)
        was_blocked = self.lobes_box.blockSignals(True)
        self.lobes_box.setCurrentNode(store.lobes if store else None)
        self.lobes_box.blockSignals(was_blocked)
