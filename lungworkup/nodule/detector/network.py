"""The architectures."""

import torch
from torch import nn
from torch.nn.functional import interpolate
from torch.nn.utils.fusion import fuse_conv_bn_eval

CANDIDATE_CHANNELS, CLASSIFIER_CHANNELS, CLASSIFIERS = (16, 32, 64), (16, 32, 48, 56), 3
# The candidate network answers for cells of this many voxels a side, and takes multiples of its stride.
CELL, STRIDE = 2, 8
TYPICAL_DIAMETER_MM = 8


class Layer(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> None:
        convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
        super().__init__(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class Stage(nn.Module):
    """Halves the resolution, and adds a residual pair of layers."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3) -> None:
        super().__init__()
        self.down = Layer(inputs, outputs, 2, kernel)
        self.pair = nn.Sequential(Layer(outputs, outputs), Layer(outputs, outputs))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        features = self.down(features)
        return features + self.pair(features)


class CandidateNetwork(nn.Module):
    """A U-Net. For each cell: the logit that a nodule is centred there, and the log of its relative diameter."""

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = CANDIDATE_CHANNELS
        self.stages = nn.ModuleList([Stage(1, fine, kernel=4), Stage(fine, middle), Stage(middle, coarse)])
        self.narrow = nn.ModuleList([Layer(coarse, middle, kernel=1), Layer(middle, fine, kernel=1)])
        self.merge = nn.ModuleList([Layer(middle, middle), Layer(fine, fine)])
        self.head = nn.Conv3d(fine, 2, 1)
        # Few cells are a nodule's centre, and starting from that prior saves the first few hundred steps.
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0.0]))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        skips = [features := stage(features) for stage in self.stages][:-1]
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            features = merge(skips.pop() + interpolate(narrow(features), scale_factor=2.0))
        return self.head(features)


class FalsePositiveClassifier(nn.Module):
    """The logit that a nodule is at the middle of a window."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            Layer(1, CLASSIFIER_CHANNELS[0]), *map(Stage, CLASSIFIER_CHANNELS, CLASSIFIER_CHANNELS[1:])
        )
        self.head = nn.Linear(CLASSIFIER_CHANNELS[-1], 1)

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        # Without its first cells, the last stage is centred on the window.
        return self.head(self.stages(windows)[..., 1:, 1:, 1:].mean(dim=(2, 3, 4)))[:, 0]


class Networks(nn.Module):
    """The attributes' names are those of the weights in a model file."""

    def __init__(self) -> None:
        super().__init__()
        self.proposer = CandidateNetwork()
        self.judges = nn.ModuleList(FalsePositiveClassifier() for _ in range(CLASSIFIERS))

    def fold_batch_norms(self) -> None:
        for layer in [module for module in self.eval().modules() if isinstance(module, Layer)]:
            layer[0], layer[1] = fuse_conv_bn_eval(layer[0], layer[1]), nn.Identity()  # type: ignore[type-var, arg-type]
