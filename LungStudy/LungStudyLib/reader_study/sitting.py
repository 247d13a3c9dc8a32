"""One reader at work on one round: the next case, its clock, and its answer. Needs no window."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_answers import Answer, save_answer, standing, stored_answer
from lungworkup.schema.reader_study import ASSISTED, Assistance, Case, Study
from lungworkup.schema.results import Point

# The clock is read every second, so in a longer gap the computer slept or Slicer hung.
LONGEST_TICK_S = 10
DRAFT_EVERY_S = 5


class Sitting:
    def __init__(
        self,
        study: Study,
        reader: str,
        group: str = "",
        *,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        if not reader.strip():
            raise InputError("Give the reader's name or initials.")
        self.study, self.reader, self._group = study, reader.strip(), group.strip()
        self._now, self._clock = now, clock
        self._ticked_at: float | None = None
        self.standing = standing(study, reader, now())
        if not (self.standing.round and self.standing.case):
            raise InputError(str(self.standing))
        self.round = self.standing.round
        self._open(self.standing.case)

    @property
    def assistance(self) -> Assistance | None:
        return self.study.assistance(self.case) if self.round == ASSISTED else None

    def start_clock(self) -> None:
        """Start timing the case on the screen. Saving here finds an unwritable folder before any work is done."""
        self._save(replace(self.answer, started_at=self.answer.started_at or self._now()))
        self._ticked_at = self._clock()

    def tick(self) -> None:
        self._count_time()
        if self.answer.seconds - self._saved.seconds >= DRAFT_EVERY_S:
            self._save(self.answer)

    def stop_clock(self) -> None:
        if self._ticked_at is not None:
            self._count_time()
            self._ticked_at = None
            self._save(self.answer)

    def rate(self, rating: int) -> None:
        self._save(replace(self.answer, rating=rating))

    def mark(self, marks: Sequence[Point]) -> None:
        if tuple(marks) != self.answer.marks:
            self._save(replace(self.answer, marks=tuple(marks)))

    def finish_case(self) -> bool:
        """Make the answer final. Return True if the round has another case, which is then `case`."""
        if self.answer.rating is None:
            raise InputError("Rate the case first, with the keys 0 to 4.")
        self._count_time()
        self._save(replace(self.answer, finished_at=self._now()))
        self._ticked_at = None
        self.standing = standing(self.study, self.reader, self._now())
        if self.standing.round != self.round or not self.standing.case:
            return False
        self._open(self.standing.case)
        return True

    def _open(self, case: Case) -> None:
        self.case = case
        blank = Answer(self.reader, self._group, self.round, case.number)
        self.answer = self._saved = stored_answer(self.study, blank)

    def _count_time(self) -> None:
        if self._ticked_at is not None:
            before, self._ticked_at = self._ticked_at, self._clock()
            if (passed := self._ticked_at - before) <= LONGEST_TICK_S:
                self.answer = replace(self.answer, seconds=self.answer.seconds + passed)

    def _save(self, answer: Answer) -> None:
        save_answer(self.study, answer)
        self.answer = self._saved = answer
