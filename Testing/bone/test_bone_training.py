import csv

import numpy as np
import pytest
import torch

from benchmarks.bone_phantom import LYTIC_BALL, spine
from lungworkup import InputError
from lungworkup.bone.candidates import Candidate
from lungworkup.bone.case_level import case_probability
from lungworkup.bone.network.augment import enlarged
from lungworkup.bone.network.cascade import Cascade
from lungworkup.bone.network.fitting import fit_windows
from lungworkup.bone.network.inference import BUNDLED, read_network
from lungworkup.bone.network.sampler import draw_batch
from lungworkup.bone.network.unet import AttentionUp, SpatialExcitation, UNet, fold_batch_norms
from lungworkup.bone.scoring import Match, ScoredCase, froc, measures, scored, threshold_for
from lungworkup.bone.search import find_bone_lesions
from lungworkup.bone.training import train as bone_training
from lungworkup.bone.training.cohort import training_cases
from lungworkup.bone.training.evaluation import HeldOut, case_model, held_out
from lungworkup.bone.training.page import THIS
from lungworkup.bone.training.train import train_bone
from lungworkup.bone.training.training_set import add_to_training_set
from lungworkup.cli import main
from lungworkup.cohort import read_table
from lungworkup.cohort.splits import patient_of
from lungworkup.images.masks import Segment
from lungworkup.images.scan import Scan
from lungworkup.images.volume import Volume, axial_affine
from lungworkup.networks import training
from lungworkup.runtime.progress import progress_to
from lungworkup.schema.bone import ARCHITECTURES, site_named

MIDDLE = np.s_[18:46, 0:64, 16:64]


def reviewed(seed, status="accepted"):
    ct, labels = (each.crop(MIDDLE) for each in spine([LYTIC_BALL] * (status == "accepted"), seed=seed))
    mask = labels.with_array(labels.array == labels.array.max())
    return Scan(ct), [Segment("Jane Doe", mask, annotations={"bone": {"status": status}})]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """A positive and a negative case in each split."""
    folder = tmp_path_factory.mktemp("cohort")
    for seed in range(6):
        add_to_training_set(*reviewed(seed, "rejected" if seed % 2 else "accepted"), folder)
    header, *lines = (folder / "cohort.csv").read_text().splitlines()
    splits = [f"{line},{['train', 'validation', 'test'][n // 2]}" for n, line in enumerate(lines)]
    (folder / "cohort.csv").write_text("\n".join([f"{header},split", *splits]))
    return folder / "cohort.csv"


def test_a_reviewed_cohort_trains_a_model_with_a_report(cohort, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(bone_training, "ARCHITECTURES", {name: ARCHITECTURES[name] for name in ("cascade", "fcn")})
    options = ["--steps", "1", "--batch-size", "1", "--learning-rate", "1e-5", "--ablation", "--data-note", "<spines>"]
    assert main(["train", "bone", str(cohort), "--out", str(tmp_path), *options]) == 0
    assert "Found 1 of 1 test lesions" in capsys.readouterr().out
    this, _ = csv.DictReader((tmp_path / "test.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (float(this["Sensitivity"]), float(this["Case AUC"])) == (1, 1)
    assert float(this["Dice"]) > float(this["IoU"]) > 0.5
    assert "FCN" in (tmp_path / "test_ablation.csv").read_text(encoding="utf-8-sig")
    assert (tmp_path / "test_froc.svg").exists()
    assert not list(tmp_path.rglob("*.npy"))
    found = find_bone_lesions(reviewed(9)[0], model=tmp_path / "bone.safetensors")
    assert (len(found.lesions), found.case_probability) == (1, None)
    assert "<spines>. It was fine-tuned on 2 scans, from a model trained on synthetic lesions." in found.note
    with pytest.raises(InputError, match="other data or settings"):
        train_bone(cohort, tmp_path, steps=2, batch_size=1)

    row = read_table(cohort)[0]
    (tmp_path / "later.csv").write_text(f"case,ct,mask,split\nrenamed,{row.path('ct')},none,test\n")
    with pytest.raises(InputError, match="line 2: the starting model was trained on this scan"):
        train_bone(tmp_path / "later.csv", tmp_path / "later", start_from=tmp_path / "bone.safetensors")


def test_fine_tuning_on_one_scan_keeps_the_statistics_and_threshold(cohort, tmp_path, monkeypatch):
    scored_as = []
    monkeypatch.setattr(
        bone_training, "held_out", lambda models, *rest: scored_as.append(models[THIS].card) or held_out(models, *rest)
    )
    row = read_table(cohort)[0]
    (tmp_path / "one.csv").write_text(f"case,ct,mask\na,{row.path('ct')},{row.path('mask')}\n")
    card = train_bone(tmp_path / "one.csv", tmp_path, steps=1, batch_size=1, synthetic=True)
    (before, bundled), (after, _) = read_network(BUNDLED), read_network(tmp_path / "bone.safetensors")
    assert all(map(torch.equal, before.buffers(), after.buffers()))
    assert not torch.equal(before.fine.head.weight, after.fine.head.weight)
    assert card["threshold"] == bundled["threshold"]
    assert "a default that these cases did not set" in (tmp_path / "report.html").read_text(encoding="utf-8")
    # The report must have scored the model as it was saved.
    assert scored_as[0]["synthetic"]


def test_an_interrupted_run_ends_where_an_unbroken_one_does(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    cases, *_ = training_cases(read_table(cohort)[:2], tmp_path)

    def run(name, on_step):
        torch.manual_seed(0)
        with progress_to(on_step):
            fit_windows(network := Cascade("fcn"), cases, training.Schedule(2, 1e-3), tmp_path / name, "")
        return network.fine.head.weight

    with pytest.raises(ZeroDivisionError):
        run("broken.pt", lambda *_: 1 / 0)
    steps = []
    assert torch.equal(run("broken.pt", lambda step: steps.append(step.done)), run("whole.pt", lambda *_: None))
    assert steps == [2]


def test_a_windows_label_stays_on_its_lesion(cohort, tmp_path):
    cases, *_ = training_cases(read_table(cohort)[:1], tmp_path)
    batch = draw_batch(cases, 3, np.random.default_rng(0), torch.device("cpu"))
    assert batch.on_lesion.any()
    for hu, labels, focus in zip(
        *(each[batch.on_lesion] for each in (batch.hu, batch.labels, batch.focus)), strict=True
    ):
        assert hu[labels > 0.9].mean() < 100 < hu[(labels > 0) & (labels < 0.3)].mean()
        assert (torch.argwhere(labels[0] > 0.5) - focus).norm(dim=1).min() < 6


@pytest.mark.parametrize("corners", [True, False])
def test_enlarging_is_trilinear_interpolation(corners):
    cubes = torch.randn(2, 3, 5, 5, 5)
    expected = torch.nn.functional.interpolate(cubes, (12,) * 3, mode="trilinear", align_corners=corners)
    assert torch.allclose(enlarged(cubes, 12, corners), expected, atol=1e-5)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture_has_its_modules_and_folds_without_change(name):
    design, cascade = ARCHITECTURES[name], Cascade(name)
    kinds = set(map(type, cascade.modules()))
    assert (SpatialExcitation in kinds) == (name in ("cascade", "cascade-no-gau"))
    assert (AttentionUp in kinds) == (name in ("cascade", "cascade-no-se"))
    assert (cascade.coarse is not None) == name.startswith("cascade")
    network, inputs = UNet(2, 1, (4, 8, 8), design.excitation, design.upsampling), torch.randn(2, 2, 8, 8, 8)
    network(inputs).sum().backward()
    assert all(parameter.grad.any() for parameter in network.parameters())
    expected = network.eval()(inputs)
    fold_batch_norms(network)
    assert torch.allclose(network(inputs), expected, atol=1e-4)


def bar(start, length):
    return Volume(np.ones((1, 1, length), bool), axial_affine((1, 1, 1), (start, 0, 0)))


def test_the_papers_measures_on_a_worked_example():
    # IoUs of 0.8, exactly 0.5, and 0; the third lesion is missed.
    candidates = [Candidate(bar(0, 8), 0.9), Candidate(bar(20, 5), 0.8), Candidate(bar(60, 5), 0.4)]
    cases = [scored(candidates, [bar(0, 10), bar(20, 10), bar(40, 10)]), scored([Candidate(bar(0, 3), 0.95)], [])]
    result = measures(cases, 0.5)
    assert (result.found, result.lesions, result.false_positives_per_case) == (1, 3, 1)
    assert (result.iou, result.dice, result.dice_of_all_lesions) == pytest.approx((0.8, 8 / 9, (8 / 9 + 2 / 3) / 3))
    assert np.array(froc(cases)) == pytest.approx(
        np.array([(0.95, 0.5, 0), (0.9, 0.5, 1 / 3), (0.8, 1, 1 / 3), (0.4, 1.5, 1 / 3)])
    )
    assert threshold_for(cases, 1) == pytest.approx(0.85)
    assert threshold_for(cases, 0.1) is None
    assert measures(cases[1:], 0.5).sensitivity is None


def test_a_case_probability_needs_enough_real_cases():
    def split(count):
        return HeldOut(cases=[ScoredCase(n % 2, [Match(0.2 + 0.7 * (n % 2), None, 0)]) for n in range(2 * count)])

    assert case_model(split(5), split(4)) is None
    card = {"synthetic": False, "case_model": case_model(split(5), split(5))}
    assert case_probability(card, []) < case_probability(card, [0.2]) < 0.5 < case_probability(card, [0.2, 0.9])
    assert case_probability(card | {"synthetic": True}, [0.9]) is None


def test_the_training_set_keeps_other_rows_and_columns_and_no_names(tmp_path):
    (tmp_path / "cohort.csv").write_text("Case;CT;Mask;Age change\nown;a.nii;none;-3\n")
    scan, segments = reviewed(0)
    case, _ = add_to_training_set(scan, segments, tmp_path, "=P1")
    assert b"Jane" not in (tmp_path / f"{case}.seg.nrrd").read_bytes()
    assert add_to_training_set(scan, [], tmp_path) == (case, 2)
    own, added = read_table(tmp_path / "cohort.csv")
    assert (own["case"], own.number("age change"), added["mask"], added["patient"]) == ("own", -3, "none", "=P1")
    assert "'=P1" in (tmp_path / "cohort.csv").read_text()
    with pytest.raises(InputError, match="remaining 1 candidate first"):
        add_to_training_set(*reviewed(0, "candidate"), tmp_path)


def test_a_patient_column_added_later_joins_the_scans(tmp_path):
    for seed in (0, 1):
        add_to_training_set(reviewed(seed)[0], [], tmp_path)
    header, *lines = (tmp_path / "cohort.csv").read_text().splitlines()
    (tmp_path / "cohort.csv").write_text("\n".join([f"{header},Patient ID", *(f"{line},P1" for line in lines)]))
    assert [patient_of(row) for row in read_table(tmp_path / "cohort.csv")] == ["P1", "P1"]


def test_the_first_sacral_vertebra_is_pelvis_like_the_sacrum():
    assert list(map(site_named, ["vertebrae_S1", "S1 vertebra", "vertebrae_L5"])) == ["pelvis", "pelvis", "spine"]


def test_unreviewed_candidates_and_empty_cells_are_not_trained_on(cohort, tmp_path):
    ct = read_table(cohort)[0].path("ct")
    find_bone_lesions(ct, out=tmp_path)
    for mask, cause in (
        ("lesions.seg.nrrd", "review them first"),
        ("", "write 'none'"),
        ("none", "no outlined lesion"),
    ):
        (tmp_path / "table.csv").write_text(f"case,ct,mask\na,{ct},{mask}\n")
        with pytest.raises(InputError, match=cause):
            train_bone(tmp_path / "table.csv", tmp_path / "out")
    with pytest.raises(InputError, match="from scratch"):
        train_bone(cohort, tmp_path / "out", architecture="fcn")
