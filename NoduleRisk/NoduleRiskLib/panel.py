"""The NoduleRisk panel: clicking nodules, their measurements, and correcting their outlines."""

import slicer

from lungworkup.schema.measurements import (
    CTRV_THRESHOLDS_HU,
    GROUPS,
    MEASUREMENTS,
    SOLID_THRESHOLD_RANGE_HU,
    ctrv_name,
    vsc_name,
)
from LungWorkupLib import application
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import check_clicked_view
from LungWorkupLib.scene.drawings import CALIPER
from LungWorkupLib.scene.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_panel import NodulePanel, reporting
from LungWorkupLib.widgets.outline_editor import OutlineEditor
from LungWorkupLib.widgets.point_picker import PointPicker
from LungWorkupLib.widgets.risk_section import RiskSection
from LungWorkupLib.widgets.table_picker import ANY_FILE, MODELS, path_box
from LungWorkupLib.widgets.tables import MeasurementTabs
from NoduleRiskLib.logic import NoduleRiskLogic
from NoduleRiskLib.sections.batch import BatchSection
from NoduleRiskLib.sections.export import ExportSection
from NoduleRiskLib.sections.follow_up import FollowUpSection
from NoduleRiskLib.sections.radiomics import RadiomicsSection
from NoduleRiskLib.sections.reader_study import NoduleReaderStudy
from NoduleRiskLib.sections.rules import RulesSection
from NoduleRiskLib.sections.search import SearchSection
from NoduleRiskLib.sections.subsolid import SubsolidSection
from NoduleRiskLib.sections.training import NoduleTraining

HINT = "Click anywhere in a nodule. Right-click to stop."


class NoduleRiskPanel(NodulePanel):
    logic: NoduleRiskLogic
    drawing_roles = (CALIPER,)

    def __init__(self, ui_file: str) -> None:
        logic = NoduleRiskLogic(model=application.setting(application.MODEL_SETTING))
        super().__init__(ui_file, logic, {"Type": "type", "Side": "side", "Size": "size", "Volume": "volume_mm3"})
        ui = self.ui
        self.measurements = MeasurementTabs(ui.measurementTabs, self._jump)
        for title, group in GROUPS.items():
            if title == "Thresholds":
                rows = {
                    f"−{-hu} HU": [MEASUREMENTS[vsc_name(hu)], MEASUREMENTS[ctrv_name(hu)]] for hu in CTRV_THRESHOLDS_HU
                }
                self.measurements.add_table(title, ["From", "VSC", "CTRV"], rows)
            else:
                self.measurements.add_list(title, group)
        self.model_path = path_box("A fine-tuned segmenter.safetensors. Empty: the bundled one.", MODELS)
        self.python_path = path_box("One that has LungWorkup's packages, such as with CUDA. Empty: Slicer's.", ANY_FILE)
        ui.settingsSection.layout().addRow("Segmenter:", self.model_path)
        ui.settingsSection.layout().addRow("Python:", self.python_path)
        self.editor = OutlineEditor(ui.editorSection)
        self.radiomics = RadiomicsSection(ui.radiomicsSection, logic, self.activity)
        self.search = SearchSection(self)
        self._add_sections(ui.measurementTabs, search=self.search)
        self._add_sections(ui.editorSection, risk=RiskSection(self.activity, logic), subsolid=SubsolidSection(self))
        self.follow_up = FollowUpSection(self)
        self._add_sections(
            ui.adoptSection, rules=RulesSection(self), follow_up=self.follow_up, export=ExportSection(self)
        )
        self._add_sections(
            ui.settingsSection,
            batch=BatchSection(self),
            training=NoduleTraining(self),
            reader_study=NoduleReaderStudy(self),
        )
        self._picker = PointPicker(ui.clickButton, self._outline_at)
        ui.thresholdBox.setRange(*SOLID_THRESHOLD_RANGE_HU)
        self.python_path.currentPath = application.setting(application.PYTHON_SETTING)
        self.model_path.currentPath = application.setting(application.MODEL_SETTING)

        ui.clickButton.connect("clicked(bool)", lambda down: self._set_clicking(down))
        ui.removeButton.connect("clicked()", lambda: self._remove())
        ui.editorSection.connect("contentsCollapsed(bool)", lambda _: self._editor_toggled())
        ui.resetSolidButton.connect("clicked()", lambda: self._reset_solid_part())
        ui.thresholdBox.connect("valueChanged(int)", lambda hu: self._set_threshold(hu))
        self.python_path.connect("currentPathChanged(QString)", self._set_python)
        self.model_path.connect("currentPathChanged(QString)", self._set_model)

    def _put_tools_away(self) -> None:
        self._picker.stop()
        self.ui.editorSection.collapsed = True
        self.editor.close()
        super()._put_tools_away()

    def _sets_aside(self, volume: Node) -> bool:
        return (store := self._store) is not None and self.follow_up.offers_as_prior(store, volume)

    def _scan_beside(self) -> Node | None:
        return store.prior.scan.volume if (store := self._store) and store.prior else None

    def _show_store(self, store: NoduleStore | None) -> None:
        ui, ids = self.ui, store.ids if store else []
        ui.clickButton.enabled = ui.thresholdBox.enabled = store is not None
        ui.removeButton.enabled = ui.editorSection.enabled = ui.radiomicsSection.enabled = bool(ids)
        if store:
            ui.thresholdBox.value = round(store.solid_threshold_hu)
        if store and ids and not ui.editorSection.collapsed:
            self.editor.edit(store.scan.volume, store.segmentation, ids)
        else:
            self.editor.close()

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        self.measurements.show(nodule.findings if nodule else None)
        self.radiomics.show(self._store, nodule.segment_id if nodule else None)
        self.ui.resetSolidButton.enabled = nodule is not None and nodule["solid_part_source"] == "edited"

    def _nodule_chosen(self) -> None:
        super()._nodule_chosen()
        if nodule := self.list.selected:
            self.editor.select(nodule.segment_id)

    def _jump(self, measurement: str | None = None) -> None:
        self.search.deselect()
        super()._jump(measurement)

    def _added(self, nodule: SceneNodule) -> None:
        self.search.deselect()
        super()._added(nodule)
        self.editor.select(nodule.segment_id)

    def _set_clicking(self, down: bool) -> None:
        self._picker.stop()
        if down:
            self._with_packages(self._start_clicking)

    @reporting
    def _start_clicking(self) -> None:
        if (store := self._store) and self._is_entered:
            self.editor.put_down_tool()
            views.show_in_lung_window(store.scan.volume)
            self._picker.start()
            self.activity.say(HINT)
            self._prepare()
            self._watcher.touch()

    @reporting
    def _outline_at(self, ras: list[float]) -> None:
        if store := self._store:
            self.activity.say("")
            check_clicked_view(store.scan.volume)
            self.activity.watch(self.logic.start_outline_at(store.scan.volume, ras), self.unless_left(self._added))

    @reporting
    def _editor_toggled(self) -> None:
        if self.ui.editorSection.collapsed:
            self.editor.close()
        else:
            self._picker.stop()
            self._show()
            self._nodule_chosen()
            self._with_packages(self._watcher.touch)

    @reporting
    def _remove(self) -> None:
        store, nodule = self._store, self.list.selected
        if store and nodule and slicer.util.confirmOkCancelDisplay("Remove the selected nodule, with any corrections?"):
            store.remove(nodule.segment_id)
            self._show()
            self._nodule_chosen()

    @reporting
    def _reset_solid_part(self) -> None:
        if (store := self._store) and (nodule := self.list.selected):
            store.reset_solid_part(nodule.segment_id)

    @reporting
    def _set_threshold(self, hu: int) -> None:
        if (store := self._store) and hu != round(store.solid_threshold_hu):
            store.solid_threshold_hu = hu
            self._watcher.touch()

    def _set_python(self, path: str) -> None:
        application.set_setting(application.PYTHON_SETTING, path)
        self.logic.worker.stop()

    def _set_model(self, path: str) -> None:
        application.set_setting(application.MODEL_SETTING, path)
        self.logic.model = path
