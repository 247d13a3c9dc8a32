"""The NoduleRisk panel: it shows what is in the scene, and passes the reader's wishes to the logic."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin

from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER, SOLID_THRESHOLD_RANGE_HU
from LungWorkupLib import application, views
from LungWorkupLib.activity_bar import ActivityBar
from LungWorkupLib.nodule_store import NoduleStore, SceneNodule
from LungWorkupLib.outline_editor import OutlineEditor
from LungWorkupLib.point_picker import PointPicker
from LungWorkupLib.store_watcher import StoreWatcher
from LungWorkupLib.worker_client import WorkerError
from NoduleRiskLib.export import ask_for_folder, open_report
from NoduleRiskLib.logic import NoduleRiskLogic
from NoduleRiskLib.tables import MeasurementTabs, NoduleList

HINT = "Click anywhere in a nodule. Right-click to stop."


def reporting(method: Callable[..., None]) -> Callable[..., None]:
    """Shows a refusal in the panel, instead of as a traceback in the console."""

    @wraps(method)
    def guarded(panel: "NoduleRiskPanel", *arguments: Any) -> None:
        try:
            method(panel, *arguments)
        except (InputError, WorkerError, OSError) as error:
            panel.activity.report(error)

    return guarded


class NoduleRiskPanel(VTKObservationMixin):
    def __init__(self, ui_file: str) -> None:
        super().__init__()
        self.logic = NoduleRiskLogic(model=application.setting(application.MODEL_SETTING))
        self.widget = slicer.util.loadUI(ui_file)
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.activity = ActivityBar(self.logic.worker)
        ui.activityFrame.layout().addWidget(self.activity.widget)
        self.list = NoduleList(ui.noduleTable, self._rename)
        self.measurements = MeasurementTabs(ui.measurementTabs, self._jump)
        self.editor = OutlineEditor(ui.editorSection)
        self._picker = PointPicker(ui.clickButton, self._outline_at)
        self._watcher = StoreWatcher(self.widget, self._update)
        self._is_entered = False
        self._stale: set[str] = set()

        ui.disclaimerLabel.text = DISCLAIMER
        ui.thresholdBox.setRange(*SOLID_THRESHOLD_RANGE_HU)
        ui.pythonPath.currentPath = application.setting(application.PYTHON_SETTING)
        ui.modelPath.currentPath = application.setting(application.MODEL_SETTING)
        self.widget.setMRMLScene(slicer.mrmlScene)
        self._connect()

    def _connect(self) -> None:
        ui, scene = self.ui, slicer.mrmlScene
        ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _: self._volume_chosen())
        ui.clickButton.connect("clicked(bool)", lambda down: self._set_clicking(down))
        ui.noduleTable.itemSelectionChanged.connect(lambda: self._nodule_chosen())
        ui.noduleTable.cellClicked.connect(lambda *_: self._jump())
        ui.removeButton.connect("clicked()", lambda: self._remove())
        ui.exportButton.connect("clicked()", lambda: self._with_packages(self._export))
        ui.editorSection.connect("contentsCollapsed(bool)", lambda _: self._editor_toggled())
        ui.resetSolidButton.connect("clicked()", lambda: self._reset_solid_part())
        ui.adoptButton.connect("clicked()", lambda: self._with_packages(self._adopt))
        ui.thresholdBox.connect("valueChanged(int)", lambda hu: self._set_threshold(hu))
        ui.pythonPath.connect("currentPathChanged(QString)", self._set_python)
        ui.modelPath.connect("currentPathChanged(QString)", self._set_model)
        self.addObserver(scene, scene.StartCloseEvent, lambda *_: self._put_tools_away())
        self.addObserver(scene, scene.EndImportEvent, lambda *_: qt.QTimer.singleShot(0, self._choose_shown_volume))

    def enter(self) -> None:
        self._choose_shown_volume()
        self._is_entered = True
        self._volume_chosen()

    def exit(self) -> None:
        self._is_entered = False
        self._put_tools_away()

    def cleanup(self) -> None:
        self.exit()
        self._watcher.close()
        self.activity.close()
        self.removeObservers()

    @property
    def is_settled(self) -> bool:
        return not (self.activity.is_busy or self._watcher.is_pending)

    @property
    def _store(self) -> NoduleStore | None:
        volume = self.ui.volumeSelector.currentNode()
        return NoduleStore(volume) if volume else None

    def _put_tools_away(self) -> None:
        self._picker.stop()
        self.ui.editorSection.collapsed = True
        self.editor.close()

    def _choose_shown_volume(self) -> None:
        shown = slicer.app.applicationLogic().GetSelectionNode().GetActiveVolumeID()
        if shown:
            self.ui.volumeSelector.setCurrentNodeID(shown)

    @reporting
    def _volume_chosen(self) -> None:
        self._put_tools_away()
        self.activity.say("")
        self._watcher.touch()
        # Once the volume has finished loading.
        qt.QTimer.singleShot(0, lambda: self._prepare())

    @reporting
    def _prepare(self) -> None:
        store = self._store
        if store and self._is_entered and store.scan.volume.GetImageData() and not application.packages_are_missing():
            self.activity.watch(self.logic.start_preparing(store.scan.volume))

    @reporting
    def _update(self) -> None:
        if self._is_entered:
            self._show()
            if (store := self._store) and not application.packages_are_missing():
                for future in self.logic.start_update(store.scan.volume):
                    self.activity.watch(future, self._watcher.touch)

    def _show(self, select: str | None = None) -> None:
        store, ui = self._store, self.ui
        ids: list[str] = []
        stale: set[str] = set()
        try:
            self._watcher.watch(store)
            if store:
                ids = store.ids
                stale = {segment_id for segment_id in ids if not store.is_current(segment_id)}
                ui.thresholdBox.value = round(store.solid_threshold_hu)
        except InputError as error:
            stale = set(ids)
            self.activity.report(error)
        self._stale = stale
        self.list.show([store.nodule(segment_id) for segment_id in ids] if store else [], stale, select)
        for widget in (ui.clickButton, ui.adoptButton, ui.thresholdBox):
            widget.enabled = store is not None
        for widget in (ui.removeButton, ui.exportButton, ui.editorSection):
            widget.enabled = bool(ids)
        if store and ids and not ui.editorSection.collapsed:
            self.editor.edit(store.scan.volume, store.segmentation, ids)
        else:
            self.editor.close()
        self._show_selected()

    def _show_selected(self) -> None:
        nodule = self.list.selected
        findings = nodule.findings if nodule and nodule.segment_id not in self._stale else None
        self.measurements.show(findings)
        cautions = findings.cautions if findings else [nodule.problem or ""] if nodule else []
        self.ui.cautionLabel.text = "\n".join(cautions)
        self.ui.cautionLabel.visible = any(cautions)
        self.ui.resetSolidButton.enabled = bool(findings and findings["solid_part_source"] == "edited")

    @reporting
    def _with_packages(self, action: Callable[[], None]) -> None:
        self.activity.say("")
        self.activity.with_packages(action)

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
            self.activity.watch(self.logic.start_outline_at(store.scan.volume, ras), self._outlined)

    @reporting
    def _outlined(self, nodule: SceneNodule) -> None:
        self._show(nodule.segment_id)
        self.editor.select(nodule.segment_id)
        if (store := self._store) and nodule.segment_id in store.ids and nodule.findings:
            # Zooming would take the rest of the slice away from a reader who is still clicking.
            views.jump_to(store.scan, nodule.findings, zoom=False)

    @reporting
    def _adopt(self) -> None:
        selector = self.ui.segmentSelector
        if (store := self._store) is None or selector.currentNode() is None:
            raise InputError("Choose a segmentation to take outlines from.")
        segment_ids = [selector.currentSegmentID()] if selector.currentSegmentID() else None
        future = self.logic.start_adopt(store.scan.volume, selector.currentNode(), segment_ids)
        self.activity.watch(future, lambda nodules: self._outlined(nodules[0]))

    def _nodule_chosen(self) -> None:
        self._show_selected()
        self._jump()
        if nodule := self.list.selected:
            self.editor.select(nodule.segment_id)

    @reporting
    def _jump(self, measurement: str | None = None) -> None:
        if (store := self._store) and (nodule := self.list.selected) and nodule.findings:
            views.jump_to(store.scan, nodule.findings, measurement=measurement)

    @reporting
    def _editor_toggled(self) -> None:
        if not self.ui.editorSection.collapsed:
            self._picker.stop()
            self._show()
            self._nodule_chosen()
            self._with_packages(self._watcher.touch)
        else:
            self.editor.close()

    @reporting
    def _rename(self, segment_id: str, name: str) -> None:
        if store := self._store:
            store.rename(segment_id, name)
            self._watcher.touch()

    @reporting
    def _remove(self) -> None:
        store, nodule = self._store, self.list.selected
        if store and nodule and slicer.util.confirmOkCancelDisplay("Remove the selected nodule, with any corrections?"):
            store.remove(nodule.segment_id)
            self._show()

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

    @reporting
    def _export(self) -> None:
        if (store := self._store) and (folder := ask_for_folder(self.widget)):

            def written(_: None) -> None:
                self.activity.say(f"Saved in {folder}.")
                open_report(folder)

            self.activity.watch(self.logic.start_export(store.scan.volume, folder), written)
