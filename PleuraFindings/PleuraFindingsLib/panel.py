"""The PleuraFindings panel: what was measured, drawn where it was measured, for the reader to correct."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _

from lungworkup.schema.measurements import Value
from lungworkup.schema.pleura import CHORD, PleuralFindings
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import check_clicked_view
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import SURFACE, TRACE
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets import keys
from LungWorkupLib.widgets.adopt_section import AdoptSection
from LungWorkupLib.widgets.fitted_label import FittedLabel
from LungWorkupLib.widgets.headroom import Headroom
from LungWorkupLib.widgets.nodule_panel import NodulePanel
from LungWorkupLib.widgets.panel import reporting
from LungWorkupLib.widgets.point_picker import Point
from LungWorkupLib.widgets.risk_section import RiskSection
from LungWorkupLib.widgets.tables import NoduleList
from LungWorkupLib.widgets.tabs import Tabs
from LungWorkupLib.widgets.window_buttons import WindowButtons
from PleuraFindingsLib.logic import PleuraFindingsLogic
from PleuraFindingsLib.sections import FissureSection, InvasionSection, TagsSection, ValuesSection
from PleuraFindingsLib.signs import SignsForm

COLUMNS = {_("Type"): "type", _("Size"): "size", _("Pleura"): "pleural_relation"}
NO_NODULES = _("Outline nodules in NoduleRisk, or take them from a segmentation in the tab Outlines.")
FISSURE_HINT = _("Click three or more points on the fissure, on several slices. Right-click to stop.")
TAG_HINT = _("Drag a line from the selected nodule to the pleura. Right-click to stop.")
WIDTH_IN_LETTERS = 76


class PleuraFindingsPanel(NodulePanel):
    drawing_roles = (TRACE, SURFACE)

    def __init__(self, ui_file: str) -> None:
        super().__init__(ui_file, PleuraFindingsLogic())
        ui, metrics = self.ui, self.widget.fontMetrics()
        self._headroom = Headroom()
        self._scan_cautions: Sequence[str] = ()
        self._is_3d_aimed = False
        self.list = NoduleList(ui.noduleTable, COLUMNS, self._rename)
        self.windows, self.tabs = WindowButtons(), Tabs(ui.tabs, ui.noduleTable)
        self.heading, self.cautions = FittedLabel(bold=True), FittedLabel(2)
        self.signs = SignsForm(ui.signsFrame, self._set_sign)
        ui.volumeFrame.layout().addWidget(self.windows.widget)
        ui.cardFrame.layout().insertWidget(0, self.heading)
        ui.cardFrame.layout().addWidget(self.cautions)
        ui.activityFrame.setFixedHeight(2 * metrics.lineSpacing() + 2)
        ui.noduleTable.verticalHeader().defaultSectionSize = metrics.lineSpacing() + 4
        self.widget.minimumWidth = WIDTH_IN_LETTERS * metrics.averageCharWidth()
        self._add_tabs()

        ui.planeButton.connect("clicked()", lambda: self._turn_view())
        ui.previousButton.connect("clicked()", partial(self._step, -1))
        ui.nextButton.connect("clicked()", partial(self._step, 1))
        ui.confirmButton.connect("clicked()", lambda: self._edit_nodule(PleuraStore.confirm_signs))
        ui.discardButton.connect("clicked()", lambda: self._discard())
        buttons = {keys.NEXT: ui.nextButton, keys.PREVIOUS: ui.previousButton, keys.ACCEPT: ui.confirmButton}
        keys.bind_keys(self.widget, buttons)

    def enter(self) -> None:
        self._headroom.take()
        super().enter()

    def exit(self) -> None:
        super().exit()
        self.windows.put_away()
        self._headroom.give_back()

    def cleanup(self) -> None:
        super().cleanup()
        self.windows.removeObservers()
        self._headroom.give_back()

    def _add_tabs(self) -> None:
        self.measurements = (values := ValuesSection(self.activity, self._turn_view)).measurements
        self.tags = TagsSection(self.activity, self._turn_view, self._set_tag)
        self.invasion, self.fissure = InvasionSection(self.activity), FissureSection(self.activity)
        self.risk, adopt = RiskSection(self, self.logic), AdoptSection(self, self.logic)
        # Each drag of a line would otherwise start a prediction that nobody is looking at.
        self.risk.starts_open = self.risk.is_open = False
        self.sections = {"values": values, "tags": self.tags, "invasion": self.invasion, "fissure": self.fissure}
        for name, section in self.sections.items():
            self.tabs.add(name, section.title, section)
        self.sections |= {"risk": self.risk, "adopt": adopt}
        self.tabs.add("risk", _("Prediction"), self.risk)
        self.tabs.add("adopt", _("Outlines"), adopt)

        self._connect_tool(self.tags.add_button, TAG_HINT, lambda _point: self.activity.say(TAG_HINT), self._add_tag)
        self._connect_tool(self.fissure.place_button, FISSURE_HINT, self._add_fissure_point)
        self.fissure.clear_button.connect("clicked()", lambda: self._edit(PleuraStore.clear_fissure_points))
        self.fissure.lobes_box.connect("currentNodeChanged(vtkMRMLNode*)", self._set_lobes)
        self.invasion.cancer_box.connect(
            "clicked(bool)", lambda is_on: self._edit_nodule(lambda store, id_: store.set_cancer(id_, is_on))
        )

    def _connect_tool(self, button: Any, hint: str, *handlers: Callable[..., None]) -> None:
        def toggled(is_down: bool) -> None:
            self._picker.stop()
            if is_down:
                self._picker.start(button, *handlers)
                self.activity.say(hint)

        button.connect("clicked(bool)", toggled)

    def _put_tools_away(self) -> None:
        views.turn_back()
        super()._put_tools_away()

    def _volume_chosen(self) -> None:
        self._scan_cautions, self._is_3d_aimed = (), False
        super()._volume_chosen()

    def _prepared(self, cautions: Sequence[str]) -> None:
        self._scan_cautions = cautions
        self.refresh()

    def _show_list(self, store: PleuraStore | None, select: str | None) -> None:
        self.list.show(list(map(store.nodule, store.ids)) if store else [], self._stale)
        self.list.select(select or (store.selected if store else None))

    def _show_store(self, store: PleuraStore | None) -> None:
        ui, has_nodules = self.ui, bool(store and store.ids)
        for button in (ui.exportButton, ui.previousButton, ui.nextButton, self.tags.add_button):
            button.enabled = has_nodules
        self.windows.follow(self.volume)
        self.fissure.show(store)

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        ui, listed, pleura = self.ui, self.list.selected, nodule.pleura if nodule else None
        for part in (self.signs, self.measurements, self.tags, self.invasion):
            part.show(pleura)
        ui.planeButton.enabled = bool(pleura and pleura.main_trace)
        ui.confirmButton.enabled = pleura is not None
        ui.discardButton.enabled = bool(pleura and (pleura.set_by_reader or _has_own_tag(pleura)))
        if pleura and not self._is_3d_aimed:
            self._is_3d_aimed = True
            self._show_in_3d()
        if listed is None:
            self.heading.put("")
            self.cautions.put(NO_NODULES)
            return
        self.heading.put(f"{listed.name}: {listed.findings.synopsis}" if listed.findings else listed.name)
        cautions = [*(pleura.cautions if pleura else [listed.problem]), *self._scan_cautions]
        self.cautions.put(" ".join(filter(None, cautions)), is_caution=True)

    def _step(self, step: int) -> None:
        if (store := self.store) and (nodule := self.list.selected) and nodule.segment_id in (ids := store.ids):
            self.select(ids[(ids.index(nodule.segment_id) + step) % len(ids)])

    @reporting
    def _jump(self, measurement: str | None = None) -> None:
        views.turn_back()
        super()._jump(measurement)
        self._show_in_3d()

    @reporting
    def _turn_view(self, measurement: str | None = None) -> None:
        store, nodule = self.store, self.list.selected
        if store and nodule and nodule.findings and (pleura := nodule.pleura):
            name = {None: pleura.main_trace, "pif": CHORD}.get(measurement, measurement)
            if name and name in pleura.traces:
                self._jump()
                views.turn_to(store.scan, pleura.plane_of(name, nodule.findings.centre))

    def _show_in_3d(self) -> None:
        store, nodule = self.store, self.list.selected
        if store and nodule and nodule.findings and (pleura := nodule.pleura) and pleura.main_trace:
            views.show_in_3d(store, nodule.findings, pleura.plane_of(pleura.main_trace, nodule.findings.centre))

    @reporting
    def _edit(self, change: Callable[[PleuraStore], None]) -> None:
        if store := self.store:
            self.refresh()
            change(store)
            self._ask_for_packages()

    def _edit_nodule(self, change: Callable[[PleuraStore, str], None]) -> None:
        if nodule := self.list.selected:
            self._edit(lambda store: change(store, nodule.segment_id))

    def _set_sign(self, name: str, value: Value) -> None:
        self._edit_nodule(lambda store, segment_id: store.set_sign(segment_id, name, value))

    def _set_tag(self, index: int, tag_type: int | None) -> None:
        self._edit_nodule(lambda store, segment_id: store.set_tag(segment_id, index, tag_type))

    @reporting
    def _add_tag(self, start: Point, end: Point) -> None:
        check_clicked_view(self.volume)
        self.activity.say("")
        self._edit_nodule(lambda store, segment_id: store.add_tag(segment_id, start, end))

    def _discard(self) -> None:
        if slicer.util.confirmOkCancelDisplay(_("Discard the signs, tags and lines that you set for this nodule?")):
            self._edit_nodule(PleuraStore.discard_corrections)

    def _set_lobes(self, lobes: Node | None) -> None:
        if (store := self.store) and store.segmentation and lobes != store.lobes:
            self._edit(lambda store: setattr(store, "lobes", lobes))

    @reporting
    def _add_fissure_point(self, ras: list[float]) -> None:
        check_clicked_view(self.volume)
        self._edit(lambda store: store.add_fissure_point(ras))


def _has_own_tag(pleura: PleuralFindings) -> bool:
    return any(tag.get("by_reader") for tag in pleura.tags)
