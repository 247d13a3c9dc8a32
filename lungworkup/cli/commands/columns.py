"""list a table's columns, as the other commands read them"""

import argparse
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.schema.columns import MOST_VALUES, NUMBER, TEXT, YES_OR_NO, Column
from lungworkup.schema.errors import InputError

if TYPE_CHECKING:
    from lungworkup.cohort import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV or xlsx")
    parser.add_argument("--json", action="store_true", help="as one line of JSON")


def run(options: argparse.Namespace) -> None:
    from lungworkup.cohort import read_table

    table = read_table(options.table)
    columns = [_described(table, name) for name in table.columns]
    if options.json:
        print(json.dumps({"rows": len(table), "columns": list(map(asdict, columns))}))
    else:
        print(f"{'Kind':<11}{f'Of {len(table)}':>9}  Column")
        print("\n".join(f"{column.kind:<11}{column.filled:>9}  {column.name}" for column in columns))


def _described(table: "Table", name: str) -> Column:
    filled = [row for row in table if not row.is_missing(name)]
    kind, values = NUMBER if table.is_numeric(name) else TEXT, sorted({row[name] for row in filled})
    with suppress(InputError):
        kind = YES_OR_NO if {row.label(name) for row in filled} else kind
    return Column(name, kind, len(filled), values if len(values) <= MOST_VALUES else [])
