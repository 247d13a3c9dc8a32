"""What comparing two scans gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lungworkup.follow_up.pairing import Link
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import Nodule
from lungworkup.schema.change import CHANGE_MEASUREMENTS, COMPARED, Change
from lungworkup.schema.measurements import Value
from lungworkup.workup.result import Workup

if TYPE_CHECKING:
    import pandas as pd

OF_EACH_SCAN = ("type", *COMPARED.values(), "image_number")
POSITION = ("x_mm", "y_mm", "z_mm")
COLUMNS = (
    "nodule",
    "prior_nodule",
    *CHANGE_MEASUREMENTS,
    *(f"{prefix}{name}" for prefix in ("prior_", "") for name in (*OF_EACH_SCAN, *POSITION)),
    "set_by_reader",
    "cautions",
    "not_measured",
)


@dataclass(frozen=True)
class Pair:
    """One nodule in both scans. A new one has no `prior`, and a vanished one no `current`."""

    name: str
    prior: Nodule | None
    current: Nodule | None
    change: Change
    link: Link

    def __repr__(self) -> str:
        return f"<Pair {self.name!r}: {self['change']}>"

    def __getitem__(self, column: str) -> Any:
        return self.change[column]


@dataclass(frozen=True)
class FollowUp:
    """A comparison of two scans. `nodules` are the current scan's.

    `pairs` are in the order of the current scan's nodules, and then come those only on the prior scan.
    """

    prior_scan: Scan
    days: float
    pairs: list[Pair]
    cautions: list[str]
    nodules: Workup

    def __repr__(self) -> str:
        return f"<FollowUp over {self.days:g} days: {self.pairs}>"

    def rows(self) -> list[list[Value]]:
        """Return the rows of follow-up.csv, in the order of `COLUMNS`."""
        return [list(map(_row(pair, self).get, COLUMNS)) for pair in self.pairs]

    def to_dataframe(self) -> "pd.DataFrame":
        """Return the rows and columns of follow-up.csv."""
        import pandas as pd

        return pd.DataFrame(self.rows(), columns=list(COLUMNS))

    @property
    def only_on_prior(self) -> list[tuple[str, Change]]:
        return [(pair.prior.name, pair.change) for pair in self.pairs if pair.prior and not pair.current]


def _row(pair: Pair, follow_up: FollowUp) -> dict[str, Value]:
    row = dict(pair.change.values)
    for prefix, nodule, point in (
        ("prior_", pair.prior, pair.link.prior_point),
        ("", pair.current, pair.link.current_point),
    ):
        if centre := nodule.findings.centre if nodule else point:
            row |= {f"{prefix}{name}": value for name, value in zip(POSITION, centre, strict=True)}
        if nodule:
            row |= {f"{prefix}nodule": nodule.name, **{f"{prefix}{name}": nodule[name] for name in OF_EACH_SCAN}}
    row["set_by_reader"] = "change" if pair.change.by_reader else ""
    row["cautions"] = " ".join([*pair.change.cautions, *follow_up.cautions])
    row["not_measured"] = "; ".join(f"{name}: {reason}" for name, reason in pair.change.missing.items())
    return row
