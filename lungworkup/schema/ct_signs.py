"""A nodule's general CT findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lungworkup.schema.measurements import SIGN_MEASUREMENTS, Value


@dataclass(frozen=True)
class CtSigns:
    """The proposed signs, and as `values` with the reader's word over them. None has its reason in `missing`."""

    values: Mapping[str, Value]
    proposed: Mapping[str, Value]
    missing: Mapping[str, str]
    set_by_reader: Sequence[str]

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def display(self, name: str) -> str:
        return SIGN_MEASUREMENTS[name].display(self.values[name])

    def source(self, name: str) -> str:
        return "reader" if name in self.set_by_reader else "proposed"
