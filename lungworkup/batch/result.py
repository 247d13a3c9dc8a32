"""What `run_batch` and `review_case` give."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lungworkup.cohort import read_table
from lungworkup.cohort.cases import mask_of
from lungworkup.schema.batch import Batch
from lungworkup.schema.results import TABLE_FILE

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(repr=False, kw_only=True)
class FinishedBatch(Batch):
    """A batch, with the folder that holds its results."""

    out: Path

    def __repr__(self) -> str:
        return f"<Batch in {self.out}: {self.summary}>"

    def to_dataframe(self) -> "DataFrame":
        """Read the batch's nodules.csv. Its paths are absolute, so the DataFrame is a cohort table in any folder."""
        table = read_table(self.out / TABLE_FILE, ["case", "mask"])
        frame = table.to_dataframe()
        frame["mask"] = [str(mask_of(row) or row["mask"]) or None for row in table]
        return frame
