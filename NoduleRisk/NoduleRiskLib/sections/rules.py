"""What the published rules say of the selected nodule, and the facts that they need."""

from html import escape

import qt

from lungworkup.schema.facts import LOBES, NODULE_FACTS, PATIENT_FACTS
from lungworkup.schema.rules import RULES, Answer, Assessment
from LungWorkupLib.widgets.fact_form import FactForm
from LungWorkupLib.widgets.nodule_section import NoduleHost
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.sections.assessed import AssessedSection, Assessor


class RulesSection(AssessedSection):
    title = "Published rules"

    def __init__(self, host: NoduleHost, assessor: Assessor) -> None:
        super().__init__(host, assessor)
        self.patient, self.of_nodule = (FactForm(facts, self._stated) for facts in (PATIENT_FACTS, NODULE_FACTS))
        self.cancer_box = qt.QCheckBox("Known or presumed cancer")
        self.of_nodule.widget.layout().insertRow(1, self.cancer_box)
        self.tabs = qt.QTabWidget()
        self.tabs.addTab(self.patient.widget, "Patient")
        self.tabs.addTab(self.of_nodule.widget, "This nodule")
        self.tabs.toolTip = "A rule is waiting for each fact in bold."
        self.answers = qt.QLabel()
        self.answers.textFormat, self.answers.wordWrap = qt.Qt.RichText, True
        self.answers.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.answers.alignment = qt.Qt.AlignTop
        # Or its longest line would widen the panel for good.
        self.answers.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
        self.form.addRow(self.tabs)
        self.form.addRow(self.answers)
        self.cancer_box.connect("clicked(bool)", self.slot(self._mark_cancer))

    def put_tools_away(self) -> None:
        # Or a number that has not been entered would be given to the next patient.
        for form in (self.patient, self.of_nodule):
            form.drop_typing()

    def fill(self, assessed: Assessed | None) -> None:
        store, segment_id = self.store, self.nodule.segment_id if self.nodule else None
        self.tabs.enabled, self.of_nodule.widget.enabled = store is not None, segment_id is not None
        self.cancer_box.checked = bool(store and segment_id and store.annotations(segment_id).get("cancer"))
        assessment = assessed.nodules.get(segment_id or "") if assessed else None
        # While the next answers are worked out, the last stay in grey, or the panel would jump at each fact.
        self.answers.enabled = assessment is not None
        for form in (self.patient, self.of_nodule):
            form.show_stated(store.facts(segment_id) if store else {})
        if assessment or segment_id is None:
            needed = {name for answer in assessment.answers.values() for name in answer.needs} if assessment else ()
            for form in (self.patient, self.of_nodule):
                form.show_needs(needed, assessment.proposed if assessment else {})
            self.answers.text = _html(assessment) if assessment else ""

    def _stated(self, name: str, value: str) -> None:
        self.activity.say("")
        if (store := self.store) and (self.nodule or name in PATIENT_FACTS):
            self.slot(lambda: store.set_fact(name, value, self.nodule.segment_id if self.nodule else None))()
        self.slot(self.update)()

    def _mark_cancer(self) -> None:
        if self.store and self.nodule:
            self.store.set_cancer(self.nodule.segment_id, self.cancer_box.checked)
            self.update()


def _html(assessment: Assessment) -> str:
    lobe = f"<b>{LOBES[assessment.lobe]}</b>, " if assessment.lobe else ""
    rows = [("Lobe", lobe + assessment.lobe_note)]
    rows += [(RULES[name].label, _answer(answer, RULES[name].citation)) for name, answer in assessment.in_order()]
    cells = (
        f"<tr><td style='white-space:nowrap;padding-right:6px'>{label}</td><td>{text}</td></tr>" for label, text in rows
    )
    return f"<table cellspacing='3'>{''.join(cells)}</table>"


def _answer(answer: Answer, citation: str) -> str:
    if answer.value is None:
        return f"<i>{escape(answer.text)}</i><br><small>{citation}</small>"
    small = "<br>".join(map(escape, [*answer.notes, answer.shown_inputs, citation]))
    return f"<b>{escape(answer.text)}</b><br><small>{small}</small>"
