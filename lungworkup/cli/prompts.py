"""The options that say where nodules are. They are kept in order, since a correction belongs to the one before it."""

import argparse
import math
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lungworkup.schema.errors import InputError

if TYPE_CHECKING:
    from lungworkup.workup.prompts import Prompt


def add_prompt_arguments(parser: argparse._ActionsContainer, prefix: str = "") -> None:
    """Add the options. Each appends its prefix, name and value to the one list `prompts`."""

    def add(name: str, parse: Callable[[str], object], metavar: str, about: str) -> None:
        parser.add_argument(
            f"--{prefix}{name}",
            dest="prompts",
            action="append",
            default=[],
            type=lambda text: (prefix, name, parse(text)),
            metavar=metavar,
            help=f"{about}; repeatable",
        )

    before = f"the --{prefix}at, --{prefix}across or --{prefix}mask before it"
    add("at", parse_point, "X,Y,Z", "a point in a nodule, in LPS mm")
    add("across", _parse_line, "X,Y,Z:X,Y,Z", "a line from edge to edge of a tumour, which always gives an outline")
    add("mask", Path, "FILE", "a label map, .seg.nrrd, DICOM SEG or RTSTRUCT")
    add("segment", str, "NAME", f"chooses a segment of the --{prefix}mask before it")
    add("include", parse_point, "X,Y,Z", f"a point to add to the outline of {before}")
    add("exclude", parse_point, "X,Y,Z", f"a point to take out of the outline of {before}")


def prompts_of(given: list[tuple[str, str, Any]], prefix: str = "") -> "list[Prompt]":
    """Turn the options into the prompts for one scan: those that were given with `prefix`."""
    from lungworkup.workup.prompts import Click, Correction, Line, Mask

    names: dict[int, list[str]] = defaultdict(list)
    corrections: dict[int, list[Correction]] = defaultdict(list)
    for index, (_, name, value) in enumerate(given):
        if name == "segment":
            names[_owner(given, index, ["mask"])].append(value)
        elif name in ("include", "exclude"):
            corrections[_owner(given, index, ["at", "across", "mask"])].append(Correction(value, name == "include"))

    prompts: list[Prompt] = []
    for index, (own_prefix, name, value) in enumerate(given):
        if own_prefix != prefix:
            continue
        if name == "at":
            prompts.append(Click(value, corrections[index]))
        elif name == "across":
            prompts.append(Line(value[0], value[1], corrections[index]))
        elif name == "mask":
            prompts.append(Mask(value, names[index], corrections[index]))
    return prompts


def _owner(given: list[tuple[str, str, Any]], index: int, kinds: list[str]) -> int:
    """Find the option that the one at `index` belongs to: the last of `kinds` before it."""
    prefix, name, _ = given[index]
    owners = [at for at, (its_prefix, kind, _) in enumerate(given) if kind in kinds and its_prefix.startswith(prefix)]
    earlier = [at for at in owners if at < index]
    may_come_first = name == "segment" and len(owners) == 1
    if not (earlier or may_come_first):
        flags = " or ".join(f"--{prefix}{kind}" for kind in kinds)
        raise InputError(f"--{prefix}{name} belongs to the {flags} before it, and there is none.")
    return (earlier or owners)[-1]


def parse_point(text: str) -> tuple[float, ...]:
    try:
        point = tuple(map(float, text.strip("()[] ").replace("−", "-").split(",")))
    except ValueError:
        point = ()
    if len(point) != 3 or not all(map(math.isfinite, point)):
        raise argparse.ArgumentTypeError(f"'{text}' is not three numbers, such as 56.2,86.3,-116.1")
    return point


def _parse_line(text: str) -> list[tuple[float, ...]]:
    if len(ends := text.split(":")) != 2:
        raise argparse.ArgumentTypeError(f"'{text}' is not two points and a colon, such as 40,86,-116:75,90,-116")
    return [parse_point(end) for end in ends]
