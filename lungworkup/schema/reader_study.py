"""A reader study as its readers get it: numbered scans and what the model said, but neither names nor the truth."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lungworkup.schema.errors import InputError
from lungworkup.schema.results import Point
from lungworkup.schema.stored import check_format_version, write_atomically

FORMAT_VERSION = 1
READERS_FOLDER, KEY_FOLDER, REPORT_FOLDER, STUDY_FILE = "for-readers", "key", "report", "study.json"
TASKS = SCALE, LESIONS = "scale", "lesions"
ROUNDS = UNASSISTED, ASSISTED = "unassisted", "assisted"
QUESTIONS = {SCALE: "Is there visceral pleural invasion?", LESIONS: "Are there bone metastases?"}
RATINGS = (
    "Unlikely (0%)",
    "Slightly likely (up to 25%)",
    "Moderately likely (26–50%)",
    "Very likely (51–75%)",
    "Extremely likely (76–100%)",
)
POSITIVE_FROM = 3
WASHOUT_DAYS, MAX_WASHOUT_DAYS = 31, 3650
# In place of a model's file.
BUNDLED = "bundled"


@dataclass(frozen=True)
class Case:
    """`target` is the nodule that is asked about, in LPS. `notes` are the cells that the organiser chose to show."""

    number: int
    scan: int
    target: Point | None
    notes: Mapping[str, str]


@dataclass(frozen=True)
class Assistance:
    """What the model said of a case when the study was made, so that every reader sees the same."""

    lines: tuple[str, ...]
    places: Mapping[str, Point]


@dataclass(frozen=True)
class Study:
    folder: Path
    id: str
    task: str
    question: str
    rounds: tuple[str, ...]
    washout_days: int
    cases: tuple[Case, ...]

    def assistance(self, case: Case) -> Assistance:
        with stored(assistance_file(self.folder, case.number)) as content:
            places = {str(name): as_point(point) for name, point in content["places"].items()}
            return Assistance(tuple(map(str, content["lines"])), places)


def scan_file(folder: Path, scan: int) -> Path:
    return folder / "scans" / f"{scan:04d}.nrrd"


def assistance_file(folder: Path, case: int) -> Path:
    return folder / "assistance" / f"{case:04d}.json"


def outlines_file(folder: Path, case: int) -> Path:
    return assistance_file(folder, case).with_suffix(".seg.nrrd")


def open_study(folder: str | Path) -> Study:
    """Open a study from its folder, or from the folder for readers alone."""
    folder = Path(folder) / READERS_FOLDER if (Path(folder) / READERS_FOLDER).is_dir() else Path(folder)
    if not (folder / STUDY_FILE).is_file():
        raise InputError(f"There is no reader study in {folder}.")
    with stored(folder / STUDY_FILE) as content:
        cases = tuple(
            Case(
                int(case["number"]), int(case["scan"]), case["target"] and as_point(case["target"]), dict(case["notes"])
            )
            for case in content["cases"]
        )
        task, rounds = content["task"], tuple(content["rounds"])
        if task not in TASKS or rounds not in (ROUNDS[:1], ROUNDS) or not cases:
            raise ValueError
        return Study(folder, content["id"], task, str(content["question"]), rounds, int(content["washout_days"]), cases)


def as_point(values: Any) -> Point:
    x, y, z = map(float, values)
    return x, y, z


def store(path: Path, content: Mapping[str, Any]) -> None:
    """Write one of a study's JSON files, whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format_version": FORMAT_VERSION, **content}, ensure_ascii=False, indent=1)
    write_atomically(path, f"{text}\n")


@contextmanager
def stored(path: Path) -> Iterator[dict[str, Any]]:
    """Give a JSON file's content, and report any error in taking it apart as damage."""
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        check_format_version(content["format_version"], FORMAT_VERSION, path)
        yield content
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError) as error:
        raise InputError(f"{path} is missing or damaged.") from error
