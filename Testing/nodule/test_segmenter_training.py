import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from lungworkup import InputError, measure_nodules, train_segmenter
from lungworkup.cli import main
from lungworkup.cohort import read_table
from lungworkup.images.files import write_volume
from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.networks import training
from lungworkup.networks.weights import read_model
from lungworkup.nodule.segmenter import batches
from lungworkup.nodule.segmenter.inference import BUNDLED
from lungworkup.nodule.training.outlined_cohort import split_rows

HEADER = "case,patient,ct,mask,split\n"
ROWS = "a,1,0.nrrd,0m.nrrd,train\nb,2,1.nrrd,1m.nrrd,Validation\nc,3,absent.nrrd,absent.nrrd,test\n"


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "MIXES", {32: {"nodule": ["look", "line", "correction"]}, 48: {"nodule": ["click"]}})
    for number, diameter in enumerate((9, 14)):
        ct = scanned([shape := Ellipsoid((0, 0, 0), diameter)], size_mm=44)
        write_volume(ct, tmp_path / f"{number}.nrrd")
        mask = shape.mask(ct)
        write_volume(mask.with_array(mask.array.astype(np.uint8)), tmp_path / f"{number}m.nrrd")
    (tmp_path / "cohort.csv").write_text(HEADER + ROWS)
    return tmp_path / "cohort.csv"


def same_weights(first, second):
    first, second = (read_model(path, "segmenter")[0] for path in (first, second))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_fine_tuning_gives_a_new_usable_model_with_a_card(cohort, tmp_path, capsys):
    out = tmp_path / "out"
    assert (
        main(["train", "segmenter", str(cohort), "--steps", "3", "--labelled-by", "geometry", "--out", str(out)]) == 0
    )
    assert "step 3/3" in capsys.readouterr().err
    card = json.loads((out / "segmenter.json").read_text())
    assert (card["labelled_by"], card["training"]["nodules"], card["validation"]["nodules"]) == ("geometry", 1, 1)
    assert not same_weights(out / "segmenter.safetensors", BUNDLED)
    (nodule,) = measure_nodules(tmp_path / "1.nrrd", at=[(0, 0, 0)], model=out / "segmenter.safetensors")
    assert nodule["long_axis_mm"] == pytest.approx(14, abs=2)


def test_a_training_that_ends_with_a_useless_model_says_so(cohort, tmp_path, caplog):
    train_segmenter(cohort, tmp_path / "tuned", steps=1)
    assert "of no use" not in caplog.text
    train_segmenter(cohort, tmp_path / "untrained", start_from=None, steps=1)
    assert "of no use" in caplog.text


def test_a_foreign_checkpoint_is_named_and_kept(cohort, tmp_path):
    (tmp_path / "checkpoint.pt").write_text("mine")
    with pytest.raises(InputError, match="no checkpoint of LungWorkup"):
        train_segmenter(cohort, tmp_path, steps=1)
    assert (tmp_path / "checkpoint.pt").read_text() == "mine"


def test_an_interrupted_run_ends_exactly_like_an_unbroken_one(cohort, tmp_path, monkeypatch):
    options = {"start_from": None, "steps": 4}
    train_segmenter(cohort, tmp_path / "whole", **options)
    train_segmenter(cohort, tmp_path / "other seed", seed=1, **options)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    draw, drawn = batches.Batches.loss, []

    def interrupted_once(self, network, step):
        drawn.append(step)
        if drawn == [0, 1, 2]:
            raise KeyboardInterrupt
        return draw(self, network, step)

    monkeypatch.setattr(batches.Batches, "loss", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(cohort, tmp_path / "resumed", **options)
    with pytest.raises(InputError, match="other data or settings"):
        train_segmenter(cohort, tmp_path / "resumed", seed=1, **options)
    train_segmenter(cohort, tmp_path / "resumed", **options)
    assert drawn == [0, 1, 2, 2, 3]
    whole, resumed, other = (tmp_path / name / "segmenter.safetensors" for name in ("whole", "resumed", "other seed"))
    assert same_weights(whole, resumed)
    assert not same_weights(whole, other)


def test_validation_is_carved_out_by_patient(tmp_path):
    (tmp_path / "t.csv").write_text(HEADER + "".join(f"{n},{n // 3},{n}.nii,m.nii,\n" for n in range(90)))
    train, validation = ({row["patient"] for row in rows} for rows in split_rows(tmp_path / "t.csv", 0))
    assert (len(train), len(validation), train & validation) == (27, 3, set())


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("d,1,1.nrrd,1m.nrrd,test", "more than one split"),
        ("d,4,0.nrrd,0m.nrrd,test", "also under another case"),
        ("d,4,9.nrrd,0m.nrrd,holdout", "must be train"),
        ("d,1,0.nrrd,,train", "the mask is empty"),
        ("d,1,0.nrrd,0m.nrrd,train,extra", "6 cells"),
    ],
)
def test_a_doubtful_row_is_named(cohort, tmp_path, row, cause):
    cohort.write_text(HEADER + ROWS + row)
    with pytest.raises(InputError, match=f"line 5: .*{cause}"):
        train_segmenter(cohort, tmp_path / "out", steps=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffCase;CT\r\n007;a b.nii\r\n;\r\n",
        "Our cohort, 2026\n\ncase\tct\n\n007\ta b.nii\n",
        ' case , ct ,\n"007", "a b.nii",\n',
    ],
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    rows = read_table(tmp_path / "t.csv", ["case", "ct"])
    assert [(row["case"], row.path("ct")) for row in rows] == [("007", tmp_path / "a b.nii")]


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ({"format_version": 3, "kind": "segmenter"}, "later version"),
        ({"format_version": 1, "kind": "bone"}, "bone model"),
    ],
)
def test_a_model_of_another_version_or_kind_is_refused(tmp_path, card, cause):
    save_file({}, tmp_path / "m.safetensors", metadata={"card": json.dumps(card)})
    with pytest.raises(InputError, match=cause):
        read_model(tmp_path / "m.safetensors", "segmenter")
