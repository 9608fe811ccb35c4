"""Frozen layers that multiply in 8-bit integers, which a processor with VNNI does four times as fast as in floats.

A few of a token's channels are far larger than the rest, and would leave those only a few levels. So inputs and weights
are first turned by one Hadamard matrix H, which spreads them out and keeps the product: (x H)(W H)^T = x W^T. That cuts
the error to a third, and needs no calibration. Each token and each row of W then has a scale of its own.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn import functional

EIGHT_BIT = "torch int8"
MIXED = 64  # channels that are turned together
QUICK_GELU = 1.702  # that activation is silu(1.702 x) / 1.702


class EightBitLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        side = math.gcd(weight.shape[1], MIXED)
        self._turn = torch.from_numpy(hadamard(side) / math.sqrt(side)).float()
        rows, scales = self._rounded(weight)
        self._weight, self._scales = rows.T, scales.T
        self._bias = torch.zeros(len(weight)) if bias is None else bias.clone()

    def forward(self, inputs: Tensor) -> Tensor:
        rows, scales = self._rounded(inputs)
        sums = torch._int_mm(rows, self._weight).float().mul_(self._scales)
        return torch.addcmul(self._bias, sums, scales, out=sums).view(*inputs.shape[:-1], -1)

    def _rounded(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """(..., K) to turned integers (N, K), and their scales (N, 1)."""
        turned = (values.reshape(-1, len(self._turn)) @ self._turn).view(-1, values.shape[-1])
        scales = turned.amax(1, keepdim=True).maximum(-turned.amin(1, keepdim=True)).clamp_min(1e-20) / 127
        return turned.mul_(1 / scales).round_().to(torch.int8), scales


class EightBitLayer(nn.Module):
    """A layer of SigLIP, CLIP or OWL-ViT. It rounds its tokens once for queries, keys and values."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.first_norm, self.second_norm, self._heads = layer.layer_norm1, layer.layer_norm2, attention.num_heads
        three = attention.q_proj, attention.k_proj, attention.v_proj
        self.project = EightBitLinear(torch.cat([one.weight for one in three]), torch.cat([one.bias for one in three]))
        self.join = EightBitLinear(attention.out_proj.weight, attention.out_proj.bias)
        # torch's kernels for these two are several times as fast, and differ by far less than the rounding.
        quicker = {"quick_gelu": (nn.SiLU(inplace=True), QUICK_GELU), "gelu_pytorch_tanh": (nn.GELU(), 1.0)}
        activation, gain = quicker.get(mlp.config.hidden_act, (mlp.activation_fn, 1.0))
        widen = EightBitLinear(mlp.fc1.weight * gain, mlp.fc1.bias * gain)
        self.mlp = nn.Sequential(widen, activation, EightBitLinear(mlp.fc2.weight / gain, mlp.fc2.bias))

    def forward(self, tokens: Tensor, mask: None) -> Tensor:
        queries, keys, values = self.project(self.first_norm(tokens)).unflatten(2, (3, self._heads, -1)).unbind(2)
        mixed = functional.scaled_dot_product_attention(*(one.transpose(1, 2) for one in (queries, keys, values)))
        tokens = self.join(mixed.transpose(1, 2).flatten(2)).add_(tokens)
        result: Tensor = self.mlp(self.second_norm(tokens)).add_(tokens)
        return result
