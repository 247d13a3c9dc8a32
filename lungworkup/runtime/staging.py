"""Output that is written whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from lungworkup.schema.errors import InputError


def is_an_input(target: Path, inputs: Iterable[Path]) -> bool:
    return target.exists() and any(path.exists() and target.samefile(path) for path in inputs)


@contextmanager
def staged(out: Path, outdated: Iterable[Path] = ()) -> Iterator[Path]:
    """A folder to write in. Its files move to the folder `out` once all are written, and `outdated` go."""
    # Not tempfile's folder: on Windows, its files stay unreadable to colleagues after they are moved.
    staging, is_new = out / f".partial-{uuid4().hex[:8]}", not out.exists()
    try:
        (staging / "new").mkdir(parents=True)
        yield staging / "new"
        _move_all(staging, out, outdated)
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


def _move_all(staging: Path, out: Path, outdated: Iterable[Path]) -> None:
    """If one file cannot be replaced, such as a table open in Excel, the earlier results stay whole."""
    (staging / "old").mkdir()
    files = sorted((staging / "new").iterdir())
    earlier = sorted({*outdated, *(out / file.name for file in files)})
    moves = [(file, staging / "old" / file.name) for file in earlier if file.is_file()]
    with ExitStack() as undo:
        for source, target in [*moves, *((file, out / file.name) for file in files)]:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
