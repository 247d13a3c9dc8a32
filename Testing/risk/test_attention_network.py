import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from lungworkup.networks import training
from lungworkup.networks.device import best_device
from lungworkup.risk.fusion.attention.batches import batch_at
from lungworkup.risk.fusion.attention.inference import outputs_of
from lungworkup.risk.fusion.attention.network import AttentionNetwork, attention_loss
from lungworkup.risk.fusion.attention.presets import PRESETS, Architecture
from lungworkup.risk.fusion.attention.train import Examples, config_of, trained_network
from lungworkup.stats.auc import auc

TINY = replace(
    PRESETS["small"], architecture=Architecture((16,) * 3, (1,) * 3, (4, 8, 16), (2, 1), (1, 0)), batch_size=8
)


def balls(count, seed):
    """Off the centre, and denser with the outcome."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 4 == 0
    masks = np.linalg.norm(np.indices((16,) * 3)[None] - rng.uniform(5, 10, (count, 3, 1, 1, 1)), axis=1) < 3.5
    images = -850 + masks * np.where(labels, 900, 450)[:, None, None, None] + rng.normal(0, 30, masks.shape)
    return Examples(np.stack([images, masks], axis=1).astype(np.int16), labels)


def train(preset, folder, validation=None, on_step=lambda *_: None):
    return trained_network(balls(32, 0), validation, preset, seed=0, checkpoints=folder, on_step=on_step)[0]


def test_the_papers_network_runs_forward_and_backward_at_full_size():
    preset, device = PRESETS["paper"], best_device()
    network = AttentionNetwork(preset.architecture).to(device)
    hu, masks = 300 * torch.randn(1, 96, 112, 112, device=device) - 500, torch.zeros(1, 96, 112, 112, device=device)
    logits, features, activation = network(hu)
    attention_loss(logits, activation, torch.tensor([1], device=device), masks, preset.attention_weight).backward()
    assert (features.shape, activation.shape) == ((1, 256), (1, 2, 6, 7, 7))
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in network.parameters())
    rates = [config_of(preset).lr_schedule((epoch + 0.5) / 1001) for epoch in (49, 50, 100, 1000)]
    assert rates == pytest.approx([1, 0.4, 0.16, 0.4**5])


def test_labels_are_smoothed_by_a_tenth():
    logits, empty = torch.tensor([[0.0, 2.0]]), torch.zeros(1, 2, 2, 2, 2)
    expected = -(logits.log_softmax(1) * torch.tensor([0.1, 0.9])).sum()
    assert attention_loss(logits, empty, torch.tensor([1]), torch.zeros(1, 4, 4, 4), 0) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_batches_are_balanced_and_masks_move_with_their_images(seed):
    examples = balls(16, seed)
    hu, masks, labels = batch_at(examples.patches, examples.labels, TINY, np.random.default_rng(seed), best_device())
    assert labels.float().mean() == 0.5
    assert hu[masks > 0.99].min() > -600 > -680 > hu[masks < 0.01].max()


def test_it_learns_the_outcome_and_looks_at_the_nodule(tmp_path):
    new = balls(24, 1)
    outputs = outputs_of(train(replace(TINY, epochs=20), tmp_path), new.patches)
    assert auc(new.labels, outputs.log_odds) > 0.95
    inside = new.patches[:, 1].reshape(24, 8, 2, 8, 2, 8, 2).mean(axis=(2, 4, 6))
    assert outputs.attention[inside > 0.5].mean() > 0.5 > 0.15 > outputs.attention[inside == 0].mean()


def test_an_interrupted_training_ends_as_an_unbroken_one_and_stops_early(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    preset, validation, steps = replace(TINY, epochs=50, milestones=(2,), patience=3), balls(12, 2), []

    def interrupt(done, _total):
        if done == 6:
            raise KeyboardInterrupt

    whole = train(preset, tmp_path / "whole", validation)
    with pytest.raises(KeyboardInterrupt):
        train(preset, tmp_path / "broken", validation, interrupt)
    resumed = train(preset, tmp_path / "broken", validation, lambda done, _: steps.append(done))
    assert steps[0] == 7
    assert steps[-1] < 200
    again = train(preset, tmp_path / "broken", validation, lambda *_: pytest.fail("a finished run trained on"))
    for first, second in itertools.pairwise([whole, resumed, again]):
        assert torch.allclose(first.head.weight, second.head.weight, atol=1e-3)
