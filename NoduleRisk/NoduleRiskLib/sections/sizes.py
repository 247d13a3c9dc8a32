"""Every measurement of the selected finding."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import CTRV_THRESHOLDS_HU, GROUPS, MEASUREMENTS, ctrv_name, vsc_name
from LungWorkupLib.widgets.activity_bar import ActivityBar
from LungWorkupLib.widgets.section import Section
from LungWorkupLib.widgets.tables import MeasurementTabs


class SizesSection(Section):
    title, starts_open = _("Sizes"), True

    def __init__(self, activity: ActivityBar, on_click: Callable[[str], None]) -> None:
        super().__init__(activity)
        self.form.addRow(tabs := qt.QTabWidget())
        self.measurements = MeasurementTabs(tabs, on_click)
        for title, group in GROUPS.items():
            if title == "Thresholds":
                rows = {
                    f"−{-hu} HU": [MEASUREMENTS[vsc_name(hu)], MEASUREMENTS[ctrv_name(hu)]] for hu in CTRV_THRESHOLDS_HU
                }
                self.measurements.add_table(title, [_("From"), "VSC", "CTRV"], rows)
            else:
                self.measurements.add_list(title, group)
