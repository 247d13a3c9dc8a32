"""An exam and its nodules in the few words that a panel has room for."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class NoduleBrief:
    """`lobe` and `category` fit a cell of a list. `advice` is what the rules say, or that they `need` these facts."""

    lobe: str | None
    category: str
    advice: str
    needs: Sequence[str]
    remarks: str
    is_small: bool


@dataclass(frozen=True)
class ExamBrief:
    """`headline` is the category or advice, or else the impression. `key_index` is the place of the nodule it names."""

    headline: str
    key_index: int | None
    limits: Sequence[str]
