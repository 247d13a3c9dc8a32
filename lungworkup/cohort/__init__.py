"""COHORT.csv and other tables, as spreadsheets save them."""

from lungworkup.cohort.read import read_table
from lungworkup.cohort.rows import LABELS, Row, Table

__all__ = ["LABELS", "Row", "Table", "read_table"]
