"""A study's report: one HTML page, with each table also as CSV and each figure also as SVG and PNG."""

import math
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from lungworkup.report.charts import rendered
from lungworkup.report.html import render
from lungworkup.runtime.csv_file import csv_bytes
from lungworkup.runtime.output_folder import staged_report
from lungworkup.schema.results import REPORT_FILE
from lungworkup.stats.estimate import Estimate, PValue

Cell = str | float | Estimate | None
WIDE_FROM_INTERVALS = 4


class StudyReport:
    """A report that is built from top to bottom. A `name` is the stem of a file, and all other text is plain text.

    `conclusion` has the sentences that open the page, which are known last.
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.conclusion: list[str] = []
        self._title, self._subtitle = title, subtitle
        self._blocks: list[dict[str, Any]] = []
        self._files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        self._blocks.append({"kind": "heading", "text": text})

    def text(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            self._blocks.append({"kind": "text", "text": text})

    def caution(self, sentence: str) -> None:
        self._blocks.append({"kind": "caution", "text": sentence})

    def table(
        self,
        name: str,
        caption: str,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell]],
        note: str = "",
        *,
        grouped: int = 0,
    ) -> None:
        """Add a table. The page rounds floats to three decimals, and the CSV keeps them whole.

        In the first `grouped` columns, the page leaves out what repeats the row above.
        """
        cells = list(rows)
        self.data(name, header, cells)
        columns = [[row[index] for row in cells] for index in range(len(header))]
        self._blocks.append(
            {
                "kind": "table",
                "name": name,
                "caption": caption,
                "header": header,
                "rows": [list(map(_value_and_interval, row)) for row in _without_repeats(cells, grouped)],
                "has_words": [any(map(_is_words, column)) for column in columns],
                "is_wide": sum(map(_has_estimates, columns)) >= WIDE_FROM_INTERVALS,
                "note": note,
            }
        )

    def data(self, name: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """Add a CSV file that the page does not show, such as a row per case. An Estimate takes three columns."""
        cells = list(rows)
        widths = [3 if _has_estimates(row[index] for row in cells) else 1 for index in range(len(header))]
        ends = ("", " 95% low", " 95% high")
        titles = [title + end for title, width in zip(header, widths, strict=True) for end in ends[:width]]
        lines = (
            [part for cell, width in zip(row, widths, strict=True) for part in _csv_parts(cell)[:width]]
            for row in cells
        )
        self._add_file(name, "csv", csv_bytes(titles, lines))

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        """Add a figure. Figures that follow one another stand side by side."""
        for kind in ("svg", "png"):
            self._add_file(name, kind, rendered(figure, kind))
        if not self._blocks or self._blocks[-1]["kind"] != "figures":
            self._blocks.append({"kind": "figures", "figures": []})
        svg, inches = b64encode(self._files[f"{name}.svg"]).decode(), figure.get_figwidth()
        self._blocks[-1]["figures"].append({"name": name, "caption": caption, "svg": svg, "inches": inches})

    def write(self, out: Path, writer: str, inputs: Iterable[Path] = ()) -> Path:
        """Write the page and its files, and return the page's path."""
        with self.writing(out, writer, inputs):
            return out / REPORT_FILE

    @contextmanager
    def writing(self, out: Path, writer: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
        """Give a folder for further files, such as a model. They reach `out` together with the report, or none does."""
        page = render(
            "study.html", heading=self._title, title=self._subtitle, conclusion=self.conclusion, blocks=self._blocks
        )
        with staged_report(out, writer, inputs) as folder:
            for name, content in (self._files | {REPORT_FILE: page.encode()}).items():
                (folder / name).write_bytes(content)
            yield folder

    def _add_file(self, name: str, kind: str, content: bytes) -> None:
        if not re.fullmatch(r"[\w-]+", name) or f"{name}.{kind}" in self._files:
            raise ValueError(f"'{name}' is not a new, plain file name")
        self._files[f"{name}.{kind}"] = content


def _without_repeats(rows: list[Sequence[Cell]], columns: int) -> Iterator[list[Cell]]:
    for above, row in pairwise([(), *rows]):
        same = sum(above[: count + 1] == row[: count + 1] for count in range(columns))
        yield [*[None] * same, *row[same:]]


def _is_words(cell: Cell) -> bool:
    return isinstance(cell, str) and cell[:1].isalpha()


def _has_estimates(cells: Iterable[Cell]) -> bool:
    return any(isinstance(cell, Estimate) for cell in cells)


def _value_and_interval(cell: Cell) -> tuple[str, str]:
    if isinstance(cell, Estimate):
        value, _, interval = str(cell).replace("-", "−").partition(" ")
        return value, interval
    if isinstance(cell, float) and not isinstance(cell, PValue):
        return ("" if math.isnan(cell) else f"{cell:.3f}".replace("-", "−")), ""
    return ("" if cell is None else str(cell)), ""


def _csv_parts(cell: Cell) -> list[Cell]:
    parts = vars(cell).values() if isinstance(cell, Estimate) else (cell, None, None)
    return [float(part) if isinstance(part, float) else part for part in parts]
