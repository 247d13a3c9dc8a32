"""The BoneMetSeg panel. It shows what is in the scene, and passes the reader's wishes to the logic."""

from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from BoneMetSegLib import sections, views
from BoneMetSegLib.lesion_section import LesionSection
from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.overview import RIBS, SPINE, Overview
from BoneMetSegLib.skeleton_model import skeleton_model
from BoneMetSegLib.tables import LesionList
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.display.finding_marks import FindingMarks
from LungWorkupLib.display.shown_scan import show_only_findings_of
from LungWorkupLib.scene.drawings import LESIONS_OF
from LungWorkupLib.scene.lesion_store import STAND_IN, LesionStore, SceneLesion
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets import keys
from LungWorkupLib.widgets.fitted_label import FittedLabel
from LungWorkupLib.widgets.headroom import Headroom
from LungWorkupLib.widgets.panel import Panel
from LungWorkupLib.widgets.point_picker import Point
from LungWorkupLib.widgets.tabs import Tabs
from LungWorkupLib.widgets.window_buttons import WindowButtons

WIDTH_IN_LETTERS = 76


class BoneMetSegPanel(Panel):
    logic: BoneMetSegLogic

    def __init__(self, ui_file: str) -> None:
        self.logic = logic = BoneMetSegLogic()
        super().__init__(ui_file, logic.worker, views.show_volume)
        ui, slot, metrics = self.ui, self.activity.slot, self.widget.fontMetrics()
        self.list, self.marks, self.windows = LesionList(ui.lesionTable), FindingMarks(), WindowButtons()
        self.note, self.standing, self._headroom = FittedLabel(2), FittedLabel(2), Headroom()
        self.overview = Overview(self, logic, {SPINE: ui.spineButton, RIBS: ui.ribsButton})
        self._measuring: Future[None] | None = None
        self._going_to: str | None = None
        self.widget.findChild(qt.QHBoxLayout, "volumeLayout").addWidget(self.windows.widget)
        self.widget.findChild(qt.QVBoxLayout, "noteLayout").addWidget(self.note)
        self.widget.findChild(qt.QHBoxLayout, "standingLayout").insertWidget(0, self.standing, 1)
        self.widget.minimumWidth = WIDTH_IN_LETTERS * metrics.averageCharWidth()
        ui.activityFrame.setFixedHeight(2 * metrics.lineSpacing() + 2)
        self._add_tabs()

        hint = _("Click in the lesion, or drag a line across it. Right-click to stop.")
        self.connect_tool(ui.clickButton, hint, self._add, self._add)
        ui.searchButton.clicked.connect(self.working(self._search))
        ui.exportButton.clicked.connect(self.working(lambda ct: self.save_report(partial(logic.start_export, ct))))
        ui.skeletonButton.clicked.connect(self.working(self._show_skeleton))
        ui.hideButton.toggled.connect(slot(self._update_if_entered))
        ui.previousButton.clicked.connect(slot(lambda: self._step(-1)))
        ui.nextButton.clicked.connect(slot(lambda: self._step(1)))
        ui.acceptButton.clicked.connect(slot(lambda: self._judge(bone.ACCEPTED)))
        ui.rejectButton.clicked.connect(slot(lambda: self._judge(bone.REJECTED)))
        for signal in (ui.lesionTable.itemSelectionChanged, ui.lesionTable.cellClicked):
            signal.connect(slot(self._row_chosen))
        stepping = {keys.NEXT: ui.nextButton, keys.PREVIOUS: ui.previousButton, keys.ADD: ui.clickButton}
        deciding = {keys.ACCEPT: ui.acceptButton, keys.REJECT: ui.rejectButton, "H": ui.hideButton}
        keys.bind_keys(self.widget, stepping | deciding)
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.EndCloseEvent, lambda *_event: self.list.show([]))

    def enter(self) -> None:
        self._headroom.take()
        self.models.read_setting()
        super().enter()
        with suppress(InputError):  # the list reports it
            if (store := self.store) and (skeleton := skeleton_model(store)):
                views.show_from_the_front(skeleton)

    def exit(self) -> None:
        self.ui.hideButton.checked = False
        super().exit()
        self.windows.put_away()
        self._headroom.give_back()

    def cleanup(self) -> None:
        super().cleanup()
        self.overview.cleanup()
        self.windows.removeObservers()
        self._headroom.give_back()

    @property
    def store(self) -> LesionStore | None:
        return LesionStore(volume) if (volume := self.volume) else None

    def select(self, segment_id: str | None) -> None:
        """Select a lesion, and take the views to it as soon as it is measured."""
        self._going_to, self.ui.hideButton.checked = segment_id, False
        self._update_if_entered()

    def _add_tabs(self) -> None:
        self.lesion, self.paint = LesionSection(self, self.logic), sections.PaintSection(self)
        self.models, self.totals = sections.ModelSection(self, self.logic), sections.TotalsSection(self)
        self.sections = {
            "lesion": self.lesion,
            "paint": self.paint,
            "totals": self.totals,
            "segmentations": sections.SegmentationsSection(self, self.logic),
            "training_set": sections.TrainingSetSection(self, self.logic),
            "models": self.models,
        }
        self.tabs = Tabs(self.ui.tabs, self.ui.lesionTable)
        for name, section in self.sections.items():
            self.tabs.add(name, section.title, section)

    def _take_up_tool(self, volume: Node) -> None:
        self.ui.hideButton.checked = False
        self.paint.editor.put_down_tool()
        views.show_volume(volume)

    def _put_tools_away(self) -> None:
        self.marks.hide()
        self.overview.put_away()
        super()._put_tools_away()

    def _match_views(self) -> None:
        self._shown.match()
        if (volume := self.volume) and volume.GetImageData():
            views.show_volume(volume)
        with suppress(InputError):  # the list reports it
            show_only_findings_of(None if self.ui.hideButton.checked else volume, roles=[LESIONS_OF])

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
        if (selected := self.list.selected) and not (before and before.segment_id == selected.segment_id):
            self._going_to = selected.segment_id
        self._show(store, lesions, selected)
        if store and selected and selected.segment_id == self._going_to:
            views.show_lesion(store, selected)
        if not selected or selected.is_current:
            self._going_to = None
        is_free = (self._measuring is None or self._measuring.done()) and not application.packages_are_missing()
        if store and is_free and (future := self.logic.start_update(store.scan.volume)):
            self._measuring = future
            self.activity.watch(future, self.refresh)

    def _show(self, store: LesionStore | None, lesions: list[SceneLesion], selected: SceneLesion | None) -> None:
        ui, search = self.ui, store and store.search
        for button in (
            ui.searchButton,
            ui.clickButton,
            ui.hideButton,
            ui.spineButton,
            ui.ribsButton,
            ui.skeletonButton,
        ):
            button.enabled = store is not None
        ui.exportButton.enabled, ui.reviewFrame.enabled = bool(search or lesions), selected is not None
        self.note.put(" ".join(search.sentences) if search else self.models.note, is_caution=True)
        self.standing.put(_standing(lesions) if search or lesions else "")
        self.windows.follow(self.volume)
        marks = {} if ui.hideButton.checked else views.marks_of(lesions, selected)
        self.marks.show(views.in_world(store, marks.values()) if store else [])
        self.overview.show(store, marks)
        for section in self.sections.values():
            if isinstance(section, sections.BoneSection):
                section.show_lesion(store, selected)

    def _search(self, volume: Node) -> None:
        def found(segment_ids: list[str]) -> None:
            if not segment_ids:
                nothing = _("No candidate was found in '{name}'.")
                if LesionStore(volume).ids:
                    nothing = _("No new candidate was found in '{name}'.")
                self.activity.say(nothing.format(name=volume.GetName()))
            self.select(next(iter(segment_ids), None))
            self._show_skeleton(volume)

        self.activity.watch(self.logic.start_search(volume, self.models.threshold.value or None), found)

    def _show_skeleton(self, volume: Node) -> None:
        def drawn(model: Any) -> None:
            if not model:
                self.activity.say(_("No bone was found in '{name}'.").format(name=volume.GetName()))
            elif volume is self.volume:
                views.show_from_the_front(model)

        if model := skeleton_model(LesionStore(volume)):
            drawn(model)
        else:
            self.activity.watch(self.logic.start_skeleton(volume), drawn)

    def _add(self, *world_points: Point) -> None:
        def added(outcome: tuple[str, bool]) -> None:
            segment_id, is_seen = outcome
            self.tabs.open("lesion")
            self.select(segment_id)
            if not is_seen:
                self.activity.say(STAND_IN, is_problem=True)

        volume = self.clicked_volume()
        self.stop_tool()
        self.activity.watch(self.logic.start_add_at(volume, *world_points), self.unless_left(added))

    def _row_chosen(self) -> None:
        self.select(lesion.segment_id if (lesion := self.list.selected) else None)

    def _step(self, steps: int) -> None:
        self.activity.say("")
        self.select(next((lesion.segment_id for lesion in self.list.following(steps)), None))

    def _judge(self, status: str) -> None:
        if (store := self.store) and (lesion := self.list.selected):
            self.logic.review(store.scan.volume, lesion.segment_id, status=status)
            unread = [each.segment_id for each in self.list.following()[:-1] if each["status"] == bone.CANDIDATE]
            self.activity.say("" if unread else _("Every candidate is reviewed."))
            self.select(next(iter(unread), None))


def _standing(lesions: list[SceneLesion]) -> str:
    accepted = [lesion for lesion in lesions if lesion["status"] == bone.ACCEPTED]
    places = ", ".join(dict.fromkeys(bone.place_of(lesion.values) for lesion in accepted if lesion.is_measured))
    unread = sum(lesion["status"] == bone.CANDIDATE for lesion in lesions)
    counts = _("To review: {unread}. Accepted: {accepted}").format(unread=unread, accepted=len(accepted))
    return f"{counts} ({places})." if places else f"{counts}."
