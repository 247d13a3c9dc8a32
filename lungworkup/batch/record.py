"""case.json: what a case's results were made from, and its share of the batch's table. It is written last."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from lungworkup.batch.fingerprints import digest, fingerprint
from lungworkup.cohort import Row
from lungworkup.cohort.stated import annotations_of
from lungworkup.runtime.staging import file_digest, staged
from lungworkup.schema.annotations import Annotations
from lungworkup.schema.batch import DamagedError, Settings, read_json, write_json
from lungworkup.schema.facts import Facts
from lungworkup.schema.results import RESULT_FILES, SEGMENTS_FILE

RECORD_FILE = "case.json"
REVIEW_FILES = REVIEW_FILE, REVIEWED_OUTLINES_FILE = "review.json", "reviewed.seg.nrrd"


class RowResult(NamedTuple):
    """`key` is one of `row_keys`. A row that `searches` names no particular nodule.

    `facts` and `readings` are what the row stated: for the rules, and of the type and signs.
    """

    key: str
    point: list[float] | None
    searches: bool
    facts: Facts
    review: str
    problem: str
    readings: Annotations | None = None


class NoduleResult(NamedTuple):
    """`row` is None for a nodule that the reader added. `cells` go under the record's `columns`."""

    row: int | None
    name: str
    centre: list[float]
    radius_mm: float
    caption: str
    cautions: list[str]
    cells: list[Any]


@dataclass(frozen=True)
class Record:
    """`stamp` and `content` are the inputs' fingerprints. `files` and `outlines` are those of the results.

    `predicted` are the `columns` that a model named after its outcome. `cautions` are about the whole scan, and
    `cancer` is the batch's setting.
    """

    stamp: str
    content: str
    scan: str
    bone: dict[str, Any]
    rows: list[RowResult] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    predicted: list[str] = field(default_factory=list)
    nodules: list[NoduleResult] = field(default_factory=list)
    files: str = ""
    outlines: str = ""
    cautions: list[str] = field(default_factory=list)
    cancer: bool = False

    def is_intact(self, folder: Path) -> bool:
        return self.files == _files_stamp(folder, len(self.nodules))

    def has_edited_outlines(self, folder: Path) -> bool:
        return (folder / SEGMENTS_FILE).is_file() and file_digest(folder / SEGMENTS_FILE) != self.outlines


def inputs_of(rows: list[Row], settings: Settings, *, by_content: bool = False) -> str:
    """Digest all that a case's results depend on."""
    without_paths = replace(settings, models=[], params=None)
    # Only a model of the user's own may harmonise by site.
    site = [rows[0]["site"]] if settings.models else []
    stated = without_paths, list(map(annotations_of, rows)), *site
    return fingerprint(rows, stated, files=settings.files, by_content=by_content)


def picture_file(number: int) -> str:
    return f"outline-{number}.svg"


def read_record(folder: Path) -> Record | None:
    """Read a case's record, or give None if it has no usable one and must be measured."""
    with suppress(FileNotFoundError, NotADirectoryError, DamagedError, KeyError, TypeError):
        stored = read_json(folder / RECORD_FILE)
        rows, nodules = [RowResult(*row) for row in stored["rows"]], [NoduleResult(*n) for n in stored["nodules"]]
        stored.update(rows=rows, nodules=nodules)
        return Record(**stored)
    return None


def write_record(record: Record, folder: Path) -> None:
    """Write the record, with digests of the results as they now lie in the folder."""
    seen = {"files": _files_stamp(folder, len(record.nodules)), "outlines": file_digest(folder / SEGMENTS_FILE)}
    with staged(folder) as staging:
        write_json(staging / RECORD_FILE, vars(record) | seen)


def remove_record(folder: Path) -> None:
    if read_record(folder):  # or else the file may be the user's own
        (folder / RECORD_FILE).unlink()


def _files_stamp(folder: Path, nodule_count: int) -> str:
    """Digest the results by size, and the outlines by content, so that a copy of the batch's folder counts as done."""
    names = [*RESULT_FILES, *map(picture_file, range(1, nodule_count + 1))]
    sizes = [(folder / name).stat().st_size for name in names if (folder / name).is_file()]
    decisive = [file_digest(folder / name) for name in (SEGMENTS_FILE, *REVIEW_FILES) if (folder / name).is_file()]
    return digest([sizes, decisive])
