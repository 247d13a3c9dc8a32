"""What the modules' tests under "Reload and Test" share. They add to the scene, and never clear it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from lungworkup.schema.jobs import PackedMask, pack
from LungWorkupLib import application
from LungWorkupLib.scene.scene_scan import Node, SceneScan, voxels_of
from LungWorkupLib.scene.segments import write_mask
from LungWorkupLib.widgets.activity_bar import CORE_NEEDS, QUESTION


class SelfTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        if not application.packages_are_missing():
            return
        # In testing mode, Slicer answers every question with yes.
        if slicer.app.testingEnabled() or not slicer.util.confirmOkCancelDisplay(f"{CORE_NEEDS} {QUESTION}"):
            self.fail(f"LungWorkup's packages are missing: install them, or set {application.PYTHON_VARIABLE}.")
        with slicer.util.WaitCursor():
            application.install_packages()

    def expect(self, name: str, found: Any, wanted: Any, within: float = 0) -> None:
        if found != wanted and not (within and found is not None and abs(found - wanted) <= within):
            self.fail(f"{name} is {found}, and should be {wanted}.")


def ras(lps: Sequence[float]) -> list[float]:
    return [-lps[0], -lps[1], lps[2]]


def add_ball(volume: Node, segmentation: Node, centre: Sequence[float], radius_mm: float, hu: int = 30) -> None:
    """Paint a ball into the volume, around a point in LPS, and outline it."""
    scan, voxels = SceneScan(volume), voxels_of(volume.GetImageData())
    reach = np.ceil(radius_mm / np.linalg.norm(scan.affine[:3, :3], axis=0)).astype(int) + 1
    first, affine = np.linalg.solve(scan.affine, [*centre, 1])[:3].astype(int) - reach, scan.affine
    affine[:, 3] += affine[:, :3] @ first
    points = np.moveaxis(np.indices(2 * reach + 1), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    inside = np.linalg.norm(points - centre, axis=-1) <= radius_mm
    voxels[tuple(map(slice, first, first + inside.shape))][inside] = hu
    slicer.util.arrayFromVolumeModified(volume)
    mask: PackedMask = {"shape": list(inside.shape), "affine": affine.tolist(), "voxels": pack(inside.tobytes())}
    write_mask(segmentation, segmentation.GetSegmentation().AddEmptySegment(), mask, scan)
