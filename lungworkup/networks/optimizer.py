"""Muon (Jordan et al., 2024) for convolution kernels, and AdamW for the rest.

torch's own Muon takes only matrices, and the oldest torch that we support has none.
"""

import torch
from torch import nn

MOMENTUM = 0.9
WEIGHT_DECAY = 0.05
# Gives an orthogonal update the size of a typical AdamW one, so that one learning rate serves both.
ADAMW_UPDATE_RMS = 0.2


class KernelMuon(torch.optim.Optimizer):
    def __init__(self, kernels: list[nn.Parameter]) -> None:
        super().__init__(kernels, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.mul_(MOMENTUM).add_(kernel.grad)
                direction = _orthogonalised(kernel.grad.add(momentum, alpha=MOMENTUM).flatten(1))
                kernel.mul_(1 - group["lr"] * WEIGHT_DECAY)
                size = group["lr"] * ADAMW_UPDATE_RMS * max(direction.shape) ** 0.5
                kernel.sub_(direction.reshape(kernel.shape), alpha=size)


def optimizers_for(network: nn.Module) -> list[torch.optim.Optimizer]:
    kernels = [parameter for parameter in network.parameters() if parameter.ndim > 1 and len(parameter) > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim == 1 or len(parameter) == 1]
    return [KernelMuon(kernels), torch.optim.AdamW(others, betas=(MOMENTUM, 0.98), weight_decay=0)]


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Five Newton-Schulz steps, which bring every singular value near to 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
