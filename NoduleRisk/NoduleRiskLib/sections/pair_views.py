"""The prior scan beside the red view, following it at the same place in the lung."""

from collections.abc import Sequence

import numpy as np
import qt
import slicer
from slicer.util import VTKObservationMixin
from vtkmodules.vtkCommonCore import vtkCommand

from lungworkup.schema.appearance import LUNG_LEVEL_HU, LUNG_WIDTH_HU
from LungWorkupLib.display import views
from LungWorkupLib.display.shown_scan import findings_of
from LungWorkupLib.scene.calipers import VIEW, draw_calipers, faces
from LungWorkupLib.scene.drawings import CALIPER, drawings, named_drawings, show_only
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.scene_scan import Node

LAYOUT_ID = 58_301
LAYOUT = f"""<layout type="horizontal">
<item><view class="vtkMRMLSliceNode" singletontag="{views.PRIOR_VIEW}">
<property name="orientation" action="default">Axial</property>
<property name="viewlabel" action="default">Prior</property>
<property name="viewcolor" action="default">#8c9bb0</property>
<property name="viewgroup" action="default">{LAYOUT_ID}</property>
</view></item>
<item><view class="vtkMRMLSliceNode" singletontag="Red"/></item>
</layout>"""
PRIOR_VIEW_ID, CURRENT_VIEW_ID = f"vtkMRMLSliceNode{views.PRIOR_VIEW}", "vtkMRMLSliceNodeRed"
NO_VIEW_ID, KEPT_APART = "LungWorkupNoView", "LungWorkup.KeptApart"


class PairViews(VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self._offset = np.zeros(3)
        self._layout_before: int | None = None
        self._is_following = False
        # At once, so that a scene that was saved in this layout can open in it.
        if manager := slicer.app.layoutManager():
            layouts = manager.layoutLogic().GetLayoutNode()
            if not layouts.IsLayoutDescription(LAYOUT_ID):
                layouts.AddLayoutDescription(LAYOUT_ID, LAYOUT)

    @property
    def is_open(self) -> bool:
        manager = slicer.app.layoutManager()
        return bool(manager and manager.layout == LAYOUT_ID)

    def open(self) -> None:
        if not self.is_open:
            self._layout_before = slicer.app.layoutManager().layout
            _set_layout(LAYOUT_ID)

    def close(self) -> None:
        self.removeObservers()
        if self.is_open:
            _set_layout(self._layout_before or slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    def show(self, prior: NoduleStore, current: NoduleStore, prior_at: Sequence[float], at: Sequence[float]) -> None:
        """Tie the views at two points that are the same place, each in its own scan. Scrolling then moves both."""
        self._offset = np.subtract(prior.scan.to_world(prior_at), current.scan.to_world(at))
        volume = prior.scan.volume
        volume.CreateDefaultDisplayNodes()
        if (display := volume.GetDisplayNode()).GetAutoWindowLevel() or not self.Observations:
            display.AutoWindowLevelOff()
            display.SetWindowLevel(LUNG_WIDTH_HU, LUNG_LEVEL_HU)
        composite = slicer.app.layoutManager().sliceWidget(views.PRIOR_VIEW).mrmlSliceCompositeNode()
        composite.SetDoPropagateVolumeSelection(False)
        composite.SetBackgroundVolumeID(volume.GetID())
        self.removeObservers()
        for view in map(slicer.mrmlScene.GetNodeByID, (PRIOR_VIEW_ID, CURRENT_VIEW_ID)):
            self.addObserver(view, vtkCommand.ModifiedEvent, self._follow)
        self._follow(view)

    def _follow(self, leader: Node, _event: object = None) -> None:
        if self._is_following:
            return
        is_prior = leader.GetID() == PRIOR_VIEW_ID
        follower = slicer.mrmlScene.GetNodeByID(CURRENT_VIEW_ID if is_prior else PRIOR_VIEW_ID)
        matrix = slicer.util.arrayFromVTKMatrix(leader.GetSliceToRAS())
        matrix[:3, 3] += -self._offset if is_prior else self._offset
        mm_per_pixel = leader.GetFieldOfView()[0] / leader.GetDimensions()[0]
        self._is_following = True
        try:
            slicer.util.updateVTKMatrixFromArray(follower.GetSliceToRAS(), matrix)
            follower.SetXYZOrigin(*leader.GetXYZOrigin())
            follower.SetFieldOfView(
                *np.multiply(follower.GetDimensions()[:2], mm_per_pixel), follower.GetFieldOfView()[2]
            )
            follower.UpdateMatrices()
        finally:
            self._is_following = False


def _set_layout(layout_id: int) -> None:
    """Change the layout and keep the panel's width, which Qt would give to the new views."""
    window = slicer.util.mainWindow()
    dock = slicer.util.findChild(window, "PanelDockWidget")
    width = dock.width
    slicer.app.layoutManager().setLayout(layout_id)
    window.resizeDocks([dock], [width], qt.Qt.Horizontal)


def keep_apart(current: NoduleStore, prior: NoduleStore | None) -> None:
    """Show a prior scan's outlines and lines only in its own view, and the chosen scan's in all the others."""
    if prior is None:
        show_everywhere(current)
        return
    everywhere = slicer.util.getNodesByClass(VIEW)
    for store in (prior, current):
        if (node := store.segmentation) is None:
            continue
        own = [view for view in everywhere if (view.GetID() == PRIOR_VIEW_ID) == (store is prior)]
        node.SetAttribute(KEPT_APART, "1")
        show_only(node, (CALIPER,))
        for other in set(findings_of(store.scan.volume)) - set(drawings(node, CALIPER)):
            _show_in(other, own)
        for segment_id in store.ids:
            findings = store.nodule(segment_id).findings
            for name, line in named_drawings(node, CALIPER, segment_id).items() if findings else ():
                _show_in(line, [view for view in own if findings and faces(view, findings.calipers[name].plane)])


def show_everywhere(store: NoduleStore) -> None:
    """Undo `keep_apart`, and leave alone any views that the user has chosen."""
    if (node := store.segmentation) and node.GetAttribute(KEPT_APART):
        node.RemoveAttribute(KEPT_APART)
        for each in findings_of(store.scan.volume):
            each.GetDisplayNode().RemoveAllViewNodeIDs()
        for segment_id in store.ids:
            draw_calipers(node, segment_id, store.nodule(segment_id).findings, store.scan)


def _show_in(node: Node, shown_in: list[Node]) -> None:
    """Show a node in these views. To Slicer none means all, so none becomes a view that does not exist."""
    ids, display = tuple(view.GetID() for view in shown_in) or (NO_VIEW_ID,), node.GetDisplayNode()
    if display.GetViewNodeIDs() != ids:
        display.SetViewNodeIDs(ids)
