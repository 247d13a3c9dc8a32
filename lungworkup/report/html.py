"""Renders the pages in report/templates. Every value is escaped, so a user's text stays text."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lungworkup.schema import appearance
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.version import __version__

_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.globals |= {"version": __version__, "disclaimer": DISCLAIMER, "appearance": appearance}


def render(template: str, **context: object) -> str:
    return _environment.get_template(template).render(context)
