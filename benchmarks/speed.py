"""A warm click against the baseline, in one run, through Python and through the panel's logic.

python -m benchmarks.speed
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import slicer
import torch

from benchmarks.baseline import baseline_seconds, median_seconds
from benchmarks.lidc import DATA
from lungworkup import measure_nodules, read_ct
from lungworkup.case import clicked_segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from LungWorkupLib.nodule_store import NoduleStore
from LungWorkupLib.scene_scan import ARRAY_TO_IJK, RAS_TO_LPS, Node
from LungWorkupLib.worker_client import Python, WorkerClient

sys.path.append(str(Path(__file__).parents[1] / "NoduleRisk"))
from NoduleRiskLib.logic import NoduleRiskLogic

Point = tuple[float, float, float]


def cases() -> Iterator[tuple[str, Scan, Point]]:
    if DATA.exists():
        yield "LIDC-IDRI-0003, 13 mm", read_ct(DATA / "series/LIDC-IDRI-0003/ct.nii.gz"), (23.9, -47.6, -172.2)
        yield "LIDC-IDRI-0001, 32 mm", read_ct(DATA / "series/LIDC-IDRI-0001/CT"), (56.2, 86.3, -116.1)
    nodules = {
        "6 mm": [Ellipsoid((0, 0, 0), 6)],
        "part-solid 25 mm": [Ellipsoid((0, 0, 0), 25, -600), Ellipsoid((0, 0, 0), 10)],
        "50 mm": [Ellipsoid((0, 0, 0), (50, 44, 46))],
    }
    for name, shapes in nodules.items():
        small = scanned(shapes, size_mm=(76.8, 89.6, 89.6), spacing=(0.6, 0.7, 0.7))
        if name == "6 mm":
            yield f"phantom, {name}", Scan(small), (0, 0, 0)
        margins = np.array([336, 192, 192])
        affine = small.affine.copy()
        affine[:3, 3] = small.to_physical(-margins)
        yield (
            f"phantom, {name}",
            Scan(Volume(np.pad(small.array, margins[:, None], constant_values=-860), affine)),
            (0, 0, 0),
        )


def volume_node(scene: Node, ct: Volume) -> Node:
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "CT")
    slicer.util.updateVolumeFromArray(node, ct.array)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(RAS_TO_LPS @ ct.affine @ ARRAY_TO_IJK))
    return node


def click_and_remove(logic: NoduleRiskLogic, volume: Node, point: Point) -> None:
    nodule = logic.outline_at(volume, (-point[0], -point[1], point[2]))
    NoduleStore(volume).remove(nodule.segment_id)


def main() -> None:
    scene, segmentations = slicer.vtkMRMLScene(), slicer.vtkSlicerSegmentationsModuleLogic()
    segmentations.SetMRMLScene(scene)
    logic = NoduleRiskLogic(WorkerClient(lambda: Python(sys.executable)))
    baseline = baseline_seconds()
    print(f"Baseline: {baseline:.2f} s on {torch.get_num_threads()} threads\n")
    print("| Nodule | Scan | Outline | Measurements | With the pleura | Measurements, in the scene |")
    print("| --- " * 6 + "|")
    for name, scan, point in cases():
        volume = volume_node(scene, scan.hu)
        ways: tuple[Callable[[], object], ...] = (
            partial(clicked_segment, scan, point, "", None),
            partial(measure_nodules, scan, at=[point], pleura=False),
            partial(measure_nodules, scan, at=[point]),
            partial(click_and_remove, logic, volume, point),
        )
        cells = [f"{1000 * seconds:.0f} ms, {baseline / seconds:.0f}×" for seconds in map(median_seconds, ways)]
        print(f"| {name} | {' × '.join(map(str, scan.hu.shape[::-1]))} | {' | '.join(cells)} |", flush=True)
        scene.RemoveNode(volume)
    logic.worker.stop()


if __name__ == "__main__":
    main()
