"""The package as a notebook's user meets it."""

import pydoc

import pandas as pd
import pytest
import SimpleITK as sitk

import lungworkup
from lungworkup.images.files import to_sitk
from lungworkup.images.masks import resample_mask
from lungworkup.images.phantom import Ellipsoid, scanned

NODULE = Ellipsoid((2, -3, 1), 12)


@pytest.fixture(scope="module")
def images():
    ct = scanned([NODULE], size_mm=40, spacing=1.0)
    mask = resample_mask(NODULE.mask(ct), ct).astype("uint8")
    return [sitk.DICOMOrient(to_sitk(array, ct.affine), "RAI") for array in (ct.array, mask)]


def test_dir_and_help_show_the_public_names():
    assert {"Nodule", "Scan", "find_nodules", "measure_nodules", "progress_to"} <= set(dir(lungworkup))
    text = pydoc.plain(pydoc.render_doc(lungworkup))
    for name in lungworkup.__all__:
        if callable(value := getattr(lungworkup, name)):
            assert value.__doc__
            assert f"{name}(" in text or f"class {name}" in text


def test_images_go_in_and_the_outline_comes_back_on_their_grid(images):
    ct, mask = images
    (nodule,) = lungworkup.measure_nodules(ct, mask=mask, predictions=False)
    assert sitk.Hash(nodule.to_image()) == sitk.Hash(mask)
    assert nodule.to_image().GetDirection() == pytest.approx(ct.GetDirection())
    assert len(repr(nodule)) < 100


def test_the_dataframe_is_the_csv(images, tmp_path):
    ct, mask = images
    frame = lungworkup.measure_nodules(ct, mask=mask, predictions=False, out=tmp_path).to_dataframe()
    written = pd.read_csv(tmp_path / "nodules.csv", keep_default_na=False)
    assert frame.astype(object).where(frame.notna(), "").to_dict("records") == written.to_dict("records")


def test_a_search_takes_an_image(images):
    (found,) = lungworkup.find_nodules(images[0])
    assert found.mask.contains(NODULE.centre)
