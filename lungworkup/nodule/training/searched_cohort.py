"""A cohort table of outlined nodules, loaded for the detector."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lungworkup.cohort import Row
from lungworkup.cohort.splits import patient_of
from lungworkup.images.volume import Array
from lungworkup.nodule.detector.examples import Example, ball_around, target_in
from lungworkup.nodule.search import search_field
from lungworkup.nodule.training.outlined_cohort import outlined_scans
from lungworkup.schema.errors import InputError

# A thinner slab is searched too, but has no say in the threshold.
WHOLE_SCAN_MM = 100


def load_examples(rows: list[Row], on_scan: Callable[[int, int], None]) -> list[Example]:
    examples, balls = [], defaultdict[str, list[Array]](list)
    for outlined in outlined_scans(rows, on_scan):
        try:
            field = search_field(outlined.scan)
        except InputError as error:
            raise outlined.row.error(str(error)) from error
        patient = patient_of(outlined.row)
        balls[patient] += map(ball_around, outlined.every_mask)
        in_field = [pair for pair in outlined.chosen if field.levels.around(pair[0]).array.size]
        targets = [target_in(field, mask, weight) for mask, weight in in_field]
        is_whole = field.from_lung is not None and bool(outlined.scan.hu.size_mm.min() >= WHOLE_SCAN_MM)
        examples.append(Example(patient, field, targets, np.empty((0, 4)), is_whole))
    # A crop's mask leaves out the nodules that the patient's other crops are centred on.
    return [_knowing(example, np.reshape(balls[example.patient], (-1, 4))) for example in examples]


def _knowing(example: Example, balls: Array) -> Example:
    return replace(example, known=np.column_stack([example.field.levels.to_index(balls[:, :3]), balls[:, 3]]))
