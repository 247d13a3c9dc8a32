"""The bone search against one pass of the DynUNet baseline, in processor time, and its memory for 1,500 slices.

python -m benchmarks.bone_speed CORPUS [--long]
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.baseline import baseline_seconds
from lungworkup.bone.network.inference import load_bone_model
from lungworkup.bone.search import find_bone_lesions
from lungworkup.images.read import read_ct
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine

SCANS = ("series/LIDC-IDRI-0001/CT", "series/LIDC-IDRI-0314/CT", "cancers/LUNG1-001/CT", "bodies/TCGA-DE-A4MA/CT")
LONG_SLICES = 1500
# `baseline_seconds` warms up once and times three.
BASELINE_PASSES = 4


def seconds_for(scan: Scan) -> float:
    """From a scan in memory to its measured candidates."""
    start = time.process_time()
    find_bone_lesions(scan)
    return time.process_time() - start


def long_scan(ct: Volume) -> Scan:
    """The chest over and over at 1 mm, which has more bone in it than a body of that length."""
    levels = (np.arange(LONG_SLICES) / ct.spacing[0]).astype(int) % (2 * len(ct.array))
    return Scan(
        Volume(ct.array[np.minimum(levels, 2 * len(ct.array) - 1 - levels)], axial_affine([1, *ct.spacing[1:]]))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--long", action="store_true", help=f"only the memory for {LONG_SLICES} slices")
    options = parser.parse_args()
    torch.set_num_threads(1)
    load_bone_model()
    if options.long:
        seconds = seconds_for(long_scan(read_ct(options.corpus / SCANS[0]).hu))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"{LONG_SLICES} slices of 512 × 512: {seconds:.0f} s, and at most {peak / 1e9:.2f} GB in the process")
        return
    start = time.process_time()
    baseline_seconds()
    one_pass = (time.process_time() - start) / BASELINE_PASSES
    print(f"DynUNet: {one_pass:.1f} s a pass")
    for path in SCANS:
        seconds = seconds_for(read_ct(options.corpus / path))
        print(f"{path}: {seconds:.1f} s, or {seconds / one_pass:.1f} passes")


if __name__ == "__main__":
    main()
