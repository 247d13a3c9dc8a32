"""Writing CSV files that spreadsheets open safely."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
SIGNS_OR_A_NUMBER = re.compile(r"[+-]+|[+-][\d.,]+([eE][+-]?\d+)?")


def write_rows(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    path.write_bytes(csv_bytes(header, rows))


def csv_bytes(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Encode a table as UTF-8, with None and NaN as empty cells, and no text that could run as a formula.

    A table that is not all ASCII starts with a byte-order mark, without which Excel takes it for the local code page.
    """
    with io.TextIOWrapper(buffer := io.BytesIO(), encoding="utf-8", errors="replace", newline="") as text:
        csv.writer(text).writerows(map(_safe_cell, row) for row in chain([header], rows))
        text.flush()
        content = buffer.getvalue()
    return content if content.isascii() else codecs.BOM_UTF8 + content


def _safe_cell(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return value if SIGNS_OR_A_NUMBER.fullmatch(value) else f"'{value}"
    return value
