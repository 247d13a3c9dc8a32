"""The part of a study that stays with its organiser: who each case is, and the truth."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from lungworkup.schema.errors import InputError
from lungworkup.schema.reader_study import KEY_FOLDER, Study, store, stored

KEY_FILE = "key.json"


@dataclass(frozen=True)
class Solution:
    """`lesions` is how many are outlined in the case's `lesions_file`, or None where the cohort had no outlines."""

    number: int
    case: str
    patient: str
    truth: bool
    lesions: int | None
    model_score: float | None
    model_call: bool | None
    was_in_training: bool = False


def lesions_file(root: Path, case: int) -> Path:
    return root / KEY_FOLDER / f"{case:04d}.seg.nrrd"


def write_key(root: Path, study_id: str, solutions: Sequence[Solution]) -> None:
    cases = list(map(asdict, solutions))
    in_training = [case["number"] for case in cases if case.pop("was_in_training")]
    store(root / KEY_FOLDER / KEY_FILE, {"study": study_id, "cases": cases, "in_training": in_training})


def training_cautions(solutions: Sequence[Solution]) -> list[str]:
    """Say how many cases the assisting model was developed on, if any."""
    if not (count := sum(solution.was_in_training for solution in solutions)):
        return []
    return [
        f"The model was developed on the scans of {count} of the {len(solutions)} cases, so it does better there than "
        "it would on new patients. Mark unseen cases as 'test' in a column 'split'."
    ]


def read_key(study: Study) -> list[Solution]:
    path = study.folder.resolve().parent / KEY_FOLDER / KEY_FILE
    if not path.exists():
        raise InputError(f"The analysis needs the study's folder '{KEY_FOLDER}', which stays with its organiser.")
    with stored(path) as content:
        if content["study"] != study.id:
            raise InputError(f"{path} is the key to another study.")
        in_training = content.get("in_training", ())
        return [Solution(**case, was_in_training=case["number"] in in_training) for case in content["cases"]]
