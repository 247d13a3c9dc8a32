import os
import subprocess
import sys
import time

import psutil
import pytest

from lungworkup import InputError
from lungworkup.runtime import child
from lungworkup.runtime.pool import map_cases

# Functions are made inside the tests, so that they travel by value and children need not import this file.


def test_each_item_has_its_result_or_its_reason(tmp_path):
    def work(item):
        if item == "refused":
            raise InputError("Not this one.")
        if item == "dies" or (item == "dies once" and not (tmp_path / "died").exists()):
            (tmp_path / ("died" if item == "dies once" else "other")).touch()
            os._exit(3)
        return 1 / item if item == 0 else os.environ["OMP_NUM_THREADS"]

    outcomes = {
        o.item: (o.result, o.failure) for o in map_cases(work, ["dies", "refused", 0, "dies once", 1], workers=2)
    }
    assert outcomes == {
        "dies": (None, "Its process died, as happens when memory runs out or a library crashes."),
        "refused": (None, "Not this one."),
        0: (None, "LungWorkup failed with ZeroDivisionError: division by zero"),
        "dies once": ("1", ""),
        1: ("1", ""),
    }


def test_a_child_that_dies_at_start_up_fails_its_item_and_hangs_nothing(monkeypatch):
    monkeypatch.setitem(child.ENVIRONMENT, "PYTHONHOME", "nowhere")
    (outcome,) = map_cases(abs, [1])
    assert "could not start" in outcome.failure


def test_processes_are_reused_and_a_small_job_starts_none():
    def pids(**options):
        return {outcome.result for outcome in map_cases(lambda _: os.getpid(), range(20), workers=2, **options)}

    assert pids(seconds_each=0.01) == {os.getpid()}
    children = pids(seconds_each=5, memory_gb=4)
    assert 1 <= len(children - {os.getpid()}) == len(children) <= 2
    assert not any(map(psutil.pid_exists, children))


@pytest.mark.parametrize(("memory_gb", "overlap"), [(0.3, False), (4, True)])
def test_cases_that_turn_out_too_large_for_the_budget_take_turns(memory_gb, overlap, tmp_path):
    def work(megabytes):
        held, start = b"x" * (megabytes * 10**6), time.time()
        if megabytes:
            (tmp_path / str(start)).touch()
            time.sleep(1.5)
            # With room for both, each waits for the other, however slowly that one's process starts.
            while overlap and len(list(tmp_path.iterdir())) < 2 and time.time() < start + 60:
                time.sleep(0.02)
        return start, time.time(), len(held)

    outcomes = list(map_cases(work, [0, 200, 200], workers=2, memory_gb=memory_gb))
    first, second = sorted(outcome.result for outcome in outcomes if outcome.item)
    assert (second[0] < first[1]) == overlap


def test_a_script_needs_no_main_guard_and_its_children_end_when_it_is_killed(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, time\nfrom lungworkup.runtime.pool import map_cases\n"
        "def work(_):\n    print(os.getpid(), flush=True)\n    time.sleep(60)\n"
        "list(map_cases(work, [1]))\n"
    )
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as script:
        assert int(script.stdout.readline()) != script.pid
        script.kill()
        # The pipe closes once nobody holds it.
        assert script.communicate(timeout=20)[0] == b""


@pytest.mark.parametrize("limit", [{"workers": 0}, {"memory_gb": -1}, {"memory_gb": float("nan")}])
def test_impossible_limits_are_refused(limit):
    with pytest.raises(InputError, match="must be"):
        map_cases(abs, [1], **limit)
