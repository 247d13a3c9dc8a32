"""The command line."""

import argparse
import io
import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import NoReturn

from lungworkup.cli import commands
from lungworkup.runtime.loading import claim_process
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        claim_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    command = parser = _parser()
    try:
        options = parser.parse_args(_with_points_attached(sys.argv[1:] if arguments is None else arguments))
        command = options.command_parser
        options.run(options)
    except (InputError, OSError) as error:
        message = error.worded(partial(_flag_of, command)) if isinstance(error, InputError) else str(error)
        print(f"lungworkup: {' '.join(message.splitlines())}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("lungworkup: Interrupted.", file=sys.stderr)
        return 130
    return 0


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help').")


def _flag_of(command: argparse.ArgumentParser, keyword: str) -> str:
    """The flag of a Python keyword. Where the two are spelt differently, the option has the keyword as its `dest`."""
    flags = {action.dest: action.option_strings[0] for action in command._actions if action.option_strings}
    return flags.get(keyword, f"--{keyword.replace('_', '-')}")


def _with_points_attached(arguments: Sequence[str]) -> list[str]:
    """Join each point to its option, since argparse would take -47.5,-30.4,-169.8 for another option."""
    attached: list[str] = []
    for argument in arguments:
        if (
            attached
            and re.fullmatch(r"--(\w+-)?(at|across|include|exclude)", attached[-1])
            and re.match(r"-[\d.]", argument)
        ):
            attached[-1] = f"{attached[-1]}={argument}"
        else:
            attached.append(argument)
    return attached


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="lungworkup", description=f"The CT work-up of lung cancer. {DISCLAIMER}")
    parser.add_argument("--version", action="version", version=__version__)
    top = parser.add_subparsers(required=True, metavar="COMMAND")
    models = top.add_parser("train", help="train a model on your cohort").add_subparsers(required=True, metavar="MODEL")
    for _, name, _ in iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{name}")
        group = models if name.startswith("train_") else top
        command = group.add_parser(name.removeprefix("train_").replace("_", "-"), help=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run, command_parser=command)
    return parser
