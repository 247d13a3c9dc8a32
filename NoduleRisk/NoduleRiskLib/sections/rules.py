"""What the published rules say of the selected nodule, with their inputs and sources."""

from html import escape

import qt
from slicer.i18n import tr as _

from lungworkup.schema.facts import LOBES
from lungworkup.schema.rules import RULES, Answer, Assessment
from LungWorkupLib.widgets.nodule_section import NoduleHost
from NoduleRiskLib.clinical_logic import Assessed
from NoduleRiskLib.sections.assessed import AssessedSection, Assessor


class RulesSection(AssessedSection):
    title = _("Rules")

    def __init__(self, host: NoduleHost, assessor: Assessor) -> None:
        super().__init__(host, assessor)
        self.answers = qt.QLabel()
        self.answers.textFormat, self.answers.wordWrap = qt.Qt.RichText, True
        self.answers.textInteractionFlags = qt.Qt.TextSelectableByMouse
        self.answers.alignment = qt.Qt.AlignTop
        self.form.addRow(self.answers)

    def fill(self, assessed: Assessed | None) -> None:
        assessment = assessed.nodules.get(self.nodule.segment_id) if assessed and self.nodule else None
        # While the next answers are worked out, the last stay in grey.
        self.answers.enabled = assessment is not None
        if assessment or self.nodule is None:
            self.answers.text = _html(assessment) if assessment else ""


def _html(assessment: Assessment) -> str:
    lobe = f"<b>{LOBES[assessment.lobe]}</b>, " if assessment.lobe else ""
    rows = [(_("Lobe"), lobe + assessment.lobe_note)]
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
