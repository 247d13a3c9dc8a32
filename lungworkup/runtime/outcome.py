"""What became of one piece of work."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from lungworkup.schema.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome(Generic[Item, Result]):
    """A `result` of None has its reason in `failure`."""

    item: Item
    result: Result | None
    failure: str = ""


def attempt(function: Callable[[Item], Result], item: Item) -> tuple[Result | None, str]:
    try:
        return function(item), ""
    except Exception as error:  # the next item may well work
        return None, reason_for(error)


def reason_for(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There was not enough memory for it."
    if isinstance(error, InputError | OSError):
        return " ".join(str(error).splitlines())
    traceback.print_exception(error)
    return " ".join(f"LungWorkup failed with {type(error).__name__}: {error}".splitlines())
