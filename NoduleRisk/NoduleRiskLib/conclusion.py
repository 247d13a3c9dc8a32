"""The exam's conclusion, with the indication that it depends on, the confirming of a negative scan, and Copy."""

from collections.abc import Callable, Collection
from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.facts import PATIENT_FACTS
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.widgets.fact_form import FactForm
from LungWorkupLib.widgets.fitted_label import FittedLabel
from LungWorkupLib.widgets.section import Host
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.patient import state_fact
from NoduleRiskLib.rows import REJECTED, UNDECIDED


class Conclusion:
    """`ui` has its frame and buttons. A click on the limits asks for a fact that is needed, or opens the text."""

    def __init__(self, host: Host, ui: Any, open_tab: Callable[[str], None], ask_for: Callable[[str], None]) -> None:
        self._host, self._ui, self._open_tab, self._ask_for = host, ui, open_tab, ask_for
        self._store: PleuraStore | None = None
        self._shown: Assessed | None = None
        self._is_copy_wanted = False
        slot = host.activity.slot
        self.headline = FittedLabel(2, bold=True, on_click=slot(self._select_key_finding))
        self.limits = FittedLabel(on_click=slot(self._limits_clicked))
        self.form = FactForm({"indication": PATIENT_FACTS["indication"]}, self._state)
        self.form.widget.layout().setContentsMargins(0, 0, 0, 0)
        ui.conclusionFrame.layout().insertWidget(0, self.headline)
        ui.conclusionFrame.layout().insertWidget(1, self.limits)
        ui.conclusionButtons.layout().insertWidget(0, self.form.widget, 1)
        ui.negativeBox.connect("clicked(bool)", lambda is_on: self._state("nodule_count", "0" if is_on else ""))
        ui.copyButton.connect("clicked()", host.working(self._copy))

    def put_tools_away(self) -> None:
        self._store, self._shown, self._is_copy_wanted = None, None, False

    def show(self, store: PleuraStore | None, assessed: Assessed | None, statuses: Collection[str]) -> None:
        """Follow the panel, whose rows have these `statuses`."""
        ui, self._store, is_empty = self._ui, store, set(statuses) <= {REJECTED}
        if store and store.ids and store.facts().get("nodule_count") == 0:
            # Or the scan would be confirmed as negative again, unasked, once its last nodule is removed.
            store.set_fact("nodule_count", None)
        facts = store.facts() if store else {}
        self.form.show_stated(facts)
        self.form.show_needs({"indication"} - facts.keys() if store else (), {})
        ui.conclusionButtons.enabled, ui.negativeBox.enabled = store is not None, is_empty
        ui.negativeBox.checked = is_empty and facts.get("nodule_count") == 0
        # While the next is worked out, the last stays in grey.
        self._shown = assessed or (self._shown if store else None)
        self.headline.enabled = self.limits.enabled = assessed is not None
        exam = self._shown and self._shown.exam
        headline = exam.headline if exam else ""
        if UNDECIDED in statuses:
            is_begun = exam and exam.key_index is not None
            headline = (
                _("So far: {conclusion}").format(conclusion=headline)
                if is_begun
                else _("Accept or reject each candidate.")
            )
        self.headline.put(headline)
        limits = exam.limits if exam else ()
        text = (
            _("Limits ({n}): {limits}").format(n=len(limits), limits=" ".join(limits))
            if limits[1:]
            else "".join(limits)
        )
        self.limits.put(text, is_caution=True, tip="\n".join(limits))
        if assessed and self._is_copy_wanted:
            self._is_copy_wanted = False
            qt.QApplication.clipboard().setText(assessed.paragraph)
            self._host.activity.say(_("The findings and impression are on the clipboard."))

    def _copy(self, _volume: object) -> None:
        # Emptied at once, so that a paste ahead of the text cannot bring the last patient's.
        qt.QApplication.clipboard().setText("")
        self._is_copy_wanted = True
        self._host.refresh()

    def _state(self, name: str, value: str) -> None:
        if self._store:
            state_fact(self._store, name, value)
            self._host.refresh()

    def _select_key_finding(self) -> None:
        if self._shown and self._shown.exam.key_index is not None:
            self._host.select(list(self._shown.nodules)[self._shown.exam.key_index])

    def _limits_clicked(self) -> None:
        briefs = self._shown.briefs if self._shown else {}
        if waiting := next((segment_id for segment_id, brief in briefs.items() if brief.needs), None):
            self._host.select(waiting)
            self._ask_for(briefs[waiting].needs[0])
        else:
            self._open_tab("export")
