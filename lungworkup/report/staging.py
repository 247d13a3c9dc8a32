"""Output that is written whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from lungworkup.schema.errors import InputError


def is_an_input(target: Path, inputs: Iterable[Path]) -> bool:
    return target.exists() and any(path.exists() and target.samefile(path) for path in inputs)


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A folder to write in. Its files move to the folder `out` once all are written."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out, prefix=".partial-") as staging:
            yield Path(staging)
            for file in sorted(Path(staging).iterdir()):
                file.replace(out / file.name)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "the disk may be full"
        raise InputError(f"The results cannot be written to {out} ({reason}).") from error
