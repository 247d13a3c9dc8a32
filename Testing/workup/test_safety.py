"""Outputs are whole or absent, and nothing reaches for the network."""

import subprocess
import sys

import pytest

from lungworkup import InputError
from lungworkup.runtime.staging import staged

WATCHED_DEMO = """
import sys
reached = []
NETWORK = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, _: event in NETWORK and reached.append(event))
from lungworkup.cli import main
sys.exit(main(["demo", "--out", sys.argv[1]]) or reached or 0)
"""


def write(out, text, then=lambda: None):
    with staged(out) as folder:
        for name in "abc":
            (folder / name).write_text(text)
        then()


def interrupt():
    raise KeyboardInterrupt


def test_an_interrupted_write_leaves_no_trace(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", "new", interrupt)
    assert list(tmp_path.iterdir()) == []


def test_one_file_that_cannot_be_replaced_keeps_all_earlier_results(tmp_path):
    (tmp_path / "a").write_text("old")
    (tmp_path / "c").mkdir()
    with pytest.raises(InputError, match="cannot be written"):
        write(tmp_path, "new")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a", "c"]
    assert (tmp_path / "a").read_text() == "old"

    (tmp_path / "c").rmdir()
    write(tmp_path, "new")
    assert [(tmp_path / name).read_text() for name in "abc"] == ["new"] * 3


def test_a_case_opens_no_connection(tmp_path):
    subprocess.run([sys.executable, "-c", WATCHED_DEMO, tmp_path], check=True)
    assert (tmp_path / "report.html").exists()
