"""This scan against a prior one: each nodule's change, and the pair side by side."""

from concurrent.futures import Future
from functools import partial

import qt
import slicer

from lungworkup.schema.appearance import field_of_view_mm
from lungworkup.schema.change import LONGEST_INTERVAL_DAYS, ROW_HEADINGS, Change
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

COLUMNS = {"Diameter": "diameter_change_mm", "Volume": "volume_change_percent", "Doubles in": "volume_doubling_days"}
OFFERED = "'{}' is offered as the prior CT under Follow-up. To read it instead, choose it at the top."


class FollowUpSection(AssessedSection):
    title = "Follow-up"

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
        self.days_box.specialValueText, self.days_box.suffix = "from the DICOM dates", " days"
        self.days_box.keyboardTracking = False
        self.compare_button = qt.QPushButton("Compare")
        self.compare_button.toolTip = "Register the scans, and outline each nodule on the one that lacks it."
        self.views_button = qt.QPushButton("Side by side")
        self.views_button.checkable = True
        self.pairs, self.details = new_tree(["Nodule", "Change", *COLUMNS]), new_tree(list(ROW_HEADINGS))
        self.details.selectionMode = qt.QAbstractItemView.NoSelection
        self.match_box, self.note = SteadyComboBox(), plain_label()
        self.match_box.toolTip = "Corrects which nodule of the other scan this one is."
        self.results = qt.QWidget()
        results = qt.QFormLayout(self.results)
        results.setContentsMargins(0, 0, 0, 0)
        results.addRow(self.pairs)
        results.addRow("Same as:", self.match_box)
        results.addRow(self.details)
        results.addRow(self.note)
        self.form.addRow("Prior CT:", selector)
        self.form.addRow("Earlier by:", self.days_box)
        self.form.addRow(side_by_side(self.compare_button, self.views_button))
        self.form.addRow(self.results)

        selector.connect("nodeActivated(vtkMRMLNode*)", self.slot(self._prior_chosen))
        self.days_box.connect("editingFinished()", self.slot(self._days_typed))
        self.compare_button.connect("clicked()", host.working(self._compare))
        self.views_button.connect("clicked(bool)", self.slot(self._toggle_views))
        self.pairs.itemClicked.connect(self.slot(self._pair_clicked))
        self.match_box.connect("activated(int)", self.slot(self._match_chosen))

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
        is_waiting = not self.widget.collapsed and self.prior_selector.currentNode() is None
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
                [self._name(link), change["change"], *map(change.display, COLUMNS.values())]
                for link, change in self._changes
            ]
            fill_tree(self.pairs, rows)
            self._show_selected(store, prior)

    @property
    def _selected(self) -> int | None:
        links = [link for link, _ in self._changes]
        alone = [row for row, link in enumerate(links) if not link.current and link.prior == self._only_on_prior]
        chosen = [row for row, link in enumerate(links) if self.nodule and link.current == self.nodule.segment_id]
        return next(iter(alone or chosen or range(len(links))), None)

    def _name(self, link: SceneLink) -> str:
        if self.store and link.current:
            return self.store.nodule(link.current).name
        prior = self.store.follow_up.prior if self.store else None
        return f"Prior {prior.nodule(link.prior).name}" if prior and link.prior else ""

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
            match, choices = link.prior, {id_: f"Prior {prior.nodule(id_).name}" for id_ in prior.ids}
        else:
            match, choices = None, {id_: store.nodule(id_).name for id_ in store.ids}
        self.match_box.addItem("none: it is new" if link.current else "none: it has vanished", "")
        for segment_id, name in choices.items():
            self.match_box.addItem(name, segment_id)
        self.match_box.currentIndex = -1 if link.why_not_compared else self.match_box.findData(match or "")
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
        link, _ = self._changes[self.pairs.indexOfTopLevelItem(self.pairs.currentItem())]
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
