"""What the work-up of a scan gives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from lungworkup.report.paragraph import paragraph
from lungworkup.report.table import columns_of, rows_with_cautions
from lungworkup.rules.exam import Exam
from lungworkup.schema.change import Change

if TYPE_CHECKING:
    import pandas as pd


class Workup(Exam):
    """A list of a scan's nodules. `cautions` are sentences about the whole scan, which hold even with no nodule."""

    def paragraph(self, only_on_prior: Sequence[tuple[str, Change]] = ()) -> str:
        """Return the findings and the impression, to paste into a radiology report."""
        return paragraph(self, only_on_prior)

    def to_dataframe(self) -> "pd.DataFrame":
        """Return the rows and columns of nodules.csv."""
        import pandas as pd

        return pd.DataFrame(rows_with_cautions(self), columns=columns_of(self))
