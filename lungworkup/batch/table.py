"""The lines of a batch's nodules.csv, which is itself a cohort table."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from lungworkup.batch.record import Record
from lungworkup.cohort.cases import NO_NODULE
from lungworkup.cohort.portable import carried
from lungworkup.cohort.rows import loose_key_of
from lungworkup.schema.batch import ERROR_COLUMN, REVIEW_COLUMN, REVIEWED, Case
from lungworkup.schema.patients import PATIENT_COLUMNS
from lungworkup.schema.prediction import column_for
from lungworkup.schema.results import SEGMENTS_FILE
from lungworkup.stats.labelled_table import has_fractions

OWN_COLUMNS = ("mask", "segment", REVIEW_COLUMN, ERROR_COLUMN)
# All that a nodule added by the reader inherits, since any other column may be another nodule's label.
OF_THE_SCAN = set(map(loose_key_of, ("case", "ct", "series", "split", "site", *PATIENT_COLUMNS)))


class Columns:
    """The cohort's, then ours, then whatever the cases measured. Add every record before asking for the rest."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._rows = [cells for case in cases for cells in case.cells]
        self._given = list(self._rows[0])
        self._measured: list[str] = []
        self._predicted: dict[str, str] = {}
        self._seen: set[tuple[str, ...]] = set()

    def add(self, record: Record) -> None:
        if (columns := (*record.columns, *record.bone)) not in self._seen:
            self._seen.add(columns)
            self._predicted |= {column: self._for_prediction(column) for column in record.predicted}
            fuller, other = sorted((self._measured, self._named(columns)), key=len, reverse=True)
            self._measured = list(dict.fromkeys([*fuller, *other]))

    @cached_property
    def names(self) -> list[str]:
        return [*self._carried.values(), *OWN_COLUMNS, *self._measured]

    @property
    def notes(self) -> list[str]:
        renamed = [old for old, new in self._carried.items() if old != new and old not in OWN_COLUMNS]
        if not renamed:
            return []
        listed = ", ".join(renamed[:5]) + (", and more" if len(renamed) > 5 else "")
        return [f"These columns of the cohort are also results, and so have 'given_' in front: {listed}."]

    def lines_of(self, case: Case, record: Record | None) -> Iterator[list[Any]]:
        if record is None:
            yield from (self._line(cells, {ERROR_COLUMN: case.failure}) for cells in case.cells)
            return
        for index, (cells, row) in enumerate(zip(case.cells, record.rows, strict=True)):
            own = {REVIEW_COLUMN: row.review, ERROR_COLUMN: row.problem}
            if not row.problem:
                own |= {"mask": NO_NODULE, "cautions": " ".join(record.cautions)}
            lines = list(self._nodules(case, record, index, cells, row.review))
            yield from lines or [self._line(cells, own | record.bone)]
        of_the_scan = {column: cell for column, cell in case.cells[0].items() if loose_key_of(column) in OF_THE_SCAN}
        yield from self._nodules(case, record, None, of_the_scan, REVIEWED)

    def _nodules(
        self, case: Case, record: Record, row: int | None, cells: dict[str, str], review: str
    ) -> Iterator[list[Any]]:
        for nodule in record.nodules:
            if nodule.row == row:
                own = {"mask": f"{case.folder}/{SEGMENTS_FILE}", "segment": nodule.name, REVIEW_COLUMN: review}
                yield self._line(
                    cells, own | dict(zip(self._named(record.columns), nodule.cells, strict=True)) | record.bone
                )

    def _for_prediction(self, outcome: str) -> str:
        """Name a prediction's column. A label of that name in the cohort keeps it, but not earlier predictions."""
        is_earlier = has_fractions(cells.get(outcome, "") for cells in self._rows)
        return outcome if is_earlier else column_for(outcome, self._given)

    def _named(self, columns: Iterable[str]) -> list[str]:
        return [self._predicted.get(column, column) for column in columns]

    def _line(self, cells: dict[str, str], own: dict[str, Any]) -> list[Any]:
        line = {self._carried[column]: cell for column, cell in cells.items()} | own
        return [line.get(name) for name in self.names]

    @cached_property
    def _carried(self) -> dict[str, str]:
        return carried(self._given, [*OWN_COLUMNS, *self._measured])
