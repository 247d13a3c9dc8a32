"""Which command an output folder belongs to. Its report.html ends by naming that command and the files it wrote."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lungworkup.runtime.staging import is_an_input, staged
from lungworkup.schema.errors import InputError
from lungworkup.schema.results import REPORT_FILE

A_BATCH, NODULES, LESIONS = "a batch", "a case's nodules", "a case's bone lesions"
EVALUATION, PREDICTION, READER_STUDY = "'evaluate'", "'predict'", "a reader study"
SIGNATURE = "<!-- LungWorkup wrote, for {}: {} -->\n"


def training_of(kind: str) -> str:
    return f"'train {kind}'"


def check_folder(out: Path, writer: str = "", inputs: Iterable[Path] = ()) -> list[Path]:
    """Refuse an output folder that holds another command's report, and list the files of the `writer`'s own."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and the output needs a folder.")
    owner, files = _signature_in(out)
    if owner and owner != writer:
        raise InputError(f"{out} holds the report of {owner}, so choose another output folder.")
    check_targets(files, inputs)
    return files


def check_targets(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse results whose paths are folders or inputs."""
    inputs = list(inputs)
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder, so the result of that name cannot be written.")
        if is_an_input(target, inputs):
            raise InputError(f"The results would overwrite the input {target}, so choose another output folder.")


@contextmanager
def staged_report(out: Path, writer: str, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a folder for a report and its files, which replace all of the earlier report's so that none is outdated."""
    inputs = list(inputs)
    with staged(out, outdated=check_folder(out, writer, inputs)) as folder:
        yield folder
        names = sorted(file.name for file in folder.iterdir())
        check_targets((out / name for name in names), inputs)
        with (folder / REPORT_FILE).open("a", encoding="utf-8") as page:
            page.write(SIGNATURE.format(writer, " ".join(names)))


def _signature_in(out: Path) -> tuple[str, list[Path]]:
    try:
        page = (out / REPORT_FILE).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return "", []
    if not (signed := re.search(SIGNATURE.format("(.+)", "(.+)") + r"\s*\Z", page)):
        return "", []
    return signed[1], [file for file in out.iterdir() if file.name in signed[2].split()]
