"""COHORT.csv and other tables, as spreadsheets save them."""

from lungworkup.cohort.read import TableSource, read_table, table_path
from lungworkup.cohort.rows import LABELS, Row, Table

__all__ = ["LABELS", "Row", "Table", "TableSource", "read_table", "table_path"]
