"""The worker's packages, in a folder of their own so that Slicer's stay as they are."""

import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

from LungWorkupLib.child_process import ChildProcess
from LungWorkupLib.worker_client import CORE_PARENT, WorkerError, log

REQUIREMENTS = CORE_PARENT / "lungworkup" / "requirements.txt"
TORCH_INDEX_VARIABLE = "LUNGWORKUP_TORCH_INDEX"
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def packages_folder(root: Path) -> Path:
    """It exists only when it is complete, and other requirements or another Python get another."""
    recipe = f"{REQUIREMENTS.read_text(encoding='utf-8')} {sys.version_info[:2]} {platform.machine()}"
    return root / hashlib.sha256(recipe.encode()).hexdigest()[:8]


def torch_index() -> str:
    """On Linux, the usual torch brings gigabytes of CUDA, which only an NVIDIA card can use."""
    wants_cpu_build = sys.platform == "linux" and not shutil.which("nvidia-smi")
    return os.environ.get(TORCH_INDEX_VARIABLE, TORCH_CPU_INDEX if wants_cpu_build else "")


class Installation:
    """A running pip. Poll it until it is done."""

    def __init__(self, python: str, folder: Path) -> None:
        self._folder, self._partial = folder, folder.with_suffix(".partial")
        shutil.rmtree(self._partial, ignore_errors=True)
        self._partial.mkdir(parents=True)
        # Paths go through the environment, where Windows keeps their non-ASCII letters. pip's own
        # temporary folder would be too small where /tmp is in memory.
        environment = os.environ | {"PIP_TARGET": str(self._partial / "packages"), "TMPDIR": str(self._partial)}
        wanted = [line for line in REQUIREMENTS.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
        index = ["--extra-index-url", torch_index()] if torch_index() else []
        options = ["--only-binary=:all:", "--no-input", "--progress-bar=off", "--no-warn-conflicts", "--no-compile"]
        self._pip = ChildProcess([python, "-u", "-m", "pip", "install", *options, *index, *wanted], environment)
        self._last_error = ""
        self.activity = "Starting the installer"

    def poll(self) -> bool:
        """True once the packages are in place."""
        exit_code = self._pip.exit_code
        for line in self._pip.new_lines():
            log.info("pip: %s", line)
            if line.startswith(("Collecting", "Downloading", "Installing")):
                self.activity = line.partition(":")[0].partition(" (from")[0]
            elif line.startswith("ERROR"):
                self._last_error = line.removeprefix("ERROR: ")
        if exit_code is None:
            return False
        try:
            if exit_code:
                raise WorkerError(f"The packages could not be installed ({self._last_error or 'see the error log'}).")
            if not self._folder.exists():
                (self._partial / "packages").replace(self._folder)
        finally:
            self.stop()
        return True

    def stop(self) -> None:
        self._pip.stop()
        shutil.rmtree(self._partial, ignore_errors=True)
