"""What every panel about nodules has: a list of them with one selection, and a report."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import qt
import slicer

from lungworkup.schema.appearance import LUNG_WINDOW
from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import show_only_findings_of
from LungWorkupLib.nodule_logic import NoduleLogic
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import show_only
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_section import NoduleSection
from LungWorkupLib.widgets.panel import Panel, reporting


class NodulePanel(Panel):
    """Its form has a `noduleTable` and an `exportButton`. `list` fills that table, and has its `selected` nodule."""

    list: Any
    drawing_roles: tuple[str, ...] = ()

    def __init__(self, ui_file: str, logic: NoduleLogic) -> None:
        super().__init__(ui_file, logic.worker, views.show_in_lung_window)
        self.logic, ui = logic, self.ui
        logic.on_note = self.activity.say
        self._has_changed_scan = False
        self._stale: set[str] = set()

        ui.noduleTable.itemSelectionChanged.connect(lambda: self._row_chosen())
        ui.noduleTable.cellClicked.connect(lambda *_: self._row_chosen())
        ui.exportButton.clicked.connect(self.working(lambda ct: self.save_report(partial(logic.start_export, ct))))

    def enter(self) -> None:
        super().enter()
        self._ask_for_packages()

    def exit(self) -> None:
        if self._is_entered and self._is_selection_elsewhere:
            # Another module would show the selected nodule beside views of something else.
            self.select(None)
        super().exit()

    @property
    def store(self) -> PleuraStore | None:
        return PleuraStore(volume) if (volume := self.volume) else None

    @reporting
    def select(self, segment_id: str | None) -> None:
        """Select a nodule, or with None the one that was selected last, and take the views to it."""
        with slicer.util.RenderBlocker():
            self._select_in_list(segment_id)
            self._jump()

    def give_selection_to(self, section: NoduleSection) -> None:
        """Deselect all else, since the reader has chosen something in this section."""
        self._release_selection(section)
        self._show()

    @property
    def _nodule_sections(self) -> Sequence[NoduleSection]:
        return [section for section in self.sections.values() if isinstance(section, NoduleSection)]

    @property
    def _is_selection_elsewhere(self) -> bool:
        return any(section.has_selection for section in self._nodule_sections)

    def _release_selection(self, keeper: NoduleSection | None = None) -> None:
        for section in self._nodule_sections:
            if section is not keeper:
                section.release_selection()

    def _show_list(self, store: PleuraStore | None, select: str | None) -> None:
        """Fill the list. Unless the selection is elsewhere, select that nodule, or the store's selected one."""
        raise NotImplementedError

    def _prepared(self, cautions: Sequence[str]) -> None:
        """Go on once the worker has the scan, about which it has these cautions."""
        raise NotImplementedError

    def _show_store(self, store: PleuraStore | None) -> None:
        """Fill the panel's own widgets, after the list has been brought up to date."""
        raise NotImplementedError

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        """Show the selected nodule, which is None while its numbers are out of date."""
        raise NotImplementedError

    def _sets_aside(self, volume: Node) -> bool:
        """Tell whether a volume that has come into the views is wanted for something other than reading it."""
        return False

    def _scans_with_findings(self) -> Sequence[Node | None]:
        """List the volumes whose findings are on show."""
        return [self.volume]

    def _match_views(self) -> None:
        self._has_changed_scan |= self._shown.match(self._sets_aside)
        if volume := self.volume:
            views.start_in_window(volume, *LUNG_WINDOW)
        with suppress(InputError):  # the list reports it
            show_only_findings_of(*self._scans_with_findings())

    def _volume_chosen(self) -> None:
        super()._volume_chosen()
        # Once the volume has finished loading.
        qt.QTimer.singleShot(0, lambda: self._prepare())

    @reporting
    def _prepare(self) -> None:
        volume = self.volume if self._is_entered else None  # by now, the panel may have been destroyed
        if volume and volume.GetImageData() and not application.packages_are_missing():
            self.activity.watch(self.logic.start_preparing(volume), self.unless_left(self._prepared))

    @reporting
    def _ask_for_packages(self) -> None:
        """Offer the installation if there are nodules to be measured again."""
        store = self.store if application.packages_are_missing() else None
        if store and not all(self.logic.is_current(store, segment_id) for segment_id in store.ids):
            self.activity.with_packages(self.refresh)

    def _update(self) -> None:
        self._show()
        if self._has_changed_scan:
            self._has_changed_scan = False
            self._jump()
        if (volume := self.volume) and not application.packages_are_missing():
            for future in self.logic.start_update(volume):
                self.activity.watch(future, self.refresh)

    def _show(self, select: str | None = None) -> None:
        store, ids = self.store, []
        try:
            self._watcher.watch(store)
            ids = store.ids if store else []
            self._stale = {id_ for id_ in ids if store and not self.logic.is_current(store, id_)}
        except InputError as error:
            self._stale, store = set(ids), store if ids else None
            self.activity.report(error)
        self._show_list(store, select)
        if store and ids:
            show_only(store.segmentation, self.drawing_roles)
        self._show_store(store)
        self._show_selected(store)

    def _show_selected(self, store: PleuraStore | None) -> None:
        nodule, current = self.list.selected, None
        if store and nodule:
            store.selected = nodule.segment_id
            current = nodule if nodule.findings and nodule.segment_id not in self._stale else None
        for section in self._nodule_sections:
            section.show(store, current)
        self._show_nodule(current)

    def _select_in_list(self, segment_id: str | None) -> None:
        self._release_selection()
        self._show(segment_id)

    def _row_chosen(self) -> None:
        nodule = self.list.selected
        self.select(nodule.segment_id if nodule else None)

    @reporting
    def _jump(self, measurement: str | None = None) -> None:
        if (store := self.store) and (nodule := self.list.selected) and nodule.findings:
            views.jump_to(store.scan, nodule.findings, measurement=measurement)

    @reporting
    def _rename(self, segment_id: str, name: str) -> None:
        if store := self.store:
            store.rename(segment_id, name)
            self.refresh()
