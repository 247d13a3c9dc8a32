"""The command line, the worker and a batch give one table, down to the cautions."""

import csv
import json
from dataclasses import asdict

import numpy as np
import pytest

from lungworkup import read_ct, run_batch
from lungworkup.cli import main
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.read import read_segments
from lungworkup.worker import Worker
from lungworkup.worker.packing import packed_mask
from Testing.builders import write_dicom

SOLID, FAINT = Ellipsoid((-12, 0, 0), 12), Ellipsoid((12, 0, 2), 9, -600)


def rows_of(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def sent(scan, file):
    np.save(file, scan.as_stored.array)
    affine = scan.as_stored.affine.tolist()
    return {"array_file": str(file), "affine": affine, "header": asdict(scan.header), "dicom_files": []}


def packed(segment):
    mask = packed_mask(segment.mask, segment.mask)
    return {"name": segment.name, "mask": mask, "solid": None, "solid_found_as": None, "annotations": {}}


def asker(scan, folder):
    worker = Worker()

    def ask(action, **job):
        job = {"action": action, "solid_threshold_hu": -300, "title": "", **job}
        reply = json.loads(json.dumps(worker.answer(json.loads(json.dumps(job)))))
        assert "error" not in reply, reply["message"]
        return reply

    ask("nodules.prepare", scan=sent(scan, folder / "scan.npy"))
    return ask


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Thick slices of which one is missing, and a mask that has one nodule twice: each earns a caution."""
    monkeypatch.chdir(tmp_path)
    ct = scanned([SOLID, FAINT], size_mm=60, spacing=(2.0, 1.0, 1.0))
    write_dicom(ct, tmp_path / "ct", skip=[3])
    shapes = {"Solid": SOLID, "Faint": FAINT, "Again": Ellipsoid(SOLID.centre, 11)}
    write_seg_nrrd([Segment(name, shape.mask(ct)) for name, shape in shapes.items()], ct, tmp_path / "mask.seg.nrrd")
    return read_ct("ct")


def test_the_command_line_the_worker_and_a_batch_write_the_same_table(case, tmp_path):
    assert main(["nodules", "ct", "--mask", "mask.seg.nrrd", "--cancer", "--fact", "age=66", "--out", "command"]) == 0
    said = {"annotations": {"cancer": True, "facts": {"age": 66}}}
    segments = [packed(segment) | said for segment in read_segments("mask.seg.nrrd", case)]
    asker(case, tmp_path)("nodules.write", segments=segments, out="worker")
    (tmp_path / "cohort.csv").write_text("case,ct,mask,age\none,ct,mask.seg.nrrd,66")
    run_batch("cohort.csv", out="batch", cancer=True, workers=1)

    expected = rows_of(tmp_path / "command" / "nodules.csv")
    assert "same nodule as 'Solid'" in expected[2]["cautions"]
    assert "Slices are missing" in expected[0]["cautions"]
    assert all(row["malignancy_suspicion"] and row["clinical_t"] for row in expected)
    assert rows_of(tmp_path / "worker" / "nodules.csv") == expected
    assert rows_of(tmp_path / "batch" / "one" / "nodules.csv") == expected
    whole_batch = rows_of(tmp_path / "batch" / "nodules.csv")
    assert [{column: row[column] for column in expected[0]} for row in whole_batch] == expected


def test_the_worker_outlines_and_corrects_as_the_command_line_does(case, tmp_path):
    typed = "--across -18,0,0:-6,0,0 --include -12,7,0 --exclude -12,-4,0"
    assert main(["nodules", "ct", *typed.split(), "--out", "command"]) == 0
    ask = asker(case, tmp_path)
    reply = ask("nodules.outline", arguments={"across": [[-18, 0, 0], [-6, 0, 0]]})
    for point, include in (([-12, 7, 0], True), ([-12, -4, 0], False)):
        segments = [reply["nodules"][0]["segment"]]
        reply = ask("nodules.correct", segments=segments, point=point, arguments={"include": include})
    ask("nodules.write", segments=[reply["nodules"][0]["segment"] | {"name": "Nodule 1"}], out="worker")
    assert rows_of(tmp_path / "worker" / "nodules.csv") == rows_of(tmp_path / "command" / "nodules.csv")


def test_the_worker_takes_the_tumours_of_a_segmentation_and_names_what_it_left_out(case, tmp_path):
    segments = [packed(Segment(name, shape.mask(case.hu))) for name, shape in (("Heart", FAINT), ("GTV", SOLID))]
    ask = asker(case, tmp_path)
    reply = ask("nodules.adopt", segments=segments)
    assert ([nodule["segment"]["name"] for nodule in reply["nodules"]], reply["result"]) == (["GTV"], ["Heart"])
    assert len(ask("nodules.adopt", segments=segments, arguments={"chosen": True})["nodules"]) == 2


def test_the_worker_says_which_of_the_users_files_it_moved_aside(case, tmp_path):
    (tmp_path / "nodules.csv").write_text("my own table")
    reply = asker(case, tmp_path)("nodules.write", segments=[], out=".")
    assert "nodules-kept-1.csv" in reply["warnings"][0]
    assert (tmp_path / "nodules-kept-1.csv").read_text() == "my own table"


def test_the_worker_and_the_command_line_write_the_same_follow_up(chest, chest_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given, scan = Segment("Given", Ellipsoid((-78, -22, 20), (14, 11, 12)).mask(chest)), read_ct(chest_file)
    write_seg_nrrd([given], chest, tmp_path / "mask.seg.nrrd")
    typed = ["--mask", "mask.seg.nrrd", "--days", "90", "--out", "command"]
    assert main(["follow-up", str(chest_file), str(chest_file), *typed]) == 0

    ask = asker(scan, tmp_path)
    arguments = {"prior_segments": [], "days": 90, "source_files": [[], []], "prior_scan": sent(scan, "prior.npy")}
    compared = ask("follow_up.compare", segments=[packed(given)], arguments=arguments)["result"]
    outlined = [measured["segment"] for measured in compared["added"][0]]
    arguments = compared | {"prior_segments": outlined, "prior_scan": sent(scan, "prior.npy")}
    ask("follow_up.write", segments=[packed(given)], arguments=arguments, out="worker")

    for name in ("nodules.csv", "follow-up.csv"):
        assert rows_of(tmp_path / "worker" / name) == rows_of(tmp_path / "command" / name)
    assert (
        "given outline is compared with an automatic" in rows_of(tmp_path / "worker" / "follow-up.csv")[0]["cautions"]
    )
