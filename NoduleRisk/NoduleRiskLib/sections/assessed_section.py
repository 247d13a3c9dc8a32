"""A section that shows part of the assessment, which is worked out once for all such sections."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import qt

from LungWorkupLib import application
from NoduleRiskLib.clinical_logic import Assessed, ClinicalLogic
from NoduleRiskLib.sections.nodule_section import NoduleSection

if TYPE_CHECKING:
    from NoduleRiskLib.panel import NoduleRiskPanel


class AssessedSection(NoduleSection):
    def __init__(self, panel: "NoduleRiskPanel") -> None:
        super().__init__(panel)
        self.clinical = ClinicalLogic(self.logic.worker)
        self._asked: tuple[object, Future[Assessed]] | None = None

    def fill(self, assessed: Assessed | None) -> None:
        """None while there is nothing to assess, or what there was is out of date."""
        raise NotImplementedError

    @property
    def is_on_show(self) -> bool:
        return not self.widget.collapsed

    def update(self) -> None:
        if self.is_on_show:
            self.fill(self._assessed())

    def _assessed(self) -> Assessed | None:
        store = self.store
        if store is None or not (store.ids or store.prior) or application.packages_are_missing():
            return None
        updates = self.logic.start_update(store.prior.scan.volume) if store.prior else []
        for update in updates:
            self.activity.watch(update, self.slot(self.update))
        if updates or not all(map(store.is_current, store.ids)):
            return None
        inputs = store.scan.state, self.clinical.assessment_job(store), store.links()
        others = [section._asked for section in self.panel.sections.values() if isinstance(section, AssessedSection)]
        asked = next((asked for asked in others if asked and asked[0] == inputs and not asked[1].cancelled()), None)
        asked = asked or (inputs, self.clinical.start_assess(store.scan.volume))
        future, was_asked, self._asked = asked[1], self._asked is asked, asked
        if not (was_asked or future.done()):
            self.activity.watch(future, self.slot(self.update))
        return future.result() if future.done() and not future.exception() else None


class SteadyComboBox(qt.QComboBox):
    """Scrolling the panel must not change what the reader has said."""

    def wheelEvent(self, event: Any) -> None:
        event.ignore()
