"""No result depends on the order or direction of a file's axes, or on where its origin lies."""

import csv

import numpy as np
import pytest

from lungworkup import measure_nodules, read_ct
from lungworkup.bone.search import find_bone_lesions
from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.images.volume import Volume
from Testing.builders import reordered

POSITION = ("x_mm", "y_mm", "z_mm")


def random_case(rng):
    """A nodule of any type, beside a vessel and near a chest wall."""
    centre, size = rng.uniform(-3, 3, 3), rng.uniform(7, 14, 3)
    towards = rng.normal(size=3)
    wall = Ellipsoid(centre + towards / np.linalg.norm(towards) * rng.uniform(104, 114), 200)
    shapes = [wall, vessel(centre, centre - 20 * towards, 2), Ellipsoid(centre, size, rng.choice([30, -550]))]
    ct = scanned([*shapes, Ellipsoid(centre, 5)], size_mm=(50, 52, 56), spacing=(rng.choice([1, 1.25]), 0.7, 0.8))
    return ct, centre


def moved(volume, shift):
    affine = volume.affine.copy()
    affine[:3, 3] += shift
    return Volume(volume.array, affine)


def table_of(ct, folder, shift=(0, 0, 0), run=measure_nodules, table="nodules.csv", **options):
    folder.mkdir()
    write_volume(ct, folder / "ct.nrrd")
    run(folder / "ct.nrrd", out=folder, **options)
    with (folder / table).open(encoding="utf-8-sig") as file:
        rows = [{name: number_or_text(cell) for name, cell in row.items()} for row in csv.DictReader(file)]
    return [row | {name: row[name] - by for name, by in zip(POSITION, shift, strict=True)} for row in rows]


def number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


@pytest.mark.parametrize("seed", range(6))
def test_every_column_of_a_clicked_nodule(tmp_path, seed):
    rng = np.random.default_rng(seed)
    (ct, centre), shift = random_case(rng), rng.uniform(-900, 900, 3)
    (expected,) = table_of(ct, tmp_path / "a", at=[centre])
    (found,) = table_of(moved(reordered(ct, rng), shift), tmp_path / "b", shift, at=[centre + shift])
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_what_a_search_finds(chest, tmp_path, seed):
    rng = np.random.default_rng(seed)
    ct, shift = chest.crop(np.s_[10:85, 60:230, 20:150]), rng.uniform(-900, 900, 3)
    expected = table_of(ct, tmp_path / "a", predictions=False)
    found = table_of(moved(reordered(ct, rng), shift), tmp_path / "b", shift, predictions=False)
    assert expected
    assert found == [pytest.approx(row, abs=1e-3) for row in expected]


def test_what_a_bone_search_finds(data, tmp_path):
    rng = np.random.default_rng(0)
    ct, shift = read_ct(max((data / "bone").glob("*.nii*"))).hu, rng.uniform(-900, 900, 3)
    bone = {"run": find_bone_lesions, "table": "lesions.csv", "threshold": 0.1}
    expected = table_of(ct, tmp_path / "a", **bone)
    found = table_of(moved(reordered(ct, rng), shift), tmp_path / "b", shift, **bone)
    assert expected
    assert found == [pytest.approx(row, abs=1e-3) for row in expected]
