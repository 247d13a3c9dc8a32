"""Radiomic features as a CSV file, at full precision."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.runtime.csv_file import write_rows
from lungworkup.runtime.staging import is_an_input, staged
from lungworkup.schema.errors import InputError
from lungworkup.schema.radiomics import FeatureRow

if TYPE_CHECKING:
    import pandas as pd


class FeatureTable(list[FeatureRow]):
    """A list with a row of features for each segment and region."""

    def to_dataframe(self) -> "pd.DataFrame":
        """Return the rows and columns of the CSV file."""
        import pandas as pd

        header, lines = _header_and_lines(self)
        return pd.DataFrame(lines, columns=header)


def check_table_path(out: Path, inputs: Iterable[Path]) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder, and the output is one CSV file.")
    if is_an_input(out, inputs):
        raise InputError(f"The table would overwrite the input {out}, so choose another name.")
    if out.suffix.lower() != ".csv":
        raise InputError(f"The table is CSV, so its name must end in .csv, and {out} does not.")


def write_feature_table(rows: Sequence[FeatureRow], out: Path) -> None:
    with staged(out.parent) as folder:
        write_rows(folder / out.name, *_header_and_lines(rows))


def _header_and_lines(rows: Sequence[FeatureRow]) -> tuple[list[str], list[list[object]]]:
    diagnostics = dict.fromkeys(key for row in rows for key in row.diagnostics)
    header = ["segment", "region", "not_measured", *diagnostics, *rows[0].values]
    return header, [
        [row.segment, row.region, row.not_measured, *map(row.diagnostics.get, diagnostics), *row.values.values()]
        for row in rows
    ]
