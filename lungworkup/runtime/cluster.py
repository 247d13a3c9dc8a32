"""Maps a function over cases on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from lungworkup.runtime.child import Child, DiedError
from lungworkup.runtime.outcome import Item, Outcome, Result
from lungworkup.schema.errors import InputError
from lungworkup.schema.version import __version__

CONNECT_S = 10
# On a worker: its warm children.
_idle: SimpleQueue[Child] = SimpleQueue()


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask: pip install 'lungworkup[cluster]'.") from error
    try:
        return Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error


def map_on_cluster(
    function: Callable[[Item], Result], items: Sequence[Item], client: Any
) -> Iterator[Outcome[Item, Result]]:
    """Do as `map_cases` does, on a cluster. Dask gives the work of a lost worker to another."""
    from distributed import KilledWorker, as_completed

    # Wrapped, because Dask would look inside lists and dataclasses for tasks.
    tasks = [_Task(function, item) for item in items]
    waiting = dict(zip(client.map(_in_a_child, tasks, version=__version__, pure=False), items, strict=True))
    try:
        for future in as_completed(list(waiting), loop=client.loop):
            if future.cancelled():
                raise InputError("The cluster is gone, so run the batch again: it goes on from where it was.")
            try:
                result, failure = future.result()
            except KilledWorker:
                result, failure = None, "Every worker that took it was lost."
            except Exception as error:
                result, failure = None, f"A worker could not run LungWorkup ({type(error).__name__}: {error})."
            yield Outcome(waiting.pop(future), result, failure)
            future.release()
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel(list(waiting))
                client.run(_stop_children, on_error="ignore")


class _Task:
    def __init__(self, function: Callable[[Any], Any], item: object) -> None:
        self.function, self.item = function, item


def _in_a_child(task: _Task, version: str) -> tuple[Any, str]:
    """Run one task in a child process, so that a crash spares the Dask worker and its other cases."""
    if version != __version__:
        return None, f"A worker has LungWorkup {__version__}, and this is {version}."
    # A daemon may have no children, lest they outlive it, which ours cannot.
    multiprocessing.current_process().daemon = False
    cause = ""
    for _ in range(2):
        try:
            child = _idle.get_nowait()
        except Empty:
            child = Child()
        child.give(task.function, task.item)
        try:
            answer = child.answer()
        except DiedError as death:
            child.stop()
            cause = str(death)
        else:
            _idle.put(child)
            return answer
    return None, cause


def _stop_children() -> None:
    with suppress(Empty):
        while True:
            _idle.get_nowait().stop()
