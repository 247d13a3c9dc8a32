"""What every panel about nodules has: a CT, its list of nodules, a way to adopt more, and a report."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin

from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib import application
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import ShownScan, show_only_findings_of
from LungWorkupLib.nodule_logic import NoduleLogic
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.process.worker_client import WorkerError
from LungWorkupLib.scene.drawings import show_only
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.export import ask_for_folder, open_report
from LungWorkupLib.widgets.section import Section
from LungWorkupLib.widgets.store_watcher import StoreWatcher
from LungWorkupLib.widgets.tables import Columns, NoduleList


def reporting(method: Callable[..., None]) -> Callable[..., None]:
    """Shows a refusal in the panel, instead of as a traceback in the console."""

    @wraps(method)
    def guarded(panel: "NodulePanel", *arguments: Any) -> None:
        try:
            method(panel, *arguments)
        except (InputError, WorkerError, OSError) as error:
            panel.activity.report(error)

    return guarded


class NodulePanel(VTKObservationMixin):
    """It shows what is in the scene, and passes the reader's wishes to the logic."""

    drawing_roles: tuple[str, ...] = ()

    def __init__(self, ui_file: str, logic: NoduleLogic, columns: Columns) -> None:
        super().__init__()
        self.logic = logic
        self.widget = slicer.util.loadUI(ui_file)
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.activity = ActivityBar(logic.worker)
        ui.activityFrame.layout().addWidget(self.activity.widget)
        self.list = NoduleList(ui.noduleTable, columns, self._rename)
        self._watcher = StoreWatcher(self.widget, self._update)
        self._shown = ShownScan(ui.volumeSelector, views.show_in_lung_window, self._watcher.touch)
        self.sections: dict[str, Section] = {}
        self._is_entered = self._has_changed_scan = False
        self._stale: set[str] = set()
        self.widget.layout().setStretch(self.widget.layout().count() - 1, 1)
        ui.disclaimerLabel.text = DISCLAIMER
        self.widget.setMRMLScene(scene := slicer.mrmlScene)

        ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _: self._volume_chosen())
        ui.noduleTable.itemSelectionChanged.connect(lambda: self._nodule_chosen())
        ui.noduleTable.cellClicked.connect(lambda *_: self._jump())
        ui.exportButton.connect("clicked()", lambda: self._with_packages(self._export))
        ui.adoptButton.connect("clicked()", lambda: self._with_packages(self._adopt))
        self.addObserver(scene, scene.StartCloseEvent, lambda *_: self._put_tools_away())

    def enter(self) -> None:
        self._is_entered = True
        self._volume_chosen()
        self._match_views()

    def exit(self) -> None:
        self._is_entered = False
        self._put_tools_away()

    def cleanup(self) -> None:
        self.exit()
        self._watcher.close()
        self.activity.close()
        for section in self.sections.values():
            section.cleanup()
        self._shown.removeObservers()
        self.removeObservers()

    @property
    def is_settled(self) -> bool:
        return not (self.activity.is_busy or self._watcher.is_pending)

    def unless_left(self, action: Callable[[Any], None]) -> Callable[[Any], None]:
        """For a result that moves the views, which by then may show another scan or belong to another module."""
        selector = self.ui.volumeSelector
        volume = selector.currentNode()
        return lambda result: action(result) if self._is_entered and selector.currentNode() is volume else None

    def _add_sections(self, above: Any, **sections: Section) -> None:
        self.sections |= sections
        for section in sections.values():
            self.widget.layout().insertWidget(self.widget.layout().indexOf(above), section.widget)

    def _put_tools_away(self) -> None:
        for section in self.sections.values():
            section.put_tools_away()

    def _show_store(self, store: PleuraStore | None) -> None:
        """The panel's own widgets, after the list has been brought up to date."""
        raise NotImplementedError

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        """The selected nodule, or None while its numbers are out of date."""
        raise NotImplementedError

    @property
    def _store(self) -> PleuraStore | None:
        volume = self.ui.volumeSelector.currentNode()
        return PleuraStore(volume) if volume else None

    def _sets_aside(self, volume: Node) -> bool:
        """Whether a volume that has come into the views is wanted for something other than reading it."""
        return False

    def _scan_beside(self) -> Node | None:
        """One whose findings have a view of their own."""
        return None

    def _match_views(self) -> None:
        self._has_changed_scan |= self._shown.match(self._sets_aside)
        with suppress(InputError):  # the list reports it
            show_only_findings_of(self.ui.volumeSelector.currentNode(), self._scan_beside())

    @reporting
    def _volume_chosen(self) -> None:
        self._put_tools_away()
        self.activity.say("")
        self._watcher.touch()
        # Once the volume has finished loading.
        qt.QTimer.singleShot(0, lambda: self._prepare())

    @reporting
    def _prepare(self) -> None:
        store = self._store if self._is_entered else None  # by now, the panel may have been destroyed
        if store and store.scan.volume.GetImageData() and not application.packages_are_missing():
            self.activity.watch(self.logic.start_preparing(store.scan.volume))

    @reporting
    def _update(self) -> None:
        if self._is_entered:
            self._match_views()
            self._show()
            if self._has_changed_scan:
                self._has_changed_scan = False
                self._jump()
            if (store := self._store) and not application.packages_are_missing():
                for future in self.logic.start_update(store.scan.volume):
                    self.activity.watch(future, self._watcher.touch)

    def _show(self, select: str | None = None) -> None:
        store, ids = self._store, []
        try:
            self._watcher.watch(store)
            ids = store.ids if store else []
            self._stale = {id_ for id_ in ids if store and not self.logic.is_current(store, id_)}
        except InputError as error:
            self._stale, store = set(ids), store if ids else None
            self.activity.report(error)
        select = select or (store.selected if store else None)
        self.list.show([store.nodule(segment_id) for segment_id in ids] if store else [], self._stale, select)
        self.ui.adoptButton.enabled, self.ui.exportButton.enabled = store is not None, bool(ids)
        if store and ids:
            show_only(store.segmentation, self.drawing_roles)
        self._show_store(store)
        self._show_selected()

    def _show_selected(self) -> None:
        if (nodule := self.list.selected) and (store := self._store) and nodule.segment_id in store.ids:
            store.selected = nodule.segment_id
        current = nodule if nodule and nodule.findings and nodule.segment_id not in self._stale else None
        cautions = self._cautions(current) if current else [nodule.problem or ""] if nodule else []
        self.ui.cautionLabel.text = "\n".join(cautions)
        self.ui.cautionLabel.visible = any(cautions)
        self._show_nodule(current)
        for section in self.sections.values():
            section.show(self._store, current)

    def _cautions(self, nodule: SceneNodule) -> list[str]:
        return list(nodule.findings.cautions) if nodule.findings else []

    def _nodule_chosen(self) -> None:
        self._show_selected()
        self._jump()

    @reporting
    def _jump(self, measurement: str | None = None) -> None:
        if (store := self._store) and (nodule := self.list.selected) and nodule.findings:
            views.jump_to(store.scan, nodule.findings, measurement=measurement)

    @reporting
    def _added(self, nodule: SceneNodule) -> None:
        self._show(nodule.segment_id)
        if (store := self._store) and nodule.segment_id in store.ids and nodule.findings:
            # Zooming would take the rest of the slice away from a reader who is still clicking.
            views.jump_to(store.scan, nodule.findings, zoom=False)

    @reporting
    def _with_packages(self, action: Callable[[], None]) -> None:
        self.activity.say("")
        self.activity.with_packages(action)

    @reporting
    def _adopt(self) -> None:
        selector = self.ui.segmentSelector
        if (store := self._store) is None or selector.currentNode() is None:
            raise InputError("Choose a segmentation to take outlines from.")
        segment_ids = [selector.currentSegmentID()] if selector.currentSegmentID() else None
        future = self.logic.start_adopt(store.scan.volume, selector.currentNode(), segment_ids)
        self.activity.watch(future, self.unless_left(lambda nodules: self._added(nodules[0])))

    @reporting
    def _rename(self, segment_id: str, name: str) -> None:
        if store := self._store:
            store.rename(segment_id, name)
            self._watcher.touch()

    @reporting
    def _export(self) -> None:
        if (store := self._store) and (folder := ask_for_folder(self.widget)):

            def written(_: None) -> None:
                self.activity.say(f"Saved in {folder}.")
                open_report(folder)

            self.activity.watch(self.logic.start_export(store.scan.volume, folder), written)
