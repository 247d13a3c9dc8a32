"""The PleuraFindings panel: what was measured, drawn where it was measured, for the reader to correct."""

from collections.abc import Callable, Sequence

import slicer

from lungworkup.schema.measurements import PLEURAL_GROUPS, Value
from lungworkup.schema.pleura import CHORD, SIGNS, YES
from LungWorkupLib import application
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import check_clicked_view
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.risk_store import RiskStore
from LungWorkupLib.scene.drawings import SURFACE, TRACE
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.adopt_section import AdoptSection
from LungWorkupLib.widgets.nodule_panel import NodulePanel
from LungWorkupLib.widgets.panel import reporting
from LungWorkupLib.widgets.risk_section import RiskSection
from LungWorkupLib.widgets.tables import MeasurementTabs, NoduleList
from PleuraFindingsLib.logic import PleuraFindingsLogic
from PleuraFindingsLib.signs import SignsForm

COLUMNS = {"Type": "type", "Size": "size", "Pleura": "pleural_relation"}
NO_NODULES = "Outline nodules in NoduleRisk, or take outlines from a segmentation below."
FISSURE_HINT = "Click three or more points on the fissure, on several slices. Right-click to stop."


class PleuraFindingsPanel(NodulePanel):
    drawing_roles = (TRACE, SURFACE)

    def __init__(self, ui_file: str) -> None:
        super().__init__(ui_file, PleuraFindingsLogic())
        ui, layout = self.ui, self.widget.layout()
        layout.setStretch(layout.count() - 1, 1)
        self.list = NoduleList(ui.noduleTable, COLUMNS, self._rename)
        self._prepared(())
        self.signs = SignsForm(ui.signsFrame, self._set_sign)
        self.measurements = MeasurementTabs(ui.measurementTabs, self._turn_view)
        for title, group in PLEURAL_GROUPS.items():
            if title != "Invasion":
                self.measurements.add_list(
                    title, [measurement for measurement in group if measurement.name not in SIGNS]
                )
        self.risk = RiskSection(self, self.logic)
        self._add_sections(ui.fissureSection, risk=self.risk)
        self._add_sections(ui.disclaimerLabel, adopt=AdoptSection(self, self.logic))

        ui.planeButton.connect("clicked()", lambda: self._turn_view())
        ui.confirmButton.connect("clicked()", lambda: self._edit_nodule(PleuraStore.confirm_signs))
        ui.discardButton.connect("clicked()", lambda: self._discard())
        ui.cancerBox.connect(
            "clicked(bool)", lambda on: self._edit_nodule(lambda store, id_: store.set_cancer(id_, on))
        )
        ui.fissureButton.connect("clicked(bool)", self._set_placing)
        ui.clearFissureButton.connect("clicked()", lambda: self._edit(PleuraStore.clear_fissure_points))
        ui.lobesSelector.connect("currentNodeChanged(vtkMRMLNode*)", self._set_lobes)

    def enter(self) -> None:
        super().enter()
        self._open_own_model()

    @reporting
    def _open_own_model(self) -> None:
        """Open the prediction only for a model of the user's own, since the bundled one says nothing of the pleura."""
        has_own = RiskStore(store.scan.volume).model if (store := self.store) else ""
        self.risk.widget.collapsed = not (has_own or application.setting(application.RISK_MODEL_SETTING))

    def _put_tools_away(self) -> None:
        views.turn_back()
        super()._put_tools_away()

    def _volume_chosen(self) -> None:
        super()._volume_chosen()
        self._prepared(())

    def _prepared(self, cautions: Sequence[str]) -> None:
        self.ui.scanCautionLabel.text, self.ui.scanCautionLabel.visible = "\n".join(cautions), bool(cautions)

    def _show_list(self, store: PleuraStore | None, select: str | None) -> None:
        self.list.show(list(map(store.nodule, store.ids)) if store else [], self._stale)
        self.list.select(select or (store.selected if store else None))

    def _show_store(self, store: PleuraStore | None) -> None:
        ui, has_nodules = self.ui, bool(store and store.ids)
        ui.emptyLabel.text, ui.emptyLabel.visible = NO_NODULES, not has_nodules
        ui.fissureSection.enabled = ui.exportButton.enabled = has_nodules
        ui.clearFissureButton.enabled = bool(store and store.fissure_points)
        was_blocked = ui.lobesSelector.blockSignals(True)
        ui.lobesSelector.setCurrentNode(store.lobes if store else None)
        ui.lobesSelector.blockSignals(was_blocked)

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        ui, pleura = self.ui, nodule.pleura if nodule else None
        self.signs.show(pleura)
        self.measurements.show(pleura)
        ui.planeButton.enabled = bool(pleura and pleura.main_trace)
        ui.confirmButton.enabled = ui.cancerBox.enabled = pleura is not None
        ui.discardButton.enabled = bool(pleura and pleura.set_by_reader)
        if pleura:
            ui.cancerBox.checked = pleura["presumed_cancer"] == YES
        ui.evidenceLabel.text = "\n".join(pleura.evidence) if pleura else ""
        ui.evidenceLabel.visible = bool(pleura and pleura.evidence)
        cautions = pleura.cautions if pleura else [self.list.selected and self.list.selected.problem]
        ui.cautionLabel.text, ui.cautionLabel.visible = "\n".join(filter(None, cautions)), any(cautions)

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

    def _discard(self) -> None:
        if slicer.util.confirmOkCancelDisplay(
            "Discard the signs that you set and the lines that you moved for this nodule?"
        ):
            self._edit_nodule(PleuraStore.discard_corrections)

    def _set_lobes(self, lobes: Node | None) -> None:
        if (store := self.store) and store.segmentation and lobes != store.lobes:
            self._edit(lambda store: setattr(store, "lobes", lobes))

    @reporting
    def _add_fissure_point(self, ras: list[float]) -> None:
        check_clicked_view(self.volume)
        self._edit(lambda store: store.add_fissure_point(ras))

    def _set_placing(self, down: bool) -> None:
        self._picker.stop()
        if down:
            self._picker.start(self.ui.fissureButton, self._add_fissure_point)
            self.activity.say(FISSURE_HINT)
