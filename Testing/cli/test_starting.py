"""What a start leaves out, which is most of a cold command's time."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch

from lungworkup import InputError, measure_nodules
from lungworkup.networks.weights import read_model, write_model
from lungworkup.nodule.segmenter.frozen import FrozenNetwork
from lungworkup.nodule.segmenter.inference import BUNDLED, KIND, Segmenter, read_network
from lungworkup.runtime.loading import quick_import
from lungworkup.schema.demo import PART_SOLID_AT

RUN = "import sys, lungworkup.cli; assert not lungworkup.cli.main(sys.argv[1:]); print(*sys.modules)"
NEVER = {"monai", "torch._dynamo", "highdicom", "sklearn", "statsmodels", "matplotlib", "scipy.signal", "scipy.stats"}


def imported_by(*arguments):
    return set(subprocess.check_output([sys.executable, "-c", RUN, *map(str, arguments)], text=True).split())


def test_a_click_imports_torch_and_nothing_else_that_is_slow(chest_file, tmp_path):
    modules = imported_by("nodules", chest_file, "--at", ",".join(map(str, PART_SOLID_AT)), "--out", tmp_path)
    assert modules & {*NEVER, "torch"} == {"torch"}


def test_a_mask_without_predictions_needs_no_torch(chest_file, tmp_path):
    measure_nodules(chest_file, at=[PART_SOLID_AT], out=tmp_path, pleura=False, predictions=False)
    mask = tmp_path / "nodules.seg.nrrd"
    modules = imported_by("nodules", chest_file, "--mask", mask, "--no-predictions", "--out", tmp_path / "again")
    assert "lungworkup.pleura.proposal" in modules
    assert not modules & {*NEVER, "torch"}


@torch.inference_mode()
def test_the_frozen_segmenter_is_the_network_that_was_trained():
    windows = torch.from_numpy(np.random.default_rng(0).normal(size=(2, 8, 16, 24, 16))).float()
    frozen = FrozenNetwork(read_model(BUNDLED, KIND)[0], torch.device("cpu"), torch.float32)
    torch.testing.assert_close(frozen(windows), read_network(BUNDLED)[0].eval()(windows), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("load", [Segmenter, read_network])
@pytest.mark.parametrize("is_missing", [True, False])
def test_weights_of_another_network_are_refused(load, is_missing, tmp_path):
    weights, card = read_model(BUNDLED, KIND)
    kernel = weights.pop(name := "bottleneck.conv2.conv.weight")
    write_model(
        path := tmp_path / "other.safetensors", KIND, weights | ({} if is_missing else {name: kernel[:, :7]}), card
    )
    with pytest.raises(InputError, match="do not fit"):
        load(path)


def test_a_users_own_garbage_is_still_collected_after_an_import(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    holder = type("Holder", (), {})()
    holder.itself, watched = holder, weakref.ref(holder)
    with quick_import():
        __import__("colorsys")
    del holder
    gc.collect()
    assert watched() is None


def test_the_collector_is_back_on_after_a_failed_import():
    with pytest.raises(ImportError), quick_import():
        __import__("lungworkup.nothing")
    assert gc.isenabled()
