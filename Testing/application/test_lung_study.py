"""LungStudy's reader studies, training and evaluation in the real Slicer. The steps are in study_scenarios.py."""

import numpy as np
from test_application import pytestmark, run  # noqa: F401 (the same reasons to skip)

from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid
from lungworkup.reader_study.create import create_reader_study
from lungworkup.schema.demo import SOLID_AT
from Testing.reader_study.made_up_study import cohort_rows, lesion_rows, write_table


def test_a_study_is_made_read_blind_and_analysed(chest_file, tmp_path):
    write_table(tmp_path / "cohort.csv", [row | {"found": "lesions.nrrd"} for row in cohort_rows(tmp_path, 4)])
    create_reader_study(write_table(tmp_path / "bone.csv", lesion_rows(tmp_path, 4)), tmp_path / "bone", task="lesions")
    run("a_study_is_made_read_blind_and_analysed", chest_file, tmp_path)


def test_training_is_cancelled_run_again_and_put_to_use(chest, chest_file, tmp_path):
    rows = [
        {"case": n, "grade": f"G{1 + n // 30}", "-risk": n / 90, "long_axis_mm": 5 + n / 6 + n % 7} for n in range(90)
    ]
    rows = [row | {"site": "AB"[n % 2], "months": 100 - n + n % 5} for n, row in enumerate(rows)]
    write_table(tmp_path / "scores.csv", rows)
    mask = Ellipsoid(SOLID_AT, (14, 11, 12)).mask(chest)
    write_volume(mask.with_array(mask.array.astype(np.uint8)), tmp_path / "mask.nrrd")
    write_volume(chest.around(mask, 25), tmp_path / "ct.nrrd")
    write_table(tmp_path / "outlined.csv", [{"case": 1, "ct": "ct.nrrd", "mask": "mask.nrrd"}])
    run("training_is_cancelled_run_again_and_put_to_use", chest_file, tmp_path)
