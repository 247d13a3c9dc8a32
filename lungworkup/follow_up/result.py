"""What comparing two scans gives."""

from dataclasses import dataclass
from typing import Any

from lungworkup.follow_up.pairing import Link
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.schema.change import Change
from lungworkup.workup.result import Workup


@dataclass(frozen=True)
class Pair:
    """One nodule in both scans. A new one has no `prior`, and a vanished one no `current`."""

    name: str
    prior: Nodule | None
    current: Nodule | None
    change: Change
    link: Link

    def __getitem__(self, column: str) -> Any:
        return self.change[column]


@dataclass(frozen=True)
class FollowUp:
    """`pairs` are in the order of the current scan's nodules, and then come those only on the prior scan."""

    prior_scan: Scan
    days: float
    pairs: list[Pair]
    cautions: list[str]
    nodules: Workup

    @property
    def only_on_prior(self) -> list[tuple[str, Change]]:
        return [(pair.prior.name, pair.change) for pair in self.pairs if pair.prior and not pair.current]
