"""The default set against PyRadiomics and pictologics: CPU time on one thread, in one run.

python -m benchmarks.radiomics_speed [--tumours N] [--pictologics PYTHON]

pictologics needs Python 3.12 and this PyRadiomics 3.11, so it runs in a child.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from threadpoolctl import threadpool_limits

from benchmarks.radiomics_oracle import Case, extractor, resected_tumours
from lungworkup import extract_radiomics
from lungworkup.images.files import to_sitk
from lungworkup.images.masks import resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned

Timer = Callable[[Case], float]
OURS, PYRADIOMICS, PICTOLOGICS = "LungWorkup", "PyRadiomics", "pictologics"
MASS_MM = 140
# On a mass, PyRadiomics compares every two vertices of the mesh, and takes many minutes.
REPEATS = {OURS: 2, PICTOLOGICS: 2, PYRADIOMICS: 1}


class RadiomicsTimes(NamedTuple):
    """CPU seconds by program: the geometric mean over the tumours, and the mass, which PyRadiomics is not given."""

    tumours: dict[str, float]
    mass: dict[str, float]


def time_radiomics(tumours: int = 12, pictologics: str | None = None) -> RadiomicsTimes:
    """Time that many resected tumours and the mass. `pictologics` is an interpreter that has that package."""
    cases = resected_tumours(tumours)
    with _one_thread(), ExitStack() as stack:
        timers: dict[str, Timer] = {OURS: partial(_seconds_of, extract_radiomics)}
        if pictologics:
            timers[PICTOLOGICS] = stack.enter_context(_pictologics_timer(pictologics))
        on_mass = dict(timers)
        timers[PYRADIOMICS] = partial(_seconds_of, extractor().execute)
        times = [_timed(case, timers) for case in cases]
        means = {name: geometric_mean(own[name] for own in times) for name in timers}
        return RadiomicsTimes(means, _timed(mass(), on_mass))


def mass() -> Case:
    ball = Ellipsoid((0, 0, 0), MASS_MM)
    scan = scanned([ball], size_mm=MASS_MM + 20, spacing=(1.25, 0.74, 0.74), noise_hu=40)
    inside = resample_mask(ball.mask(scan), scan).astype(np.uint8)
    return Case("mass", to_sitk(scan.array, scan.affine), to_sitk(inside, scan.affine))


def _timed(case: Case, timers: dict[str, Timer]) -> dict[str, float]:
    """Take each program's best run, which leaves out compiling."""
    return {name: min(timer(case) for _ in range(REPEATS[name])) for name, timer in timers.items()}


def _seconds_of(extract: Callable[[sitk.Image, sitk.Image], object], case: Case) -> float:
    start = time.process_time()
    extract(case.image, case.mask)
    return time.process_time() - start


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)


@contextmanager
def _pictologics_timer(python: str) -> Iterator[Timer]:
    environment = os.environ | {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "NUMBA", "PICTOLOGICS")}
    # Its import would otherwise compile all of its kernels, for minutes.
    environment["PICTOLOGICS_DISABLE_WARMUP"] = "1"
    command = [python, str(Path(__file__).with_name("radiomics_pictologics.py"))]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as child,
    ):

        def seconds(case: Case) -> float:
            assert child.stdin
            assert child.stdout
            hu, mask = (sitk.GetArrayViewFromImage(image).T for image in (case.image, case.mask))
            np.savez(path := Path(folder, "case.npz"), hu=hu, inside=mask > 0, spacing=case.image.GetSpacing())
            print(path, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tumours", type=int, default=12, metavar="N", help="of 129; default: %(default)s")
    parser.add_argument("--pictologics", metavar="PYTHON", help="an interpreter that has pictologics")
    options = parser.parse_args()
    times = time_radiomics(options.tumours, options.pictologics)
    for title, own in {
        f"{options.tumours} resected tumours": times.tumours,
        f"A {MASS_MM} mm mass": times.mass,
    }.items():
        cells = [f"{name} {seconds:.3f} s ({seconds / own[OURS]:.2f} times ours)" for name, seconds in own.items()]
        print(f"{title}: {', '.join(cells)}")


if __name__ == "__main__":
    main()
