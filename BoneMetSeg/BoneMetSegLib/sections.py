"""The collapsible parts of the panel."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer

from BoneMetSegLib.store import LesionStore, SceneLesion
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.reader_study.section import ReaderStudySection
from LungWorkupLib.widgets.outline_editor import OutlineEditor
from LungWorkupLib.widgets.section import Section, side_by_side
from LungWorkupLib.widgets.table_picker import MODELS, path_box, path_in, typed_path
from LungWorkupLib.widgets.training_section import TrainingSection

if TYPE_CHECKING:
    from BoneMetSegLib.panel import BoneMetSegPanel

MODEL_SETTING, TRAINING_SET_SETTING = "LungWorkup/BoneModel", "LungWorkup/BoneTrainingSet"
AS_NEGATIVE = "No lesion is accepted. Add this scan as one that has none?"


class BoneSection(Section):
    def __init__(self, panel: "BoneMetSegPanel") -> None:
        super().__init__(panel.activity)
        self.panel = panel

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        """The scene or the selection has changed."""


class CorrectionSection(BoneSection):
    title = "Correct the outline"

    def __init__(self, panel: "BoneMetSegPanel") -> None:
        super().__init__(panel)
        self.editor = OutlineEditor(self.widget)
        self.editor.widget.connect("currentSegmentIDChanged(QString)", panel.select)
        self.widget.connect("contentsCollapsed(bool)", panel.refresh)

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        self.editor.widget.enabled = lesion is not None
        if store and lesion and not self.widget.collapsed:
            self.editor.widget.blockSignals(True)
            self.editor.edit(store.scan.volume, store.node(), store.ids)
            self.editor.select(lesion.segment_id)
            self.editor.widget.blockSignals(False)
        else:
            self.editor.close()

    def put_tools_away(self) -> None:
        self.editor.close()


class SegmentationsSection(BoneSection):
    title = "Use a segmentation"

    def __init__(self, panel: "BoneMetSegPanel") -> None:
        super().__init__(panel)
        self.skeleton = _segmentation_box("Its segments' names give the sites, as TotalSegmentator's do.")
        self.source = _segmentation_box("Your own outlines, or the lesions.seg.nrrd of a run at the command line.")
        self.adopt_button = qt.QPushButton("Add to the list")
        self.form.addRow("Skeleton:", self.skeleton)
        self.form.addRow("Lesions:", side_by_side(self.source, self.adopt_button))
        self.skeleton.connect("currentNodeChanged(vtkMRMLNode*)", self.slot(self._use_skeleton))
        self.adopt_button.clicked.connect(panel.working(self._adopt))

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        self.skeleton.enabled = self.adopt_button.enabled = store is not None
        self.skeleton.blockSignals(True)
        self.skeleton.setCurrentNode(store and store.skeleton)
        self.skeleton.blockSignals(False)

    def _use_skeleton(self) -> None:
        self.panel.refresh()
        if (store := self.panel.store) and store.skeleton is not self.skeleton.currentNode():
            store.skeleton = self.skeleton.currentNode()

    def _adopt(self, store: LesionStore) -> None:
        if (source := self.source.currentNode()) is None:
            raise InputError("Choose a segmentation to take lesions from.")

        def added(outcome: tuple[list[str], list[str]]) -> None:
            segment_ids, left_out = outcome
            self.activity.say(f"Left out, for overlapping a reviewed finding: {', '.join(left_out)}." * bool(left_out))
            self.panel.go_to(next(iter(segment_ids), None))

        self.activity.watch(self.panel.logic.start_adopt(store.scan.volume, source), added)


class TrainingSetSection(BoneSection):
    title = "Training set"

    def __init__(self, panel: "BoneMetSegPanel") -> None:
        super().__init__(panel)
        self.folder = path_box(f"It gets the scan, the accepted outlines and a row in {bone.COHORT_FILE}.")
        self.folder.currentPath = application.setting(TRAINING_SET_SETTING)
        self.patient = qt.QLineEdit()
        self.patient.placeholderText = "A code, if this patient has other scans in the set"
        self.add_button = qt.QPushButton("Add to training set")
        self.form.addRow("Folder:", self.folder)
        self.form.addRow("Patient:", self.patient)
        self.form.addRow(self.add_button)
        self.add_button.clicked.connect(panel.working(self._add))
        # The code must not stay for the next patient's scan.
        panel.ui.volumeSelector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _: self.patient.clear())

    def _add(self, store: LesionStore) -> None:
        folder = path_in(self.folder, "a folder for the training set")
        is_negative = all(store.lesion(segment_id)["status"] == bone.REJECTED for segment_id in store.ids)
        if is_negative and not slicer.util.confirmOkCancelDisplay(AS_NEGATIVE):
            return
        application.set_setting(TRAINING_SET_SETTING, str(folder))
        table = folder / bone.COHORT_FILE
        self.activity.watch(
            self.panel.logic.start_add_to_training_set(store.scan.volume, folder, self.patient.text),
            lambda added: self.activity.say(f"Saved as {added[0]}. Cases in {table}: {added[1]}."),
        )


class ModelSection(BoneSection):
    title = "Model"

    def __init__(self, panel: "BoneMetSegPanel") -> None:
        super().__init__(panel)
        self.note = bone.SYNTHETIC_NOTE
        self.path = path_box("A bone.safetensors that you have trained. Leave it empty for the bundled model.", MODELS)
        self.threshold = qt.QDoubleSpinBox()
        self.threshold.setRange(0, 0.95)
        self.threshold.singleStep, self.threshold.specialValueText = 0.05, "The model's own"
        self.threshold.toolTip = "For the next search. A lower one lists more lesions, and more false candidates."
        self.form.addRow("File:", self.path)
        self.form.addRow("Lowest score:", self.threshold)
        self.path.connect("currentPathChanged(QString)", self.slot(self._chosen))
        self.path.currentPath = application.setting(MODEL_SETTING)

    def _chosen(self) -> None:
        path = self.panel.logic.model = self.path.currentPath.strip() and str(typed_path(self.path))
        application.set_setting(MODEL_SETTING, path)
        self.note = bone.NOT_EXCLUDED if path else bone.SYNTHETIC_NOTE
        self.panel.refresh()

        def described(note: str) -> None:
            if path == self.panel.logic.model:
                self.note = note
                self.panel.refresh()

        if Path(path).is_file() and not application.packages_are_missing():
            self.activity.watch(self.panel.logic.start_describing_model(), described)


class BoneTraining(TrainingSection):
    kinds = ("bone", "evaluate")

    def __init__(self, models: ModelSection) -> None:
        super().__init__(models.activity)
        self._models = models

    def use_model(self, kind: str, path: Path) -> None:
        self._models.path.currentPath = str(path)


class BoneReaderStudy(ReaderStudySection):
    task = "lesions"


def _segmentation_box(tip: str) -> Any:
    box = slicer.qMRMLNodeComboBox()
    box.nodeTypes, box.toolTip = ["vtkMRMLSegmentationNode"], tip
    box.noneEnabled, box.addEnabled, box.removeEnabled, box.selectNodeUponCreation = True, False, False, False
    box.setMRMLScene(slicer.mrmlScene)
    return box
