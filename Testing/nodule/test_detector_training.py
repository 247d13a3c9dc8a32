import json

import numpy as np
import pytest
import torch
from scipy import ndimage

from lungworkup import InputError, read_ct
from lungworkup.cli import main
from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, scanned, vessel
from lungworkup.model_file import read_card
from lungworkup.networks import training
from lungworkup.networks.weights import read_model
from lungworkup.nodule.detector import fitting, losses
from lungworkup.nodule.detector.examples import Example
from lungworkup.nodule.detector.inference import BUNDLED, load_detector
from lungworkup.nodule.detector.sampler import Sampler, Spots
from lungworkup.nodule.detector.windows import Bank, Windows
from lungworkup.nodule.search import find_nodules
from lungworkup.nodule.training.detector import train_detector
from lungworkup.nodule.training.outlined_cohort import split_rows
from lungworkup.nodule.training.searched_cohort import load_examples

NODULES = Ellipsoid((-8, 0, 0), 9), Ellipsoid((10, 4, 0), 7)
TABLE = """case,patient,ct,mask,split
a,1,0.nrrd,0m.nrrd,train
b,1,1.nrrd,1m.nrrd,train
c,2,2.nrrd,0m.nrrd,validation
d,3,absent.nrrd,absent.nrrd,test
"""


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    """Each scan shows both nodules, and its mask only one."""
    monkeypatch.setattr(losses, "WINDOW", 32)
    monkeypatch.setattr(losses, "WIDE_WINDOW", 32)
    for number in range(3):
        ct = scanned([vessel((0, -14, -30), (4, -10, 30), 3), *NODULES], size_mm=48, spacing=0.9, seed=number)
        write_volume(ct, tmp_path / f"{number}.nrrd")
        mask = NODULES[number % 2].mask(ct)
        write_volume(mask.with_array(mask.array.astype(np.uint8)), tmp_path / f"{number}m.nrrd")
    (tmp_path / "cohort.csv").write_text(TABLE)
    return tmp_path / "cohort.csv"


@pytest.fixture
def sampler(cohort):
    return Sampler(load_examples(split_rows(cohort, 0)[0], lambda *_: None), torch.device("cpu"))


def same_weights(first, second):
    first, second = (read_model(path, "detector")[0] for path in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_fine_tuning_gives_a_new_usable_model_that_keeps_an_untested_threshold(cohort, tmp_path, capsys):
    out = tmp_path / "out"
    assert main(["train", "detector", str(cohort), "--steps", "1", "--batch", "12", "--out", str(out)]) == 0
    assert "is untested" in capsys.readouterr().out
    card = json.loads((out / "detector.json").read_text())
    assert (card["training"]["nodules"], card["validation"]["weighted_sensitivity"]) == (2, 1)
    assert card["threshold"] == read_card(BUNDLED)["threshold"]
    assert not same_weights(out / "detector.safetensors", BUNDLED)
    assert len(find_nodules(read_ct(tmp_path / "2.nrrd"), detector=out / "detector.safetensors")) == 2


def test_a_run_interrupted_among_the_classifiers_ends_exactly_like_an_unbroken_one(cohort, tmp_path, monkeypatch):
    options = {"steps": 2, "batch": 12}
    train_detector(cohort, tmp_path / "whole", **options)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    calls = []

    def interrupted_once(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return losses.classifier_loss(*arguments)

    monkeypatch.setattr(fitting, "classifier_loss", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train_detector(cohort, tmp_path / "resumed", **options)
    with pytest.raises(InputError, match="other data or settings"):
        train_detector(cohort, tmp_path / "resumed", seed=1, **options)
    train_detector(cohort, tmp_path / "resumed", **options)
    assert len(calls) == 3
    assert same_weights(*(tmp_path / name / "detector.safetensors" for name in ("whole", "resumed")))


def test_a_nodule_that_only_the_patients_other_crop_outlines_is_not_mined_as_a_mistake(sampler):
    mistakes, chances = losses.mine_hard_negatives(load_detector(), sampler)
    points = sampler.examples[0].field.levels.to_physical(mistakes.centres)
    assert np.linalg.norm(points[:, None] - [nodule.centre for nodule in NODULES], axis=2).min() > 6
    assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_a_pasted_nodule_lies_where_its_label_says(sampler, seed):
    rng, at = np.random.default_rng(seed), np.array([[36.0, 36, 12]])
    copy = Spots(np.array([0]), at, np.array([12.0]), np.array([1]))
    windows = Windows(copy.sources, at + rng.uniform(-3, 3, 3), losses.random_axes(rng, np.ones(1)))
    inputs, is_of_use = sampler.cut(rng, windows, 24, sampler.bank.limits(windows), copy)
    distances = (sampler.bank.positions(windows, 24) - sampler.bank.per_window(at)).norm(dim=1)
    assert is_of_use.all()
    assert inputs[:, 0][distances < 4].mean() > inputs[:, 0][(distances > 8) & (distances < 10)].mean() + 0.4


def test_windows_are_interpolated_as_scipy_does():
    rng = np.random.default_rng(0)
    volumes = [rng.integers(256, size=shape, dtype=np.uint8) for shape in ((9, 12, 7), (1, 8, 11))]
    bank, windows = (
        Bank(volumes, torch.device("cpu")),
        Windows(np.arange(2), rng.uniform(0, 8, (2, 3)), rng.normal(size=(2, 3, 3))),
    )
    positions = bank.positions(windows, 6)
    for volume, at, values in zip(volumes, positions, bank.values(windows.sources, positions), strict=True):
        assert values.numpy() == pytest.approx(ndimage.map_coordinates(volume, at, float, 1, "nearest"), abs=0.8)


def test_a_patient_with_a_whole_scan_is_hidden_from_one_judge():
    examples = [Example(patient, None, [], None, patient.isupper()) for patient in "ABxCDA"]
    assert fitting.hidden_from(examples).tolist() == [0, 1, -1, 2, 0, 0]


def test_the_threshold_admits_the_allowed_false_positives_and_no_more():
    false_scores = np.random.default_rng(0).uniform(0.6, 1, 50)
    threshold = fitting.HeldOut(np.empty(0), np.empty(0), false_scores, 4).threshold()
    assert np.sum(false_scores >= threshold) == 4 * fitting.FALSE_POSITIVES_PER_SCAN
    assert fitting.HeldOut(np.empty(0), np.empty(0), np.empty(0), 4).threshold() == pytest.approx(
        fitting.LEAST_THRESHOLD
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"batch": 3}, "at least 12"), ({"steps": 0}, "at least one step"), ({}, "no outlined nodule")],
)
def test_a_run_that_cannot_work_is_refused_before_anything_is_written(cohort, tmp_path, options, cause):
    cohort.write_text("case,ct,mask\na,0.nrrd,none\n")
    with pytest.raises(InputError, match=cause):
        train_detector(cohort, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
