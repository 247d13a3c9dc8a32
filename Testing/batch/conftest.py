from functools import partial

import pytest

from lungworkup.batch import run
from lungworkup.runtime.pool import map_cases


@pytest.fixture
def in_process(monkeypatch):
    """Spares the start of a process, where that is not what is tested."""
    monkeypatch.setattr(run, "map_cases", partial(map_cases, seconds_each=0))
