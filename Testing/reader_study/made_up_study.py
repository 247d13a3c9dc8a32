"""Small cohorts, and readers who work through them."""

import csv
from datetime import UTC, datetime, timedelta

import numpy as np

from LungStudyLib.reader_study.sitting import Sitting
from lungworkup.images.files import write_volume
from lungworkup.images.volume import Volume, axial_affine

START = datetime(2025, 1, 1, 9, tzinfo=UTC)
# Two lesions, in LPS, of every case with the outcome.
LESIONS = (5.0, 6.0, 12.0), (16.0, 15.0, 27.0)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def cohort_rows(folder, count=12):
    """Sorted by outcome and with telling names, as real cohorts are."""
    affine, rows = axial_affine((3, 1, 1)), []
    mask = np.zeros((12, 20, 20), np.uint8)
    mask[3:6, 5:8, 4:7] = mask[8:11, 14:17, 15:18] = 1
    write_volume(Volume(mask, affine), folder / "lesions.nrrd")
    for n in range(count):
        name = f"{'invaded' if n < count // 2 else 'spared'}-Müller-{n}"
        write_volume(Volume(np.full(mask.shape, -800 - n, np.int16), affine), folder / f"{name}.nrrd")
        truth = n < count // 2
        rows.append(
            {"case": name, "ct": f"{name}.nrrd", "x": 5, "y": 6, "z": 12, "vpi": "yes" if truth else "no"}
            | {"Age": 50 + 7 * n % 11, "risk": (0.8 if truth != (n % 6 == 0) else 0.2) + n / 1000}
        )
    return rows


def lesion_rows(folder, count=6):
    return [
        {"case": row["case"], "ct": row["ct"], "mask": "lesions.nrrd" if row["vpi"] == "yes" else "none"}
        | {"found": "lesions.nrrd" if n % 2 else ""}
        for n, row in enumerate(cohort_rows(folder, count))
    ]


class Clock:
    def __init__(self, days=0):
        self.seconds = 86400.0 * days

    def __call__(self):
        return self.seconds

    def now(self):
        return START + timedelta(seconds=self.seconds)

    def sitting(self, study, reader, group=""):
        return Sitting(study, reader, group, now=self.now, clock=self)


def read_round(study, reader, answer, *, days=0, group="", limit=None):
    """`answer(case number)` gives the rating, the seconds and the marks. Gives the case numbers in the order read."""
    clock, order = Clock(days), []
    sitting = clock.sitting(study, reader, group)
    while True:
        order.append(sitting.case.number)
        rating, seconds, marks = answer(sitting.case.number)
        sitting.start_clock()
        clock.seconds += seconds
        sitting.rate(rating)
        sitting.mark(marks)
        if not sitting.finish_case() or len(order) == limit:
            return order
