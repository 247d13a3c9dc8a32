"""A result replaces only a file that LungWorkup wrote, and that is unchanged since."""

import numpy as np
import pytest

from lungworkup.runtime.csv_file import csv_bytes
from lungworkup.runtime.progress import Progress, progress_to
from lungworkup.runtime.staging import CHECKSUMS_FILE, staged


def write(out, files, outdated=()):
    with staged(out, [out / name for name in outdated]) as folder:
        for name, text in files.items():
            (folder / name).write_text(text)


def contents(out):
    return {file.name: file.read_text() for file in out.iterdir() if file.name != CHECKSUMS_FILE}


def test_a_rerun_replaces_its_own_files_in_silence(tmp_path, caplog):
    write(tmp_path, {"a.csv": "1", "b.csv": "1"})
    write(tmp_path, {"a.csv": "2"}, outdated=["b.csv"])
    assert (contents(tmp_path), caplog.text) == ({"a.csv": "2"}, "")


def test_the_users_files_and_edits_are_moved_aside_and_named(tmp_path, caplog):
    (tmp_path / "a.seg.nrrd").write_text("mine")
    write(tmp_path, {"a.seg.nrrd": "1", "b.csv": "1"})
    (tmp_path / "b.csv").write_text("2")
    write(tmp_path, {"a.seg.nrrd": "3"}, outdated=["b.csv"])
    assert contents(tmp_path) == {"a.seg.nrrd": "3", "a-kept-1.seg.nrrd": "mine", "b-edited-1.csv": "2"}
    assert "a-kept-1.seg.nrrd" in caplog.text
    assert "b-edited-1.csv" in caplog.text


@pytest.mark.parametrize("seed", range(5))
def test_no_order_of_runs_and_edits_loses_what_the_user_wrote(seed, tmp_path):
    rng, users = np.random.default_rng(seed), {}
    for step in range(30):
        name, other = rng.choice(["a.csv", "b.csv", "a-kept-1.csv"], 2).tolist()
        if (action := rng.integers(5)) < 2:
            if (tmp_path / name).exists():
                users.pop((tmp_path / name).read_text(), None)  # the user's own overwriting
            (tmp_path / name).write_text(f"user {step}")
            users[f"user {step}"] = name
        elif action == 2:
            (tmp_path / CHECKSUMS_FILE).write_text("[damaged")
        else:
            write(tmp_path, {name: f"ours {step}"}, outdated=[other])
        assert users.keys() <= set(contents(tmp_path).values())


def test_a_table_has_a_byte_order_mark_only_where_excel_needs_one():
    assert csv_bytes(["=a", "b", "c"], [["-1.5", float("nan"), "@x"]]) == b"'=a,b,c\r\n-1.5,,'@x\r\n"
    assert csv_bytes(["mm³"], []) == "mm³\r\n".encode("utf-8-sig")


def test_progress_can_be_followed_or_silenced(capsys):
    steps = []
    with progress_to(steps.append):
        Progress("Cases")(1, 2)
        with progress_to(None):
            Progress("Cases")(2, 2)
    assert ([(step.label, step.done, step.total) for step in steps], capsys.readouterr().err) == ([("Cases", 1, 2)], "")
    Progress("Cases")(2, 2)
    assert "Cases 2/2" in capsys.readouterr().err
