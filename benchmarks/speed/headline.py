"""The work that users wait for most, on real tumours, with the peers and the yardstick in the same run.

python -m benchmarks.speed.headline CORPUS [--pictologics PYTHON] [--tumours N] [--busy] [--avx2]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import torch

from benchmarks.baseline import baseline_seconds, median_seconds
from benchmarks.cancers import contoured
from benchmarks.follow_up import DAYS, with_simpleitk
from benchmarks.later_scan import rescanned
from benchmarks.lidc import rated_nodules, series
from benchmarks.metastases import solid_donors, with_metastases
from benchmarks.pasted import hosts
from benchmarks.radiomics_oracle import DEFAULT_SET
from benchmarks.radiomics_speed import MASS_MM, OURS, time_radiomics
from benchmarks.speed.tables import show
from lungworkup import Scan, compare_scans, find_nodules, measure_nodules
from lungworkup.images.files import write_volume
from lungworkup.images.masks import resample_mask
from lungworkup.images.volume import Array
from lungworkup.risk.models import BUNDLED
from lungworkup.workup.outlines import segment_of
from lungworkup.workup.pipeline import WorkupOptions, work_up

Row = list[str]
NODULE_MM, MASS_PATIENT, METASTASES = 18, "LUNG1-002", 150


def typical_nodule(corpus: Path) -> tuple[Scan, Array]:
    """Of the whole test scans' nodules, the one that is nearest to a typical cancer in size."""
    scans = {patient: scan for patient, scan, _ in series("test", corpus)}
    nodules = [nodule for nodule in rated_nodules("test", min_readers=3) if nodule.patient in scans]
    nodule = min(nodules, key=lambda nodule: abs(nodule.long_axis_mm - NODULE_MM))
    return scans[nodule.patient], np.array(nodule.point)


def radiomics(tumours: int, pictologics: str | None) -> Iterator[Row]:
    """In CPU time on one thread."""
    works = f"1,223 features of {tumours} resected tumours", f"The same of a {MASS_MM} mm mass"
    for work, seconds in zip(works, time_radiomics(tumours, pictologics), strict=True):
        ours = seconds.pop(OURS)
        yield from [_against(work, ours, *peer) for peer in seconds.items()] or [[work, f"{ours:.3g} s", "", ""]]


def click(scan: Scan, point: Array, yardstick: float) -> Row:
    (nodule,) = measure_nodules(scan, at=[point])
    seconds = median_seconds(lambda: measure_nodules(scan, at=[point]), 3)
    work = f"Click to full result, {nodule['long_axis_mm']:.0f} mm"
    return [work, f"{seconds:.2f} s", f"The yardstick, {yardstick:.2f} s", f"{seconds / yardstick:.2f} of it"]


def cold_command(scan: Scan, point: Array, folder: Path) -> Row:
    """PyRadiomics is given the outline, and writes only features."""
    ct, mask, parameters = (folder / name for name in ("ct.nrrd", "mask.nrrd", "parameters.json"))
    (nodule,), stored = measure_nodules(scan, at=[point], predictions=False), scan.as_stored
    write_volume(stored, ct)
    write_volume(stored.with_array(resample_mask(nodule.segment.mask, stored).view(np.uint8)), mask)
    parameters.write_text(json.dumps(DEFAULT_SET))
    programs = Path(sys.executable).parent
    commands = (
        [programs / "lungworkup", "nodules", ct, "--at=" + ",".join(map(str, point)), "--out", folder / "out"],
        [programs / "pyradiomics", ct, mask, "--param", parameters, "--out", folder / "features.txt"],
    )
    run = partial(subprocess.run, check=True, capture_output=True)
    ours, theirs = (median_seconds(partial(run, list(map(str, command))), 2) for command in commands)
    return _against("A cold `nodules --at`, to the report", ours, "PyRadiomics' command", theirs)


def crowded_search(corpus: Path) -> Iterator[Row]:
    chest, donors = hosts("test", corpus)[0], solid_donors("test", corpus)
    ct, _ = with_metastases(chest, donors, METASTASES, np.random.default_rng(0))
    clock, cpu, scan = time.perf_counter(), time.process_time(), Scan(ct)

    def so_far(work: str) -> Row:
        return [work, f"{time.perf_counter() - clock:.0f} s, and {time.process_time() - cpu:.0f} s of CPU", "", ""]

    segments = [segment_of(found) for found in find_nodules(scan)]
    yield so_far(f"A search among {METASTASES} metastases, to {len(segments)} outlines")
    work_up(scan, segments, WorkupOptions(risk_models=[BUNDLED]))
    yield so_far("The same, with all their measurements, pleural findings and predictions")


def follow_up(scan: Scan, point: Array) -> Row:
    prior, _ = rescanned(scan.hu, np.random.default_rng(0))
    (nodule,) = measure_nodules(scan, at=[point], predictions=False)

    def compare() -> None:  # new scans, so that finding the lungs is paid for
        compare_scans(Scan(prior.hu), Scan(scan.hu), days=DAYS, mask=nodule.segment, predictions=False)

    ours, theirs = (median_seconds(work, 2) for work in (compare, partial(with_simpleitk, prior, scan, "demons")))
    return _against("A whole follow-up", ours, "SimpleITK's registration alone", theirs)


def _against(work: str, ours: float, peer: str, theirs: float) -> Row:
    return [work, f"{ours:.3g} s", f"{peer}, {theirs:.3g} s", f"{theirs / ours:.1f} times as fast"]


def limit_to_avx2() -> None:
    """Run this process's networks as an ordinary laptop does. oneDNN reads the variable at its first convolution."""
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    torch.cpu.get_capabilities = dict  # type: ignore[assignment]


def rows(corpus: Path, folder: Path, *, with_command: bool) -> Iterator[Row]:
    scan, point = typical_nodule(corpus)
    cancer, mass = contoured(corpus, MASS_PATIENT)
    yardstick = baseline_seconds()
    yield click(scan, point, yardstick)
    yield click(cancer, mass.to_physical(np.argwhere(mass.array).mean(axis=0)), yardstick)
    if with_command:
        yield cold_command(scan, point, folder)
    yield from crowded_search(corpus)
    yield follow_up(scan, point)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pictologics", metavar="PYTHON", help="an interpreter that has pictologics")
    parser.add_argument("--tumours", type=int, default=12, help="for radiomics, or 0; default: %(default)s")
    parser.add_argument("--busy", action="store_true", help="with another program running on every core")
    parser.add_argument("--avx2", action="store_true", help="without bfloat16 and AVX-512, and without the command")
    options = parser.parse_args()
    if options.avx2:
        limit_to_avx2()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        for _ in range(psutil.cpu_count() if options.busy else 0):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        features = radiomics(options.tumours, options.pictologics) if options.tumours else []
        table = chain(features, rows(options.corpus, Path(folder), with_command=not options.avx2))
        show("On real tumours", ["Work", "LungWorkup", "Against", "Ratio"], table)


if __name__ == "__main__":
    main()
