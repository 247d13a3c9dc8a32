"""`lungworkup batch` on the LIDC-IDRI crops: its rate on one core and on two, its memory, a kill halfway,
and a Dask cluster that loses a worker.

python -m benchmarks.batch CORPUS WORK [--crops 1792] [--rate-crops 300] [OPTION OF lungworkup batch]...
"""

import argparse
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from distributed import LocalCluster

from benchmarks.lidc import rated_nodules
from lungworkup import progress_to, run_batch
from lungworkup.batch.record import RECORD_FILE
from lungworkup.images.files import write_volume
from lungworkup.runtime.csv_file import write_rows
from lungworkup.schema.batch import finished_batch
from lungworkup.schema.progress import Step

SAMPLE_S = 0.25


@dataclass
class Run:
    seconds: float = 0
    # Sampled: the megabytes of the command and all its children.
    memory: list[float] = field(default_factory=list)


def write_cohorts(corpus: Path, work: Path, crops: int, rate_crops: int) -> tuple[Path, Path]:
    """Write a cohort spread evenly over the corpus, and a smaller one for the rate."""
    nodules = sorted(rated_nodules("train") + rated_nodules("test"), key=lambda nodule: nodule.name)
    (work / "ct").mkdir(parents=True, exist_ok=True)
    for name, count in (("cohort", crops), ("rate", rate_crops)):
        nodules = [nodules[n] for n in np.linspace(0, len(nodules) - 1, min(count, len(nodules))).round().astype(int)]
        rows = []
        for nodule in nodules:
            if not (ct := work / "ct" / f"{nodule.name}.nrrd").exists():
                write_volume(nodule.crop(corpus)[0], ct)
            rows.append([nodule.name, nodule.patient, ct, corpus / "crops" / "mask" / f"{nodule.name}.nii.gz"])
        write_rows(work / f"{name}.csv", ["case", "patient", "ct", "mask"], rows)
    return work / "cohort.csv", work / "rate.csv"


def run(cohort: Path, out: Path, workers: int, options: list[str], *, kill_after: int | None = None) -> Run:
    command = [sys.executable, "-m", "lungworkup", "batch", str(cohort), f"--out={out}", f"--workers={workers}"]
    result, start = Run(), time.perf_counter()
    with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        parent = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [parent, *parent.children(recursive=True)]
                result.memory.append(sum(member.memory_info().rss for member in family) / 1e6)
            if kill_after is not None and done_in(out) >= kill_after:
                process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(SAMPLE_S)
    result.seconds = time.perf_counter() - start
    if kill_after is None and process.returncode:
        raise SystemExit(f"This failed: {' '.join([*command, *options])}")
    return result


def seconds_on_a_cluster(cohort: Path, out: Path) -> float:
    """On two local Dask workers, of which one is killed halfway."""
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        doomed, start = [psutil.Process(cluster.workers[0].pid)], time.perf_counter()

        def kill_halfway(step: Step) -> None:
            if doomed and 2 * step.done >= step.total > 0:
                doomed.pop().kill()

        with progress_to(kill_halfway):
            run_batch(cohort, out=out, scheduler=cluster.scheduler_address)
        assert not doomed
        return time.perf_counter() - start


def sameness(first: Path, second: Path) -> str:
    is_same = (first / "nodules.csv").read_bytes() == (second / "nodules.csv").read_bytes()
    return "the same, byte for byte" if is_same else "DIFFERENT"


def done_in(out: Path) -> int:
    return len(list(out.glob(f"*/{RECORD_FILE}")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="for the crops in HU, and the batches' folders")
    parser.add_argument("--crops", type=int, default=1792)
    parser.add_argument("--rate-crops", type=int, default=300)
    asked, options = parser.parse_known_args()
    work = asked.work.resolve()
    cohort, subset = write_cohorts(asked.corpus.resolve(), work, asked.crops, asked.rate_crops)
    names = ("one-core", "two-cores", "cluster", "whole", "killed")
    folders = one, two, clustered, whole, killed = [work / name for name in names]
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)

    on_one, on_two = run(subset, one, 1, options).seconds, run(subset, two, 2, options).seconds
    count = done_in(one)
    print(f"{count} crops, with start-up: {count / on_one:.2f} a second on one core, {count / on_two:.2f} on two")
    print(f"Two cores against one: {on_one / on_two:.2f}", flush=True)
    if not options:
        seconds = seconds_on_a_cluster(subset, clustered)
        print(f"On Dask, with a worker killed: {count / seconds:.2f} a second; its table is {sameness(clustered, two)}")

    at_once = run(cohort, whole, 2, options)
    print(f"In one go: {finished_batch(whole).summary}, in {at_once.seconds:.0f} s")
    tenths = np.array_split(at_once.memory, min(10, len(at_once.memory)))
    print("Peak memory by tenth of the run, MB:", *(f"{tenth.max():.0f}" for tenth in tenths))
    print(f"Again, with nothing changed: {run(cohort, whole, 2, options).seconds:.1f} s", flush=True)

    first = run(cohort, killed, 2, options, kill_after=done_in(whole) // 2)
    print(f"Killed after {done_in(killed)} cases and {first.seconds:.0f} s", flush=True)
    rest = run(cohort, killed, 2, options)
    print(f"Resumed in {rest.seconds:.0f} s, and its table is {sameness(killed, whole)}")


if __name__ == "__main__":
    main()
