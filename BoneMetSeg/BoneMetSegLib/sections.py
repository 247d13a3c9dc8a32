"""The panel's tabs, but for that of the selected lesion."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from BoneMetSegLib.logic import BoneMetSegLogic
from BoneMetSegLib.tables import TotalsTable
from lungworkup.schema import bone
from lungworkup.schema.errors import InputError
from LungWorkupLib import application
from LungWorkupLib.scene.lesion_store import LesionStore, SceneLesion
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.widgets.form_fields import MODELS, path_box, path_in, typed_path
from LungWorkupLib.widgets.outline_editor import OutlineEditor
from LungWorkupLib.widgets.section import Host, Section, segmentation_box, side_by_side

TRAINING_SET_SETTING = "LungWorkup/BoneTrainingSet"
AS_NEGATIVE = _("No lesion is accepted. Add this scan as one that has none?")


class BoneSection(Section):
    def __init__(self, host: Host) -> None:
        super().__init__(host.activity)
        self.host = host

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        """Follow a change of the scene or the selection."""


class PaintSection(BoneSection):
    title = _("Paint")

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.editor = OutlineEditor(self.page, host.select)
        self.widget.connect("contentsCollapsed(bool)", host.refresh)

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        self.editor.widget.enabled = lesion is not None
        if store and lesion and self.is_open:
            self.editor.edit(store, lesion.segment_id)
        else:
            self.editor.close()

    def put_tools_away(self) -> None:
        self.editor.close()


class TotalsSection(BoneSection):
    title = _("Totals")

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.table = TotalsTable()
        self.form.addRow(self.table.widget)

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        self.table.show(store.totals() if store else [])


class SegmentationsSection(BoneSection):
    title = _("Import")

    def __init__(self, host: Host, logic: BoneMetSegLogic) -> None:
        super().__init__(host)
        self._logic = logic
        self._store: LesionStore | None = None
        self.skeleton = segmentation_box(
            _("Its segments give the sites: named bones, or TotalSegmentator's label map.")
        )
        self.source = segmentation_box(_("Your own outlines, or the lesions.seg.nrrd of a run at the command line."))
        self.adopt_button = qt.QPushButton(_("Add to the list"))
        self.form.addRow(_("Skeleton:"), self.skeleton)
        self.form.addRow(_("Lesions:"), side_by_side(self.source, self.adopt_button))
        self.skeleton.connect("currentNodeChanged(vtkMRMLNode*)", self.slot(self._use_skeleton))
        self.adopt_button.clicked.connect(host.working(self._adopt))

    def show_lesion(self, store: LesionStore | None, lesion: SceneLesion | None) -> None:
        self._store = store
        self.skeleton.enabled = self.adopt_button.enabled = store is not None
        self.skeleton.blockSignals(True)
        self.skeleton.setCurrentNode(store and store.skeleton)
        self.skeleton.blockSignals(False)

    def _use_skeleton(self) -> None:
        self.host.refresh()
        if (store := self._store) and store.skeleton is not self.skeleton.currentNode():
            store.skeleton = self.skeleton.currentNode()

    def _adopt(self, volume: Node) -> None:
        if (source := self.source.currentNode()) is None:
            raise InputError(_("Choose a segmentation to take lesions from."))

        def added(outcome: tuple[list[str], list[str]]) -> None:
            segment_ids, left_out = outcome
            if left_out:
                self.activity.say(
                    _("Left out, for overlapping a reviewed finding: {names}.").format(names=", ".join(left_out))
                )
            self.host.select(next(iter(segment_ids), None))

        self.activity.watch(self._logic.start_adopt(volume, source), self.host.unless_left(added))


class TrainingSetSection(BoneSection):
    title = _("Training set")

    def __init__(self, host: Host, logic: BoneMetSegLogic) -> None:
        super().__init__(host)
        self._logic = logic
        self.folder = path_box(_("It gets the scan, the accepted outlines and a row in its table."))
        self.folder.currentPath = application.setting(TRAINING_SET_SETTING)
        self.patient = qt.QLineEdit()
        self.patient.placeholderText = _("A code, if this patient has other scans in the set")
        self.add_button = qt.QPushButton(_("Add to training set"))
        self.form.addRow(_("Folder:"), self.folder)
        self.form.addRow(_("Patient:"), self.patient)
        self.form.addRow(self.add_button)
        self.add_button.clicked.connect(host.working(self._add))

    def put_tools_away(self) -> None:
        # The code must not stay for the next patient's scan.
        self.patient.clear()

    def _add(self, volume: Node) -> None:
        store = LesionStore(volume)
        folder = path_in(self.folder, _("a folder for the training set"))
        is_negative = all(store.lesion(segment_id)["status"] == bone.REJECTED for segment_id in store.ids)
        if is_negative and not slicer.util.confirmOkCancelDisplay(AS_NEGATIVE):
            return
        application.set_setting(TRAINING_SET_SETTING, str(folder))
        table, saved = folder / bone.COHORT_FILE, _("Saved as {case}. Cases in {table}: {count}.")
        self.activity.watch(
            self._logic.start_add_to_training_set(store.scan.volume, folder, self.patient.text),
            lambda added: self.activity.say(saved.format(case=added[0], table=table, count=added[1])),
        )


class ModelSection(BoneSection):
    title = _("Model")

    def __init__(self, host: Host, logic: BoneMetSegLogic) -> None:
        super().__init__(host)
        self._logic = logic
        self.note = bone.SYNTHETIC_NOTE
        self.path = path_box(_("A bone.safetensors that you have trained. Empty: the bundled model."), MODELS)
        self.threshold = qt.QDoubleSpinBox()
        self.threshold.setRange(0, 0.95)
        self.threshold.singleStep, self.threshold.specialValueText = 0.05, _("The model's own")
        self.threshold.toolTip = _("For the next search. A lower one lists more lesions, and more false candidates.")
        self.form.addRow(_("File:"), self.path)
        self.form.addRow(_("Lowest score:"), self.threshold)
        self.path.connect("currentPathChanged(QString)", self.slot(self._chosen))

    def read_setting(self) -> None:
        """Follow the setting, which LungStudy also writes."""
        self.path.currentPath = application.setting(application.BONE_MODEL_SETTING)

    def _chosen(self) -> None:
        path = self._logic.model = self.path.currentPath.strip() and str(typed_path(self.path))
        application.set_setting(application.BONE_MODEL_SETTING, path)
        self.note = bone.NOT_EXCLUDED if path else bone.SYNTHETIC_NOTE
        self.host.refresh()

        def described(note: str) -> None:
            if path == self._logic.model:
                self.note = note
                self.host.refresh()

        if Path(path).is_file() and not application.packages_are_missing():
            self.activity.watch(self._logic.start_describing_model(), described)
