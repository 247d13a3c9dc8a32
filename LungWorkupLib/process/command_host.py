"""The child's side of `CommandRunner`: the command line, tied to the life of the application that started it."""

import json
import os
import runpy
import signal
import subprocess
import sys
import threading


def main() -> None:
    # Arguments arrive as JSON, because the launcher loses non-ASCII letters on Windows.
    sys.argv = ["lungworkup", *json.loads(sys.stdin.buffer.readline())]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    # On Windows, a pending read of the standard input would hold up imports and new processes.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    runpy.run_module("lungworkup", run_name="__main__")


def _end_with(lifeline: int) -> None:
    """End this process tree once Slicer has gone, or it would share its folder with the run that resumes it."""
    os.read(lifeline, 1)
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(os.getpid())], check=False)
    else:
        os.killpg(os.getpgrp(), signal.SIGKILL)
