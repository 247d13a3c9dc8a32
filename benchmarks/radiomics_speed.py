"""The default set against PyRadiomics and pictologics: CPU time on one thread, in one run.

python -m benchmarks.radiomics_speed [--pictologics PYTHON] [--train CORPUS]

pictologics needs Python 3.12 and this PyRadiomics 3.11, so it runs in a child.
"""

# ruff: noqa: E402 (the libraries read their thread counts when they are imported)
import os

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA", "PICTOLOGICS"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"] = "1"

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from benchmarks.radiomics_oracle import Case, boxes, extractor, outlines
from lungworkup import extract_radiomics
from lungworkup.images.files import write_volume
from lungworkup.images.masks import resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned

Timer = Callable[[Case], float]
SIZES_MM = ((5, 10), (10, 20), (20, 30))
REPEATS = 3
# The child reports its own peak, since a parent's would count what the child had before it started.
PEAK = "import sys, lungworkup.cli as c; c.main(sys.argv[1:]); print(open('/proc/self/status').read())"


def seconds_of(extract: Callable[[sitk.Image, sitk.Image], object], case: Case) -> float:
    start = time.process_time()
    extract(case.image, case.mask)
    return time.process_time() - start


def pictologics_timer(python: str, folder: Path, stack: ExitStack) -> Timer:
    command = [python, "-m", "benchmarks.radiomics_pictologics"]
    child = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))

    def seconds(case: Case) -> float:
        assert child.stdin
        assert child.stdout
        hu, mask = (sitk.GetArrayViewFromImage(image).T for image in (case.image, case.mask))
        np.savez(folder / "case.npz", hu=hu, inside=mask > 0, spacing=case.image.GetSpacing())
        print(folder / "case.npz", file=child.stdin, flush=True)
        return float(child.stdout.readline())

    return seconds


def diameter_mm(case: Case) -> float:
    name = "Maximum2DDiameterSlice"
    (row,) = extract_radiomics(case.image, case.mask, params={"featureClass": {"shape": [name]}})
    return row[f"original_shape_{name}"] or 0


def timed(cases: Iterator[Case], timers: dict[str, Timer]) -> list[tuple[float, dict[str, float]]]:
    """The best of a few runs each, which leaves out compiling and importing."""
    return [
        (size, {name: min(timer(case) for _ in range(REPEATS)) for name, timer in timers.items()})
        for case in cases
        if not case.has_two_slices and SIZES_MM[0][0] <= (size := diameter_mm(case)) <= SIZES_MM[-1][1]
    ]


def show(title: str, times: list[dict[str, float]]) -> None:
    means = {name: geometric_mean(own[name] for own in times) for name in times[0]}
    baseline = means.pop("PyRadiomics")
    cells = [f"{1000 * seconds:.1f} ms, {baseline / seconds:.1f}×" for seconds in means.values()]
    print(f"| {title} | {len(times)} | {1000 * baseline:,.0f} ms | {' | '.join(cells)} |", flush=True)


def command_line(*arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes of the whole process, on Linux."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    status = subprocess.check_output([sys.executable, "-c", PEAK, "radiomics", *map(str, arguments)], text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_kb = int(status.partition("VmHWM:")[2].split()[0])
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak_kb / 1024


def show_commands(folder: Path) -> None:
    ct, seg, case = next(outlines("LIDC-IDRI-0003"))
    sitk.WriteImage(case.mask, folder / "mask.nii.gz")
    mass = Ellipsoid((0, 0, 0), 100)
    scan = scanned([mass], size_mm=(300, 379, 379), spacing=(1.25, 0.74, 0.74), noise_hu=40)
    write_volume(scan, folder / "mass.nrrd")
    write_volume(scan.with_array(resample_mask(mass.mask(scan), scan).astype(np.uint8)), folder / "mass-mask.nrrd")
    for title, files in {
        "Command line: NIfTI CT and mask": (ct, folder / "mask.nii.gz"),
        "Command line: NIfTI CT and DICOM SEG": (ct, seg),
        "Command line: a 100 mm mass in a whole CT": (folder / "mass.nrrd", folder / "mass-mask.nrrd"),
    }.items():
        seconds, megabytes = command_line(*files, "--out", folder / "features.csv")
        print(f"| {title} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictologics", metavar="PYTHON", help="an interpreter that has pictologics")
    parser.add_argument("--train", type=Path, metavar="CORPUS", help="for tuning: only a sample of the train boxes")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        timers: dict[str, Timer] = {
            "PyRadiomics": partial(seconds_of, extractor().execute),
            "LungWorkup": partial(seconds_of, extract_radiomics),
        }
        if options.pictologics:
            timers["pictologics"] = pictologics_timer(options.pictologics, folder, stack)
        print(f"| Nodules | Count | {' | '.join(timers)} |\n|{' --- |' * (2 + len(timers))}")
        results = timed(boxes(train_corpus=options.train, every=16 if options.train else 1), timers)
        for low, high in SIZES_MM:
            show(f"Boxes, {low} to {high} mm", [times for size, times in results if low <= size < high])
        show("Boxes, all", [times for _, times in results])
        if not options.train:
            whole = (case for patient in ("0001", "0003") for *_, case in outlines(f"LIDC-IDRI-{patient}", readers=2))
            show("In a whole CT", [times for _, times in timed(whole, timers)])
            print("\n| From end to end | Time | Peak memory |\n| --- | --- | --- |")
            show_commands(folder)


if __name__ == "__main__":
    main()
