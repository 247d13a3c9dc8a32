import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, the shared packages are one folder up. Installed, they are beside this file.
if (checkout := Path(__file__).parents[1]).joinpath("LungWorkupLib").is_dir():
    sys.path.append(str(checkout))

from lungworkup.schema.demo import CLICKS
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib import self_test
from LungWorkupLib.sample_data import load_sample, register_sample
from LungWorkupLib.widgets.panel_widget import PanelWidget
from NoduleRiskLib.logic import NoduleRiskLogic
from NoduleRiskLib.panel import NoduleRiskPanel

__all__ = ["NoduleRisk", "NoduleRiskLogic", "NoduleRiskTest", "NoduleRiskWidget"]


class NoduleRisk(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("NoduleRisk")
        parent.categories = [translate("qSlicerAbstractCoreModule", "LungWorkup")]
        parent.dependencies = ["Markups", "Segmentations", "SegmentEditor"]
        parent.contributors = ["The LungWorkup contributors"]
        parent.helpText = f"{_('Find, measure and report the lung nodules of a chest CT.')} {DISCLAIMER}"
        parent.acknowledgementText = _("The segmenter was trained on LIDC-IDRI (Armato et al., CC BY 3.0).")
        slicer.app.connect("startupCompleted()", register_sample)


class NoduleRiskWidget(PanelWidget):
    panel_class = NoduleRiskPanel


class NoduleRiskTest(self_test.SelfTest):
    def test_clicks_give_each_nodules_type_and_size(self) -> None:
        volume, logic = load_sample(), NoduleRiskLogic()
        for point, kind, long_axis_mm in zip(
            CLICKS, ("solid", "part-solid", "ground-glass"), (14, 21, 13), strict=True
        ):
            nodule = logic.outline_at(volume, self_test.ras(point))
            self.expect("The type", nodule["type"], kind)
            self.expect("The long axis", nodule["long_axis_mm"], long_axis_mm, within=1.5)
        self.expect("The number of nodules", len(logic.nodules(volume)), len(CLICKS))
        self.delayDisplay("Test passed")
