import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, the shared packages are one folder up. Installed, they are beside this file.
if (checkout := Path(__file__).parents[1]).joinpath("LungWorkupLib").is_dir():
    sys.path.append(str(checkout))

from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.panel import BoneMetSegPanel
from lungworkup.schema.measurements import DISCLAIMER
from LungWorkupLib import self_test
from LungWorkupLib.sample_data import load_sample
from LungWorkupLib.widgets.panel_widget import PanelWidget

__all__ = ["BoneMetSeg", "BoneMetSegLogic", "BoneMetSegTest", "BoneMetSegWidget"]

IN_THE_SPINE = (0, 62, 0)


class BoneMetSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "BoneMetSeg"
        parent.categories = ["LungWorkup"]
        parent.dependencies = ["Markups", "Segmentations", "Models"]
        parent.contributors = ["The LungWorkup contributors"]
        purpose = _("Find, outline and review bone lesions in a CT.")
        parent.helpText = f"{purpose} {DISCLAIMER}"


class BoneMetSegWidget(PanelWidget):
    panel_class = BoneMetSegPanel


class BoneMetSegTest(self_test.SelfTest):
    def test_a_hole_in_the_spine_is_lytic_and_counted(self) -> None:
        volume, logic = load_sample(), BoneMetSegLogic()
        outlines = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Outlines")
        self_test.add_ball(volume, outlines, IN_THE_SPINE, radius_mm=6)
        (lesion,) = logic.adopt(volume, outlines)
        slicer.mrmlScene.RemoveNode(outlines)
        self.expect("The lesion's type", lesion["type"], "lytic")
        self.expect("The total volume", logic.totals(volume)[-1].volume_mm3, 905, within=90)
        self.delayDisplay("Test passed")
