"""Maps a function over cases on every core, within a memory budget."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

import psutil
from loky import cpu_count

from lungworkup.runtime.child import Child, DiedError
from lungworkup.runtime.outcome import Item, Outcome, Result, attempt
from lungworkup.schema.errors import InputError

GB = 10**9
SHARE_OF_FREE_MEMORY = 0.8
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
# Until a case has shown what a process needs, and for how many cases that is then remembered.
FIRST_GUESS_BYTES, REMEMBERED_CASES = GB, 32
START_UP_S = 3
MEMORY_CHECK_S = 0.1


def map_cases(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: int | None = None,
    memory_gb: float | None = None,
    seconds_each: float | None = None,
) -> Iterator[Outcome[Item, Result]]:
    """Give an outcome for each item, in the order in which they finish.

    The processes have one thread each, and are as many as `workers` (default: the cores) and `memory_gb` (default: most
    of what is free) allow, but at least one. An item whose process dies gets one more try. With `seconds_each`, a
    guess, work that would not repay starting processes is done in this one.
    """
    check_limits(workers, memory_gb)
    workers = min(workers or cpu_count(), len(items))
    if seconds_each is not None and seconds_each * (len(items) - len(items) / max(workers, 1)) < START_UP_S:
        return (Outcome(item, *attempt(function, item)) for item in items)
    return _Pool(function, items, workers, memory_gb * GB if memory_gb else _default_budget()).outcomes()


def check_limits(workers: int | None, memory_gb: float | None) -> None:
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be at least 1, and is {workers}.")
    if memory_gb is not None and not 0 < memory_gb < math.inf:
        raise InputError(f"The memory budget must be a positive number of GB, and is {memory_gb:g}.")


def _default_budget() -> float:
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # no container, or "max"
        free = min(free, int(CONTAINER_LIMIT.read_text()))
    return SHARE_OF_FREE_MEMORY * free


@dataclass
class _Task(Generic[Item]):
    item: Item
    peak_bytes: int = 0
    has_died: bool = False


class _Pool(Generic[Item, Result]):
    def __init__(self, function: Callable[[Item], Result], items: Sequence[Item], workers: int, budget: float) -> None:
        self._function, self._workers, self._budget = function, workers, budget
        self._waiting = deque(map(_Task, items))
        self._busy: dict[Child, _Task[Item]] = {}
        self._idle: list[Child] = []
        self._peaks: deque[int] = deque(maxlen=REMEMBERED_CASES)

    def outcomes(self) -> Iterator[Outcome[Item, Result]]:
        try:
            self._start_waiting()
            while self._busy:
                done, _ = wait([child.work for child in self._busy], MEMORY_CHECK_S, FIRST_COMPLETED)
                for child, task in self._busy.items():
                    task.peak_bytes = max(task.peak_bytes, child.memory())
                finished = [self._collect(child) for child in list(self._busy) if child.work in done]
                self._shed_load()
                self._start_waiting()
                yield from filter(None, finished)
        finally:
            for child in (*self._busy, *self._idle):
                child.stop()

    def _collect(self, child: Child) -> Outcome[Item, Result] | None:
        task = self._busy[child]
        try:
            answer = child.answer()
        except DiedError as death:
            self._requeue(child)
            if task.has_died:
                return Outcome(self._waiting.popleft().item, None, str(death))
            task.has_died = True
            return None
        self._peaks.append(self._busy.pop(child).peak_bytes)
        self._idle.append(child)
        return Outcome(task.item, *answer)

    def _requeue(self, child: Child) -> None:
        child.stop()
        self._waiting.appendleft(self._busy.pop(child))

    def _shed_load(self) -> None:
        """Stop the newest work while memory is over the budget, so that the oldest always finishes."""
        while len(self._busy) > 1 and sum(child.memory() for child in self._busy) > self._budget:
            self._requeue(next(reversed(self._busy)))

    def _start_waiting(self) -> None:
        while self._waiting and len(self._busy) < self._most_at_once():
            child = self._idle.pop() if self._idle else Child()
            self._busy[child] = self._waiting.popleft()
            child.give(self._function, self._busy[child].item)
        while self._idle:
            self._idle.pop().stop()

    def _most_at_once(self) -> int:
        current = [task.peak_bytes for task in (*self._busy.values(), self._waiting[0])]
        each = max(1, *current, *(self._peaks or [FIRST_GUESS_BYTES]))
        return max(1, min(self._workers, int(self._budget // each)))
