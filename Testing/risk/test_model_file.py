"""A damaged model file is refused, whether or not its format has a checksum."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save
from scipy.special import logit

import lungworkup
from lungworkup import InputError
from lungworkup.model_file import FORMAT_VERSION, read_arrays, read_card, write_arrays
from lungworkup.risk.fusion.features import Case
from lungworkup.risk.models import BUNDLED, load_risk_model

BUNDLED_MODELS = sorted(Path(lungworkup.__file__).parent.rglob("*.safetensors"))
# Trained by LungWorkup 0.2.0 on generated cohorts, with the probabilities that it gave.
FORMAT_1 = Path(__file__).with_name("models-format-1")
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())


def in_format_1(arrays, card):
    return save(arrays, {"card": json.dumps(card | {"format_version": 1})})


@pytest.mark.parametrize("seed", range(30))
def test_one_changed_bit_anywhere_is_noticed(seed, tmp_path):
    rng, path = np.random.default_rng(seed), tmp_path / "model.safetensors"
    write_arrays(path, "toy", {"weight": rng.normal(size=(4, 5))}, {"threshold": 0.25, "format_version": 1})
    assert read_arrays(path, "toy")[1] == {"format_version": FORMAT_VERSION, "kind": "toy", "threshold": 0.25}
    content = bytearray(path.read_bytes())
    content[rng.integers(len(content))] ^= 1 << int(rng.integers(8))
    path.write_bytes(content)
    with pytest.raises(InputError):
        read_arrays(path, "toy")


@pytest.mark.parametrize("model", BUNDLED_MODELS, ids=lambda path: path.stem)
def test_a_network_without_a_checksum_opens_unless_its_weights_are_implausible(model, tmp_path):
    kind, path = read_card(model)["kind"], tmp_path / "model.safetensors"
    arrays, card = read_arrays(model, kind)
    path.write_bytes(whole := in_format_1(arrays, card))
    assert read_arrays(path, kind)[0].keys() == arrays.keys()
    kernel, middle = max(arrays, key=lambda name: arrays[name].size), len(whole) // 2
    damaged = [in_format_1(arrays | {kernel: arrays[kernel] * factor}, card) for factor in (0, np.nan, 1e4)]
    damaged += [whole[:-4096] + bytes(4096), whole[:middle] + bytes(512) + whole[middle + 512 :]]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read_arrays(path, kind)


@pytest.mark.parametrize(
    "change",
    [
        {"shape": [10**4] * 3},
        {"shape": [-(10**4), 10**4, 10**4]},
        {"shape": [200, 200, 60], "spacing_mm": [5, 5, 5]},
        {"shape": [140] * 3, "strides": [1] * 4},
        {"depths": [10**9, -(10**9), 1, 0]},
        {"channels": [0, 10**9, 32, 48, 256]},
    ],
)
def test_absurd_sizes_in_a_card_are_refused(change, tmp_path):
    arrays, card = read_arrays(BUNDLED, "fusion")
    write_arrays(
        path := tmp_path / "m.safetensors", "fusion", arrays, card | {"architecture": card["architecture"] | change}
    )
    with pytest.raises(InputError, match="damaged"):
        load_risk_model(path)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_of_format_1_predicts_what_it_did(name):
    model = load_risk_model(FORMAT_1 / f"{name}.safetensors")
    assert model.card["format_version"] == 1
    for case in EXPECTED[name]:
        if name == "fusion":
            patch = np.stack([np.full(model.architecture.shape, hu, np.int16) for hu in (-850, 0)])
            patch[:, 11:21, 14:26, 14:26] = np.reshape([20, 1], (2, 1, 1, 1))
            found = model.predict(Case(case["values"], patch, np.eye(4)), 1.0, case["site"])
        else:
            found = model.predict(case["values"])
        assert logit(found.probability) == pytest.approx(logit(case["probability"]), rel=1e-3)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_of_format_1_with_a_lost_tail_or_array_is_refused(name, tmp_path):
    whole = (path := FORMAT_1 / f"{name}.safetensors").read_bytes()
    arrays, card = read_arrays(path, name.partition("-")[0])
    lost = sum(array.nbytes for array in arrays.values()) // 2
    for number, content in enumerate([whole[:-lost] + bytes(lost), in_format_1(dict(list(arrays.items())[1:]), card)]):
        (tmp_path / str(number)).write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            load_risk_model(tmp_path / str(number))
