"""The bundled model of malignancy suspicion."""

import numpy as np
import pytest

from benchmarks.lidc import rated_nodules
from lungworkup import measure_nodules, read_ct
from lungworkup.images.masks import Segment
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume
from lungworkup.model_file import read_card
from lungworkup.risk.models import BUNDLED
from lungworkup.risk.training_rows import among_public_patients
from lungworkup.stats.variables import as_row

SUSPICION = "malignancy_suspicion"


def predicted(shape, ct=None, **scanning):
    ct = ct or scanned([shape], **scanning)
    return measure_nodules(Scan(ct), mask=[Segment("a", shape.mask(ct))], pleura=False)[0].predictions[SUSPICION]


def test_a_large_nodule_is_more_suspicious_than_a_small_or_calcified_one():
    large, small, calcified = (
        predicted(Ellipsoid((0, 0, 0), size, hu))
        for size, hu in (((22, 18, 19), 30), ((5, 5, 5), 30), ((9, 9, 9), 900))
    )
    assert large.probability > large.threshold > max(small.probability, calcified.probability)
    assert "not pathology" in large.meaning


def test_an_unfamiliar_size_or_slice_thickness_is_flagged():
    huge = predicted(Ellipsoid((0, 0, 0), (75, 60, 60)), size_mm=96, spacing=(7, 1, 1))
    assert huge.cautions[0].startswith("The long axis is longer than the ")
    assert huge.cautions[1].startswith("The slices are 7.0 mm")
    assert not any(word in " ".join(huge.cautions) for word in ("wavelet", "glcm", "firstorder"))


@pytest.mark.parametrize("seed", range(3))
def test_the_files_axes_and_origin_do_not_matter(seed):
    rng, shape = np.random.default_rng(seed), Ellipsoid((0, 0, 0), (11, 8, 9))
    ct, order = scanned([shape], spacing=(2, 0.7, 0.7)), rng.permutation(3)
    affine = ct.affine[:, [*order, 3]].copy()
    affine[:, 3] += affine[:, 0] * (ct.shape[order[0]] - 1)
    affine[:, 0] *= -1
    affine[:3, 3] += (shift := rng.uniform(-300, 300, 3))
    moved = Volume(ct.array.transpose(order)[::-1], affine)
    found = predicted(Ellipsoid(shift, shape.diameters), moved)
    assert found.probability == pytest.approx(predicted(shape, ct).probability, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_renamed_training_patients_are_known_by_their_nodules_and_strangers_are_not(seed):
    card, rng = read_card(BUNDLED), np.random.default_rng(seed)
    centres = np.array(" ".join(card["public_patients"].values()).split(), float).reshape(-1, 3)
    rows = [as_row({"case": f"P{number}"}) for number in range(200)]

    def seen(error_mm):
        places = rng.permutation(centres)[: len(rows)] + rng.normal(0, error_mm, (len(rows), 3))
        return among_public_patients(card, rows, [{"x_mm": x, "y_mm": y, "z_mm": z} for x, y, z in places])

    assert seen(0.4).all()
    assert not seen(30).any()


def test_no_test_patient_was_learnt_from(data):
    assert not {nodule.patient for nodule in rated_nodules("test")} & read_card(BUNDLED)["public_patients"].keys()


def test_a_nodule_scores_alike_from_its_crop_and_its_series(data):
    scan = read_ct(data / "series" / "LIDC-IDRI-0003" / "ct.nii.gz")
    nodules = [nodule for nodule in rated_nodules("test", min_readers=3) if nodule.patient == "LIDC-IDRI-0003"]
    assert len(nodules) == 3
    for nodule in nodules:
        whole, crop = (measure_nodules(ct, at=[nodule.point])[0] for ct in (scan, Scan(nodule.crop(data)[0])))
        assert whole[SUSPICION] == pytest.approx(crop[SUSPICION], abs=0.1)
