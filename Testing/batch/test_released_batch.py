"""A batch that release 0.2.0 made with --cancer from a generated scan. One of its two cases was reviewed."""

import shutil
from pathlib import Path

import pytest

from lungworkup.batch.review import open_case, review_case
from lungworkup.schema.batch import finished_batch
from Testing.batch.cohorts import lines_of, run

pytestmark = pytest.mark.usefixtures("in_process")
COLUMNS = "case", "nodule", "vpi", "review_status", "pleural_relation", "spiculation"


@pytest.fixture
def out(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("batch-format-1.zip"), tmp_path)
    stored = tmp_path / "out" / "batch.json"
    stored.write_bytes(stored.read_bytes().replace(b"STUDY", tmp_path.as_posix().encode()))
    return tmp_path / "out"


def shown(out):
    return [tuple(line[column] for column in COLUMNS) for line in lines_of(out)]


def test_it_opens_whole_and_can_be_reviewed_further(out):
    assert finished_batch(out).summary == "2 cases, 3 nodules, 1 reviewed"
    _, (tumour, added) = open_case(out, "seen")
    assert (tumour.name, added.name, tumour.annotations["ct_signs"]) == ("Tumour", "Added", {"spiculation": "yes"})
    seen = shown(out)[:2]
    assert review_case(out, "unseen", open_case(out, "unseen")[1]).summary == "2 cases, 3 nodules, 2 reviewed"
    assert shown(out)[:2] == seen


def test_it_reruns_with_its_review_and_loses_no_file(out):
    before = shown(out)
    results = {path.read_bytes() for path in out.rglob("*.*") if path.suffix != ".json"}
    run(out.parent / "cohort.csv", cancer=True)
    assert shown(out) == before
    assert before[0] == ("seen", "Tumour", "yes", "reviewed", "tag", "yes")
    assert all(line["clinical_t"] for line in lines_of(out))
    assert results <= {path.read_bytes() for path in out.rglob("*.*")}
    run(out.parent / "cohort.csv")
    assert not any(line["clinical_t"] for line in lines_of(out))
