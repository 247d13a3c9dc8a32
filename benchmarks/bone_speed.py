"""A whole chest scan's bone search against MONAI's sliding window with DynUNet, and the memory for 1,500 slices.

    python -m benchmarks.bone_speed [--long]

The baseline's time is that of one 96-voxel window, measured in this run, times the number of windows that MONAI
places over the scan at 1 mm with its default overlap of a quarter.
"""

import argparse
import resource
import sys
import time
from tempfile import TemporaryDirectory

import numpy as np
import torch
from monai.inferers import sliding_window_inference

from benchmarks.baseline import baseline_seconds
from benchmarks.lidc import DATA
from lungworkup.bone.network.inference import load_bone_model
from lungworkup.bone.search import find_bone_lesions
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine

LONG_SLICES = 1500


def baseline_windows(size_mm: list[int]) -> int:
    """Counted by MONAI itself. The grid is separable, so each axis is asked alone."""
    calls: list[int] = []

    def counting(window: torch.Tensor) -> torch.Tensor:
        calls[-1] += 1
        return window

    for length in size_mm:
        calls.append(0)
        sliding_window_inference(torch.zeros(1, 1, length), 96, 1, counting)
    return int(np.prod(calls))


def seconds_for(scan: Scan) -> float:
    """From a scan in memory to the written report."""
    with TemporaryDirectory() as out:
        start = time.perf_counter()
        find_bone_lesions(scan, out=out)
        return time.perf_counter() - start


def long_scan(ct: Volume) -> Scan:
    """The chest over and over at 1 mm, which has more bone in it than a body of that length."""
    levels = (np.arange(LONG_SLICES) / ct.spacing[0]).astype(int) % (2 * len(ct.array))
    return Scan(
        Volume(ct.array[np.minimum(levels, 2 * len(ct.array) - 1 - levels)], axial_affine([1, *ct.spacing[1:]]))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help=f"only the memory for {LONG_SLICES} slices")
    scan = read_ct(DATA / "series" / "LIDC-IDRI-0001" / "CT")
    load_bone_model()
    if parser.parse_args().long:
        seconds = seconds_for(long_scan(scan.hu))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"{LONG_SLICES} slices of 512 × 512: {seconds:.0f} s, and at most {peak / 1e9:.2f} GB in the process")
        return
    ours, window = seconds_for(scan), baseline_seconds()
    windows = baseline_windows(np.rint(scan.hu.size_mm).astype(int).tolist())
    print(f"{scan.hu.shape[0]} slices, {torch.get_num_threads()} threads: {ours:.1f} s")
    theirs = windows * window
    print(f"DynUNet: {windows} windows × {window:.2f} s = {theirs:.0f} s, or {theirs / ours:.0f} times that")


if __name__ == "__main__":
    main()
