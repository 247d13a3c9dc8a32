"""What is timed, and the clock. Needs only the standard library, since cold processes and Slicer import it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

# In the order of a reader's work, which decides what a feature's first use in Slicer still has to load.
FEATURES = {
    "read": "Reading a DICOM series",
    "outline": "Click to outline",
    "measurements": "Click to measurements",
    "prediction": "Click to full result",
    "pleura": "Pleural findings",
    "radiomics": "Radiomics",
    "report": "Report",
    "dicom": "Report with DICOM",
    "search": "Whole-scan search",
    "follow-up": "Follow-up",
    "bone": "Bone search",
    "workup": "Whole work-up, to the report",
}
DAYS = 120
MOST_REPEATS, REPEATING_SECONDS = 3, 0.7


@dataclass(frozen=True)
class Case:
    """`point` is in a nodule of `ct`, in LPS, and `folder` holds what was made from them."""

    name: str
    ct: str
    point: list[float]
    folder: str

    @property
    def ras(self) -> list[float]:
        return [-self.point[0], -self.point[1], self.point[2]]

    @property
    def mask(self) -> Path:
        return Path(self.folder, "outlined", "nodules.seg.nrrd")

    @property
    def prior(self) -> Path:
        return Path(self.folder, "prior.nrrd")

    @property
    def out(self) -> Path:
        return Path(self.folder, "out")


@dataclass(frozen=True)
class Timing:
    cold: float
    warm: float | None = None
    peak_mb: float | None = None


class Watch:
    """Times its `with` block, so that a step can set things up before and check its result after."""

    seconds: float

    def __enter__(self) -> None:
        self.restart()

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._start

    def restart(self, *_: object) -> None:
        self._start = time.perf_counter()


Step = Callable[[Watch], object]


def call(function: str, *arguments: object, **named: object) -> Any:
    """By a name such as "peers.timed", so that only the process that runs it imports its module."""
    module, name = function.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)(*arguments, **named)


def step_of(steps: object, feature: str) -> Step | None:
    """Each way in is a class with a method for each feature that it offers by itself."""
    return getattr(steps, feature.replace("-", "_"), None)


def seconds_of(step: Step) -> float:
    step(watch := Watch())
    return watch.seconds


def warm_seconds(step: Step) -> float:
    """The median of a few runs, or one run of a slow step."""
    times = [seconds_of(step)]
    while len(times) < MOST_REPEATS and sum(times) < REPEATING_SECONDS:
        times.append(seconds_of(step))
    return median(times)


def megabytes(process: int | str = "self", *, peak: bool = False) -> float:
    """Resident memory, on Linux."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:" if peak else "VmRSS:")[2].split()[0]) * 1024 / 1e6
