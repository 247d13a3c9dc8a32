"""This scan against a prior one: each nodule's change, and the pair side by side."""

from concurrent.futures import Future
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from lungworkup.schema.appearance import field_of_view_mm
from lungworkup.schema.change import LONGEST_INTERVAL_DAYS, ROW_HEADINGS, VERDICTS, Change
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import findings_of, hide
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.follow_up_store import FollowUpStore, SceneLink
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.nodule_section import NoduleHost
from LungWorkupLib.widgets.section import SteadyComboBox, plain_label, side_by_side
from LungWorkupLib.widgets.tables import fill_tree, new_tree
from NoduleRiskLib.clinical_logic import Assessed, ClinicalLogic
from NoduleRiskLib.sections.assessed import AssessedSection, Assessor
from NoduleRiskLib.sections.pair_views import PairViews, keep_apart, show_everywhere

COLUMNS = {
    _("Diameter"): "diameter_change_mm",
    _("Volume"): "volume_change_percent",
    _("Doubles in"): "volume_doubling_days",
}
OFFERED = _("'{}' is offered as the prior CT under Follow-up. To read it instead, choose it at the top.")
VERDICT_CHOICES = (None, *VERDICTS)


class FollowUpSection(AssessedSection):
    title = _("Follow-up")

    def __init__(self, host: NoduleHost, assessor: Assessor, logic: ClinicalLogic) -> None:
        super().__init__(host, assessor)
        self._logic = logic
        self._changes: list[tuple[SceneLink, Change]] = []
        self._only_on_prior: str | None = None
        self._comparison: object = None
        self._shown_pair: object = None
        self._comparing: Future[None] | None = None
        self.views = PairViews()
        self.prior_selector = selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes, selector.noneEnabled = ["vtkMRMLScalarVolumeNode"], True
        selector.addEnabled = selector.removeEnabled = selector.showChildNodeTypes = False
        selector.setMRMLScene(slicer.mrmlScene)
        self.days_box = qt.QSpinBox()
        self.days_box.setRange(0, LONGEST_INTERVAL_DAYS)
        self.days_box.specialValueText, self.days_box.suffix = _("DICOM dates"), " " + _("days")
        self.days_box.keyboardTracking, self.days_box.toolTip = False, _("How much earlier the prior CT was taken.")
        selector.noneDisplay, selector.toolTip = _("Choose the prior CT"), _("The prior CT.")
        self.compare_button, self.views_button = qt.QToolButton(), qt.QToolButton()
        self.compare_button.text, self.views_button.text = _("Compare"), _("Side by side")
        self.compare_button.toolTip = _("Register the scans, and outline each nodule on the one that lacks it.")
        self.views_button.checkable = True
        self.pairs, self.details = new_tree([_("Nodule"), _("Change"), *COLUMNS]), new_tree(list(ROW_HEADINGS))
        self.details.selectionMode = qt.QAbstractItemView.NoSelection
        self.match_box, self.verdict_box, self.note = SteadyComboBox(), SteadyComboBox(), plain_label()
        self.match_box.toolTip = _("Corrects which nodule of the other scan this one is.")
        self.verdict_box.addItems([_("as measured"), _("grown"), _("stable"), _("shrunk")])
        self.verdict_box.toolTip = _("Your own word on this nodule's growth. The guidelines follow it.")
        choices = side_by_side(qt.QLabel(_("Same as:")), self.match_box, qt.QLabel(_("Verdict:")), self.verdict_box)
        scans = side_by_side(selector, self.days_box, self.compare_button, self.views_button)
        for row, wide in ((choices, self.match_box), (scans, selector)):
            wide.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
            row.setStretchFactor(wide, 1)
        self.results = qt.QWidget()
        results = qt.QFormLayout(self.results)
        results.setContentsMargins(0, 0, 0, 0)
        results.setVerticalSpacing(3)
        for part in (choices, self.pairs, self.note, self.details):
            results.addRow(part)
        self.form.addRow(scans)
        self.form.addRow(self.results)

        selector.connect("nodeActivated(vtkMRMLNode*)", self.slot(self._prior_chosen))
        self.days_box.connect("editingFinished()", self.slot(self._days_typed))
        self.compare_button.connect("clicked()", host.working(self._compare))
        self.views_button.connect("clicked(bool)", self.slot(self._toggle_views))
        self.pairs.itemClicked.connect(self.slot(self._pair_clicked))
        self.match_box.connect("activated(int)", self.slot(self._match_chosen))
        self.verdict_box.connect("activated(int)", self.slot(self._verdict_chosen))

    @property
    def is_visible(self) -> bool:
        return super().is_visible or self.views.is_open

    @property
    def has_selection(self) -> bool:
        return self._only_on_prior is not None

    def release_selection(self) -> None:
        self._only_on_prior = self._shown_pair = None

    def put_tools_away(self) -> None:
        self.views.close()
        self.views_button.checked, self._only_on_prior = False, None
        store, self.store = self.store, None
        if store and not slicer.mrmlScene.IsClosing():
            for volume in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
                self.slot(partial(show_everywhere, NoduleStore(volume)))()
                if volume is not store.scan.volume:
                    hide(findings_of(volume))

    def offers_as_prior(self, store: NoduleStore, volume: Node) -> bool:
        """Take a CT that has just been loaded for the prior one, if this section is waiting for that."""
        is_waiting = self.is_open and self.prior_selector.currentNode() is None
        if is_waiting and self.nodule and store.ids and not findings_of(volume):
            self.prior_selector.setCurrentNode(volume)
            self.activity.say(OFFERED.format(volume.GetName()))
            return True
        return False

    def update(self) -> None:
        links = self.store.follow_up.links() if self.store and self.has_selection else []
        if self.has_selection and not any(link.prior == self._only_on_prior and not link.current for link in links):
            self.release_selection()
            self.host.refresh()
        if self.store:
            keep_apart(self.store, self.store.follow_up.prior)
        super().update()

    def fill(self, assessed: Assessed | None) -> None:
        store = self.store
        prior = store.follow_up.prior if store else None
        comparison = store and (store.scan.volume, prior and (prior.scan.volume, store.follow_up.days))
        if comparison != self._comparison:  # or else the reader may be choosing the next
            self._comparison = comparison
            self.prior_selector.setCurrentNode(prior.scan.volume if prior else None)
            self.days_box.value = round(store.follow_up.days) if store and prior else 0
        if prior is None:
            self.views.close()
        is_idle = self._comparing is None or self._comparing.done()
        self.compare_button.enabled = store is not None and is_idle
        self.results.visible = self.views_button.enabled = prior is not None
        self.results.enabled, self.views_button.checked = assessed is not None and is_idle, self.views.is_open
        if assessed and store and prior:
            self._changes = assessed.changes
            rows = [
                [self._name(link), _fate(change), *map(change.display, COLUMNS.values())]
                for link, change in self._changes
            ]
            fill_tree(self.pairs, rows)
            self._show_selected(store, prior)

    @property
    def _selected(self) -> int | None:
        links = [link for link, _change in self._changes]
        alone = [row for row, link in enumerate(links) if not link.current and link.prior == self._only_on_prior]
        chosen = [row for row, link in enumerate(links) if self.nodule and link.current == self.nodule.segment_id]
        return next(iter(alone or chosen or range(len(links))), None)

    def _name(self, link: SceneLink) -> str:
        if self.store and link.current:
            return self.store.nodule(link.current).name
        prior = self.store.follow_up.prior if self.store else None
        return _prior_name(prior, link.prior) if prior and link.prior else ""

    def _show_selected(self, store: PleuraStore, prior: NoduleStore) -> None:
        self.match_box.clear()
        if (row := self._selected) is None:
            fill_tree(self.details, [])
            return
        link, change = self._changes[row]
        self.pairs.setCurrentItem(self.pairs.topLevelItem(row))
        fill_tree(self.details, change.rows())
        self.note.text = "\n".join([*change.cautions, *store.follow_up.cautions])
        self.note.visible = bool(self.note.text)
        if link.current:
            match, choices = link.prior, {id_: _prior_name(prior, id_) for id_ in prior.ids}
        else:
            match, choices = None, {id_: store.nodule(id_).name for id_ in store.ids}
        self.match_box.addItem(_("none: it is new") if link.current else _("none: it has vanished"), "")
        for segment_id, name in choices.items():
            self.match_box.addItem(name, segment_id)
        self.match_box.currentIndex = -1 if link.why_not_compared else self.match_box.findData(match or "")
        self.verdict_box.enabled = bool(link.prior and link.current)
        self.verdict_box.currentIndex = VERDICT_CHOICES.index(link.verdict if link.prior else None)
        is_selected = self.nodule is not None or self.has_selection or not store.ids
        if self.views.is_open and is_selected and (link.prior, link.current) != self._shown_pair:
            self._show_pair(store, prior, link)

    def _show_pair(self, store: NoduleStore, prior: NoduleStore, link: SceneLink) -> None:
        self._shown_pair = link.prior, link.current
        before, now = (
            own.nodule(id_).findings if id_ else None for own, id_ in ((prior, link.prior), (store, link.current))
        )
        prior_at, at = (
            (*found.centre[:2], found.calipers["axial_long_axis_mm"].middle[2]) if found else point
            for found, point in ((before, link.prior_point), (now, link.current_point))
        )
        if prior_at and at:
            longest = max(found["long_axis_mm"] for found in (before, now) if found)
            views.show_in_lung_window(store.scan.volume)
            views.centre_on(store.scan.to_world(at), views.CONTEXT * field_of_view_mm(longest))
            self.views.show(prior, store, prior_at, at)

    def _compare(self, volume: Node) -> None:
        prior, days = self.prior_selector.currentNode(), self.days_box.value or None
        self._comparing = work = self._logic.start_compare(volume, prior, days)
        self.update()
        self.activity.watch(work, self.host.unless_left(self.slot(self._open)))
        work.add_done_callback(self.slot(self.update))

    def _open(self) -> None:
        self.views.open()
        slicer.app.processEvents()  # or the views would be zoomed at their old size
        self.host.select(None)

    def _toggle_views(self) -> None:
        if self.views_button.checked:
            self._open()
        else:
            self.views.close()

    def _prior_chosen(self) -> None:
        if self.store and self.prior_selector.currentNode() is None:
            self.store.follow_up.forget()
        # The interval that was shown belongs to the last prior scan.
        self.days_box.value = round(compared.days) if (compared := self._chosen_comparison) else 0

    def _days_typed(self) -> None:
        if (compared := self._chosen_comparison) and self.days_box.value:
            compared.days = self.days_box.value

    @property
    def _chosen_comparison(self) -> FollowUpStore | None:
        """The stored comparison, if it is with the CT in the selector."""
        if self.store and (prior := self.store.follow_up.prior):
            return self.store.follow_up if prior.scan.volume == self.prior_selector.currentNode() else None
        return None

    def _pair_clicked(self) -> None:
        link, _change = self._changes[self.pairs.indexOfTopLevelItem(self.pairs.currentItem())]
        if link.current:
            self.host.select(link.current)
        else:
            self._only_on_prior, self._shown_pair = link.prior, None
            self.host.give_selection_to(self)

    def _match_chosen(self) -> None:
        if self.store and (row := self._selected) is not None:
            link, match = self._changes[row][0], self.match_box.itemData(self.match_box.currentIndex) or None
            self.store.follow_up.set_pair(*(match, link.current) if link.current else (link.prior, match))
            self.update()

    def _verdict_chosen(self) -> None:
        if self.store and (row := self._selected) is not None and (segment_id := self._changes[row][0].current):
            self.store.follow_up.set_verdict(segment_id, VERDICT_CHOICES[self.verdict_box.currentIndex])
            self.update()


def _prior_name(prior: NoduleStore, segment_id: str) -> str:
    return _("Prior {name}").format(name=prior.nodule(segment_id).name)


def _fate(change: Change) -> str:
    return _("{value} (reader)").format(value=change["change"]) if change.by_reader else change["change"]
