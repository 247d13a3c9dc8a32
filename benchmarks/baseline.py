"""The yardstick for speed: one pass of an nnU-Net-sized network, which shows how fast the machine is."""

import time
from collections.abc import Callable
from statistics import median

import torch
from monai.networks.nets import DynUNet

WINDOW = 96


def median_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    """Warm: the first run is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times[1:])


@torch.inference_mode()
def baseline_seconds() -> float:
    network = DynUNet(3, 1, 2, [3] * 5, [1, 2, 2, 2, 2], [2] * 4, filters=[32, 64, 128, 256, 320]).eval()
    window = torch.randn(1, 1, WINDOW, WINDOW, WINDOW)
    return median_seconds(lambda: network(window), 3)
