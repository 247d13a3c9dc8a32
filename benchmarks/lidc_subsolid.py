"""Our measurements of the LIDC nodules with a mean texture under 4.5, labelled by the readers' malignancy rating.

python -m benchmarks.lidc_subsolid CORPUS TABLE.csv
lungworkup train invasiveness TABLE.csv --label suspicious --out DIR
"""

import sys
from pathlib import Path
from statistics import fmean

from benchmarks.lidc import DATA, rated_nodules
from lungworkup.cohort import read_table
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.nodule.measure import measure
from lungworkup.runtime.csv_file import write_rows
from lungworkup.schema.measurements import MEASUREMENTS, SOLID_THRESHOLD_HU


def write_table(corpus: Path, table: Path, splits: tuple[str, ...] = ("train", "test"), min_readers: int = 1) -> None:
    """Write the table, in which a mean rating of exactly 3 gives no label."""
    ratings = {row["nodule"]: row["malignancy"].split() for row in read_table(DATA / "nodules.csv")}
    rows = []
    for split in splits:
        for nodule in rated_nodules(split, min_readers=min_readers):
            if nodule.texture < 4.5:
                ct, mask = nodule.crop(corpus)
                measured = measure(Scan(ct), Segment(nodule.name, mask), SOLID_THRESHOLD_HU)
                rating = fmean(map(float, ratings[nodule.name]))
                label = "" if rating == 3 else int(rating > 3)
                rows.append([nodule.name, nodule.patient, split, label, *(measured[name] for name in MEASUREMENTS)])
    write_rows(table, ["case", "patient", "split", "suspicious", *MEASUREMENTS], rows)


if __name__ == "__main__":
    write_table(Path(sys.argv[1]), Path(sys.argv[2]))
