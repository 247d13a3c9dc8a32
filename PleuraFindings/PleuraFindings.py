import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, the shared packages are one folder up. Installed, they are beside this file.
if (checkout := Path(__file__).parents[1]).joinpath("LungWorkupLib").is_dir():
    sys.path.append(str(checkout))

from lungworkup.schema.demo import SOLID_AT
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib import self_test
from LungWorkupLib.sample_data import load_sample
from LungWorkupLib.widgets.panel_widget import PanelWidget
from PleuraFindingsLib.logic import PleuraFindingsLogic
from PleuraFindingsLib.panel import PleuraFindingsPanel

__all__ = ["PleuraFindings", "PleuraFindingsLogic", "PleuraFindingsTest", "PleuraFindingsWidget"]

ON_THE_WALL = (119, 0, 0)


class PleuraFindings(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "PleuraFindings"
        parent.categories = ["LungWorkup"]
        parent.dependencies = ["Markups", "Segmentations", "Models"]
        parent.contributors = ["The LungWorkup contributors"]
        parent.helpText = _("Measure a lung nodule's relation to the pleura, and correct it.") + " " + DISCLAIMER


class PleuraFindingsWidget(PanelWidget):
    panel_class = PleuraFindingsPanel


class PleuraFindingsTest(self_test.SelfTest):
    def test_a_nodule_on_the_chest_wall_is_attached(self) -> None:
        volume, logic = load_sample(), PleuraFindingsLogic()
        outlines = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Outlines")
        for centre in (SOLID_AT, ON_THE_WALL):
            self_test.add_ball(volume, outlines, centre, radius_mm=6)
        logic.adopt(volume, outlines)
        slicer.mrmlScene.RemoveNode(outlines)
        relations = [nodule["pleural_relation"] for nodule in logic.nodules(volume)]
        self.expect("The list of relations", relations, ["none", "attached"])
        self.delayDisplay("Test passed")
