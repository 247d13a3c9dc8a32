"""The subsolid reference plot's scenario, which runs inside Slicer."""

import sys

import qt
import slicer
from driver import adopt, open_panel, open_section, pause, settle


def picture(section):
    pause(0.1)
    image = section.plot.grab().toImage()
    return [image.pixel(x, y) for y in range(0, image.height(), 3) for x in range(image.width())]


def the_reference_plot_shows_for_subsolid_nodules_only(ct, out):
    slicer.util.loadVolume(ct)
    panel = open_panel()
    open_section(panel, "risk")
    section = panel.sections["subsolid"]
    assert section.widget.isHidden()
    adopt(panel, out / "mask.seg.nrrd")
    pictures = []
    for row, kind in enumerate(("solid", "ground-glass", "part-solid")):
        panel.ui.noduleTable.selectRow(row)
        settle(panel)
        assert section.nodule["type"] == kind
        assert section.widget.isHidden() == (kind == "solid")
        if kind != "solid":
            names = ("long_axis_mm", "solid_long_axis_mm", "ctr", "mean_hu")
            assert section.plot.values == {name: section.nodule[name] for name in names}
            pictures.append(picture(section))
            section.widget.grab().save(str(out / f"{kind}.png"))
    assert pictures[0] != pictures[1]
    assert {qt.QColor(colour).rgb() for colour in ("#56b4e9", "#e69f00")} <= set(pictures[1])
    assert "resected adenocarcinomas" in section.caption.text
    assert not {"matplotlib", "sklearn"} & sys.modules.keys()
    slicer.mrmlScene.Clear()
    settle(panel)
    assert section.widget.isHidden()
