"""This scan against a prior one: each nodule's change, and the pair side by side."""

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

import qt
import slicer

from lungworkup.schema.appearance import field_of_view_mm
from lungworkup.schema.change import LONGEST_INTERVAL_DAYS, ROW_HEADINGS, Change
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import findings_of, hide
from LungWorkupLib.scene.follow_up_store import FollowUpStore, SceneLink
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.section import plain_label, side_by_side
from LungWorkupLib.widgets.tables import fill_tree, new_tree
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.sections.assessed_section import AssessedSection, SteadyComboBox
from NoduleRiskLib.sections.pair_views import PairViews, keep_apart, show_everywhere

if TYPE_CHECKING:
    from NoduleRiskLib.panel import NoduleRiskPanel

COLUMNS = {"Diameter": "diameter_change_mm", "Volume": "volume_change_percent", "Doubles in": "volume_doubling_days"}
OFFERED = "'{}' is offered as the prior CT under Follow-up. To read it instead, choose it at the top."


class FollowUpSection(AssessedSection):
    title = "Follow-up"

    def __init__(self, panel: "NoduleRiskPanel") -> None:
        super().__init__(panel)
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
        self.compare_button.connect(
            "clicked()", self.slot(lambda: self.activity.with_packages(self.slot(self._compare)))
        )
        self.views_button.connect("clicked(bool)", self.slot(self._toggle_views))
        self.pairs.itemClicked.connect(self.slot(self._pair_clicked))
        self.match_box.connect("activated(int)", self.slot(self._match_chosen))
        for signal in (panel.ui.noduleTable.cellClicked, panel.ui.noduleTable.itemSelectionChanged):
            signal.connect(self.slot(self._nodule_chosen))

    @property
    def is_on_show(self) -> bool:
        return super().is_on_show or self.views.is_open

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
        """A CT that is loaded while this section waits for a prior one is taken for that."""
        is_waiting = not self.widget.collapsed and self.prior_selector.currentNode() is None
        if is_waiting and self.nodule and store.ids and not findings_of(volume):
            self.prior_selector.setCurrentNode(volume)
            self.activity.say(OFFERED.format(volume.GetName()))
            return True
        return False

    def update(self) -> None:
        if self.store:
            keep_apart(self.store, self.store.prior)
        super().update()

    def fill(self, assessed: Assessed | None) -> None:
        store = self.store
        prior = store.prior if store else None
        comparison = store and (store.scan.volume, prior and (prior.scan.volume, store.days))
        if comparison != self._comparison:  # or else the reader may be choosing the next
            self._comparison = comparison
            self.prior_selector.setCurrentNode(prior.scan.volume if prior else None)
            self.days_box.value = round(store.days) if store and prior else 0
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
        return (
            f"Prior {self.store.prior.nodule(link.prior).name}"
            if self.store and self.store.prior and link.prior
            else ""
        )

    def _show_selected(self, store: FollowUpStore, prior: NoduleStore) -> None:
        self.match_box.clear()
        if (row := self._selected) is None:
            fill_tree(self.details, [])
            return
        link, change = self._changes[row]
        self.pairs.setCurrentItem(self.pairs.topLevelItem(row))
        fill_tree(self.details, change.rows())
        self.note.text = "\n".join([*change.cautions, *store.comparison_cautions])
        self.note.visible = bool(self.note.text)
        other, match, none = (
            (prior, link.prior, "none: it is new") if link.current else (store, None, "none: it has vanished")
        )
        self.match_box.addItem(none, "")
        for segment_id in other.ids:
            self.match_box.addItem(f"{'Prior ' * (other is prior)}{other.nodule(segment_id).name}", segment_id)
        self.match_box.currentIndex = -1 if link.why_not_compared else self.match_box.findData(match or "")
        if self.views.is_open and (link.prior, link.current) != self._shown_pair:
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

    def _compare(self) -> None:
        if self.store:
            self.activity.say("")
            self.clinical.model = self.logic.model
            prior, days = self.prior_selector.currentNode(), self.days_box.value or None
            self._comparing = work = self.clinical.start_compare(self.store.scan.volume, prior, days)
            self.update()
            self.activity.watch(work, self.panel.unless_left(self.slot(self._open)))
            work.add_done_callback(self.slot(self.update))

    def _open(self) -> None:
        self.views.open()
        self._shown_pair = None
        slicer.app.processEvents()  # or the views would be zoomed at their old size
        self.update()

    def _toggle_views(self) -> None:
        if self.views_button.checked:
            self._open()
        else:
            self.views.close()

    def _prior_chosen(self) -> None:
        """The interval that was shown belongs to the last prior scan."""
        store, chosen = self.store, self.prior_selector.currentNode()
        if store and store.prior and chosen is None:
            store.forget_comparison()
        self.days_box.value = round(store.days) if store and store.prior and store.prior.scan.volume == chosen else 0

    def _days_typed(self) -> None:
        store, days = self.store, self.days_box.value
        if store and store.prior and store.prior.scan.volume == self.prior_selector.currentNode() and days:
            store.days = days

    def _pair_clicked(self) -> None:
        link, _ = self._changes[self.pairs.indexOfTopLevelItem(self.pairs.currentItem())]
        self._only_on_prior = None if link.current else link.prior
        if self.store and link.current:
            self.panel.ui.noduleTable.selectRow(self.store.ids.index(link.current))
        self._shown_pair = None
        self.update()

    def _nodule_chosen(self) -> None:
        self._only_on_prior = self._shown_pair = None
        self.update()

    def _match_chosen(self) -> None:
        if self.store and (row := self._selected) is not None:
            link, match = self._changes[row][0], self.match_box.itemData(self.match_box.currentIndex) or None
            self.store.set_pair(*(match, link.current) if link.current else (link.prior, match))
            self.update()
