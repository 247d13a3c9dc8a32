"""The commands that the manual lists for the papers' tables and figures give each of their files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.indented_cohort import write_indented_cohort
from benchmarks.invasiveness import made_up_cohort
from lungworkup.cli import main

MANUAL = "\n## ".join(page.read_text(encoding="utf-8") for page in Path(__file__).parents[2].glob("docs/**/*.md"))
SECTION = MANUAL.partition("## The papers' tables and figures")[2].partition("\n## ")[0]
QUICK = {"fusion": "--epochs 1 --groups deep pleura", "subsolid": "--algorithms lr --jobs 1 --resamples 100"}


def test_each_listed_file_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lungworkup.report.study.rendered", lambda *_: b"drawn")
    monkeypatch.setattr("lungworkup.risk.fusion.training.cases.SECONDS_EACH", 0)
    rng, cohort = np.random.default_rng(0), pd.read_csv(write_indented_cohort(tmp_path, 28))
    splits = ["train"] * 16 + ["validation"] * 4 + ["internal test"] * 4 + ["external test"] * 4
    cohort.assign(vpi=cohort["indented"], split=splits).to_csv("cohort.csv", index=False)
    nodules = pd.DataFrame(made_up_cohort(120))
    more = {"vpi": nodules["High risk"], "invasive": nodules["High risk"], "pleural_relation": ["attached", "tag"] * 60}
    nodules.assign(**more).to_csv("nodules.csv", index=False)
    readings = pd.MultiIndex.from_product(
        [range(3), range(2), range(20)], names=["reader", "treatment", "case"]
    ).to_frame()
    readings["truth"] = readings["case"] % 2
    readings.assign(rating=readings["truth"] + rng.integers(1, 5, len(readings))).to_csv("readings.csv", index=False)

    for command in re.findall(r"^lungworkup (.+)", SECTION, re.MULTILINE):
        assert main([*command.split(), *QUICK.get(command.split()[-1], "").split()]) == 0
    files = re.findall(r"`(\w+/[\w.-]+)`", SECTION)
    assert len(files) > 15
    assert [file for file in files if not Path(file).is_file()] == []
    assert pd.read_csv("fusion/comparison.csv").query("Model == 'Network'")["Set"].nunique() == 4
