"""The options that say where nodules are. They are kept in order, since a correction belongs to the one before it."""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lungworkup.schema.errors import InputError

if TYPE_CHECKING:
    from lungworkup.workup.prompts import Prompt


def add_prompt_arguments(parser: argparse._ActionsContainer, prefix: str = "") -> None:
    """Add the options, which all append their name and value to one list: `prompts`, with the prefix before it."""

    def add(name: str, parse: Callable[[str], object], metavar: str, about: str) -> None:
        parser.add_argument(
            f"--{prefix}{name}",
            dest=f"{prefix.replace('-', '_')}prompts",
            action="append",
            default=[],
            type=lambda text: (name, parse(text)),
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


def prompts_of(given: list[tuple[str, Any]], prefix: str = "") -> "list[Prompt]":
    """Turn the options into prompts. A --segment that comes before every --mask belongs to the first one."""
    from lungworkup.workup.prompts import Click, Correction, Line, Mask

    prompts: list[Prompt] = []
    names_by_mask: list[list[str]] = [[]]
    masks = 0
    for name, value in given:
        if name == "at":
            prompts.append(Click(value))
        elif name == "across":
            prompts.append(Line(*value))
        elif name == "mask":
            if masks:
                names_by_mask.append([])
            prompts.append(Mask(value, names_by_mask[-1]))
            masks += 1
        elif name == "segment":
            names_by_mask[-1].append(value)
        elif prompts:
            corrections = [*prompts[-1].corrections, Correction(value, include=name == "include")]
            prompts[-1] = replace(prompts[-1], corrections=corrections)
        else:
            raise InputError(
                f"--{prefix}{name} corrects the --{prefix}at, --{prefix}across or --{prefix}mask before it, "
                "and there is none."
            )
    if names_by_mask[0] and not masks:
        raise InputError(f"--{prefix}segment chooses among the segments of a mask, so give --{prefix}mask too.")
    return prompts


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
