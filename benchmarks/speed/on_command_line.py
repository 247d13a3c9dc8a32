"""Each feature as a whole command, which is always cold, and reads the scan and writes its files."""

import os
import subprocess
import sys

from benchmarks.speed.timing import DAYS, Case, Timing, Watch


def timed(case: Case, feature: str) -> Timing | None:
    """The peak would count this process's memory too, had it more than the command."""
    at, out = "--at=" + ",".join(map(str, case.point)), ("--out", case.out.with_name(feature))
    commands: dict[str, list[object]] = {
        "measurements": ["nodules", case.ct, at, "--no-predictions", *out],
        "prediction": ["nodules", case.ct, at, *out],
        "pleura": ["nodules", case.ct, "--mask", case.mask, "--no-predictions", *out],
        "radiomics": ["radiomics", case.ct, case.mask, "--out", case.out.with_suffix(".csv")],
        "report": ["nodules", case.ct, "--mask", case.mask, *out],
        "dicom": ["nodules", case.ct, "--mask", case.mask, "--dicom", *out],
        "search": ["nodules", case.ct, "--no-predictions", *out],
        "follow-up": ["follow-up", case.prior, case.ct, "--mask", case.mask, "--days", DAYS, "--no-predictions", *out],
        "bone": ["bone", case.ct, *out],
        "workup": ["workup", case.ct, *out],
    }
    if feature not in commands:
        return None
    command, watch = [sys.executable, "-m", "lungworkup", *map(str, commands[feature])], Watch()
    with watch, subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Timing(watch.seconds, peak_mb=usage.ru_maxrss * 1024 / 1e6)
