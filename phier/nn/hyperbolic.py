"""The Poincare ball of curvature -1, and linear layers on it.

Keep all of this in float32 and outside autocast: the margin at the boundary rounds away in float16. The tests compare
these maps with geoopt's, which cannot serve: they branch on a tensor, which neither CUDA graphs nor ONNX can hold.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

MAX_TANGENT_NORM = 2.5  # points stay within tanh(2.5) = 0.987 of the centre, where float32 still tells them apart
MAX_NORM = 0.996  # of a Mobius sum


def _norm(vectors: Tensor) -> Tensor:
    norm: Tensor = vectors.norm(dim=-1, keepdim=True)
    return norm.clamp_min(1e-6)


def exponential_map(tangent: Tensor, limit: float = MAX_TANGENT_NORM) -> Tensor:
    """exp_0(v) = tanh(|v|) v / |v|, after |v| is squashed smoothly to below `limit`."""
    norm = _norm(tangent.float())
    return tangent * ((limit * (norm / limit).tanh()).tanh() / norm)


def logarithmic_map(point: Tensor) -> Tensor:
    """log_0(x) = artanh(|x|) x / |x|."""
    norm = _norm(point)
    return point * (norm.atanh() / norm)


def mobius_sum(x: Tensor, y: Tensor) -> Tensor:
    """x (+) y = ((1 + 2 <x, y> + |y|^2) x + (1 - |x|^2) y) / (1 + 2 <x, y> + |x|^2 |y|^2)."""
    xx, yy, xy = ((a * b).sum(-1, keepdim=True) for a, b in ((x, x), (y, y), (x, y)))
    point = ((1 + 2 * xy + yy) * x + (1 - xx) * y) / (1 + 2 * xy + xx * yy)
    return point * (MAX_NORM / _norm(point)).clamp(max=1)


class HyperbolicLinear(nn.Module):
    """y = exp_0(W log_0(x)) (+) exp_0(b): a Mobius matrix product, then a Mobius sum (Ganea et al., 2018).

    The bias is kept as a tangent vector, so an ordinary optimiser trains the layer.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        # The paper's (2 m n)^-0.5 shrinks the signal about twentyfold a layer, which is slow to undo.
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, point: Tensor) -> Tensor:
        product = exponential_map(logarithmic_map(point) @ self.weight.T)
        return mobius_sum(product, exponential_map(self.bias, limit=0.5))
