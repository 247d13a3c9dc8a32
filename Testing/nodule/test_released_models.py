"""Models that 0.2.0 wrote, with repeating weights to keep them small, and what 0.2.0 computed with them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from lungworkup.images.phantom import Ellipsoid, scanned
from lungworkup.nodule.detector import inference as detector
from lungworkup.nodule.detector.field import Field, as_levels
from lungworkup.nodule.outline import outline_across
from lungworkup.nodule.outline_corrections import corrected_outline
from lungworkup.nodule.segmenter import inference as segmenter
from lungworkup.nodule.segmenter.prompts import Prompt

CT = scanned([Ellipsoid((0, 0, 0), 8)], size_mm=16, spacing=1, noise_hu=0)


@pytest.fixture
def released(tmp_path, monkeypatch):
    for module in (segmenter, detector):
        monkeypatch.setattr(module, "has_native_bfloat16", lambda device: False)
    shutil.unpack_archive(Path(__file__).with_name("models-format-1.zip"), tmp_path)
    return tmp_path


def test_a_released_segmenter_answers_a_click_as_it_did(released):
    network = segmenter.load_segmenter(released / "segmenter.safetensors")
    logits = network.logits(CT.array, 1.7, Prompt(np.full(3, 8)), views=1)
    assert logits[::3, ::3, ::3] == pytest.approx(np.load(released / "outputs.npz")["segmenter"], rel=1e-3, abs=1e-3)
    assert not network.knows_masses


def test_a_released_segmenter_takes_a_line_and_a_correction_and_can_be_trained_on(released):
    network = segmenter.load_segmenter(released / "segmenter.safetensors")
    outline = corrected_outline(CT, outline_across(CT, (-4, 0, 0), (4, 0, 0), network), [[6, 0, 0, 1]], network)
    assert outline.array[tuple(outline.nearest_voxel((6, 0, 0)))]
    assert segmenter.read_network(released / "segmenter.safetensors")[1]["format_version"] == 1


def test_a_released_detector_proposes_as_it_did(released):
    candidates = detector.load_detector(released / "detector.safetensors").propose(Field(as_levels(CT), None), 3, -1e9)
    assert candidates.logits == pytest.approx(np.load(released / "outputs.npz")["detector"], rel=1e-3)
