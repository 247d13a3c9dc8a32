"""An invasiveness model in the section of predictions, worked inside Slicer."""

import slicer
from driver import adopt, choose, open_panel, open_section, screenshot, settle, type_into


def a_table_model_follows_the_patients_facts(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    adopt(panel, out / "case" / "nodules.seg.nrrd")
    risk, width = open_section(panel, "risk"), panel.widget.minimumSizeHint.width()
    risk.use_model(out / "invasiveness.safetensors")
    settle(panel)
    assert "This model also needs: Age; Sex." in risk.view.headline.text
    assert "does not use" not in risk.boxes["spiculation"].toolTip
    choose(panel, risk.facts.form.fields["sex"], "female")
    shown = []
    for age in ("45", "75"):
        type_into(panel, risk.facts.form.fields["age"], age)
        shown.append(risk.view.headline.text)
    screenshot(out / "panel.png")
    assert "below the threshold" in shown[0]
    assert "at or above the threshold" in shown[1]
    assert not risk.view.cautions.text
    assert "older age" in panel.card.prediction.whole
    assert not risk.attention_box.enabled
    assert panel.widget.minimumSizeHint.width() <= width
