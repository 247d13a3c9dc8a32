"""A child process that is polled, never waited for: threads starve inside Slicer."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress


class ChildProcess:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self._process = subprocess.Popen(
            command,
            # Without UTF-8 mode, Python on Windows reads and writes its streams and files in the local code page.
            env={**(environment or os.environ), "PYTHONUTF8": "1", "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        self._input, self._output = self._process.stdin, self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        os.set_blocking(self._output.fileno(), False)
        self._unsent = self._unfinished_line = b""

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def send(self, line: str) -> None:
        self._unsent += line.encode() + b"\n"
        self._send_what_fits()

    def new_lines(self) -> list[str]:
        self._send_what_fits()
        with suppress(BlockingIOError):
            while chunk := os.read(self._output.fileno(), 1 << 20):
                self._unfinished_line += chunk
        *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
        return [line.decode(errors="replace").strip() for line in lines if line.strip()]

    def stop(self) -> None:
        """End the whole process tree, since PythonSlicer is a launcher with the real Python beneath it."""
        if self._output.closed:
            return
        if sys.platform != "win32":
            # Also after the child has died, which may have left children of its own.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        elif self.exit_code is None:
            command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
            subprocess.run(command, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW, check=False)
            self._process.kill()  # or a taskkill that failed would leave Slicer waiting for ever
        self._process.wait()
        self._input.close()
        self._output.close()

    def _send_what_fits(self) -> None:
        # A closed pipe means that the child has ended, which `exit_code` reports.
        with suppress(OSError):
            while self._unsent and (sent := os.write(self._input.fileno(), self._unsent[:4096])):
                self._unsent = self._unsent[sent:]
