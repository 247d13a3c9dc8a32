"""Output that is written whole or not at all, and never over a file of the user's."""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from lungworkup.schema.errors import InputError

# The SHA-256 of each file that LungWorkup wrote in this folder, by its name.
CHECKSUMS_FILE = ".lungworkup.json"
STAGING_PREFIX = ".partial-"
EXTENSION = re.compile(r"(\.(seg|nii))?\.\w+$|$")

logger = logging.getLogger(__name__)


def is_an_input(target: Path, inputs: Iterable[Path]) -> bool:
    return target.exists() and any(path.exists() and target.samefile(path) for path in inputs)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def staged(out: Path, outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a folder to write in. Once all is written, its files move to the folder `out`, and the `outdated` go.

    A file is replaced or removed only if LungWorkup wrote it and it is unchanged. Any other is renamed, with a warning.
    """
    # Not tempfile's folder: on Windows, its files stay unreadable to colleagues after they are moved.
    staging, is_new = out / f"{STAGING_PREFIX}{uuid4().hex[:8]}", not out.exists()
    try:
        (staging / "new").mkdir(parents=True)
        yield staging / "new"
        _publish(staging, out, outdated)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "the disk may be full"
        if isinstance(error, PermissionError) and error.filename2:
            reason = f"{Path(error.filename).name} may be open in another program"
        raise InputError(f"The results cannot be written to {out} ({reason}).") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if is_new:
            with suppress(OSError):
                out.rmdir()  # only if it is still empty


def remove_abandoned_staging(out: Path) -> None:
    """Remove what a killed run left half written. Only for a folder that no other run can be writing to."""
    for leftover in out.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(leftover)


def _publish(staging: Path, out: Path, outdated: Iterable[Path]) -> None:
    """Move the staged files to `out`. If one cannot be replaced, such as a table open in Excel, nothing changes."""
    files = sorted((staging / "new").iterdir())
    new = {file.name: file_digest(file) for file in files if file.is_file()}
    written = _read_checksums(out)
    (staging / "old").mkdir()
    discarded, kept = {}, {}
    for file in sorted(filter(Path.is_file, {*outdated, *(out / file.name for file in files)})):
        if file_digest(file) in (written.get(file.name), new.get(file.name)):
            discarded[file] = staging / "old" / file.name
        else:
            kept[file] = _free_name(file, "edited" if file.name in written else "kept")
        written.pop(file.name, None)
    moves = discarded | kept | {file: out / file.name for file in files}
    if new:
        (staging / CHECKSUMS_FILE).write_text(json.dumps(written | new, indent=1), encoding="utf-8")
        moves[staging / CHECKSUMS_FILE] = out / CHECKSUMS_FILE
    with ExitStack() as undo:
        for source, target in moves.items():
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
    if kept:
        renamed = ", ".join(f"{file.name} is now {target.name}" for file, target in kept.items())
        logger.warning("Files in %s that may hold your own work were moved aside: %s.", out, renamed)


def _read_checksums(out: Path) -> dict[str, str]:
    """Without usable checksums, every file counts as the user's."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads((out / CHECKSUMS_FILE).read_bytes()))
    return {}


def _free_name(file: Path, word: str) -> Path:
    """Give the first unused path such as nodules-kept-1.seg.nrrd."""
    paths = (file.with_name(EXTENSION.sub(rf"-{word}-{n}\g<0>", file.name, count=1)) for n in count(1))
    return next(path for path in paths if not path.exists())
