"""Says when a volume's nodules may have changed, once for each burst of scene events."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.util import VTKObservationMixin
from vtkmodules.vtkCommonCore import vtkCommand

from LungWorkupLib.pleura_store import PleuraStore
from LungWorkupLib.scene.drawings import CALIPER, TRACE, drawings
from LungWorkupLib.scene.scene_scan import Node

SETTLE_MS = 60
SEGMENT_EVENTS = ("SourceRepresentationModified", "SegmentAdded", "SegmentRemoved", "SegmentModified")


class StoreWatcher(VTKObservationMixin):
    def __init__(self, parent: Any, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._on_change = on_change
        self._nodes: list[Node] = []
        self._timer = qt.QTimer(parent)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._settled)
        for event in (slicer.mrmlScene.NodeAddedEvent, slicer.mrmlScene.NodeRemovedEvent):
            self.addObserver(slicer.mrmlScene, event, self.touch)

    @property
    def is_pending(self) -> bool:
        return bool(self._timer.active)

    def touch(self, *_: object) -> None:
        self._timer.start(SETTLE_MS)

    def watch(self, store: PleuraStore | None) -> None:
        nodes = [store.scan.volume, store.segmentation, store.lobes, store.fissure_points] if store else []
        if store and store.segmentation:
            nodes += drawings(store.segmentation, TRACE) + drawings(store.segmentation, CALIPER)
        if store and (prior := store.follow_up.prior) and prior.segmentation:
            nodes += drawings(prior.segmentation, CALIPER)
        self.watch_nodes(nodes)

    def watch_nodes(self, nodes: list[Node]) -> None:
        if nodes == self._nodes:
            return
        self.removeObservers(self._node_changed)
        self._nodes = nodes
        for node in filter(None, nodes):
            if node.IsA("vtkMRMLSegmentationNode"):
                events = [getattr(slicer.vtkSegmentation, name) for name in SEGMENT_EVENTS]
            elif node.IsA("vtkMRMLMarkupsNode"):
                events = [
                    node.PointModifiedEvent,
                    node.PointAddedEvent,
                    node.PointRemovedEvent,
                    node.PointEndInteractionEvent,
                ]
            else:
                events = [node.ImageDataModifiedEvent]
            for event in (vtkCommand.ModifiedEvent, node.TransformModifiedEvent, *events):
                self.addObserver(node, event, self._node_changed)

    def close(self) -> None:
        self._timer.stop()
        self.removeObservers()

    def _node_changed(self, *_: object) -> None:
        self.touch()

    def _settled(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            self.touch()
        else:
            self._on_change()
