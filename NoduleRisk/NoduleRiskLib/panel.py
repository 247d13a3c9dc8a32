"""The NoduleRisk panel: one list of findings, the selected one and the exam's conclusion, with the rest in tabs."""

from collections.abc import Sequence
from concurrent.futures import Future

import slicer
from slicer.i18n import tr as _

from lungworkup.schema.errors import InputError, NoNoduleError
from LungWorkupLib.display import views
from LungWorkupLib.display.finding_marks import FindingMarks, Mark
from LungWorkupLib.display.lung_models import LungModels
from LungWorkupLib.display.shown_scan import show_only_findings_of
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.candidate_store import CandidateStore
from LungWorkupLib.scene.drawings import CALIPER
from LungWorkupLib.scene.nodule_store import SceneNodule
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets import keys
from LungWorkupLib.widgets.adopt_section import AdoptSection
from LungWorkupLib.widgets.headroom import Headroom
from LungWorkupLib.widgets.nodule_panel import NodulePanel
from LungWorkupLib.widgets.nodule_section import NoduleSection
from LungWorkupLib.widgets.panel import reporting
from LungWorkupLib.widgets.point_picker import Point
from LungWorkupLib.widgets.risk_section import RiskSection
from LungWorkupLib.widgets.tabs import Tabs
from LungWorkupLib.widgets.window_buttons import WindowButtons
from NoduleRiskLib.candidates import Candidates
from NoduleRiskLib.clinical_logic import Assessed, ClinicalLogic
from NoduleRiskLib.conclusion import Conclusion
from NoduleRiskLib.finding_list import COLOURS, FindingList
from NoduleRiskLib.nodule_card import NoduleCard
from NoduleRiskLib.patient import carry_facts
from NoduleRiskLib.rows import REJECTED, UNDECIDED, Row, nodule_rows
from NoduleRiskLib.search_logic import SearchLogic
from NoduleRiskLib.sections.assessed import Assessor
from NoduleRiskLib.sections.correction import CorrectionSection
from NoduleRiskLib.sections.export import ExportSection
from NoduleRiskLib.sections.facts import FactsSection
from NoduleRiskLib.sections.follow_up import FollowUpSection
from NoduleRiskLib.sections.radiomics import RadiomicsSection
from NoduleRiskLib.sections.rules import RulesSection
from NoduleRiskLib.sections.settings import SettingsSection
from NoduleRiskLib.sections.sizes import SizesSection
from NoduleRiskLib.sections.subsolid import SubsolidSection

COPY, HIDE = "C", "H"
WIDTH_IN_LETTERS = 76


class NoduleRiskPanel(NodulePanel):
    logic: ClinicalLogic
    list: FindingList
    drawing_roles: tuple[str, ...] = (CALIPER,)

    def __init__(self, ui_file: str) -> None:
        super().__init__(ui_file, logic := ClinicalLogic())
        ui, slot, search = self.ui, self.activity.slot, SearchLogic(logic)
        self._assessor, self._headroom = Assessor(logic, self.activity, self.refresh), Headroom()
        self.list = FindingList(ui.noduleTable, ui.foldBox, self._rename)
        self._assessed: Assessed | None = None
        self._rows: tuple[Row, ...] = ()
        self.candidates, self.marks, self.lungs = Candidates(self, search), FindingMarks(), LungModels()
        self.windows, self.tabs = WindowButtons(), Tabs(ui.tabs, ui.noduleTable)
        self.card = NoduleCard(self.tabs.open, self._ask_for)
        self.conclusion = Conclusion(self, ui, self.tabs.open, self._ask_for)
        ui.volumeFrame.layout().addWidget(self.windows.widget)
        ui.cardFrame.layout().addWidget(self.card.widget)
        metrics = self.widget.fontMetrics()
        self.widget.minimumWidth = WIDTH_IN_LETTERS * metrics.averageCharWidth()
        ui.activityFrame.setFixedHeight(2 * metrics.lineSpacing() + 2)
        self._add_tabs(search)

        hint = _("Click in a nodule, or drag a line across it. Right-click to stop.")
        self.connect_tool(ui.clickButton, hint, self._outline_at, self._outline_across)
        ui.findButton.connect("clicked()", self.working(self._find))
        ui.previousButton.connect("clicked()", slot(lambda: self._step(-1)))
        ui.nextButton.connect("clicked()", slot(lambda: self._step(1)))
        ui.acceptButton.connect("clicked()", self.working(self._accept))
        ui.rejectButton.connect("clicked()", slot(self._reject))
        ui.hideButton.connect("toggled(bool)", slot(lambda: self._hide_findings(ui.hideButton.checked)))
        stepping = {keys.NEXT: ui.nextButton, keys.PREVIOUS: ui.previousButton, keys.ADD: ui.clickButton}
        deciding = {keys.ACCEPT: ui.acceptButton, keys.REJECT: ui.rejectButton, COPY: ui.copyButton}
        keys.bind_keys(self.widget, stepping | deciding | {HIDE: ui.hideButton})

    def enter(self) -> None:
        self._headroom.take()
        self.settings.read_settings()
        super().enter()

    def exit(self) -> None:
        super().exit()
        self.windows.put_away()
        self._headroom.give_back()

    def cleanup(self) -> None:
        super().cleanup()
        self.windows.removeObservers()
        self._headroom.give_back()

    @property
    def selected_nodule(self) -> SceneNodule | None:
        """The selected nodule, even while its numbers are out of date."""
        return self.list.selected

    def _take_up_tool(self, volume: Node) -> None:
        self.ui.hideButton.checked = False
        self.correction.editor.put_down_tool()
        views.show_in_lung_window(volume)
        self._prepare()

    def _add_tabs(self, search: SearchLogic) -> None:
        logic, assessor = self.logic, self._assessor
        self.risk, self.settings = RiskSection(self, logic), SettingsSection(self, search)
        self.correction = CorrectionSection(self, logic, self.risk.signs_widget)
        self.facts, self.follow_up = FactsSection(self, assessor), FollowUpSection(self, assessor, logic)
        self.measurements = (sizes := SizesSection(self.activity, self._jump)).measurements
        tabs = {
            "correction": self.correction,
            "sizes": sizes,
            "risk": self.risk,
            "facts": self.facts,
            "rules": RulesSection(self, assessor),
            "follow_up": self.follow_up,
            "export": ExportSection(self, assessor, logic),
        }
        more = {
            "adopt": AdoptSection(self, logic),
            "radiomics": RadiomicsSection(self, logic),
            "settings": self.settings,
        }
        self.sections = {**tabs, **more, "subsolid": (subsolid := SubsolidSection(self))}
        for name, section in tabs.items():
            if section is self.risk:
                self.tabs.add(name, _("Prediction"), section, subsolid)
            else:
                self.tabs.add(name, section.title, section)
        self.tabs.add("more", _("More"), None, *more.values())
        self.correction.is_open = True

    def _put_tools_away(self) -> None:
        self.ui.hideButton.checked = False
        self.candidates.put_tools_away()
        self.conclusion.put_tools_away()
        self.marks.hide()
        self.lungs.hide()
        super()._put_tools_away()

    def _sets_aside(self, volume: Node) -> bool:
        return (store := self.store) is not None and self.follow_up.offers_as_prior(store, volume)

    def _scans_with_findings(self) -> Sequence[Node | None]:
        prior = store.follow_up.prior if (store := self.store) else None
        return [] if self.ui.hideButton.checked else [self.volume, prior.scan.volume if prior else None]

    def _hide_findings(self, are_hidden: bool) -> None:
        self.drawing_roles = () if are_hidden else (CALIPER,)
        show_only_findings_of(*self._scans_with_findings())
        self.refresh()

    def _prepared(self, _cautions: object) -> None:
        """Draw the lungs. The cautions about the scan are among the conclusion's limits."""
        if (store := self.store) and not self.lungs.nodes:
            draw = self.unless_left(lambda lobes: self.lungs.show(store.scan, lobes))
            self.activity.watch(self.logic.start_lobes(store.scan.volume), draw)

    @property
    def _is_selection_elsewhere(self) -> bool:
        return self.candidates.selected is not None or super()._is_selection_elsewhere

    def _release_selection(self, keeper: NoduleSection | None = None) -> None:
        self.candidates.selected = None
        super()._release_selection(keeper)

    def _show_list(self, store: PleuraStore | None, select: str | None) -> None:
        self._assessed, rows = None, []
        try:
            if store and (source := carry_facts(store)):
                self.activity.say(_("The patient's facts were taken from '{name}'.").format(name=source.GetName()))
            rows = self.candidates.rows(store) if store else []
            self._assessed = None if self.candidates.is_accepting else self._assessor.current(store)
        except InputError as error:
            self.activity.report(error)
        lost = self.candidates.selected not in (None, *(row.key[1] for row in rows))
        if lost:  # by another way than a decision, and the views must follow
            self.candidates.selected, self._has_changed_scan = None, True
        chosen = next((row for row in rows if row.key[1] == self.candidates.selected), None)
        if store:
            briefs = self.candidates.of_accepted | self._assessor.last_briefs(store)
            nodules = nodule_rows(map(store.nodule, store.ids), self._stale, briefs)
            if not self._is_selection_elsewhere:
                wanted = (row for row in nodules if row.key[1] == (select or store.selected))
                chosen = next(wanted, next(iter(nodules), None))
            rows = nodules + rows
        self._rows = tuple(rows)
        self.list.show(rows, chosen)

    def _show_store(self, store: PleuraStore | None) -> None:
        ui, row, statuses = self.ui, self.list.current, {row.status for row in self._rows}
        ui.clickButton.enabled = ui.exportButton.enabled = store is not None
        ui.findButton.enabled = store is not None and not self.candidates.is_searching
        ui.previousButton.enabled = ui.nextButton.enabled = bool(statuses)
        ui.acceptButton.enabled = row is not None and row.status in (UNDECIDED, REJECTED)
        ui.rejectButton.enabled = row is not None and (row.status == UNDECIDED or row.nodule is not None)
        self.windows.follow(self.volume)
        self.conclusion.show(store, self._assessed, statuses)
        if store and self._is_entered and not ui.hideButton.checked:
            self._show_in_views(store, row)
        else:
            self.marks.hide()

    def _show_in_views(self, store: PleuraStore, selected: Row | None) -> None:
        for segmentation in filter(None, (store.segmentation, CandidateStore(store.scan.volume).segmentation)):
            segmentation.CreateClosedSurfaceRepresentation()
        marks = []
        for row in self._rows:
            findings = row.nodule.findings if row.nodule else row.findings
            if findings and (row.status != REJECTED or row is selected):
                centre, radius_mm = store.scan.to_world(findings.centre), findings["max_3d_diameter_mm"] / 2
                marks.append(Mark(row.mark, centre, radius_mm, COLOURS[row.status], row is selected))
        self.marks.show(marks)

    def _show_nodule(self, nodule: SceneNodule | None) -> None:
        row = self.list.current
        self.measurements.show(row.findings if row else None)
        self.card.show(row, self.risk.risk, is_assessed=self._assessed is not None)

    def _row_chosen(self) -> None:
        self._go_to(self.list.current)

    @reporting
    def _go_to(self, row: Row | None) -> None:
        if row and row.candidate:
            self._release_selection()
            self.candidates.selected = row.candidate.segment_id
            with slicer.util.RenderBlocker():
                self._show()
                self._jump()
        else:
            self.select(row.nodule.segment_id if row and row.nodule else None)

    @reporting
    def _jump(self, measurement: str | None = None) -> None:
        if (store := self.store) and (row := self.list.current) and row.candidate:
            views.jump_to(store.scan, row.candidate.findings, measurement=measurement)
        else:
            super()._jump(measurement)

    def _step(self, step: int) -> None:
        self.activity.say("")
        self._go_to(next(iter(self.list.following(step)), None))

    def _find(self, volume: Node) -> None:
        def found(_candidates: object) -> None:
            self._prepare()  # for the lungs, if the packages were missing until now
            self._show()
            self._go_on([row for row in self.list.rows if row.status == UNDECIDED])

        self.activity.watch(self.candidates.find(volume), self.unless_left(found))

    def _accept(self, volume: Node) -> None:
        if (row := self.list.current) and row.candidate:
            self.candidates.accept(volume, row.candidate, row.number)
            self._go_on(self._undecided_after(row))

    def _reject(self) -> None:
        store, row = self.store, self.list.current
        if store and row and row.candidate:
            self.activity.say("")
            self.candidates.reject(store.scan.volume, row.candidate)
            self._go_on(self._undecided_after(row))
        elif store and row and row.nodule:
            self._remove(store, row.nodule)

    def _remove(self, store: PleuraStore, nodule: SceneNodule) -> None:
        if slicer.util.confirmOkCancelDisplay(_("Remove the selected nodule, with any corrections?")):
            store.remove(nodule.segment_id)
            self.select(None)

    def _undecided_after(self, decided: Row) -> Sequence[Row]:
        return [row for row in self.list.following() if row.status == UNDECIDED and row.key != decided.key]

    def _go_on(self, undecided: Sequence[Row]) -> None:
        if undecided:
            self._go_to(undecided[0])
        else:
            self._show()
            self.activity.say(self.candidates.outcome(self.volume))

    def _outline_at(self, ras: Point) -> None:
        future = self.logic.start_outline_at(self.clicked_volume(), ras)
        self.activity.watch(future, self.unless_left(self._outlined))
        future.add_done_callback(self._offer_line)

    def _offer_line(self, future: Future[SceneNodule]) -> None:
        if not future.cancelled() and isinstance(future.exception(), NoNoduleError):
            sentence = _("There is no nodule at that point. If you see one, drag a line across it from edge to edge.")
            self.activity.say(sentence, is_problem=True)

    def _outline_across(self, start: Point, end: Point) -> None:
        future = self.logic.start_outline_across(self.clicked_volume(), start, end)
        self.activity.watch(future, self.unless_left(self._outlined))

    @reporting
    def _outlined(self, nodule: SceneNodule) -> None:
        self._select_in_list(nodule.segment_id)
        if (store := self.store) and nodule.segment_id in store.ids and nodule.findings:
            # Zooming would take the slice away from a reader who is still clicking.
            views.go_to_slices_of(store.scan, nodule.findings)

    def _ask_for(self, fact: str) -> None:
        """Take the reader to where a fact that a rule needs is stated."""
        if fact == "indication":
            self.conclusion.form.fields[fact].showPopup()
        elif field := self.facts.fields.get(fact):
            self.tabs.open("facts")
            self.tabs.areas["facts"].ensureWidgetVisible(field, 0, 0)
            field.setFocus()
        else:
            self.tabs.open("follow_up" if fact == "prior" else "rules")
