"""The radiomic features of the selected nodule, which follow its outline while the section is open."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import NODULE, REGIONS, SHELL, SHELL_RANGE_MM, FeatureRow
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.radiomics_options import RadiomicsOptions, store_options, stored_options
from LungWorkupLib.widgets.export import ask_for_table
from LungWorkupLib.widgets.form_fields import ANY_FILE, path_box
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from LungWorkupLib.widgets.section import plain_label, side_by_side
from NoduleRiskLib.logic import NoduleRiskLogic
from NoduleRiskLib.sections.feature_tree import TITLES, FeatureTree


class RadiomicsSection(NoduleSection):
    title = _("Radiomics")

    def __init__(self, host: NoduleHost, logic: NoduleRiskLogic) -> None:
        super().__init__(host)
        self._logic = logic
        self._asked_for: object = None
        self._is_filling = False

        self.regions = {region: qt.QCheckBox(title) for region, title in TITLES.items()}
        self.regions[SHELL].toolTip = _("The lung around the nodule, without chest wall or mediastinum.")
        self.shell_box = qt.QDoubleSpinBox()
        self.shell_box.setRange(*SHELL_RANGE_MM)
        self.shell_box.decimals, self.shell_box.suffix, self.shell_box.keyboardTracking = 1, " mm", False
        self.params_path = path_box(
            _("A PyRadiomics parameter file. Empty: the default set of 1,223 features."), ANY_FILE
        )
        self.search = qt.QLineEdit()
        self.search.placeholderText, self.search.clearButtonEnabled = _("Filter, such as: original glcm"), True
        self.export_button = qt.QPushButton(_("Save CSV…"))
        self.export_button.toolTip = _("Write the features of every nodule, with the settings and versions.")
        self.note = plain_label()
        self.tree = FeatureTree()

        self.form.addRow(_("From:"), side_by_side(*self.regions.values(), self.shell_box))
        self.form.addRow(_("Parameters:"), self.params_path)
        self.form.addRow(side_by_side(self.search, self.export_button))
        self.form.addRow(self.note)
        self.form.addRow(self.tree.widget)

        for box in self.regions.values():
            box.connect("toggled(bool)", lambda _: self._guarded(self._options_changed))
        self.shell_box.connect("valueChanged(double)", lambda _: self._guarded(self._options_changed))
        self.params_path.connect("currentPathChanged(QString)", lambda _: self._guarded(self._options_changed))
        self.search.connect("textChanged(QString)", self.tree.filter)
        self.export_button.connect("clicked()", lambda: self._guarded(self._export))

    def update(self) -> None:
        self.widget.enabled = bool(self.store and self.store.ids)
        self._guarded(self._update)

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self._asked_for = None
            self._fill([], str(error))

    def _update(self) -> None:
        store, segment_id = self.store, self.nodule.segment_id if self.nodule else None
        if self.widget.collapsed or store is None or segment_id is None or segment_id not in store.ids:
            self._asked_for = None
            self._fill([])
            return
        options = stored_options(store)
        self._show_options(options)
        asked_for = store.scan.state, segment_id, store.digest(segment_id), options, _saved_at(options.params)
        if asked_for != self._asked_for:
            self._asked_for = asked_for
            self._fill([])
            self.activity.with_packages(partial(self._start, store, segment_id, options))

    def _start(self, store: NoduleStore, segment_id: str, options: RadiomicsOptions) -> None:
        asked_for = self._asked_for

        def done(_: object) -> None:
            shown.set_result(None)
            if asked_for is not self._asked_for:
                return
            if future.cancelled():
                self._asked_for = None
            elif error := future.exception():
                self._fill([], str(error))
            else:
                self._fill(future.result())

        # The bar shows the work, but a refusal belongs here, where it goes once it is mended.
        shown: Future[None] = Future()
        future = self._logic.start_radiomics(store.scan.volume, segment_ids=[segment_id], **asdict(options))
        future.add_done_callback(done)
        self.activity.watch(shown)

    def _show_options(self, options: RadiomicsOptions) -> None:
        self._is_filling = True
        for region, box in self.regions.items():
            box.checked = region in options.regions
        self.shell_box.value, self.shell_box.enabled = options.shell_mm, SHELL in options.regions
        if self.params_path.currentPath != (options.params or ""):
            self.params_path.currentPath = options.params or ""
        self._is_filling = False

    def _options_changed(self) -> None:
        if self.store and not self._is_filling:
            regions = tuple(region for region in REGIONS if self.regions[region].checked) or (NODULE,)
            store_options(
                self.store, RadiomicsOptions(self.params_path.currentPath or None, regions, self.shell_box.value)
            )
            self._update()

    def _fill(self, rows: list[FeatureRow], problem: str = "") -> None:
        self.tree.show(rows)
        gaps = [f"{TITLES[row.region]}: {row.not_measured}." for row in rows if row.missing]
        self.note.text = problem or "\n".join(gaps)
        self.note.visible = bool(problem or gaps)

    def _export(self) -> None:
        if self.store and (out := ask_for_table(self.widget)):
            future = self._logic.start_radiomics(self.store.scan.volume, out=out, **asdict(stored_options(self.store)))
            self.activity.watch(future, lambda _rows: self.activity.say(_("Saved {path}.").format(path=out)))


def _saved_at(path: str | None) -> float | None:
    return Path(path).stat().st_mtime if path and Path(path).is_file() else None
