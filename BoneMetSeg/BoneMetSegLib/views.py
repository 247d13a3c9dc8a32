"""Points the views at a volume, a lesion, and the skeleton."""

import numpy as np
import slicer

from lungworkup.schema import bone
from LungWorkupLib.display import views
from LungWorkupLib.scene.lesion_store import LesionStore, SceneLesion
from LungWorkupLib.scene.scene_scan import Node

CONTEXT = 1.6


def show_volume(volume: Node) -> None:
    views.show_in_window(volume, bone.BONE_WIDTH_HU, bone.BONE_LEVEL_HU)


def show_lesion(store: LesionStore, lesion: SceneLesion) -> None:
    show_volume(store.scan.volume)
    if lesion.is_measured:
        centre = store.scan.to_world([lesion[f"{axis}_mm"] for axis in "xyz"])
        views.centre_on(centre, CONTEXT * bone.field_of_view_mm(lesion["longest_diameter_mm"]))


def show_from_the_front(model: Node) -> None:
    model.SetDisplayVisibility(True)
    bounds = np.zeros(6)
    model.GetRASBounds(bounds)
    middle, (width, depth, height) = bounds.reshape(3, 2).mean(axis=1), np.ptp(bounds.reshape(3, 2), axis=1)
    for view in slicer.util.getNodesByClass("vtkMRMLViewNode"):
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        distance = depth / 2 + max(width, height) / 2 / np.tan(np.radians(camera.GetViewAngle() / 2))
        camera.SetFocalPoint(middle)
        camera.SetPosition(np.add(middle, [0, distance, 0]))
        camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()
