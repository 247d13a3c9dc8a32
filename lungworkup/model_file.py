"""A model's file: safetensors, with its card as JSON in the header. Data only, never pickle."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from lungworkup.images.files import existing
from lungworkup.images.volume import Array
from lungworkup.schema.errors import InputError
from lungworkup.schema.stored import check_format_version, write_atomically

FORMAT_VERSION = 2
FIRST_VERSION_WITH_CHECKSUM = 2
MAX_BYTES = 2 * 10**9
# The bundled networks' weights stay under 6, and training leaves no long run of exact zeros.
MAX_WEIGHT, ZERO_RUN_BYTES = 100, 256

Card = dict[str, Any]
Model = TypeVar("Model")
_DAMAGE = (SafetensorError, LookupError, ValueError, TypeError, AttributeError, ArithmeticError, OSError, RuntimeError)


def write_arrays(path: Path, kind: str, arrays: Mapping[str, Array], card: Card) -> None:
    """Write a model file with its checksum, and a copy of the card beside it for people to read."""
    own = {"format_version": FORMAT_VERSION, "kind": kind}
    card = own | {key: value for key, value in card.items() if key not in own}
    stored, text = {name: np.array(array, order="C") for name, array in arrays.items()}, json.dumps(card)
    write_atomically(path, save(stored, metadata={"card": text, "sha256": _checksum(stored, text)}))
    path.with_suffix(".json").write_text(json.dumps(card, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_card(path: str | Path) -> Card:
    """Read a model's card without loading its arrays."""
    if existing(path).stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**9} GB for a model.")
    with refusing_damage(path), safe_open(path, "np") as file:
        card = json.loads((file.metadata() or {})["card"])
        check_format_version(card["format_version"], FORMAT_VERSION, path)
        return card | {"kind": str(card["kind"])}


def read_arrays(path: str | Path, kind: str) -> tuple[dict[str, Array], Card]:
    """Read a model's arrays and card, and refuse a file that is damaged or of another kind."""
    if (card := read_card(path))["kind"] != kind:
        raise InputError(f"{path} is a {card['kind']} model, and a {kind} model is needed.")
    with refusing_damage(path), safe_open(path, "np") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        header = file.metadata()
        if "sha256" in header or card["format_version"] >= FIRST_VERSION_WITH_CHECKSUM:
            is_intact = header["sha256"] == _checksum(arrays, header["card"])
        else:
            is_intact = all(_is_plausible(name, array) for name, array in arrays.items())
        if not (is_intact and all(np.isfinite(array).all() for array in arrays.values())):
            raise InputError(f"{path} is damaged, so copy it again from its source.")
    return arrays, card


def arrays_under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Take the arrays of one part of a model, whose names start with `prefix`, without that prefix."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def kept_until_changed(load: Callable[[Path], Model], *, most: int = 2) -> Callable[[str | Path], Model]:
    """Wrap `load` in a cache that keeps the latest models until their files change."""
    cached = lru_cache(most)(lambda path, _modified: load(path))

    def loaded(path: str | Path) -> Model:
        path = existing(path).resolve()
        return cached(path, path.stat().st_mtime_ns)

    return loaded


@contextmanager
def refusing_damage(path: str | Path) -> Iterator[None]:
    """Report any failure to build a model from a file's content as a damaged file."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is not a LungWorkup model file, or it is damaged.") from error


def _checksum(arrays: Mapping[str, Array], card_text: str) -> str:
    digest = hashlib.sha256(card_text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _is_plausible(name: str, array: Array) -> bool:
    """Whether a network's array could have come from training. This is all that a file with no checksum tells."""
    if name.endswith("running_var"):
        return bool(array.any() and array.min() >= 0)
    if name.endswith(("weight", "bias")) and np.abs(array.astype(np.float32)).max() > MAX_WEIGHT:
        return False
    if name.endswith("weight"):
        return bool(array.any()) and bytes(ZERO_RUN_BYTES) not in array.tobytes()
    return True
