import json

import pytest

from lungworkup import InputError, extract_radiomics
from lungworkup.images.labelmaps import write_seg_nrrd
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid
from lungworkup.schema.demo import PART_SOLID_AT, SOLID_AT
from lungworkup.schema.radiomics import REGIONS
from LungWorkupLib.scene.nodule_store import NoduleStore
from LungWorkupLib.scene.radiomics_options import ATTRIBUTE, RadiomicsOptions, store_options, stored_options


@pytest.fixture
def mask_file(logic, load, volume, chest, tmp_path):
    """Whose two segments are the volume's nodules."""
    shapes = {"solid": Ellipsoid(SOLID_AT, (14, 11, 12)), "part-solid": Ellipsoid(PART_SOLID_AT, (21, 18, 18))}
    path = tmp_path / "mask.seg.nrrd"
    write_seg_nrrd([Segment(name, shape.mask(chest)) for name, shape in shapes.items()], chest, path)
    logic.adopt(volume, load(path))
    return path


def test_the_scene_gives_the_command_lines_table(logic, volume, chest_file, mask_file, tmp_path):
    rows = logic.radiomics(volume, regions=REGIONS, shell_mm=4, out=tmp_path / "scene.csv")
    expected = extract_radiomics(chest_file, mask_file, regions=REGIONS, shell_mm=4)
    assert [(row.segment, row.region) for row in rows] == [(row.segment, row.region) for row in expected]
    assert [row.values for row in rows] == [pytest.approx(row.values, rel=1e-6, abs=1e-9) for row in expected]
    assert len((tmp_path / "scene.csv").read_text().splitlines()) == 7


def test_one_nodule_can_be_asked_for_and_a_bad_file_is_refused(logic, volume, mask_file, tmp_path):
    parameters, second = tmp_path / "params.yaml", NoduleStore(volume).ids[1:]
    parameters.write_text("imageType: {LBP3D: {}}")
    with pytest.raises(InputError, match="LBP3D"):
        logic.radiomics(volume, params=parameters)
    parameters.write_text("setting: {label: 1}\nfeatureClass: {ngtdm: }")
    (row,) = logic.radiomics(volume, params=parameters, segment_ids=second)
    assert (row.segment, len(row.values)) == ("part-solid", 5)


def test_a_volume_without_nodules_has_no_features(logic, volume):
    with pytest.raises(InputError, match="no nodules"):
        logic.radiomics(volume)


def test_options_are_kept_in_the_scene_and_a_later_format_is_refused(volume, mask_file):
    store, options = NoduleStore(volume), RadiomicsOptions("a;b: 肺.yaml", ("solid", "shell"), 2.5)
    assert stored_options(store) == RadiomicsOptions()
    store_options(store, options)
    assert stored_options(NoduleStore(volume)) == options
    store.segmentation.SetAttribute(ATTRIBUTE, json.dumps({"format": 99}))
    with pytest.raises(InputError, match="later version"):
        stored_options(store)
