"""The solid threshold of the chosen CT, and the models and Python that Slicer's settings keep."""

import qt
from slicer.i18n import tr as _

from lungworkup.schema.measurements import SOLID_THRESHOLD_RANGE_HU
from LungWorkupLib import application
from LungWorkupLib.widgets.form_fields import ANY_FILE, MODELS, path_box
from LungWorkupLib.widgets.nodule_section import NoduleHost, NoduleSection
from NoduleRiskLib.search_logic import SearchLogic


class SettingsSection(NoduleSection):
    title = _("Settings")

    def __init__(self, host: NoduleHost, search: SearchLogic) -> None:
        super().__init__(host)
        self._search = search
        self.threshold = box = qt.QSpinBox()
        box.setRange(*SOLID_THRESHOLD_RANGE_HU)
        box.suffix, box.singleStep, box.keyboardTracking, box.enabled = " HU", 10, False, False
        box.toolTip = _("For this CT. Solid parts that you have edited stay as they are.")
        self.segmenter_path = path_box(_("A model from 'lungworkup train segmenter'. Empty: the bundled one."), MODELS)
        self.detector_path = path_box(_("A model from 'lungworkup train detector'. Empty: the bundled one."), MODELS)
        self.python_path = path_box(
            _("One that has LungWorkup's packages, such as with CUDA. Empty: Slicer's."), ANY_FILE
        )
        self.form.addRow(_("Solid from:"), box)
        self.form.addRow(_("Segmenter:"), self.segmenter_path)
        self.form.addRow(_("Detector:"), self.detector_path)
        self.form.addRow(_("Python:"), self.python_path)
        self.read_settings()

        box.connect("valueChanged(int)", self.slot(self._set_threshold))
        self.segmenter_path.connect("currentPathChanged(QString)", self._set_segmenter)
        self.detector_path.connect("currentPathChanged(QString)", self._set_detector)
        self.python_path.connect("currentPathChanged(QString)", self._set_python)

    def read_settings(self) -> None:
        """Take up Slicer's settings, where LungStudy puts a model that the user has trained."""
        self.segmenter_path.currentPath = self._search.logic.model = application.setting(application.MODEL_SETTING)
        self.detector_path.currentPath = self._search.detector = application.setting(application.DETECTOR_SETTING)
        self.python_path.currentPath = application.setting(application.PYTHON_SETTING)

    def update(self) -> None:
        self.threshold.enabled = self.store is not None
        if self.store:
            self.threshold.value = round(self.store.solid_threshold_hu)

    def _set_threshold(self) -> None:
        if self.store and self.threshold.value != round(self.store.solid_threshold_hu):
            self.store.solid_threshold_hu = self.threshold.value
            self.host.refresh()

    def _set_segmenter(self, path: str) -> None:
        application.set_setting(application.MODEL_SETTING, path)
        self._search.logic.model = path

    def _set_detector(self, path: str) -> None:
        application.set_setting(application.DETECTOR_SETTING, path)
        self._search.detector = path

    def _set_python(self, path: str) -> None:
        application.set_setting(application.PYTHON_SETTING, path)
        self._search.logic.worker.stop()
