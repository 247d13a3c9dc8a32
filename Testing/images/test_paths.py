"""Paths with letters outside ASCII, which Windows does not hand to C libraries as UTF-8 unless it is told to."""

import json
import os
import subprocess
import sys

import numpy as np
import pydicom
import pytest
from pydicom.uid import JPEGLSLossless

from lungworkup import read_ct
from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.read import read_segments
from lungworkup.schema.jobs import REPLY_MARK
from lungworkup.worker.packing import packed_mask
from Testing.builders import write_dicom

NAME = "José 肺"
NODULE = Ellipsoid((0, 0, 0), 12)


@pytest.fixture(scope="module")
def ct():
    return scanned([NODULE], size_mm=40)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / NAME).mkdir()
    return tmp_path / NAME


def run_in(folder, *arguments, **options):
    """Runs a new Python, whose locale is still the system's, with its temporary files in the folder."""
    environment = os.environ | dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(folder))
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("ending", [".nrrd", ".nhdr", ".mha", ".mhd", ".nii.gz", ".hdr"])
def test_each_format_is_written_and_read(ct, folder, ending):
    write_volume(ct, path := folder / f"{NAME}{ending}")
    assert all(file.name.startswith(NAME) for file in folder.iterdir())
    assert np.array_equal(read_ct(path).as_stored.array, ct.array)


def test_compressed_dicom_is_the_first_thing_that_a_batchs_process_reads(ct, folder):
    for file in write_dicom(ct, folder / f"{NAME} CT").iterdir():
        image = pydicom.dcmread(file)
        image.compress(JPEGLSLossless)
        image.save_as(file)
    write_volume(ct.with_array(NODULE.mask(ct).array.astype(np.uint8)), folder / f"{NAME}.nrrd")
    (cohort := folder / f"{NAME}.csv").write_text(f"case,ct,mask\n{NAME},{NAME} CT,{NAME}.nrrd", encoding="utf-8")
    run_in(folder, "-m", "lungworkup", "batch", cohort, "--no-predictions", "--out", folder / "out")
    assert len(read_segments(folder / "out" / NAME / "nodules.seg.nrrd", ct)) == 1


def test_the_worker_writes_what_comes_over_its_pipe(ct, folder):
    np.save(file := folder / "scan.npy", ct.array)
    mask = packed_mask(NODULE.mask(ct), ct)
    job = {
        "action": "nodules.write",
        "scan": {"array_file": str(file), "affine": ct.affine.tolist(), "header": None, "dicom_files": []},
        "segments": [{"name": NAME, "mask": mask, "solid": None, "solid_found_as": None, "annotations": {}}],
        "solid_threshold_hu": -300,
        "title": NAME,
        "out": str(folder / "out"),
    }
    printed = run_in(folder, "-c", "from lungworkup.worker import main; main()", input=json.dumps(job).encode())
    assert "error" not in json.loads(printed.partition(REPLY_MARK.encode())[2])
    assert [segment.name for segment in read_segments(folder / "out" / "nodules.seg.nrrd", ct)] == [NAME]
