"""The reader's last word on the selected nodule: its outline, type and lines, and merging it with another."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import ctk
import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import TYPES
from lungworkup.schema.results import PLANES
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.outline_history import OutlineHistory
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from LungWorkupLib.widgets.outline_editor import OutlineEditor
from LungWorkupLib.widgets.point_picker import Point
from LungWorkupLib.widgets.section import SteadyComboBox, ToolHost, side_by_side
from NoduleRiskLib.logic import NoduleRiskLogic

LINES = "long_axis_mm", "short_axis_mm", "solid_long_axis_mm", "solid_short_axis_mm"
NEAREST_OFFERED = 5


class CorrectionHost(NoduleHost, ToolHost, Protocol):
    """`NoduleRiskPanel` describes this."""

    @property
    def selected_nodule(self) -> SceneNodule | None: ...


class CorrectionSection(NoduleSection):
    title = _("Correct")
    host: CorrectionHost

    def __init__(self, host: CorrectionHost, logic: NoduleRiskLogic, signs: Any) -> None:
        """`signs` is the widget with the nodule's CT findings."""
        super().__init__(host)
        self._logic = logic
        self.include_button = _button(_("Include"), _("Click what the outline has missed."), checkable=True)
        self.exclude_button = _button(_("Exclude"), _("Click what does not belong in the outline."), checkable=True)
        self.undo_button = _button(_("Undo"), _("Take back the last click, line, import or merge of this outline."))
        self.merge_button = _button(_("Merge"), _("Make one nodule of this one and another."))
        self.merge_menu = qt.QMenu(self.merge_button)
        self.merge_button.setMenu(self.merge_menu)
        self.type_box = _box([_("Type as measured"), _("Solid"), _("Part-solid"), _("Ground-glass")])
        self.type_box.toolTip = _("Your own word on the nodule's type. The solid part and the rules follow it.")
        self.plane_box = _box([_("Plane as measured"), _("Axial"), _("Coronal"), _("Sagittal")])
        self.plane_box.toolTip = _("The plane of the long and short axes.")
        self.draw_button = _button(_("Draw"), _("Draw this line anew. You can also drag its ends."), checkable=True)
        self.line_box = _box([_("Long axis"), _("Short axis"), _("Solid long axis"), _("Solid short axis")])
        self.reset_lines_button = _button(_("Reset lines"), _("Go back to the lines of the outline."))
        self.reset_solid_button = _button(_("Find the solid part again"), _("Discard your edits to the solid part."))
        self.editor_frame = frame = ctk.ctkCollapsibleButton()
        frame.text, frame.collapsed = _("Paint the outline or solid part"), True
        qt.QVBoxLayout(frame).addWidget(self.reset_solid_button)
        self.editor = OutlineEditor(frame, self._chosen_in_editor)
        self._tools = self.include_button, self.exclude_button, self.draw_button
        self.form.addRow(side_by_side(*self._tools[:2], self.undo_button, self.merge_button, self.type_box))
        self.form.addRow(signs)
        self.form.addRow(side_by_side(self.plane_box, self.line_box, self.draw_button, self.reset_lines_button))
        self.form.addRow(frame)

        stop = _("Right-click to stop.")
        for button, include in ((self.include_button, True), (self.exclude_button, False)):
            host.connect_tool(button, f"{button.toolTip} {stop}", partial(self._correct, include))
        drag = _("Drag from one edge to the other.")
        host.connect_tool(self.draw_button, f"{drag} {stop}", lambda _point: self.activity.say(drag), self._draw)
        self.undo_button.connect("clicked()", self._editing(self._undo))
        self.merge_menu.connect("aboutToShow()", self.slot(self._offer_neighbours))
        self.type_box.connect("activated(int)", self._editing(self._set_type))
        self.plane_box.connect("activated(int)", self._editing(self._set_plane))
        self.reset_lines_button.connect("clicked()", self._editing(PleuraStore.reset_calipers))
        self.reset_solid_button.connect("clicked()", self._editing(PleuraStore.reset_solid_part))
        frame.connect("contentsCollapsed(bool)", self.slot(self._editor_toggled))

    def put_tools_away(self) -> None:
        self.store, self.editor_frame.collapsed = None, True
        self.editor.close()

    def update(self) -> None:
        store, nodule = self.store, self.host.selected_nodule
        segment_id = nodule.segment_id if store and nodule and nodule.segment_id in store.ids else None
        for control in (*self._tools, self.type_box, self.plane_box, self.line_box):
            control.enabled = segment_id is not None
        if segment_id is None and any(tool.checked for tool in self._tools):
            self.host.stop_tool()
        said = store.annotations(segment_id) if store and segment_id else {}
        self.type_box.currentIndex = (None, *TYPES).index(said.get("type"))
        self.plane_box.currentIndex = (None, *PLANES).index(said.get("plane"))
        self.undo_button.enabled = bool(store and segment_id and OutlineHistory(store, segment_id).can_undo)
        self.merge_button.enabled = bool(store and self.nodule and len(store.ids) > 1)
        self.reset_lines_button.enabled = bool(store and segment_id and store.has_own_calipers(segment_id))
        self.reset_solid_button.enabled = self.nodule is not None and self.nodule["solid_part_source"] == "edited"
        self.editor_frame.enabled = bool(store and store.ids)
        # A brush must not stay in the hand of a reader who has gone to a candidate or to another tab.
        if store and segment_id and self.is_open and not self.editor_frame.collapsed:
            self.editor.edit(store, segment_id)
        else:
            self.editor.close()

    def _editing(self, change: Callable[[PleuraStore, str], object]) -> Callable[..., None]:
        def edit() -> None:
            if self.store and (nodule := self.host.selected_nodule):
                self.activity.say("")
                self.host.refresh()
                change(self.store, nodule.segment_id)

        return self.slot(edit)

    def _correct(self, include: bool, ras: Point) -> None:
        if nodule := self.host.selected_nodule:
            work = self._logic.start_correction(self.host.clicked_volume(), nodule.segment_id, ras, include=include)
            self.activity.watch(work, self.host.refresh)

    def _draw(self, start: Point, end: Point) -> None:
        self.host.clicked_volume()
        line = LINES[self.line_box.currentIndex]
        self.host.stop_tool()
        self._editing(lambda store, segment_id: store.set_caliper(segment_id, line, start, end))()

    def _undo(self, store: PleuraStore, segment_id: str) -> None:
        if (restored := OutlineHistory(store, segment_id).undo()) != segment_id:
            self.host.select(restored)

    def _set_type(self, store: PleuraStore, segment_id: str) -> None:
        store.set_type(segment_id, (None, *TYPES)[self.type_box.currentIndex])

    def _set_plane(self, store: PleuraStore, segment_id: str) -> None:
        store.set_plane(segment_id, (None, *PLANES)[self.plane_box.currentIndex])

    def _offer_neighbours(self) -> None:
        self.merge_menu.clear()
        if not (self.store and (own := self.nodule) and own.findings):
            return
        others = (self.store.nodule(id_) for id_ in self.store.ids if id_ != own.segment_id)
        away = [(math.dist(one.findings.centre, own.findings.centre), one) for one in others if one.findings]
        for mm, other in sorted(away, key=lambda pair: pair[0])[:NEAREST_OFFERED]:
            text = _("With {name}, {mm} mm away").format(name=other.name.replace("&", "&&"), mm=round(mm))
            merge = partial(self._merge, own.segment_id, other.segment_id)
            self.merge_menu.addAction(text).connect("triggered()", self.host.working(merge))

    def _merge(self, segment_id: str, other_id: str, volume: Node) -> None:
        work = self._logic.start_merge(volume, segment_id, other_id)
        self.activity.watch(work, self.host.unless_left(lambda merged: self.host.select(merged.segment_id)))

    def _editor_toggled(self) -> None:
        if self.editor_frame.collapsed:
            self.editor.close()
        else:
            self.host.stop_tool()
            self.host.select(None)
            self.activity.with_packages(self.host.refresh)

    def _chosen_in_editor(self, outline_id: str) -> None:
        if (nodule := self.host.selected_nodule) is None or outline_id != nodule.segment_id:
            self.host.select(outline_id)


def _button(text: str, tip: str, *, checkable: bool = False) -> Any:
    button = qt.QPushButton(text)
    button.toolTip, button.checkable = tip, checkable
    return button


def _box(choices: list[str]) -> Any:
    box = SteadyComboBox()
    box.addItems(choices)
    return box
