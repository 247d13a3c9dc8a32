"""Keeps a panel and the views on one volume, so that no click or key acts on a scan that is not shown."""

from collections.abc import Callable, Iterable
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin
from vtkmodules.vtkCommonCore import vtkCommand

from lungworkup.schema import tags
from lungworkup.schema.errors import InputError
from LungWorkupLib.display import views
from LungWorkupLib.scene import drawings
from LungWorkupLib.scene.scene_scan import Node
from LungWorkupLib.scene.segmentation_store import SEGMENTATION

HIDDEN_ATTRIBUTE = "LungWorkup.HiddenWithItsScan"


class ShownScan(VTKObservationMixin):
    """Ties a selector to the views. `show` puts a volume in them, and `on_change` is told when `match` is due."""

    def __init__(self, selector: Any, show: Callable[[Node], None], on_change: Callable[[], None]) -> None:
        super().__init__()
        self._selector, self._show, self._on_change = selector, show, on_change
        self._volume: Node | None = None

    def match(self, sets_aside: Callable[[Node], bool] = lambda _: False) -> bool:
        """Put the panel and the views on one volume, and return True if either has gone to another.

        The panel follows a volume that has come into the first view, unless `sets_aside` has another use for it.
        """
        if view := views.first_composite():
            self.removeObservers()
            self.addObserver(view, vtkCommand.ModifiedEvent, self._view_changed)
        before, shown = self._volume, view and view.GetNodeReference("backgroundVolume")
        if shown not in (None, before, self._selector.currentNode()) and not sets_aside(shown):
            self._selector.setCurrentNode(shown)
        self._volume = volume = self._selector.currentNode()
        if volume and volume is not shown:
            self._show(volume)
        elif volume and volume is not before:
            views.put_in_views(volume)
        return not (volume is before is shown)

    def _view_changed(self, view: Node, _event: str) -> None:
        if view.GetNodeReference("backgroundVolume") is not self._volume:
            self._on_change()


def check_clicked_view(volume: Node) -> None:
    """Refuse a click in a view of another scan, such as the prior one, whose points lie elsewhere in this one."""
    crosshair = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCrosshairNode")
    if view := crosshair and crosshair.GetCursorPositionXYZ([0.0] * 3):
        logic = slicer.app.applicationLogic().GetSliceLogic(view)
        layers = [layer.GetVolumeNode() for layer in (logic.GetBackgroundLayer(), logic.GetForegroundLayer())]
        if layers[0] and volume not in layers:
            sentence = _("That view shows '{name}', so choose that CT at the top to click in it.")
            raise InputError(sentence.format(name=layers[0].GetName()))


def findings_of(volume: Node, roles: Iterable[str] = drawings.VOLUME_ROLES) -> list[Node]:
    """List a volume's segmentations of nodules, candidates and bone lesions, with their markups and models."""
    segmentations = slicer.util.getNodesByClass(SEGMENTATION)
    return _with_drawings(node for node in segmentations if volume in map(node.GetNodeReference, roles))


def show_only_findings_of(*volumes: Node | None, roles: Iterable[str] = drawings.LUNG_ROLES) -> None:
    """Hide the findings of all other volumes, which Slicer would draw over whichever scan is shown.

    Those in other roles are hidden too, since a bone candidate looks like a nodule, and a skeleton hides the lungs.
    """
    wanted = {node for volume in volumes if volume for node in findings_of(volume, roles)}
    marks = tags.FORMAT, drawings.CANDIDATES_FORMAT, drawings.SEGMENT_ATTRIBUTE
    ours = (
        node for node in slicer.util.getNodesByClass("vtkMRMLDisplayableNode") if any(map(node.GetAttribute, marks))
    )
    hide(set(_with_drawings(ours)) - wanted)
    for node in wanted:
        if node.GetAttribute(HIDDEN_ATTRIBUTE):
            node.RemoveAttribute(HIDDEN_ATTRIBUTE)
            node.SetDisplayVisibility(True)


def hide(nodes: Iterable[Node]) -> None:
    """Hide nodes and mark them, so that only these are shown again, and none that the user has hidden."""
    for node in nodes:
        if node.GetDisplayVisibility() and not node.GetAttribute(HIDDEN_ATTRIBUTE):
            node.SetAttribute(HIDDEN_ATTRIBUTE, "1")
            node.SetDisplayVisibility(False)


def _with_drawings(nodes: Iterable[Node]) -> list[Node]:
    owners = list(nodes)
    return owners + [
        node for owner in owners for role in drawings.OWNED_ROLES for node in drawings.drawings(owner, role)
    ]
