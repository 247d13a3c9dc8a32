"""The BoneMetSeg panel. It shows what is in the scene, and passes the reader's wishes to the logic."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin

from BoneMetSegLib import sections, views
from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.skeleton_model import skeleton_model
from BoneMetSegLib.store import LesionStore, SceneLesion
from BoneMetSegLib.tables import LesionList, TotalsTable
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib import application
from LungWorkupLib.display.shown_scan import ShownScan, check_clicked_view, show_only_findings_of
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.export import ask_for_folder, open_report
from LungWorkupLib.widgets.point_picker import PointPicker
from LungWorkupLib.widgets.store_watcher import StoreWatcher

NOTHING_SEEN = "The model sees no lesion there, so this is only a small ball: correct its outline, or reject it."
ALL_REVIEWED = "Every candidate is reviewed."
NO_BONE = "Nothing in '{}' is as dense as bone."


class BoneMetSegPanel(VTKObservationMixin):
    def __init__(self, ui_file: str) -> None:
        super().__init__()
        self.logic = BoneMetSegLogic()
        self.widget = slicer.util.loadUI(ui_file)
        self.ui = ui = slicer.util.childWidgetVariables(self.widget)
        self.activity = ActivityBar(self.logic.worker)
        self.list, self._totals = LesionList(ui.lesionTable), TotalsTable(ui.totalsTable)
        self._watcher = StoreWatcher(self.widget, lambda: self._slot(self._update)())
        self._is_entered = False
        self._measuring: Future[None] | None = None
        self._going_to: str | None = None
        self._shown = ShownScan(ui.volumeSelector, views.show_volume, self.refresh)
        self.widget.setMRMLScene(scene := slicer.mrmlScene)
        self.widget.findChild(qt.QVBoxLayout, "activityLayout").addWidget(self.activity.widget)
        ui.disclaimerLabel.text = DISCLAIMER
        ui.siteBox.addItems([*bone.SITES, bone.UNKNOWN])

        self.models = sections.ModelSection(self)
        self._slot = self.models.slot
        self.correction, self.training_set = sections.CorrectionSection(self), sections.TrainingSetSection(self)
        self.segmentations = sections.SegmentationsSection(self)
        self.training, self.reader_study = sections.BoneTraining(self.models), sections.BoneReaderStudy(self.activity)
        self._own_sections = [self.correction, self.segmentations, self.training_set, self.models]
        self._sections = [*self._own_sections, self.training, self.reader_study]
        for section in self._sections:
            self.widget.findChild(qt.QVBoxLayout, "sectionLayout").addWidget(section.widget)
        self._picker = PointPicker(ui.clickButton, lambda point: self.working(lambda store: self._add(store, point))())

        ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", self._slot(self._volume_chosen))
        ui.searchButton.clicked.connect(self.working(self._search))
        ui.clickButton.clicked.connect(self._slot(self._pick))
        ui.exportButton.clicked.connect(self.working(self._export))
        ui.skeletonButton.clicked.connect(self.working(self._show_skeleton))
        ui.previousButton.clicked.connect(self._slot(lambda: self._step(-1)))
        ui.nextButton.clicked.connect(self._slot(lambda: self._step(1)))
        ui.acceptButton.clicked.connect(self._slot(lambda: self._judge(bone.ACCEPTED)))
        ui.rejectButton.clicked.connect(self._slot(lambda: self._judge(bone.REJECTED)))
        ui.siteBox.connect("activated(int)", self._slot(self._set_site))
        for signal in (ui.lesionTable.itemSelectionChanged, ui.lesionTable.cellClicked):
            signal.connect(self._slot(self._row_chosen))
        keys = {"N": ui.nextButton, "P": ui.previousButton, "A": ui.acceptButton, "X": ui.rejectButton}
        self._shortcuts = [_shortcut(key, button) for key, button in (keys | {"M": ui.clickButton}).items()]
        self.addObserver(scene, scene.StartCloseEvent, lambda *_: self._put_tools_away())
        self.addObserver(scene, scene.EndCloseEvent, lambda *_: self.list.show([]))

    def enter(self) -> None:
        self._shown.match()
        self._set_entered(True)
        self._volume_chosen()

    def exit(self) -> None:
        self._set_entered(False)
        self._put_tools_away()

    def cleanup(self) -> None:
        self.exit()
        for section in self._sections:
            section.cleanup()
        self._watcher.close()
        self.activity.close()
        self._shown.removeObservers()
        self.removeObservers()

    @property
    def is_settled(self) -> bool:
        return not (self.activity.is_busy or self._watcher.is_pending)

    @property
    def store(self) -> LesionStore | None:
        return LesionStore(volume) if (volume := self.ui.volumeSelector.currentNode()) else None

    def working(self, action: Callable[[LesionStore], None]) -> Callable[..., None]:
        """A slot for an action that needs a volume and the worker's packages."""

        def with_store() -> None:
            if (store := self.store) is None:
                raise InputError("Choose a CT first.")
            self.activity.say("")
            self.activity.with_packages(self._slot(lambda: action(store)))

        return lambda *_: self._slot(with_store)()

    def refresh(self, *_: object) -> None:
        self._watcher.touch()

    def select(self, segment_id: str) -> None:
        if self.list.selected and segment_id and segment_id != self.list.selected.segment_id:
            self._slot(lambda: self.go_to(segment_id))()

    def go_to(self, segment_id: str | None) -> None:
        """Selects it, and shows it as soon as it is measured."""
        self._going_to = segment_id
        self._update()

    def _set_entered(self, is_entered: bool) -> None:
        self._is_entered = is_entered
        for shortcut in self._shortcuts:
            shortcut.enabled = is_entered

    def _volume_chosen(self) -> None:
        self._put_tools_away()
        self.activity.say("")
        self.refresh()

    def _put_tools_away(self) -> None:
        self._picker.stop()
        for section in self._sections:
            section.put_tools_away()

    def _update(self) -> None:
        if not self._is_entered:
            return
        lesions, before = [], self.list.selected
        try:
            self._shown.match()
            show_only_findings_of(self.ui.volumeSelector.currentNode())
            store = self.store
            self._watcher.watch_nodes([store.scan.volume, store.segmentation, store.skeleton] if store else [])
            lesions = list(map(store.lesion, store.ids)) if store else []
        except InputError as error:
            store = None
            self.activity.report(error)
        self.list.show(lesions, self._going_to)
        self._show(store, lesions, selected := self.list.selected)
        if selected and not (before and before.segment_id == selected.segment_id):
            self._going_to = selected.segment_id
        if store and selected and selected.segment_id == self._going_to:
            views.show_lesion(store, selected)
        if not selected or selected.is_measured or selected.caution:
            self._going_to = None
        is_free = (self._measuring is None or self._measuring.done()) and not application.packages_are_missing()
        if store and is_free and (future := self.logic.start_update(store.scan.volume)):
            self._measuring = future
            self.activity.watch(future, self.refresh)

    def _show(self, store: LesionStore | None, lesions: list[SceneLesion], selected: SceneLesion | None) -> None:
        ui, search = self.ui, store and store.search
        for button in (ui.searchButton, ui.clickButton, ui.skeletonButton):
            button.enabled = store is not None
        ui.exportButton.enabled, ui.reviewFrame.enabled = bool(search or lesions), selected is not None
        ui.noteLabel.text = " ".join(search.sentences) if search else self.models.note
        ui.siteBox.currentIndex = ui.siteBox.findText(selected["site"] or "") if selected else -1
        ui.detailLabel.text = _details(selected) if selected else ""
        unread = sum(lesion["status"] == bone.CANDIDATE for lesion in lesions)
        ui.standingLabel.text = f"{bone.counted_as(unread, bone.CANDIDATE)} left to review" if search or unread else ""
        self._totals.show(lesions)
        for section in self._own_sections:
            section.show_lesion(store, selected)

    def _search(self, store: LesionStore) -> None:
        def found(segment_ids: list[str]) -> None:
            nothing = f"No {'new ' * bool(store.ids)}candidate was found in '{store.scan.volume.GetName()}'."
            self.activity.say("" if segment_ids else nothing)
            self.go_to(next(iter(segment_ids), None))
            self._show_skeleton(store)

        self.activity.watch(self.logic.start_search(store.scan.volume, self.models.threshold.value or None), found)

    def _show_skeleton(self, store: LesionStore) -> None:
        def drawn(model: Any) -> None:
            if not model:
                self.activity.say(NO_BONE.format(store.scan.volume.GetName()))
            elif store.scan.volume is self.ui.volumeSelector.currentNode():
                views.show_from_the_front(model)

        if model := skeleton_model(store):
            drawn(model)
        else:
            self.activity.watch(self.logic.start_skeleton(store.scan.volume), drawn)

    def _pick(self) -> None:
        if self.ui.clickButton.checked and (store := self.store):
            views.show_volume(store.scan.volume)
            self.correction.editor.put_down_tool()
            self._picker.start()
        else:
            self._picker.stop()

    def _add(self, store: LesionStore, world_point: list[float]) -> None:
        def added(outcome: tuple[str, bool]) -> None:
            self.activity.say("" if outcome[1] else NOTHING_SEEN)
            self.go_to(outcome[0])

        check_clicked_view(store.scan.volume)
        self._picker.stop()
        self.activity.watch(self.logic.start_add_at(store.scan.volume, world_point), added)

    def _row_chosen(self) -> None:
        self.go_to(lesion.segment_id if (lesion := self.list.selected) else None)

    def _step(self, steps: int) -> None:
        self.go_to(next((lesion.segment_id for lesion in self.list.following(steps)), None))

    def _judge(self, status: str) -> None:
        if (store := self.store) and (lesion := self.list.selected):
            self.logic.review(store.scan.volume, lesion.segment_id, status=status)
            unread = [each.segment_id for each in self.list.following()[:-1] if each["status"] == bone.CANDIDATE]
            self.activity.say("" if unread else ALL_REVIEWED)
            self.go_to(next(iter(unread), None))

    def _set_site(self) -> None:
        if (store := self.store) and (lesion := self.list.selected):
            self.logic.review(store.scan.volume, lesion.segment_id, site=self.ui.siteBox.currentText)
            self._update()

    def _export(self, store: LesionStore) -> None:
        if folder := ask_for_folder(self.widget):

            def written(_: None) -> None:
                self.activity.say(f"Saved in {folder}.")
                open_report(folder)

            self.activity.watch(self.logic.start_export(store.scan.volume, folder), written)


def _shortcut(key: str, button: Any) -> Any:
    """It works wherever the focus is in the main window, except in a text box."""
    shortcut = qt.QShortcut(qt.QKeySequence(key), button)
    shortcut.autoRepeat = shortcut.enabled = False
    shortcut.activated.connect(button.click)
    return shortcut


def _details(lesion: SceneLesion) -> str:
    volume, mean, image = (
        bone.COLUMNS[name].display(lesion[name]) for name in ("volume_mm3", "mean_hu", "image_number")
    )
    measured = f"{volume}, mean {mean}, image {image}." if lesion.is_measured else ""
    return " ".join(filter(None, [measured, lesion.caution]))
