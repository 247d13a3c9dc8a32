"""Commands in a child process, as the panels start them."""

import os
import sys
import time

import psutil
import pytest

from lungworkup.schema.errors import InputError
from LungWorkupLib.command_runner import CommandRunner
from LungWorkupLib.process.packages import research_folder, versions_in
from LungWorkupLib.process.worker_client import CORE_PARENT, Python, WorkerError

# Added to the real command line of the child.
SLOW_COMMAND = '''"""counts for a long time, with a child of its own"""
import subprocess, sys, time
from lungworkup.runtime.progress import Progress

def add_arguments(parser):
    parser.add_argument("word")

def run(options):
    print(options.word, subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid)
    if options.word == "fault":
        raise RuntimeError("out of order")
    progress = Progress("Counting")
    for done in range(600):
        progress(done, 600, options.word)
        time.sleep(0.1)
'''


@pytest.fixture
def runner(tmp_path, monkeypatch):
    (more := tmp_path / "commands").mkdir()
    (more / "count.py").write_text(SLOW_COMMAND)
    (tmp_path / "sitecustomize.py").write_text(f"import lungworkup.cli.commands as c; c.__path__.append({str(more)!r})")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(CORE_PARENT)]))
    runner = CommandRunner(lambda: Python(sys.executable))
    yield runner
    runner.cancel()


def until(condition, runner):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, runner.output
        time.sleep(0.02)
        runner.poll()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_progress_is_live_arguments_stay_as_typed_and_cancel_ends_the_children(runner):
    word = "肺 é;$HOME'\""
    future = runner.submit("Starting", ["count", word])
    assert runner.activity == "Starting"
    until(lambda: runner.step and runner.step.seconds_left, runner)
    assert (runner.step.detail, runner.step.total) == (word, 600)
    assert runner.activity.endswith(" left")
    printed, _, pid = runner.output[0].rpartition(" ")
    assert printed == word
    runner.cancel()
    assert future.cancelled()
    assert runner.activity is None
    until(lambda: has_ended(int(pid)), runner)


def test_a_command_ends_with_its_children_when_the_application_dies(runner):
    runner.submit("Starting", ["count", "word"])
    until(lambda: runner.step, runner)
    runner._child._input.close()
    while not has_ended(int(runner.output[0].split()[1])):
        time.sleep(0.02)
    assert runner._child._process.wait(30) != 0


def test_a_refusal_is_its_sentence_and_a_fault_is_its_last_line(runner):
    with pytest.raises(InputError, match=r"^the following arguments are required: word"):
        runner.wait(runner.submit("Starting", ["count"]))
    with pytest.raises(WorkerError, match="RuntimeError: out of order"):
        runner.wait(runner.submit("Starting", ["count", "fault"]))
    until(lambda: has_ended(int(runner.output[0].split()[1])), runner)
    assert len(runner.wait(runner.submit("Starting", ["--version"]))) == 1


def test_research_packages_belong_to_the_versions_of_the_core_packages(tmp_path):
    (tmp_path / "numpy-1.26.4.dist-info").mkdir()
    before = research_folder(tmp_path)
    (tmp_path / "numpy-1.26.4.dist-info").rename(tmp_path / "numpy-2.4.0.dist-info")
    assert versions_in(tmp_path) == ["numpy==2.4.0"]
    assert research_folder(tmp_path) != before
    assert before.parent == tmp_path.parent
