"""Case after case in one scene, as a script for a cohort goes. Runs in Slicer and on slicer-core."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.speed.timing import megabytes
from LungWorkupLib.process.worker_client import WorkerClient
from LungWorkupLib.scene.scene_scan import Node
from NoduleRiskLib.logic import NoduleRiskLogic
from PleuraFindingsLib.logic import PleuraFindingsLogic


@dataclass(frozen=True)
class AfterCase:
    """`most_nodes` is counted before the scene is cleared, and the rest after."""

    seconds: float
    most_nodes: int
    nodes: int
    own_mb: float
    worker_mb: float


def worker_megabytes(worker: WorkerClient, *, peak: bool = False) -> float:
    assert worker._child
    return megabytes(worker._child._process.pid, peak=peak)


def cases_in_a_loop(
    worker: WorkerClient, load: Callable[[], Node], ras: Sequence[float], let_application_work: Callable[[], None]
) -> Iterator[AfterCase]:
    """Load, click, predict, examine the pleura and clear, without end."""
    logic, pleura_logic = NoduleRiskLogic(worker), PleuraFindingsLogic(worker)
    while True:
        start, volume = time.perf_counter(), load()
        scene = volume.GetScene()
        assert logic.risk(volume, logic.outline_at(volume, ras).segment_id).prediction
        assert pleura_logic.nodules(volume)[0].pleura
        let_application_work()
        most_nodes = scene.GetNumberOfNodes()
        scene.Clear()
        seconds = time.perf_counter() - start
        yield AfterCase(seconds, most_nodes, scene.GetNumberOfNodes(), megabytes(), worker_megabytes(worker))
