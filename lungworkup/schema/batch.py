"""A batch as its folder describes it, for the core and for the panel that reviews it."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import SOLID_THRESHOLD_HU
from lungworkup.schema.radiomics import SHELL_MM
from lungworkup.schema.stored import check_format_version

FORMAT_VERSION = 2
BATCH_FILE = "batch.json"
ERROR_COLUMN, REVIEW_COLUMN = "batch_error", "review_status"
# OUTDATED: the scan, mask or point has changed since the review, which is therefore not used.
UNREVIEWED, REVIEWED, OUTDATED, FAILED = "unreviewed", "reviewed", "outdated", "failed"


@dataclass(frozen=True)
class Settings:
    """All that changes a result. `regions` are those of radiomics, which is off without any. Paths are absolute."""

    models: list[str] = field(default_factory=list)
    predictions: bool = True
    solid_threshold_hu: float = SOLID_THRESHOLD_HU
    cancer: bool = False
    regions: list[str] = field(default_factory=list)
    params: str | None = None
    shell_mm: float = SHELL_MM
    bone: bool = False

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in (*self.models, self.params) if path]

    def as_arguments(self) -> list[str]:
        """Give the options of `lungworkup batch` that make these settings."""
        flags = {"--no-predictions": not self.predictions, "--cancer": self.cancer, "--bone": self.bone}
        return [
            *(flag for flag, is_set in flags.items() if is_set),
            *(f"--model={path}" for path in self.models),
            *(f"--region={region}" for region in self.regions),
            *([f"--params={self.params}"] if self.params else []),
            f"--solid-threshold={self.solid_threshold_hu}",
            f"--shell-mm={self.shell_mm}",
        ]


@dataclass
class Case:
    """The rows that share a `case`: their lines in the table, and their cells with absolute paths.

    `failure` is why it could not be measured at all, and `problems` why some of its rows could not. `signed` and
    `graded` are the table's columns that have pluses, or whole numbers above 1.
    """

    name: str
    folder: str
    lines: list[int]
    cells: list[dict[str, str]]
    state: str = UNREVIEWED
    failure: str = ""
    problems: list[str] = field(default_factory=list)
    nodule_count: int = 0
    signed: list[str] = field(default_factory=list)
    graded: list[str] = field(default_factory=list)


@dataclass
class Batch:
    """A cohort's cases, and how they are measured. `notes` tell the user how the table was read."""

    source: str
    settings: Settings
    cases: list[Case]
    is_finished: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        states = Counter(case.state for case in self.cases)
        counts = [
            _counted(len(self.cases), "case"),
            _counted(sum(case.nodule_count for case in self.cases), "nodule"),
            f"{states[FAILED]:,} failed" if states[FAILED] else "",
            f"{states[REVIEWED]:,} reviewed",
            f"{states[OUTDATED]:,} changed since their review" if states[OUTDATED] else "",
        ]
        return ", ".join(filter(None, counts))

    def case(self, name: str) -> Case:
        for case in self.cases:
            if case.name == name:
                return case
        raise InputError(f"The batch has no case '{name}'.")

    def as_stored(self) -> dict[str, Any]:
        content = {one.name: getattr(self, one.name) for one in fields(Batch)}
        return content | {"settings": asdict(self.settings), "cases": list(map(vars, self.cases))}


def read_batch(out: str | Path) -> Batch | None:
    """Read a folder's batch, or give None if none was started there."""
    path = Path(out, BATCH_FILE)
    if not path.is_file():
        return None
    stored = read_json(path)
    try:
        cases = [Case(**case) for case in stored["cases"]]
        if any(Path(case.folder).name != case.folder or case.folder.startswith(".") for case in cases):
            raise TypeError
        stored.pop("table_digest", None)  # of format 1
        stored.update(settings=Settings(**stored["settings"]), cases=cases)
        return Batch(**stored)
    except (KeyError, TypeError) as error:
        raise DamagedError(f"{path} is damaged.") from error


def finished_batch(out: str | Path) -> Batch:
    if (batch := read_batch(out)) is None:
        raise InputError(f"{out} holds no batch.")
    if not batch.is_finished:
        raise InputError(f"The batch in {out} has not finished, so run it again: it goes on from where it was.")
    return batch


class DamagedError(InputError):
    """A file that a batch wrote cannot be read."""


def read_json(path: Path) -> dict[str, Any]:
    """Read one of a batch's own files, without its format number."""
    try:
        stored = json.loads(path.read_bytes())
        version = int(stored.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{path} is damaged.") from error
    check_format_version(version, FORMAT_VERSION, path)
    return stored


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps({"format": FORMAT_VERSION, **content}), encoding="utf-8")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
