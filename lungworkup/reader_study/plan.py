"""What an organiser asks for, and the checks that can be made on the table before any scan is read."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lungworkup.cohort import Row, Table, TableSource, read_table
from lungworkup.cohort.cases import mask_of, says_no_nodule
from lungworkup.cohort.splits import SPELLINGS, TEST, split_of
from lungworkup.model_file import read_card
from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import BUNDLED, LESIONS, MAX_WASHOUT_DAYS, SCALE, TASKS, WASHOUT_DAYS

ALL = "all"
MODEL_KINDS = {SCALE: ("fusion", "invasiveness"), LESIONS: ("bone",)}
# Fewer cases a value could all share a truth by chance.
CASES_PER_TELLING_VALUE = 5


@dataclass(frozen=True)
class Plan:
    """`label`, `score`, `outlines` and `show` name columns. `model` is a file, or BUNDLED."""

    label: str | None = None
    task: str = SCALE
    question: str = ""
    score: str | None = None
    threshold: float = 0.5
    outlines: str | None = None
    model: str | Path | None = None
    show: Sequence[str] = ()
    split: str | None = None
    washout_days: int = WASHOUT_DAYS
    seed: int = 0

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise InputError(f"The task is '{self.task}', and must be {' or '.join(TASKS)}.")
        if not 0 <= self.washout_days <= MAX_WASHOUT_DAYS:
            raise InputError(f"The washout must be 0 to {MAX_WASHOUT_DAYS} days, and is {self.washout_days}.")
        if not math.isfinite(self.threshold):
            raise InputError("The threshold must be a number.")
        if self.model and (self.score or self.outlines):
            raise InputError("The assistance comes from a model or from columns, so give only one of the two.")
        if not self.label and self.task != LESIONS:
            raise InputError("Say which column holds the truth, with `label`.")

    @property
    def is_assisted(self) -> bool:
        return bool(self.score or self.outlines or self.model)

    @property
    def model_file(self) -> Path | None:
        return Path(self.model) if self.model and self.model != BUNDLED else None

    def truth_of(self, row: Row) -> bool | None:
        """Give the row's truth. Without a label, that is a guess until the mask is read, which may be all zeros."""
        if self.label:
            return row.label(self.label)
        if says_no_nodule(row):
            return False
        return True if mask_of(row) else None

    def rows_of(self, cohort: TableSource) -> tuple[list[Row], int]:
        """Give the rows to be read, and the number left out for lack of the truth."""
        named = [self.label or "mask", self.score, self.outlines, *self.show]
        table = read_table(cohort, ["case", "ct", *filter(None, named)])
        wanted = self._of_split(table)
        rows = [row for row in wanted if self.truth_of(row) is not None]
        if self.label or not rows:
            check_outcomes([bool(self.truth_of(row)) for row in rows], table.path)
        self._check_blinding(table, rows)
        for row in rows:
            if not row.path("ct").exists():
                raise row.error(f"there is no file or folder at {row.path('ct')}.")
            if self.score and row.number(self.score) is None:
                raise row.error(f"the column '{self.score}' is empty, and every case needs the model's score.")
        if self.model_file and (kind := read_card(self.model_file)["kind"]) not in MODEL_KINDS[self.task]:
            raise InputError(
                f"{self.model} is of the kind '{kind}', and this task needs {' or '.join(MODEL_KINDS[self.task])}."
            )
        return rows, len(wanted) - len(rows)

    def _of_split(self, table: Table) -> list[Row]:
        """Choose the split: by default the test rows, since a model is too good on its training cases."""
        splits = [split_of(row) for row in table]
        wanted = (self.split or (TEST if TEST in splits else ALL)).lower()
        return [row for row, split in zip(table, splits, strict=True) if SPELLINGS.get(wanted, wanted) in (split, ALL)]

    def _check_blinding(self, table: Table, rows: list[Row]) -> None:
        key = table.header.key
        truths = {key(name) for name in (self.label, self.task == LESIONS and "mask") if name}
        for column in filter(None, [self.score, self.outlines]):
            if key(column) in truths:
                raise InputError(f"The column '{column}' is the truth, so it cannot be shown as the model's output.")
        hidden = truths | {key(name) for name in ("ct", "mask", self.score, self.outlines) if name}
        for column in self.show:
            seen = defaultdict(set)
            for row in rows:
                seen[row[column].casefold()].add(self.truth_of(row))
            tells = all(len(one) == 1 for one in seen.values()) and CASES_PER_TELLING_VALUE * len(seen) <= len(rows)
            if tells or key(column) in hidden:
                raise InputError(f"The column '{column}' would give the answer away, so it cannot be shown to readers.")


def check_outcomes(truths: Sequence[bool], cohort: Path) -> None:
    if min(counts := (sum(truths), len(truths) - sum(truths))) < 2:
        raise InputError(
            f"A study needs at least two cases with the outcome and two without, and {cohort} gives "
            f"{counts[0]} and {counts[1]}."
        )
