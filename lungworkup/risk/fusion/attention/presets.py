"""The network's size and how it is trained. Shapes and spacings are by array axis, so head to foot comes first."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    """`channels` start with the input block's. Each later block has a stride, and a depth in 3×3×3 layers."""

    shape: tuple[int, ...]
    spacing_mm: tuple[float, ...]
    channels: tuple[int, ...]
    strides: tuple[int, ...]
    depths: tuple[int, ...]


@dataclass(frozen=True)
class Preset:
    """With `milestones`, Adam's rate drops at those epochs; without, Muon's follows a cosine to zero."""

    architecture: Architecture
    epochs: int
    batch_size: int
    learning_rate: float
    attention_weight: float
    milestones: tuple[int, ...] = ()
    patience: int | None = None
    shift_mm: float = 0
    turns: bool = False


PRESETS = {
    "small": Preset(
        Architecture((32, 40, 40), (1.0, 0.8, 0.8), (8, 16, 32, 48, 256), (2, 2, 1, 1), (1, 1, 1, 0)),
        epochs=30,
        batch_size=24,
        learning_rate=4e-3,
        attention_weight=40,
        shift_mm=1.5,
        turns=True,
    ),
    "paper": Preset(
        Architecture((96, 112, 112), (1.0, 0.7, 0.7), (16, 32, 64, 128, 256), (2, 2, 2, 2), (2, 2, 2, 2)),
        epochs=1001,
        batch_size=36,
        learning_rate=1e-5,
        attention_weight=100,
        milestones=(50, 100, 200, 400, 800),
        patience=100,
    ),
}
