"""The selected lesion: its measurements, the reader's word on where it is, and clicks that correct its outline."""

from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.sections import BoneSection
from lungworkup.schema import bone
from LungWorkupLib.scene.lesion_store import LesionStore, SceneLesion
from LungWorkupLib.scene.outline_history import OutlineHistory
from LungWorkupLib.widgets.fitted_label import FittedLabel
from LungWorkupLib.widgets.point_picker import Point
from LungWorkupLib.widgets.section import SteadyComboBox, ToolHost, side_by_side

UNSTATED = {"side": _("Side not stated"), "level": _("Level not stated")}


class LesionSection(BoneSection):
    title = _("Lesion")
    starts_open = True

    def __init__(self, panel: ToolHost, logic: BoneMetSegLogic) -> None:
        super().__init__(panel)
        self._panel, self._logic = panel, logic
        self._shown: tuple[LesionStore, SceneLesion] | None = None
        self.details, self.caution = FittedLabel(bold=True), FittedLabel(2)
        self.boxes = {name: SteadyComboBox() for name in ("site", "side", "level")}
        self.include_button = _button(_("Include"), _("Click what the outline has missed."))
        self.exclude_button = _button(_("Exclude"), _("Click what does not belong in the outline."))
        self.undo_button = _button(_("Undo"), _("Take back the last click on this outline."))
        self.form.addRow(self.details)
        self.form.addRow(side_by_side(*self.boxes.values()))
        self.form.addRow(side_by_side(self.include_button, self.exclude_button, self.undo_button))
        self.form.addRow(self.caution)
        for name, box in self.boxes.items():
            box.toolTip = bone.COLUMNS[name].meaning
            box.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
            box.connect("activated(int)", self.slot(partial(self._state, name)))
        for button, include in ((self.include_button, True), (self.exclude_button, False)):
            button.checkable = True
            hint = f"{button.toolTip} {_('Right-click to stop.')}"
            panel.connect_tool(button, hint, partial(self._correct, include))
        self.undo_button.clicked.connect(self.slot(self._undo))

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        self._shown = (store, lesion) if store and lesion else None
        self.page.enabled = lesion is not None
        if lesion is None and (self.include_button.checked or self.exclude_button.checked):
            self._panel.stop_tool()
        self.details.put(_details(lesion) if lesion else "")
        self.caution.put((lesion and lesion.caution) or "", is_caution=True)
        self.undo_button.enabled = bool(store and lesion and OutlineHistory(store, lesion.segment_id).can_undo)
        site = lesion["site"] if lesion and lesion.is_measured else None
        choices = {
            "site": (*bone.SITES, bone.UNKNOWN),
            "side": ("", *(bone.SIDES if site in bone.PAIRED_SITES else ())),
            "level": ("", *bone.LEVELS.get(site or "", ())),
        }
        for name, box in self.boxes.items():
            if tuple(map(box.itemData, range(box.count))) != choices[name]:
                box.clear()
                for choice in choices[name]:
                    box.addItem(choice or UNSTATED[name], choice)
            box.currentIndex = box.findData(lesion[name] or "") if lesion else -1
            box.enabled = site is not None and box.count > 1

    def _state(self, name: str) -> None:
        if self._shown:
            store, lesion = self._shown
            self._logic.review(store.scan.volume, lesion.segment_id, **{name: self.boxes[name].currentData})
            self.host.refresh()

    def _correct(self, include: bool, point: Point) -> None:
        if self._shown:
            volume, segment_id = self._panel.clicked_volume(), self._shown[1].segment_id
            work = self._logic.start_correction(volume, segment_id, point, include=include)
            self.activity.watch(work, self.host.refresh)

    def _undo(self) -> None:
        if self._shown:
            store, lesion = self._shown
            self.activity.say("")
            OutlineHistory(store, lesion.segment_id).undo()
            self.host.refresh()


def _button(text: str, tip: str) -> Any:
    button = qt.QPushButton(text)
    button.toolTip = tip
    return button


def _details(lesion: SceneLesion) -> str:
    if not lesion.is_measured:
        return lesion.name
    shown = {name: bone.COLUMNS[name].display(lesion[name]) for name in ("volume_mm3", "mean_hu", "image_number")}
    return _("{name}: {volume_mm3}, mean {mean_hu}, image {image_number}").format(name=lesion.name, **shown)
