"""Faster ways to run a frozen vision transformer. SAM has none: its layers are too narrow to gain from 8 bits."""

from __future__ import annotations

import copy
import logging
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.pretrained.backbone import Backbone
from phier.pretrained.blocks import PLAIN, Blocks
from phier.pretrained.from_transformers import TransformersBackbone
from phier.pretrained.owl_vit import OwlVit
from phier.pretrained.vit import ImageEncoder
from phier.runtime.eight_bit import EightBitLayer, EightBitLinear, linear_for_processor
from phier.runtime.heap import keep_freed_buffers, trim_heap

logger = logging.getLogger(__name__)

LEAST_LIKENESS = 0.95  # the mean cosine between a fast path's tokens and the plain path's
PROBED_TOKENS = 64

Encoder = TypeVar("Encoder", Backbone, OwlVit, ImageEncoder)


@torch.no_grad()
def accelerate(encoder: Encoder) -> Encoder:
    """Change to a faster runtime, if there is one. The image encoder can then be neither moved nor trained."""
    on_cpu = next(encoder.parameters()).is_cpu
    try:
        if isinstance(encoder, TransformersBackbone | OwlVit):
            encoder.blocks = _faster(encoder.blocks, encoder.probe_tokens()[:, :PROBED_TOKENS])
        elif isinstance(encoder, ImageEncoder) and on_cpu and (linear := linear_for_processor()):
            encoder.tower, encoder.runtime = _eight_bit_tower(encoder, linear), linear.runtime
        else:
            return encoder
    except Exception as error:  # the check's, torch's or the driver's
        logger.warning("the fast path cannot be used (%s). Running in %s, which is slower", error, PLAIN)
    if on_cpu:
        # While any weights lie in the checkpoint's mapped file, all that was read of it stays in memory.
        for weights in encoder.parameters():
            weights.data = weights.clone()
        keep_freed_buffers()
    trim_heap()
    return encoder


def _faster(blocks: Blocks, probe: Tensor) -> Blocks:
    """`probe` is (1, N, C), tokens of some picture."""
    if not probe.is_cpu:
        return halved(blocks, probe)
    if linear := linear_for_processor():
        return _checked(
            Blocks((EightBitLayer(layer, linear) for layer in blocks.layers), linear.runtime), blocks, probe
        )
    return blocks


def halved(blocks: Blocks, probe: Tensor) -> Blocks:
    return _checked(Blocks((copy.deepcopy(layer).half() for layer in blocks.layers), "torch float16"), blocks, probe)


@torch.no_grad()
def _checked(fast: Blocks, plain: Blocks, probe: Tensor) -> Blocks:
    _check_likeness(fast(probe), plain(probe), fast.runtime)
    return fast


def _eight_bit_tower(encoder: ImageEncoder, linear: type[EightBitLinear]) -> nn.Module:
    """A checked copy, with each linear layer swapped."""
    plain, probe = encoder.tower, encoder.normalise(encoder.preprocessing.probe(torch.device("cpu")))
    swapped = {id(one): linear(one.weight, one.bias) for one in plain.modules() if isinstance(one, nn.Linear)}
    fast: nn.Module = copy.deepcopy(plain, swapped)
    _check_likeness(fast(probe).last_hidden_state, plain(probe).last_hidden_state, linear.runtime)
    return fast


def _check_likeness(fast: Tensor, exact: Tensor, runtime: str) -> None:
    likeness = float(functional.cosine_similarity(fast, exact, -1).mean())
    if not likeness >= LEAST_LIKENESS:
        raise ArithmeticError(f"in {runtime} its features have a likeness of {likeness:.3f} to the exact ones")
