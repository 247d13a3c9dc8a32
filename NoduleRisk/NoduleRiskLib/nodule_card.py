"""The selected finding, in the few lines that a doctor needs first."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from lungworkup.schema.facts import LOBES
from lungworkup.schema.measurements import PART_SOLID
from lungworkup.schema.prediction import Prediction
from lungworkup.schema.results import Findings
from LungWorkupLib.risk_store import SceneRisk
from LungWorkupLib.widgets.fitted_label import FittedLabel
from NoduleRiskLib.finding_list import title_of
from NoduleRiskLib.rows import REJECTED, UNDECIDED, Row

REASONS_SHOWN = 3


class NoduleCard:
    """A click on a line opens the tab that has the whole of it, by `open_tab`, or asks for a fact that is needed."""

    def __init__(self, open_tab: Callable[[str], None], ask_for: Callable[[str], None]) -> None:
        self._open_tab, self._ask_for, self._needs = open_tab, ask_for, list[str]()
        self.title = FittedLabel(bold=True)
        self.sizes = FittedLabel(on_click=lambda: open_tab("sizes"))
        self.advice = FittedLabel(on_click=self._advice_clicked)
        self.remarks = FittedLabel(on_click=lambda: open_tab("correction"))
        self.prediction = FittedLabel(on_click=lambda: open_tab("risk"))
        self.caution = FittedLabel()
        self._lines = self.title, self.sizes, self.advice, self.remarks, self.prediction, self.caution
        self.widget = qt.QWidget()
        layout = qt.QVBoxLayout(self.widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for line in self._lines:
            layout.addWidget(line)

    def show(self, row: Row | None, risk: SceneRisk | None, *, is_assessed: bool) -> None:
        """Show a row. Until it `is_assessed` again, what the rules last said stays, in grey."""
        for line in self._lines:
            line.put("")
        self._needs = list(row.brief.needs) if row and row.brief and row.nodule else []
        if row is None:
            self.sizes.put(_("Press Find nodules, or press Add and click a nodule."))
            return
        if (findings := row.findings) is None:
            self.title.put(title_of(row))
            self.caution.put((row.nodule and row.nodule.problem) or "", is_caution=True)
            return
        self.title.put(f"{title_of(row)}: {_what_and_where(row, findings)}")
        self.sizes.put(_sizes(findings))
        self.advice.enabled = self.remarks.enabled = is_assessed or row.nodule is None
        if row.brief and row.status != REJECTED:
            advice = row.brief.advice or _("Choose the indication, below, for Lung-RADS or the Fleischner advice.")
            self.advice.put(advice, is_caution=bool(self._needs) and "indication" not in self._needs)
            self.remarks.put(row.brief.remarks)
        prediction = risk.prediction if risk else None
        if row.candidate:
            self.prediction.put(
                _standing(row.status).format(score=f"{row.candidate.score:.2f}"),
                tip=_("The score, from 0 to 1, is how much it looks like a nodule. It says nothing of malignancy."),
            )
        elif prediction:
            self.prediction.put(_in_brief(prediction), tip=_in_full(prediction))
        elif risk:
            self.prediction.put(risk.problem, is_caution=True)
        self.caution.put("\n".join([*findings.cautions, *(prediction.cautions if prediction else ())]), is_caution=True)

    def _advice_clicked(self) -> None:
        if self._needs:
            self._ask_for(self._needs[0])
        else:
            self._open_tab("rules")


def _what_and_where(row: Row, findings: Findings) -> str:
    side = {"left": _("left lung"), "right": _("right lung")}.get(findings["side"])
    image = "" if findings["image_number"] is None else _("image {n}").format(n=findings["image_number"])
    return ", ".join(filter(None, [findings["type"], LOBES.get(str(row.brief and row.brief.lobe), side), image]))


def _sizes(findings: Findings) -> str:
    plane = "" if findings["long_axis_plane"] == "axial" else f" {findings['long_axis_plane']}"
    parts = [findings.size + plane, _("mean {size}").format(size=findings.display("mean_diameter_mm"))]
    if findings["type"] == PART_SOLID:
        parts.append(_("solid part {size}").format(size=findings.display("solid_long_axis_mm")))
    return ", ".join([*parts, findings.display("volume_mm3"), findings.display("mean_hu")])


def _standing(status: str) -> str:
    if status == UNDECIDED:
        return _("Found with a score of {score}. It is reported only if you accept it.")
    return _("Rejected. Accept takes that back.") if status == REJECTED else ""


def _in_brief(prediction: Prediction) -> str:
    if prediction.probability is None:
        return f"{prediction.label}: {prediction.missing}"
    reasons = (f"{'▲' if one.log_odds > 0 else '▼'} {one.words}" for one in prediction.reasons[:REASONS_SHOWN])
    return " ".join([f"{prediction.label} {prediction.display}", *reasons])


def _in_full(prediction: Prediction) -> str:
    lines = [f"{prediction.label} {prediction.display}, {prediction.verdict}.", prediction.meaning]
    lines += [
        f"{'▲' if one.log_odds > 0 else '▼'} {one.words} ({'; '.join(one.features)})" for one in prediction.reasons
    ]
    return "\n".join(lines)
