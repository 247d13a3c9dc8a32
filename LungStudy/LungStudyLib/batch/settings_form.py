"""What a batch measures, as rows of its tab."""

from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from LungStudyLib.choices import File
from lungworkup.schema.batch import Settings
from lungworkup.schema.measurements import SOLID_THRESHOLD_RANGE_HU
from lungworkup.schema.radiomics import NODULE, SHELL, SHELL_RANGE_MM, SOLID_PART
from LungWorkupLib import application
from LungWorkupLib.widgets.form_fields import ANY_FILE, MODELS
from LungWorkupLib.widgets.section import side_by_side


class SettingsForm:
    def __init__(self, rows: Any) -> None:
        self.predictions, self.radiomics, self.bone = (
            qt.QCheckBox(text) for text in (_("Predictions"), _("Radiomics"), _("Bone lesions"))
        )
        self.models, self.choose_models = qt.QLineEdit(), qt.QPushButton(_("Files…"))
        self.models.placeholderText, self.models.clearButtonEnabled = _("The bundled ones"), True
        self.cancer = qt.QCheckBox(_("The nodules are known or presumed cancers"))
        self.threshold, self.shell = qt.QDoubleSpinBox(), qt.QDoubleSpinBox()
        self.threshold.setRange(*SOLID_THRESHOLD_RANGE_HU)
        self.threshold.suffix, self.threshold.singleStep, self.threshold.decimals = " HU", 10, 1
        self.shell.setRange(*SHELL_RANGE_MM)
        self.shell.suffix = " mm"
        titles = {NODULE: _("Nodule"), SOLID_PART: _("Solid part"), SHELL: _("Shell")}
        self.regions = {region: qt.QCheckBox(title) for region, title in titles.items()}
        self.params = File(_("A PyRadiomics parameter file. Empty: the usual features."), ANY_FILE, _("a file"))
        self._order: list[str] = []

        self.further = ctk.ctkCollapsibleButton()
        self.further.text = _("Settings")
        further = qt.QFormLayout(self.further)
        further.addRow(_("Models:"), side_by_side(self.models, self.choose_models))
        further.addRow(_("Solid from:"), self.threshold)
        further.addRow(_("Radiomics of:"), side_by_side(*self.regions.values(), self.shell))
        further.addRow(_("Radiomics file:"), self.params.widget)
        further.addRow(self.cancer)
        rows.addRow(_("Add:"), side_by_side(self.predictions, self.radiomics, self.bone))
        rows.addRow(self.further)
        self.further.collapsed = True

        self.choose_models.clicked.connect(lambda: self._ask_for_models())
        self.radiomics.connect("toggled(bool)", lambda _on: self._enable())
        in_use = map(application.setting, (application.MODEL_SETTING, application.DETECTOR_SETTING))
        self.show(Settings(models=list(filter(None, in_use))))

    @property
    def chosen(self) -> Settings:
        # In an earlier batch's order, since other settings would have every case measured again.
        regions = [region for region in dict.fromkeys([*self._order, *self.regions]) if self.regions[region].checked]
        return Settings(
            models=[path.strip() for path in self.models.text.split(";") if path.strip()],
            predictions=self.predictions.checked,
            solid_threshold_hu=self.threshold.value,
            cancer=self.cancer.checked,
            regions=(regions or [NODULE]) if self.radiomics.checked else [],
            params=next(iter(self.params.chosen), None) if self.radiomics.checked else None,
            shell_mm=self.shell.value,
            bone=self.bone.checked,
        )

    def show(self, settings: Settings) -> None:
        self.models.text, self.params.widget.currentPath = "; ".join(settings.models), settings.params or ""
        self.predictions.checked, self.bone.checked = settings.predictions, settings.bone
        self.radiomics.checked, self.cancer.checked = bool(settings.regions), settings.cancer
        self.threshold.value, self.shell.value = settings.solid_threshold_hu, settings.shell_mm
        self._order = settings.regions
        for region, box in self.regions.items():
            box.checked = region in (settings.regions or [NODULE])
        self._enable()

    def _enable(self) -> None:
        for widget in (*self.regions.values(), self.shell, self.params.widget):
            widget.enabled = self.radiomics.checked

    def _ask_for_models(self) -> None:
        if files := qt.QFileDialog.getOpenFileNames(self.models, _("Your own models"), "", MODELS):
            self.models.text = "; ".join(files)
