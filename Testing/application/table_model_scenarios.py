"""An invasiveness model in the section of predictions, worked inside Slicer."""

import slicer
from clinical_scenarios import choose, picture, type_into
from driver import adopt, open_panel, settle


def a_table_model_follows_the_patients_facts(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    adopt(panel, out / "case" / "nodules.seg.nrrd")
    risk, rules = panel.sections["risk"], panel.sections["rules"]
    risk.use_model(out / "invasiveness.safetensors")
    settle(panel)
    assert "This model also needs: Age; Sex." in risk.view.headline.text
    assert "does not use" not in risk.boxes["spiculation"].toolTip
    width = risk.widget.parent().minimumSizeHint.width()
    rules.widget.collapsed = False
    choose(panel, rules.patient.fields["sex"], "female")
    shown = []
    for age in ("45", "75"):
        type_into(panel, rules.patient.fields["age"], age)
        shown.append(risk.view.headline.text)
    picture(risk, out / "panel.png")
    assert "below the threshold" in shown[0]
    assert "at or above the threshold" in shown[1]
    assert not risk.view.cautions.text
    assert not risk.attention_box.enabled
    assert risk.widget.parent().minimumSizeHint.width() <= width
