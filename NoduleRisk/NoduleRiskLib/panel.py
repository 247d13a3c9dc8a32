"""The NoduleRisk panel: outlining nodules, their measurements, and correcting them."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import slicer

from lungworkup.schema.errors import InputError, NoNoduleError
from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    GROUPS,
    MEASUREMENTS,
    TYPES,
    ctrv_name,
    vsc_name,
)
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import check_clicked_view
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import CALIPER
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.outline_history import OutlineHistory
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.adopt_section import AdoptSection
from LungWorkupLib.widgets.nodule_panel import NodulePanel
from LungWorkupLib.widgets.outline_editor import OutlineEditor
from LungWorkupLib.widgets.panel import reporting
from LungWorkupLib.widgets.point_picker import Point
from LungWorkupLib.widgets.risk_section import RiskSection
from LungWorkupLib.widgets.section import SteadyComboBox
from LungWorkupLib.widgets.tables import MeasurementTabs
from NoduleRiskLib.clinical_logic import ClinicalLogic
from NoduleRiskLib.search_logic import SearchLogic
from NoduleRiskLib.sections.assessed import Assessor
from NoduleRiskLib.sections.export import ExportSection
from NoduleRiskLib.sections.follow_up import FollowUpSection
from NoduleRiskLib.sections.radiomics import RadiomicsSection
from NoduleRiskLib.sections.rules import RulesSection
from NoduleRiskLib.sections.search import SearchSection
from NoduleRiskLib.sections.settings import SettingsSection
from NoduleRiskLib.sections.subsolid import SubsolidSection

COLUMNS = {"Type": "type", "Side": "side", "Size": "size", "Volume": "volume_mm3"}
ADD_HINT = "Click in a nodule, or drag a line across it. Right-click to stop."
INCLUDE_HINT = "Click what the selected outline has missed. Right-click to stop."
EXCLUDE_HINT = "Click what does not belong in the selected outline. Right-click to stop."
OFFER_LINE = "There is no nodule at that point. If you see one, drag a line across it from edge to edge."


class NoduleRiskPanel(NodulePanel):
    logic: ClinicalLogic
    drawing_roles = (CALIPER,)

    def __init__(self, ui_file: str) -> None:
        super().__init__(ui_file, logic := ClinicalLogic(), COLUMNS)
        ui, search, assessor = self.ui, SearchLogic(logic), Assessor(logic, self.activity, self.refresh)
        self.measurements = MeasurementTabs(ui.measurementTabs, self._jump)
        for title, group in GROUPS.items():
            if title == "Thresholds":
                rows = {
                    f"−{-hu} HU": [MEASUREMENTS[vsc_name(hu)], MEASUREMENTS[ctrv_name(hu)]] for hu in CTRV_THRESHOLDS_HU
                }
                self.measurements.add_table(title, ["From", "VSC", "CTRV"], rows)
            else:
                self.measurements.add_list(title, group)
        self.type_box = SteadyComboBox()
        self.type_box.addItems(["Type as measured", *(name.capitalize() for name in TYPES)])
        self.type_box.toolTip = "Your own word on the nodule's type. The solid part and the rules follow it."
        ui.correctionFrame.layout().addWidget(self.type_box)
        self.editor = OutlineEditor(ui.editorSection, self._segment_chosen_in_editor)
        self.search, self.risk = SearchSection(self, search), RiskSection(self, logic)
        self.follow_up, self.settings = FollowUpSection(self, assessor, logic), SettingsSection(self, search)
        self._add_sections(ui.measurementTabs, search=self.search)
        self._add_sections(ui.editorSection, risk=self.risk, subsolid=SubsolidSection(self))
        self._add_sections(
            ui.disclaimerLabel,
            rules=RulesSection(self, assessor),
            follow_up=self.follow_up,
            export=ExportSection(self, assessor, logic),
            adopt=AdoptSection(self, logic),
            radiomics=RadiomicsSection(self, logic),
            settings=self.settings,
        )

        self._connect_tool(ui.clickButton, ADD_HINT, self._outline_at, self._outline_across)
        self._connect_tool(ui.includeButton, INCLUDE_HINT, partial(self._correct, True))
        self._connect_tool(ui.excludeButton, EXCLUDE_HINT, partial(self._correct, False))
        ui.undoButton.connect("clicked()", lambda: self._undo())
        ui.removeButton.connect("clicked()", lambda: self._remove())
        ui.editorSection.connect("contentsCollapsed(bool)", lambda _: self._editor_toggled())
        ui.resetSolidButton.connect("clicked()", lambda: self._reset_solid_part())
        self.type_box.connect("activated(int)", lambda index: self._set_type(index))

    def _put_tools_away(self) -> None:
        self.ui.editorSection.collapsed = True
        self.editor.close()
        super()._put_tools_away()

    def _sets_aside(self, volume: Node) -> bool:
        return (store := self.store) is not None and self.follow_up.offers_as_prior(store, volume)

    def _scan_beside(self) -> Node | None:
        prior = store.follow_up.prior if (store := self.store) else None
        return prior.scan.volume if prior else None

    def _show_store(self, store: PleuraStore | None) -> None:
        ui, ids = self.ui, store.ids if store else []
        selected = nodule.segment_id if (nodule := self.list.selected) else None
        ui.clickButton.enabled, ui.editorSection.enabled = store is not None, bool(ids)
        ui.removeButton.enabled = ui.correctionFrame.enabled = selected is not None
        if selected is None and (ui.includeButton.checked or ui.excludeButton.checked):
            self._picker.stop()
        ui.undoButton.enabled = bool(store and selected and OutlineHistory(store, selected).can_undo)
        stated_type = store.annotations(selected).get("type") if store and selected else None
        self.type_box.currentIndex = (None, *TYPES).index(stated_type)
        if store and ids and not ui.editorSection.collapsed:
            self.editor.edit(store, selected)
        else:
            self.editor.close()

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        shown = self.search.selected or nodule
        self.measurements.show(shown.findings if shown else None)
        self.ui.resetSolidButton.enabled = nodule is not None and nodule["solid_part_source"] == "edited"

    @reporting
    def _jump(self, measurement: str | None = None) -> None:
        if (store := self.store) and (candidate := self.search.selected):
            views.jump_to(store.scan, candidate.findings, measurement=measurement)
        else:
            super()._jump(measurement)

    def _connect_tool(
        self,
        button: Any,
        hint: str,
        on_point: Callable[[Point], None],
        on_line: Callable[[Point, Point], None] | None = None,
    ) -> None:
        def start(volume: Node) -> None:
            if self._is_entered:
                self.editor.put_down_tool()
                views.show_in_lung_window(volume)
                self._picker.start(button, on_point, on_line)
                self.activity.say(hint)
                self._prepare()

        def toggled(is_down: bool) -> None:
            self._picker.stop()
            button.checked = False  # until any installation is over
            if is_down:
                self.working(start)()

        button.connect("clicked(bool)", toggled)

    def _clicked_volume(self) -> Node:
        self.activity.say("")
        check_clicked_view(self.volume)
        return self.volume

    @reporting
    def _outline_at(self, ras: Point) -> None:
        future = self.logic.start_outline_at(self._clicked_volume(), ras)
        self.activity.watch(future, self.unless_left(self._outlined))
        future.add_done_callback(self._offer_line)

    def _offer_line(self, future: Future[SceneNodule]) -> None:
        if not future.cancelled() and isinstance(future.exception(), NoNoduleError):
            self.activity.say(OFFER_LINE)

    @reporting
    def _outline_across(self, start: Point, end: Point) -> None:
        future = self.logic.start_outline_across(self._clicked_volume(), start, end)
        self.activity.watch(future, self.unless_left(self._outlined))

    @reporting
    def _outlined(self, nodule: SceneNodule) -> None:
        self._select_in_list(nodule.segment_id)
        if (store := self.store) and nodule.segment_id in store.ids and nodule.findings:
            # Zooming, or another window, would take the slice away from a reader who is still clicking.
            views.go_to_slices_of(store.scan, nodule.findings)

    @reporting
    def _correct(self, include: bool, ras: Point) -> None:
        if (nodule := self.list.selected) is None:
            raise InputError("Select the nodule to correct first.")
        future = self.logic.start_correction(self._clicked_volume(), nodule.segment_id, ras, include=include)
        self.activity.watch(future, self.refresh)

    @reporting
    def _undo(self) -> None:
        if (store := self.store) and (nodule := self.list.selected):
            self.activity.say("")
            OutlineHistory(store, nodule.segment_id).undo()
            self._update()

    @reporting
    def _set_type(self, index: int) -> None:
        if (store := self.store) and (nodule := self.list.selected):
            store.set_type(nodule.segment_id, (None, *TYPES)[index])

    @reporting
    def _editor_toggled(self) -> None:
        if self.ui.editorSection.collapsed:
            self.editor.close()
        else:
            self._picker.stop()
            self.select(None)
            self.activity.with_packages(self.refresh)

    def _segment_chosen_in_editor(self, outline_id: str) -> None:
        if self.list.selected is None or outline_id != self.list.selected.segment_id:
            self.select(outline_id)

    @reporting
    def _remove(self) -> None:
        store, nodule = self.store, self.list.selected
        if store and nodule and slicer.util.confirmOkCancelDisplay("Remove the selected nodule, with any corrections?"):
            store.remove(nodule.segment_id)
            self.select(None)

    @reporting
    def _reset_solid_part(self) -> None:
        if (store := self.store) and (nodule := self.list.selected):
            store.reset_solid_part(nodule.segment_id)
