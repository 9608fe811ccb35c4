"""Transformer blocks on the CPU, through OpenVINO.

The graph is built straight from the weights. That takes a second, so there is no converted model to cache.
A processor with bfloat16 computes in it. Any other computes in float32, from weights that are stored in 8 bits, which
saves memory and no time. Computing in 8 bits is faster still, but changes too many answers.
"""

from __future__ import annotations

import math
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from phier.backbones.blocks import Blocks
from phier.backbones.paging import MappedWeights, release_cuda_libraries, trim_heap

_CONVERTER = "openvino.tools.ovc"
if _hidden := _CONVERTER not in sys.modules:  # OpenVINO would import its converter, which reports to Intel's telemetry
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
try:
    import openvino
    from openvino import opset13 as ops
finally:
    if _hidden:
        del sys.modules[_CONVERTER]

STAGE = 6  # blocks that are compiled together; their float32 weights are resident meanwhile
GROUP = 64  # weights that share a scale, in 8 bits

_ACTIVATIONS = {
    "gelu": lambda x: ops.gelu(x, "ERF"),
    "gelu_pytorch_tanh": lambda x: ops.gelu(x, "TANH"),
    "quick_gelu": lambda x: ops.swish(x, np.float32(1.702)),
}


def has_bfloat16() -> bool:
    return "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


class OpenVinoBlocks(Blocks):
    def __init__(self, plain: Blocks, probe: Tensor) -> None:
        core, bfloat16 = openvino.Core(), has_bfloat16()
        super().__init__((), "openvino bfloat16" if bfloat16 else "openvino float32, 8-bit weights")
        store = partial(ops.constant, shared_memory=True) if bfloat16 else _eight_bits
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "ENABLE_CPU_PINNING": False,  # the rest of the robot runs here too
        }
        self._requests, self._lock = [], threading.Lock()
        self._weights = MappedWeights(plain.parameters())  # which the graphs point into
        release_cuda_libraries()
        for start in range(0, len(plain.layers), STAGE):
            layers = list(plain.layers)[start : start + STAGE]
            request = core.compile_model(_graph(layers, probe.shape, store), "CPU", options).create_infer_request()
            request.infer([probe.numpy()])  # which packs the weights
            self._requests.append(request)
            self._weights.release()
            trim_heap()

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.from_numpy(np.concatenate([self._run(one[None].numpy()) for one in tokens.contiguous()]))

    def _run(self, tokens: np.ndarray) -> np.ndarray:
        with self._lock:
            for request in self._requests:
                tokens = request.infer([tokens], share_outputs=True)[0]
            return tokens.copy()


def _graph(layers: Sequence[Any], shape: Sequence[int], store: Callable[[np.ndarray], Any]) -> Any:
    def linear(inputs: Any, layer: nn.Linear) -> Any:
        return ops.add(ops.matmul(inputs, store(layer.weight.numpy()), False, True), layer.bias.numpy())

    tokens = given = ops.parameter(list(shape), np.float32)
    for layer in layers:
        attention, mlp = layer.self_attn, layer.mlp
        normed, split = _norm(tokens, layer.layer_norm1), np.array([*shape[:2], -1, attention.head_dim])
        heads = (
            ops.transpose(ops.reshape(linear(normed, part), split, False), [0, 2, 1, 3])
            for part in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        mixed = ops.transpose(ops.scaled_dot_product_attention(*heads), [0, 2, 1, 3])
        tokens = ops.add(tokens, linear(ops.reshape(mixed, np.array(shape), False), attention.out_proj))
        hidden = _ACTIVATIONS[mlp.config.hidden_act](linear(_norm(tokens, layer.layer_norm2), mlp.fc1))
        tokens = ops.add(tokens, linear(hidden, mlp.fc2))
    return openvino.Model([tokens], [given])


def _norm(tokens: Any, layer: nn.LayerNorm) -> Any:
    standard = ops.mvn(tokens, np.array([-1]), True, layer.eps, "inside_sqrt")
    return ops.add(ops.multiply(standard, layer.weight.numpy()), layer.bias.numpy())


def _eight_bits(weights: np.ndarray) -> Any:
    groups = weights.reshape(len(weights), -1, math.gcd(weights.shape[1], GROUP))
    low, high = groups.min(-1, keepdims=True).clip(max=0), groups.max(-1, keepdims=True).clip(0)
    step = np.maximum(high - low, 1e-12) / 255
    zero = np.round(-low / step)
    stored = (one.clip(0, 255).astype(np.uint8) for one in (np.round(groups / step) + zero, zero))
    levels, offset = (ops.convert(ops.constant(one), np.float32) for one in stored)
    return ops.reshape(ops.multiply(ops.subtract(levels, offset), step), np.array(weights.shape), False)
