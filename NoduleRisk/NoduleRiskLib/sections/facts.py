"""The facts that the published rules need, about the patient and about the selected nodule."""

from typing import Any

import qt
from slicer.i18n import tr as _

from lungworkup.schema.facts import NODULE_FACTS, PATIENT_FACTS, Facts
from LungWorkupLib.widgets.fact_form import FactForm
from LungWorkupLib.widgets.fitted_label import plain_tip
from LungWorkupLib.widgets.nodule_section import NoduleHost
from LungWorkupLib.widgets.section import side_by_side
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.patient import offered_facts, state_fact
from NoduleRiskLib.sections.assessed import AssessedSection, Assessor

# The indication stands beside the conclusion. Those that the Fleischner advice needs come first.
FIRST = "age", "previous_cancer", "immunosuppressed", "high_risk"
OF_THE_PATIENT = {name: PATIENT_FACTS[name] for name in (*FIRST, *PATIENT_FACTS) if name != "indication"}


class FactsSection(AssessedSection):
    title = _("Facts")

    def __init__(self, host: NoduleHost, assessor: Assessor) -> None:
        super().__init__(host, assessor)
        self._offered: Facts = {}
        self.patient, self.of_nodule = (FactForm(facts, self._stated) for facts in (OF_THE_PATIENT, NODULE_FACTS))
        self.offer_button, self.cancer_box = qt.QPushButton(), qt.QCheckBox(_("Known or presumed cancer"))
        self.offer_button.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.patient.widget.layout().insertRow(0, self.offer_button)
        self.of_nodule.widget.layout().insertRow(0, self.cancer_box)
        for form in (self.patient, self.of_nodule):
            form.widget.layout().setContentsMargins(0, 0, 0, 0)
            form.widget.toolTip = _("A rule is waiting for each fact in bold.")
            for field in form.fields.values():
                field.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
                field.minimumWidth = 10 * field.fontMetrics().averageCharWidth()
        self.form.addRow(columns := side_by_side(self.patient.widget, self.of_nodule.widget))
        for column, stretch in enumerate((7, 8)):
            columns.setStretch(column, stretch)
        self.cancer_box.connect("clicked(bool)", self.slot(self._mark_cancer))
        self.offer_button.connect("clicked()", self.slot(self._take_offer))

    @property
    def fields(self) -> dict[str, Any]:
        return self.patient.fields | self.of_nodule.fields

    def put_tools_away(self) -> None:
        # Or a number that has not been entered would be given to the next patient.
        for form in (self.patient, self.of_nodule):
            form.drop_typing()

    def fill(self, assessed: Assessed | None) -> None:
        store, segment_id = self.store, self.nodule.segment_id if self.nodule else None
        self.page.enabled, self.of_nodule.widget.enabled = store is not None, segment_id is not None
        self.cancer_box.checked = bool(store and segment_id and store.annotations(segment_id).get("cancer"))
        self._offered = offered_facts(store) if store else {}
        offer = ", ".join(f"{PATIENT_FACTS[name].label.lower()} {value}" for name, value in self._offered.items())
        self.offer_button.text = _("Use {facts}").format(facts=offer) if offer else _("The patient")
        self.offer_button.enabled, self.offer_button.flat = bool(offer), not offer
        source = _("From the DICOM header, or from this patient's other CT:")
        self.offer_button.toolTip = offer and plain_tip(f"{source} {offer}")
        assessment = assessed.nodules.get(segment_id or "") if assessed else None
        needed = {name for answer in assessment.answers.values() for name in answer.needs} if assessment else ()
        for form in (self.patient, self.of_nodule):
            form.show_stated(store.facts(segment_id) if store else {})
            if assessment or segment_id is None:
                form.show_needs(needed, assessment.proposed if assessment else {})

    def _stated(self, name: str, value: str) -> None:
        def state() -> None:
            if self.store and name in PATIENT_FACTS:
                state_fact(self.store, name, value)
            elif self.store and self.nodule:
                self.store.set_fact(name, value, self.nodule.segment_id)

        self.activity.say("")
        self.slot(state)()
        self.host.refresh()

    def _take_offer(self) -> None:
        for name, value in self._offered.items():
            self._stated(name, str(value))

    def _mark_cancer(self) -> None:
        if self.store and self.nodule:
            self.store.set_cancer(self.nodule.segment_id, self.cancer_box.checked)
            self.host.refresh()
