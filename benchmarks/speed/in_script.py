"""Each feature from a Slicer script. The steps share a scene and a worker, as a user's script does."""

from itertools import count

import slicer

from benchmarks.speed.timing import DAYS, Case, Watch
from BoneMetSegLib.logic import BoneMetSegLogic
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node
from NoduleRiskLib.clinical_logic import ClinicalLogic
from NoduleRiskLib.search_logic import SearchLogic
from PleuraFindingsLib.logic import PleuraFindingsLogic


class ScriptSteps:
    def __init__(self, case: Case, volume: Node) -> None:
        self.case, self.volume, self.store, self.logic = case, volume, PleuraStore(volume), ClinicalLogic()
        self._thresholds = count(SOLID_THRESHOLD_HU, -0.01)
        self._prior: Node | None = None

    def read(self, watch: Watch) -> None:
        """Slicer has read the files, so this is handing the scan to the worker, which gets ready."""
        self.volume.GetImageData().Modified()
        with watch:
            self.logic.worker.wait(self.logic.start_preparing(self.volume))

    def measurements(self, watch: Watch) -> None:
        self.start_over()
        with watch:
            self.logic.outline_at(self.volume, self.case.ras)

    def prediction(self, watch: Watch) -> None:
        self.start_over()
        with watch:
            risk = self.logic.risk(self.volume, self.logic.outline_at(self.volume, self.case.ras).segment_id)
        assert risk.prediction

    def pleura(self, watch: Watch) -> None:
        self.start_over()
        self.outline_once()
        with watch:
            (nodule,) = PleuraFindingsLogic().nodules(self.volume)
        assert nodule.pleura

    def radiomics(self, watch: Watch) -> None:
        self.outline_once()
        with watch:
            self.logic.radiomics(self.volume)

    def report(self, watch: Watch, dicom: bool = False) -> None:
        self.outline_once()
        with watch:
            self.logic.export(self.volume, self.case.out, dicom=dicom)

    def dicom(self, watch: Watch) -> None:
        self.report(watch, dicom=True)

    def search(self, watch: Watch) -> None:
        self.start_over()
        with watch:
            assert SearchLogic(self.logic).find(self.volume)

    def follow_up(self, watch: Watch) -> None:
        prior = self.prior_without_nodules()
        with watch:
            ((link, _),) = self.logic.compare(self.volume, prior, DAYS).changes
        assert link.prior

    def bone(self, watch: Watch) -> None:
        with watch:
            BoneMetSegLogic().search(self.volume)

    def start_over(self) -> None:
        """With a solid threshold that differs by a hair, or the worker would remember the pleural findings."""
        _remove_nodules(self.store)
        self.store.solid_threshold_hu = next(self._thresholds)

    def outline_once(self) -> None:
        if not self.store.ids:
            self.logic.outline_at(self.volume, self.case.ras)

    def prior_without_nodules(self) -> Node:
        self._prior = self._prior or slicer.util.loadVolume(str(self.case.prior), {"show": False})
        self.store.follow_up.forget()
        _remove_nodules(NoduleStore(self._prior))
        self.outline_once()
        return self._prior


def _remove_nodules(store: NoduleStore) -> None:
    for segment_id in store.ids:
        store.remove(segment_id)
