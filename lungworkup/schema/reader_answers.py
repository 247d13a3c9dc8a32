"""The answers of a reader study. Each is a file of its own, so folders from several computers merge by copying."""

import hashlib
import math
import unicodedata
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path

from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import RATINGS, Case, Study, as_point, store, stored
from lungworkup.schema.results import Point

ANSWERS_FOLDER = "answers"


@dataclass(frozen=True)
class Answer:
    """One reader's answer to one case. It is a draft until `finished_at` is set. `marks` are in LPS."""

    reader: str
    group: str
    round: str
    case: int
    rating: int | None = None
    marks: tuple[Point, ...] = ()
    seconds: float = 0.0
    started_at: datetime | None = None
    finished_at: datetime | None = None


@dataclass(frozen=True)
class Standing:
    """Where a reader is. `round` is None after the last, and `opens_at` is set while the washout lasts."""

    round: str | None
    done: int
    total: int
    case: Case | None = None
    opens_at: datetime | None = None

    def __str__(self) -> str:
        if self.round is None:
            return "Every round is finished."
        if self.opens_at:
            return f"The {self.round} round opens on {self.opens_at.astimezone():%Y-%m-%d at %H:%M}, after the washout."
        return f"{self.done} of {self.total} cases read in the {self.round} round."


def reader_key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def worklist(study: Study, reader: str, round_: str) -> list[Case]:
    """Shuffle the cases by a hash, since a reader's order must be the same on any computer and in any release."""
    return sorted(study.cases, key=lambda case: _digest(f"{study.id} {reader_key(reader)} {round_} {case.number}"))


def standing(study: Study, reader: str, now: datetime) -> Standing:
    finished = {(a.round, a.case): a.finished_at for a in answers_in(study, reader) if a.finished_at}
    total = len(study.cases)
    for round_ in study.rounds:
        if left := [case for case in worklist(study, reader, round_) if (round_, case.number) not in finished]:
            earlier = [at for (other, _), at in finished.items() if other != round_]
            if earlier and study.washout_days and now < (opens_at := max(earlier) + timedelta(study.washout_days)):
                return Standing(round_, total - len(left), total, opens_at=opens_at)
            return Standing(round_, total - len(left), total, left[0])
    return Standing(None, total, total)


def answers_in(study: Study, reader: str | None = None) -> list[Answer]:
    """Read the answers and drafts of one reader, or of all."""
    files = (study.folder / ANSWERS_FOLDER).glob(f"{_folder_name(reader) if reader else '*'}/[!.]*.json")
    # A copy under another name, as a file manager or a sync makes it, is no second answer.
    return [answer for file in sorted(files) if _file_of(study, answer := _read(study, file)) == file]


def stored_answer(study: Study, blank: Answer) -> Answer:
    """Read what has been saved for the reader, round and case of `blank`, or else `blank`."""
    return _read(study, file) if (file := _file_of(study, blank)).exists() else blank


def save_answer(study: Study, answer: Answer) -> None:
    if stored_answer(study, Answer(answer.reader, "", answer.round, answer.case)).finished_at:
        raise InputError("This reader has answered this case already, perhaps in another window.")
    times = {name: at and at.isoformat() for name in ("started_at", "finished_at") for at in [getattr(answer, name)]}
    store(_file_of(study, answer), {"study": study.id, **asdict(answer), **times})


def _read(study: Study, file: Path) -> Answer:
    with stored(file) as content:
        if content["study"] != study.id:
            raise InputError(f"{file} is an answer from another study.")
        started_at, finished_at = (
            at and datetime.fromisoformat(at).astimezone() for at in (content["started_at"], content["finished_at"])
        )
        rating, seconds = content["rating"], float(content["seconds"])
        is_rated = rating in range(len(RATINGS)) or (rating is None and not finished_at)
        if not (is_rated and started_at and 0 <= seconds < math.inf and content["round"] in study.rounds):
            raise ValueError
        who = str(content["reader"]), str(content["group"])
        marks = tuple(map(as_point, content["marks"]))
        return Answer(*who, content["round"], int(content["case"]), rating, marks, seconds, started_at, finished_at)


def _file_of(study: Study, answer: Answer) -> Path:
    return study.folder / ANSWERS_FOLDER / _folder_name(answer.reader) / f"{answer.round}-{answer.case:04d}.json"


def _folder_name(reader: str) -> str:
    return _digest(reader_key(reader))[:12]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
