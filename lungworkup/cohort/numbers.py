"""Numbers with a decimal point or comma, and with or without thousands separators."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence

from lungworkup.cohort.sheets import StoredNumber

POINT, COMMA = ".", ","
PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}([{other} '\u2019])\d{{3}}(?:\1\d{{3}})*(?![eE]))"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in ((POINT, COMMA), (COMMA, POINT))
}
AMBIGUOUS = re.compile(r"[+\u2212-]?[1-9]\d{0,2}([.,\uff0c\uff0e])\d{3}")


def readings(text: str) -> dict[str, float]:
    """Give the value under each decimal mark that makes the text a number."""
    if isinstance(text, StoredNumber):
        return {POINT: float(text)}
    text = _plain(text)
    values = {
        mark: float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, POINT))
        for mark, pattern in PATTERNS.items()
        if pattern.fullmatch(text)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def decimal_marks(columns: Mapping[str, Sequence[str]], separator: str) -> dict[str, str]:
    """Find the decimal mark of each column that holds the like of 1.234 or 1,234, where the table settles it."""
    doubtful = {
        name: {_plain(match[1]) for match in map(AMBIGUOUS.fullmatch, cells) if match}
        for name, cells in columns.items()
    }
    if not any(doubtful.values()):
        return {}
    shown = {name: _marks_shown(cells) for name, cells in columns.items()}
    in_table = set().union(*shown.values())
    marks = {}
    for name, written in doubtful.items():
        if written and len(found := shown[name] or _implied(written, in_table, separator)) == 1:
            (marks[name],) = found
    return marks


def _plain(text: str) -> str:
    # NFKC turns full-width digits and no-break spaces into ASCII. It would also make 103 of 10³.
    if text.isascii() or re.search("[\xb2\xb3\xb9\u2070-\u209f]", text):
        return text
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def _marks_shown(cells: Sequence[str]) -> set[str]:
    """Find the marks under which alone some cell is a number."""
    shown = set()
    for mark, other in ((POINT, COMMA), (COMMA, POINT)):
        telling = (cell for cell in cells if mark in cell or cell.count(other) > 1)
        if any(not isinstance(cell, StoredNumber) and readings(cell).keys() == {mark} for cell in telling):
            shown.add(mark)
    return shown


def _implied(written: set[str], in_table: set[str], separator: str) -> set[str]:
    """Infer a mark from other columns. They never make 1234 of 1.234, since their "1,2" may be a list."""
    if written == {POINT} and (separator == COMMA or in_table == {POINT} or (not in_table and separator != ";")):
        return {POINT}
    if written == {COMMA} and in_table == {POINT if separator == COMMA else COMMA}:
        return in_table
    return set()
