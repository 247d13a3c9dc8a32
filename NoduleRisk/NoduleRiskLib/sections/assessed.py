"""Sections that show part of the assessment, which is worked out once for all of them."""

from collections.abc import Callable
from concurrent.futures import Future

from lungworkup.schema.conclusion import NoduleBrief
from LungWorkupLib import application
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from NoduleRiskLib.clinical_logic import Assessed, ClinicalLogic


class Assessor:
    """Keeps the latest assessment. `on_change` is told when there is a new one to show."""

    def __init__(self, logic: ClinicalLogic, activity: ActivityBar, on_change: Callable[..., None]) -> None:
        self._logic, self._activity, self._on_change = logic, activity, on_change
        self._inputs: object = None
        self._future: Future[Assessed] | None = None
        self._last: tuple[object, Assessed] | None = None

    def last_briefs(self, store: PleuraStore) -> dict[str, NoduleBrief]:
        """Give what was last said of this volume's nodules, which may be out of date."""
        return self._last[1].briefs if self._last and self._last[0] == store.scan.state else {}

    def current(self, store: PleuraStore | None) -> Assessed | None:
        """Return the assessment if it is up to date, and otherwise start working it out."""
        if store is None or not store.scan.volume.GetImageData() or application.packages_are_missing():
            return None
        prior = store.follow_up.prior
        updates = self._logic.start_update(prior.scan.volume) if prior else []
        for update in updates:
            self._activity.watch(update, self._on_change)
        is_working = self._future is not None and not self._future.done()
        if updates or is_working or not all(map(store.is_current, store.ids)):
            return None
        inputs = store.scan.state, self._logic.assessment_job(store), store.follow_up.links()
        if self._future is None or self._future.cancelled() or inputs != self._inputs:
            self._inputs, self._future = inputs, self._logic.start_assess(store.scan.volume)
            self._future.add_done_callback(lambda done: done.cancelled() or self._on_change())
            self._activity.watch(self._future)
        if not self._future.done() or self._future.cancelled() or self._future.exception():
            return None
        self._last = store.scan.state, self._future.result()
        return self._future.result()


class AssessedSection(NoduleSection):
    def __init__(self, host: NoduleHost, assessor: Assessor) -> None:
        super().__init__(host)
        self._assessor = assessor

    def fill(self, assessed: Assessed | None) -> None:
        """Show the assessment, which is None while there is nothing to assess or it is out of date."""
        raise NotImplementedError

    @property
    def is_visible(self) -> bool:
        return self.is_open

    def update(self) -> None:
        if self.is_visible:
            self.fill(self._assessor.current(self.store))
