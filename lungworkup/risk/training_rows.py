"""Recognising the rows that a model was developed on, by short digests of what was measured in them.

A digest holds no identifier, and does not change when a table is saved again, sorted, or joined to other rows.
The bundled model learnt from public patients, whose scans come in many forms, so its card names them and their nodules.
"""

import codecs
import hashlib
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import binom

from lungworkup.cohort import LABELS, Row
from lungworkup.cohort.rows import category_of, loose_key_of
from lungworkup.cohort.splits import patient_of
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Array
from lungworkup.model_file import Card
from lungworkup.schema.errors import InputError
from lungworkup.schema.measurements import Value
from lungworkup.stats.variables import KNOWN, number_in

CARD_KEY, PUBLIC_KEY = "row_digests", "public_patients"
SAME_CENTRE_MM = 2
BEYOND_CHANCE = 0.001
# With fewer different rows, another cohort can have the same ones, and a model has nothing to learn by heart.
MIN_DISTINCT = 8

# Each row's digest, for each of several ways to describe a row. A row that cannot be described so has "".
Digests = Mapping[str, Sequence[str]]


def digest_of(values: Iterable[float | str]) -> str:
    """Digest measured values. Numbers count to four digits, since programs write them with more or fewer."""
    text = "|".join(value if isinstance(value, str) else f"{value:z.4g}" for value in values)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:10]


def scan_digest(scan: Scan) -> str:
    """Digest a sample of a scan's voxels, whatever file they came from."""
    return digest_of([str(zlib.crc32(np.rint(scan.hu.array[::2, ::3, ::3]).astype(np.int32).tobytes()))])


def digest_of_cells(row: Row, columns: Sequence[str]) -> str:
    if not all(row.header.key(column) in row.cells for column in columns):
        return ""
    return digest_of(_value(row, column) for column in columns)


def joined(parts: Sequence[Digests]) -> Digests:
    return {kind: [digest for part in parts for digest in part[kind]] for kind in parts[0]}


def for_card(digests: Digests) -> Card:
    """Sort the digests, so that they do not tell which row was which."""
    return {CARD_KEY: {kind: " ".join(sorted(own)) for kind, own in digests.items()}}


def seen_in_training(card: Card, digests: Digests, count: int) -> Array:
    """Tell for each of `count` rows whether the model was developed on it."""
    seen = np.zeros(count, bool)
    for kind, stored in card.get(CARD_KEY, {}).items():
        known, own = Counter(stored.split()), digests.get(kind, [""] * count)
        matches = np.array([digest in known for digest in own], bool)
        # Coarse values, such as age and sex, also match by chance: about as often as they did among the training rows.
        chance = sum(uses for uses in known.values() if uses > 1) / max(known.total(), 1)
        is_beyond_chance = binom.sf(matches.sum() - 1, count, chance) < BEYOND_CHANCE
        is_same_table = len(known) >= MIN_DISTINCT and not known - Counter(own) and count < 1.5 * known.total()
        if is_beyond_chance or is_same_table:
            seen |= matches
    return seen


def among_public_patients(card: Card, rows: Sequence[Row], measured: Sequence[Mapping[str, Value]]) -> Array:
    """Tell for each row whether it is of a public patient on the card, by its name or else by where its nodule lies."""
    if not (public := card.get(PUBLIC_KEY)):
        return np.zeros(len(rows), bool)
    names = list(map(loose_key_of, public))
    texts = (loose_key_of(f"{patient_of(row)} {row['case']} {row['ct']}") for row in rows)
    is_named = np.array([any(name in text for name in names) for text in texts], bool)
    known = KDTree(np.array(" ".join(public.values()).split(), float).reshape(-1, 3))
    centres = np.array([[own.get(f"{axis}_mm") for axis in "xyz"] for own in measured], float).reshape(-1, 3)
    is_placed = np.isfinite(centres).all(axis=1)
    is_placed[is_placed] = known.query(centres[is_placed])[0] <= SAME_CENTRE_MM
    # Strangers' nodules share a place as often as the public ones do: an eighth as often as within twice the distance.
    chance = (2 * len(known.query_pairs(2 * SAME_CENTRE_MM)) + 8) / 8 / known.n
    return is_named | (is_placed & (binom.sf(is_placed.sum() - 1, len(rows), chance) < BEYOND_CHANCE))


def is_training_file(card: Card, path: Path) -> bool:
    """A model of format 1 knows only the digest of its table's file, which is tried with each way to end a line."""
    if "table_digest" not in card or not path.is_file():
        return False
    content = path.read_bytes()
    lines = content.removeprefix(codecs.BOM_UTF8).splitlines()
    saved = (mark + end.join(lines) + end for mark in (b"", codecs.BOM_UTF8) for end in (b"\n", b"\r\n"))
    return any(hashlib.sha256(one).hexdigest() == card["table_digest"] for one in (content, *saved))


def _value(row: Row, column: str) -> float | str:
    with suppress(InputError):
        number = number_in(row, column)
        return round(number, KNOWN[column].decimals) if column in KNOWN and math.isfinite(number) else number
    text = category_of(row[column])
    return float(LABELS[text]) if text in LABELS else text
