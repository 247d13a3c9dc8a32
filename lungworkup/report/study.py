"""A study's report: one HTML page, with each table also as CSV and each figure also as SVG and PNG."""

import csv
import io
import math
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path

from matplotlib.figure import Figure

from lungworkup.report.charts import rendered
from lungworkup.report.table import never_a_formula
from lungworkup.runtime.output_folder import check_none_is_the_users, staged_report
from lungworkup.schema.measurements import DISCLAIMER
from lungworkup.schema.results import REPORT_FILE
from lungworkup.schema.version import __version__
from lungworkup.stats.estimate import Estimate, PValue

Cell = str | float | Estimate | None
WIDE_FROM_INTERVALS = 4


class StudyReport:
    """Built from top to bottom. All text is plain text. A `name` is a file's stem, and never the user's own words."""

    def __init__(self, title: str, subtitle: str = "") -> None:
        self._title, self._subtitle = title, subtitle
        self._blocks: list[str | list[str]] = []
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        self._blocks.append(f"<h2>{escape(text)}</h2>")

    def text(self, *sentences: str) -> None:
        self._blocks.append(f"<p>{escape(' '.join(filter(None, sentences)))}</p>")

    def caution(self, sentence: str) -> None:
        self._blocks.append(f'<p class="caution">{escape(sentence)}</p>')

    def table(
        self, name: str, caption: str, header: Sequence[str], rows: Iterable[Sequence[Cell]], note: str = ""
    ) -> None:
        """The page rounds floats to three decimals. The CSV keeps them whole, with an Estimate in three columns."""
        cells = list(rows)
        self.data(name, header, cells)
        columns = [[row[index] for row in cells] for index in range(len(header))]
        styles = [' class="words"' if any(map(_is_words, column)) else "" for column in columns]
        wide = sum(any(isinstance(cell, Estimate) for cell in column) for column in columns) >= WIDE_FROM_INTERVALS

        def line(row: Sequence[Cell], tag: str) -> str:
            rest = (f"<{tag}{style}>{_html(cell)}</{tag}>" for cell, style in zip(row[1:], styles[1:], strict=True))
            return f"<tr><th>{_html(row[0])}</th>{''.join(rest)}</tr>"

        self._blocks.append(
            f'<div class="table{" wide" * wide}"><table class="grid"><caption>{escape(caption)}{_link(name, "csv")}'
            f"</caption><thead>{line(header, 'th')}</thead><tbody>{''.join(line(row, 'td') for row in cells)}</tbody>"
            f"</table>{f'<p>{escape(note)}</p>' if note else ''}</div>"
        )

    def data(self, name: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """A CSV that the page does not show, such as a row per case."""
        cells = list(rows)
        split = [any(isinstance(row[index], Estimate) for row in cells) for index in range(len(header))]
        ends = ("", " 95% low", " 95% high")
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(
            never_a_formula(title + end)
            for title, three in zip(header, split, strict=True)
            for end in ends[: 1 + 2 * three]
        )
        for row in cells:
            writer.writerow(
                part for cell, three in zip(row, split, strict=True) for part in _csv(cell)[: 1 + 2 * three]
            )
        # Without the mark, Excel takes UTF-8 for the local code page.
        self._add(name, "csv", text.getvalue().encode("utf-8-sig"))

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        """Figures that follow one another stand side by side."""
        for kind in ("svg", "png"):
            self._add(name, kind, rendered(figure, kind))
        source = f"data:image/svg+xml;base64,{b64encode(self._files[f'{name}.svg']).decode()}"
        if not (self._blocks and isinstance(row := self._blocks[-1], list)):
            self._blocks.append(row := [])
        row.append(
            f'<figure><img alt="{escape(caption)}" src="{source}">'
            f"<figcaption>{escape(caption)}{_link(name, 'svg')}{_link(name, 'png')}</figcaption></figure>"
        )

    def write(self, out: Path, writer: str, inputs: Iterable[Path] = ()) -> Path:
        """Gives the page's path."""
        with self.writing(out, writer, inputs):
            return out / REPORT_FILE

    @contextmanager
    def writing(self, out: Path, writer: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
        """A folder for further files, such as a model. They reach `out` together with the report, or none does."""
        with staged_report(out, writer, inputs) as folder:
            for name, content in (self._files | {REPORT_FILE: self._page().encode()}).items():
                (folder / name).write_bytes(content)
            yield folder
            check_none_is_the_users(out, sorted(file.name for file in folder.iterdir()))

    def _add(self, name: str, kind: str, content: bytes) -> None:
        if not re.fullmatch(r"[\w-]+", name) or f"{name}.{kind}" in self._files:
            raise ValueError(f"'{name}' is not a new, plain file name")
        self._files[f"{name}.{kind}"] = content

    def _page(self) -> str:
        style = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in ("page.css", "study.css"))
        body = (
            part if isinstance(part, str) else f'<div class="figures">{"".join(part)}</div>' for part in self._blocks
        )
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta name="viewport" content="width=device-width,initial-scale=1"><title>{escape(self._title)}</title>'
            f"<style>{style}</style></head>\n<body><header><h1>{escape(self._title)}</h1>"
            f"<p>{escape(self._subtitle)}</p></header>\n" + "\n".join(body) + "\n"
            f"<footer>LungWorkup {__version__}. {DISCLAIMER}</footer></body></html>\n"
        )


def _link(name: str, kind: str) -> str:
    return f' <a class="file" href="{name}.{kind}">{kind.upper()}</a>'


def _is_words(cell: Cell) -> bool:
    return isinstance(cell, str) and cell[:1].isalpha()


def _html(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        value, _, interval = str(cell).replace("-", "−").partition(" ")
        return f'{value} <span class="interval">{interval}</span>'
    if isinstance(cell, float) and not isinstance(cell, PValue):
        return "" if math.isnan(cell) else f"{cell:.3f}".replace("-", "−")
    return "" if cell is None else escape(str(cell))


def _csv(cell: Cell) -> list[Cell]:
    parts = vars(cell).values() if isinstance(cell, Estimate) else (cell, None, None)
    return [
        (None if math.isnan(part) else float(part)) if isinstance(part, float) else never_a_formula(part)
        for part in parts
    ]
