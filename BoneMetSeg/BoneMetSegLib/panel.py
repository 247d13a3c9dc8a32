"""The BoneMetSeg panel. It shows what is in the scene, and passes the reader's wishes to the logic."""

from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import qt
import slicer

from BoneMetSegLib import sections, views
from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.skeleton_model import skeleton_model
from BoneMetSegLib.tables import LesionList, TotalsTable
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.display.shown_scan import check_clicked_view, show_only_findings_of
from LungWorkupLib.scene.lesion_store import LesionStore, SceneLesion
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.panel import Panel

NOTHING_SEEN = "The model sees no lesion there, so this is only a small ball: correct its outline, or reject it."
ALL_REVIEWED = "Every candidate is reviewed."
NO_BONE = "Nothing in '{}' is as dense as bone."


class BoneMetSegPanel(Panel):
    logic: BoneMetSegLogic

    def __init__(self, ui_file: str) -> None:
        self.logic = logic = BoneMetSegLogic()
        super().__init__(ui_file, logic.worker, views.show_volume)
        ui, slot = self.ui, self.activity.slot
        self.list, self._totals = LesionList(ui.lesionTable), TotalsTable(ui.totalsTable)
        self._measuring: Future[None] | None = None
        self._going_to: str | None = None
        ui.siteBox.addItems([*bone.SITES, bone.UNKNOWN])

        self.models, self.correction = sections.ModelSection(self, logic), sections.CorrectionSection(self)
        self._add_sections(
            ui.disclaimerLabel,
            correction=self.correction,
            segmentations=sections.SegmentationsSection(self, logic),
            training_set=sections.TrainingSetSection(self, logic),
            models=self.models,
        )

        ui.searchButton.clicked.connect(self.working(self._search))
        ui.clickButton.clicked.connect(slot(self._pick))
        ui.exportButton.clicked.connect(self.working(lambda ct: self.save_report(partial(logic.start_export, ct))))
        ui.skeletonButton.clicked.connect(self.working(self._show_skeleton))
        ui.previousButton.clicked.connect(slot(lambda: self._step(-1)))
        ui.nextButton.clicked.connect(slot(lambda: self._step(1)))
        ui.acceptButton.clicked.connect(slot(lambda: self._judge(bone.ACCEPTED)))
        ui.rejectButton.clicked.connect(slot(lambda: self._judge(bone.REJECTED)))
        ui.siteBox.connect("activated(int)", slot(self._set_site))
        for signal in (ui.lesionTable.itemSelectionChanged, ui.lesionTable.cellClicked):
            signal.connect(slot(self._row_chosen))
        keys = {"N": ui.nextButton, "P": ui.previousButton, "A": ui.acceptButton, "X": ui.rejectButton}
        self._shortcuts = [_shortcut(key, button) for key, button in (keys | {"M": ui.clickButton}).items()]
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.EndCloseEvent, lambda *_: self.list.show([]))

    def enter(self) -> None:
        super().enter()
        self._enable_shortcuts(True)

    def exit(self) -> None:
        self._enable_shortcuts(False)
        super().exit()

    @property
    def store(self) -> LesionStore | None:
        return LesionStore(volume) if (volume := self.volume) else None

    def select(self, segment_id: str | None) -> None:
        """Select a lesion, and take the views to it as soon as it is measured."""
        self._going_to = segment_id
        self._update_if_entered()

    def _enable_shortcuts(self, enabled: bool) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = enabled

    def _match_views(self) -> None:
        self._shown.match()
        with suppress(InputError):  # the list reports it
            show_only_findings_of(self.volume)

    def _update(self) -> None:
        lesions, before = [], self.list.selected
        try:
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
        self._totals.show(store.totals() if store else [])
        for section in self.sections.values():
            if isinstance(section, sections.BoneSection):
                section.show_lesion(store, selected)

    def _search(self, volume: Node) -> None:
        def found(segment_ids: list[str]) -> None:
            if not segment_ids:
                noun = "new candidate" if LesionStore(volume).ids else "candidate"
                self.activity.say(f"No {noun} was found in '{volume.GetName()}'.")
            self.select(next(iter(segment_ids), None))
            self._show_skeleton(volume)

        self.activity.watch(self.logic.start_search(volume, self.models.threshold.value or None), found)

    def _show_skeleton(self, volume: Node) -> None:
        def drawn(model: Any) -> None:
            if not model:
                self.activity.say(NO_BONE.format(volume.GetName()))
            elif volume is self.volume:
                views.show_from_the_front(model)

        if model := skeleton_model(LesionStore(volume)):
            drawn(model)
        else:
            self.activity.watch(self.logic.start_skeleton(volume), drawn)

    def _pick(self) -> None:
        if self.ui.clickButton.checked and (store := self.store):
            views.show_volume(store.scan.volume)
            self.correction.editor.put_down_tool()
            self._picker.start(self.ui.clickButton, lambda point: self.working(partial(self._add, point))())
        else:
            self._picker.stop()

    def _add(self, world_point: list[float], volume: Node) -> None:
        def added(outcome: tuple[str, bool]) -> None:
            self.activity.say("" if outcome[1] else NOTHING_SEEN)
            self.select(outcome[0])

        check_clicked_view(volume)
        self._picker.stop()
        self.activity.watch(self.logic.start_add_at(volume, world_point), added)

    def _row_chosen(self) -> None:
        self.select(lesion.segment_id if (lesion := self.list.selected) else None)

    def _step(self, steps: int) -> None:
        self.select(next((lesion.segment_id for lesion in self.list.following(steps)), None))

    def _judge(self, status: str) -> None:
        if (store := self.store) and (lesion := self.list.selected):
            self.logic.review(store.scan.volume, lesion.segment_id, status=status)
            unread = [each.segment_id for each in self.list.following()[:-1] if each["status"] == bone.CANDIDATE]
            self.activity.say("" if unread else ALL_REVIEWED)
            self.select(next(iter(unread), None))

    def _set_site(self) -> None:
        if (store := self.store) and (lesion := self.list.selected):
            self.logic.review(store.scan.volume, lesion.segment_id, site=self.ui.siteBox.currentText)
            self._update()


def _shortcut(key: str, button: Any) -> Any:
    """Make a key press a button wherever the focus is in the main window, except in a text box."""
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
