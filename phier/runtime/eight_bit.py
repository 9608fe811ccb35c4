"""Frozen layers that multiply in 8-bit integers, which an x86 processor does two to four times as fast as in floats.

A few of a token's channels are far larger than the rest, and would leave those only a few levels. So inputs and weights
are first turned by one Hadamard matrix H, which spreads them out and keeps the product: (x H)(W H)^T = x W^T. That cuts
the error to a third, and needs no calibration. Each token and each row of W then has a scale of its own.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn import functional

MIXED = 64  # channels that are turned together
QUICK_GELU = 1.702  # that activation is silu(1.702 x) / 1.702
_PROCESSOR = Path("/proc/cpuinfo")


class EightBitLinear(nn.Module):
    """With the instructions of AVX-512 VNNI."""

    runtime = "torch int8"

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        side = math.gcd(weight.shape[1], MIXED)
        self._turn = torch.from_numpy(hadamard(side) / math.sqrt(side)).float()
        self._bias = torch.zeros(len(weight)) if bias is None else bias.clone()
        self._weight, self._scales = self._stored(self._turned(weight))

    def forward(self, inputs: Tensor) -> Tensor:
        scales = _scales(turned := self._turned(inputs))
        sums = self._product(_rounded(turned, scales))
        return torch.addcmul(self._bias, sums, scales, out=sums).view(*inputs.shape[:-1], -1)

    def _turned(self, values: Tensor) -> Tensor:
        """(..., K) to (N, K)."""
        return (values.reshape(-1, len(self._turn)) @ self._turn).view(-1, values.shape[-1])

    def _stored(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        scales = _scales(weight)
        return _rounded(weight, scales).T, scales.T

    def _product(self, tokens: Tensor) -> Tensor:
        return torch._int_mm(tokens, self._weight).float().mul_(self._scales)


class Avx2Linear(EightBitLinear):
    """AVX2 multiplies unsigned bytes by signed ones, and adds neighbouring products in 16 bits, which clip in silence.

    So the weights are scaled until no two neighbours add up to more than 128, and then no input can make them clip.
    """

    runtime = "torch int8 on AVX2"

    def _stored(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        scales = _scales(weight).maximum(_scales(weight[:, ::2] + weight[:, 1::2]))
        return torch.ops.onednn.qlinear_prepack(_rounded(weight, scales), None), scales[:, 0]

    def _product(self, tokens: Tensor) -> Tensor:
        unsigned, no_offsets = tokens.view(torch.uint8).add_(128), torch.zeros(len(self._scales), dtype=torch.long)
        sums: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, self._weight, self._scales, no_offsets, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return sums


def linear_for_processor() -> type[EightBitLinear] | None:
    """None where 8 bits are no faster than floats. Both products are oneDNN's, which a build of torch may lack."""
    flags = _PROCESSOR.read_text().split() if _PROCESSOR.exists() and torch.backends.mkldnn.is_available() else []
    return EightBitLinear if "avx512_vnni" in flags else Avx2Linear if "avx2" in flags else None


def _scales(rows: Tensor) -> Tensor:
    """(N, 1), which bring each of the (N, K) rows within +-127."""
    return rows.amax(1, keepdim=True).maximum(-rows.amin(1, keepdim=True)).clamp_min(1e-20) / 127


def _rounded(rows: Tensor, scales: Tensor) -> Tensor:
    """`rows` are overwritten."""
    return rows.mul_(1 / scales).round_().to(torch.int8)


class EightBitLayer(nn.Module):
    """A layer of SigLIP, CLIP or OWL-ViT. It rounds its tokens once for queries, keys and values."""

    def __init__(self, layer: Any, linear: type[EightBitLinear]) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.first_norm, self.second_norm, self._heads = layer.layer_norm1, layer.layer_norm2, attention.num_heads
        three = attention.q_proj, attention.k_proj, attention.v_proj
        self.project = linear(torch.cat([one.weight for one in three]), torch.cat([one.bias for one in three]))
        self.join = linear(attention.out_proj.weight, attention.out_proj.bias)
        # torch's kernels for these two are several times as fast, and differ by far less than the rounding.
        quicker = {"quick_gelu": (nn.SiLU(inplace=True), QUICK_GELU), "gelu_pytorch_tanh": (nn.GELU(), 1.0)}
        activation, gain = quicker.get(mlp.config.hidden_act, (mlp.activation_fn, 1.0))
        widen = linear(mlp.fc1.weight * gain, mlp.fc1.bias * gain)
        self.mlp = nn.Sequential(widen, activation, linear(mlp.fc2.weight / gain, mlp.fc2.bias))

    def forward(self, tokens: Tensor, mask: None) -> Tensor:
        queries, keys, values = self.project(self.first_norm(tokens)).unflatten(2, (3, self._heads, -1)).unbind(2)
        mixed = functional.scaled_dot_product_attention(*(one.transpose(1, 2) for one in (queries, keys, values)))
        tokens = self.join(mixed.transpose(1, 2).flatten(2)).add_(tokens)
        result: Tensor = self.mlp(self.second_norm(tokens)).add_(tokens)
        return result
