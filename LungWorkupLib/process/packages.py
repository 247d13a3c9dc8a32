"""The worker's packages, in a folder of their own so that Slicer's stay as they are."""

import hashlib
import os
import platform
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath

from LungWorkupLib.process.child_process import ChildProcess
from LungWorkupLib.process.worker_client import CORE_PARENT, WorkerError, log

REQUIREMENTS = CORE_PARENT / "lungworkup" / "requirements.txt"
RESEARCH_REQUIREMENTS = REQUIREMENTS.with_name("requirements-research.txt")
TORCH_INDEX_VARIABLE = "LUNGWORKUP_TORCH_INDEX"
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def packages_folder(root: Path) -> Path:
    """Name the folder for these requirements and this Python. It exists only once it is complete."""
    recipe = f"{REQUIREMENTS.read_text(encoding='utf-8')} {sys.version_info[:2]} {platform.machine()}"
    return root / _digest(recipe)


def research_folder(core: Path) -> Path:
    """Name the folder of the packages for training and evaluation, which fit the very versions in `core`."""
    recipe = f"{RESEARCH_REQUIREMENTS.read_text(encoding='utf-8')} {versions_in(core)}"
    return core.with_name(f"{core.name}-research-{_digest(recipe)}")


def versions_in(folder: Path) -> list[str]:
    return sorted(found.stem.replace("-", "==") for found in folder.glob("*.dist-info"))


def _digest(recipe: str) -> str:
    return hashlib.sha256(recipe.encode()).hexdigest()[:8]


def torch_index() -> str:
    """Choose pip's extra index. On Linux, the usual torch brings gigabytes of CUDA, for NVIDIA cards alone."""
    wants_cpu_build = sys.platform == "linux" and not shutil.which("nvidia-smi")
    return os.environ.get(TORCH_INDEX_VARIABLE, TORCH_CPU_INDEX if wants_cpu_build else "")


def pip_folders(folder: PurePath) -> dict[str, str]:
    """Name where pip unpacks and installs, as variables, in which Windows keeps non-ASCII letters.

    pip's own temporary folder would be too small where /tmp is in memory. Ours is as shallow as can be, because
    Windows allows a folder's path 247 characters, of which torch takes 156 and pip 32.
    """
    return {"PIP_TARGET": str(folder.with_suffix(".partial") / "packages"), "TMPDIR": str(folder.parent)}


class Installation:
    """A running pip. Poll it until it is done."""

    def __init__(self, python: str, folder: Path, requirements: Path = REQUIREMENTS, pins: Sequence[str] = ()) -> None:
        self._folder, self._partial = folder, folder.with_suffix(".partial")
        self._remove_leftovers()
        self._partial.mkdir(parents=True)
        environment = os.environ | pip_folders(folder)
        wanted = [line for line in requirements.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
        index = ["--extra-index-url", torch_index()] if torch_index() and requirements == REQUIREMENTS else []
        (constraints := self._partial / "constraints.txt").write_text("\n".join(pins), encoding="utf-8")
        options = ["--only-binary=:all:", "--no-input", "--progress-bar=off", "--no-warn-conflicts", "--no-compile"]
        options += ["--constraint", constraints.as_uri()]
        self._pip = ChildProcess([python, "-u", "-m", "pip", "install", *options, *index, *wanted], environment)
        self._last_error = ""
        self.activity = "Starting the installer"
        self.is_running = True

    def poll(self) -> bool:
        """Read pip's output, and return True once the packages are in place."""
        if not self.is_running:
            if self._folder.exists():
                return True
            raise WorkerError("The installation was stopped.")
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
        self.is_running = False
        self._pip.stop()
        self._remove_leftovers()

    def _remove_leftovers(self) -> None:
        for folder in (self._partial, *self._folder.parent.glob("pip-*")):
            shutil.rmtree(folder, ignore_errors=True)
