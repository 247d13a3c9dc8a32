import pytest

from benchmarks.lidc import DATA
from lungworkup.demo import demo_chest
from lungworkup.images.files import write_volume


@pytest.fixture(scope="session")
def data():
    if not (DATA / "nodules.csv").exists():
        pytest.skip(f"no real data at {DATA}; set LUNGWORKUP_DATA")
    return DATA


@pytest.fixture(scope="session")
def chest():
    return demo_chest()


@pytest.fixture(scope="session")
def chest_file(chest, tmp_path_factory):
    path = tmp_path_factory.mktemp("chest") / "chest.nrrd"
    write_volume(chest, path)
    return path
