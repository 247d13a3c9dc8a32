import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from lungworkup import InputError
from lungworkup.batch import measuring
from lungworkup.batch import run as running
from lungworkup.batch.fingerprints import fingerprint
from lungworkup.batch.folder import holding
from lungworkup.batch.measuring import measure_cases
from lungworkup.cohort import read_table
from lungworkup.cohort.cases import read_scan
from lungworkup.images.files import write_volume
from lungworkup.runtime.progress import progress_to
from lungworkup.schema.batch import finished_batch
from Testing.batch.cohorts import lines_of, redone, run, write_cohort, write_scan, write_table


def test_only_what_changed_is_redone(tmp_path, in_process):
    table, out = write_cohort(tmp_path, 3, ",weight", ",61"), tmp_path / "out"
    assert redone(table) == ["c0", "c1", "c2"]
    assert redone(table) == []
    os.utime(tmp_path / "c0.nrrd")
    table.write_text(table.read_text().replace(",61", ",62"))
    assert redone(table) == []
    assert {line["weight"] for line in lines_of(out)} == {"62"}
    write_scan(tmp_path, "c1", diameter=10)
    (out / "c2" / "outline-1.svg").unlink()
    assert redone(table) == ["c1", "c2"]
    table.write_text(table.read_text().replace("c0_mask.nrrd,1", "c0_mask.nrrd,2"))
    (out / "c1" / "case.json").write_text("{")
    assert redone(table) == ["c0", "c1"]
    assert redone(table, solid_threshold_hu=-400) == ["c0", "c1", "c2"]


def test_a_moved_study_and_a_scan_that_was_out_of_reach_are_not_redone(tmp_path, in_process):
    run(write_cohort(tmp_path / "here", 2))
    there = shutil.move(tmp_path / "here", tmp_path / "there")
    assert redone(there / "cohort.csv") == []
    (there / "c0.nrrd").rename(there / "away")
    assert run(there / "cohort.csv").cases[0].state == "failed"
    assert lines_of(there / "out")[0]["volume_mm3"] == ""
    (there / "away").rename(there / "c0.nrrd")
    assert redone(there / "cohort.csv") == []
    line, _ = lines_of(there / "out")
    assert (line["ct"], line["batch_error"]) == (str(there / "c0.nrrd"), "")


def test_killed_halfway_and_resumed_it_gives_the_same_table(tmp_path, in_process):
    table, out = write_cohort(tmp_path, 12), tmp_path / "out"
    command = [sys.executable, "-m", "lungworkup", "batch", table, "--out", out, "--no-predictions", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as batch:
        while len(list(out.glob("*/case.json"))) < 3:
            assert batch.poll() is None, batch.stderr.read()
            time.sleep(0.01)
        batch.kill()
        batch.communicate(timeout=20)
    with pytest.raises(InputError, match="has not finished"):
        finished_batch(out)
    finished = {path.parent.name for path in out.glob("*/case.json")}
    assert set(redone(table)) == {f"c{number}" for number in range(12)} - finished
    run(table, out=tmp_path / "whole")
    for name in ("nodules.csv", "report.html"):
        assert (out / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert not list(out.glob("**/.partial-*"))


def test_a_case_that_kills_its_process_spares_the_others_of_its_scan(tmp_path, monkeypatch):
    def deadly(cases, **keywords):
        return os._exit(9) if any(case.name == "bad" for case in cases) else measure_cases(cases, **keywords)

    monkeypatch.setattr(running, "measure_cases", deadly)
    write_scan(tmp_path, "a")
    run(write_table(tmp_path, "case,ct,mask,segment", "good,a.nrrd,a_mask.nrrd,1", "bad,a.nrrd,a_mask.nrrd,2"))
    outcomes = [(line["type"], line["batch_error"][:16]) for line in lines_of(tmp_path / "out")]
    assert outcomes == [("solid", ""), ("", "Its process died")]


def test_an_edited_table_is_kept_and_a_busy_or_newer_folder_is_refused(tmp_path, in_process):
    table, out = write_cohort(tmp_path, 1), tmp_path / "out"
    assert run(table).notes == run(table).notes == []
    (out / "nodules.csv").write_text("my labels")
    assert "nodules-edited-1.csv" in run(table).notes[0]
    assert (out / "nodules-edited-1.csv").read_text() == "my labels"
    with holding(out), pytest.raises(InputError, match="is running"):
        run(table)
    (out / "batch.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="later version"):
        run(table)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path, in_process):
    distributed = pytest.importorskip("distributed")
    table, out = write_cohort(tmp_path, 10), tmp_path / "out"
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        lost = []

        def lose_a_busy_worker(step):
            if step.done >= 2 and not lost:
                busy = {worker.address for worker in cluster.scheduler.workers.values() if worker.processing}
                lost.append(next(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address in busy))
                psutil.Process(lost[0]).kill()

        with progress_to(lose_a_busy_worker):
            batch = run(table, workers=None, scheduler=cluster.scheduler_address)
    assert lost
    assert batch.summary == "10 cases, 10 nodules, 0 reviewed"
    run(table, out=tmp_path / "local")
    assert (out / "nodules.csv").read_bytes() == (tmp_path / "local" / "nodules.csv").read_bytes()


def test_a_rerun_sees_new_voxels_under_another_name_and_an_old_date(tmp_path, in_process):
    def write_voxels(seed):
        write_volume(write_scan(tmp_path, "a", seed=seed), tmp_path / "new.mhd")
        dates = (tmp_path / "voxels.bin").stat()
        (tmp_path / "new.raw").replace(tmp_path / "voxels.bin")
        os.utime(tmp_path / "voxels.bin", ns=(dates.st_atime_ns, dates.st_mtime_ns))

    (tmp_path / "voxels.bin").touch()
    write_voxels(0)
    (tmp_path / "a.mhd").write_text((tmp_path / "new.mhd").read_text().replace("new.raw", "voxels.bin"))
    table = write_table(tmp_path, "case,ct,mask,segment", "a,a.mhd,a_mask.nrrd,1")
    assert redone(table) == ["a"]
    write_voxels(1)
    assert redone(table) == ["a"]


@pytest.mark.parametrize("data_files", ["LIST\nslice 01.raw\nslice 02.raw", "slice %02d.raw 1 2 1"])
def test_a_scans_stamp_covers_a_file_for_each_slice(tmp_path, data_files):
    (tmp_path / "a.mhd").write_text(f"NDims = 3\nElementDataFile = {data_files}\n")
    for name in ("slice 01.raw", "slice 02.raw"):
        (tmp_path / name).write_text("old")
    (row,) = read_table(write_table(tmp_path, "case,ct", "a,a.mhd"))
    before = fingerprint([row], by_content=True)
    (tmp_path / "slice 02.raw").write_text("newer")
    assert fingerprint([row], by_content=True) != before


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")
def test_a_scans_stamp_follows_a_link_to_a_folder(tmp_path):
    for folder in ("study", "archive"):
        (tmp_path / folder).mkdir()
    (tmp_path / "study" / "series").symlink_to(tmp_path / "archive")
    (row,) = read_table(write_table(tmp_path, "case,ct", "a,study"))
    (tmp_path / "archive" / "1.dcm").write_text("old")
    before = fingerprint([row], by_content=True)
    (tmp_path / "archive" / "1.dcm").write_text("newer")
    assert fingerprint([row], by_content=True) != before


def test_a_scan_that_is_replaced_during_the_run_leaves_nothing_stale(tmp_path, in_process, monkeypatch):
    def read_and_replace(row):
        monkeypatch.setattr(measuring, "read_scan", read_scan)
        scan = read_scan(row)
        write_scan(tmp_path, "a", seed=1)
        return scan

    monkeypatch.setattr(measuring, "read_scan", read_and_replace)
    write_scan(tmp_path, "a")
    table = write_table(tmp_path, "case,ct,mask,segment", "first,a.nrrd,a_mask.nrrd,1", "second,a.nrrd,a_mask.nrrd,2")
    run(table)
    run(table)
    run(table, out=tmp_path / "fresh")
    assert lines_of(tmp_path / "out") == lines_of(tmp_path / "fresh")
