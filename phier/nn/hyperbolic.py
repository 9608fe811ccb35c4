"""The Poincare ball of curvature -1, and linear layers on it.

Keep all of this in float32 and outside autocast: the margin that geoopt leaves at the boundary rounds away in float16.
"""

from __future__ import annotations

import warnings

import torch
from torch import Tensor, nn

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*torch.jit.script.*")  # geoopt compiles its maths with it
    import geoopt

BALL = geoopt.PoincareBall(c=1.0)
MAX_TANGENT_NORM = 2.5  # points stay within tanh(2.5) = 0.987 of the centre, where float32 still tells them apart


def exponential_map(tangent: Tensor, limit: float = MAX_TANGENT_NORM) -> Tensor:
    """exp_0(v) = tanh(|v|) v / |v|, after |v| is squashed smoothly to below `limit`."""
    tangent = tangent.float()
    norm = tangent.norm(dim=-1, keepdim=True).clamp_min(1e-6)
    point: Tensor = BALL.expmap0(tangent * (limit * (norm / limit).tanh() / norm))
    return point


def logarithmic_map(point: Tensor) -> Tensor:
    """log_0(x) = artanh(|x|) x / |x|."""
    tangent: Tensor = BALL.logmap0(point)
    return tangent


def poincare_distance(x: Tensor, y: Tensor) -> Tensor:
    """d(x, y) = arcosh(1 + 2 |x - y|^2 / ((1 - |x|^2) (1 - |y|^2)))."""
    distance: Tensor = BALL.dist(x, y)
    return distance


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
        moved: Tensor = BALL.mobius_add(product, exponential_map(self.bias, limit=0.5))
        return moved
