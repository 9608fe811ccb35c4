"""What every object-centric encoder gives the head: a description of each object, and of each fact's objects."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.pretrained.backbone import Features

MASK_SIZE = 56  # G
SCENE_WIDTH = 256
GEOMETRY_WIDTH = 6
NO_ARGUMENT = -1
NO_MASK = -20.0  # the logit of every cell of an object that is not in the picture


@dataclass(frozen=True)
class Questions:
    """N facts, as indices."""

    frames: Tensor  # (N,) into B
    arguments: Tensor  # (N, 2) into K; the second is NO_ARGUMENT for a predicate of one object
    predicates: Tensor  # (N,) into the vocabulary's predicates
    encoded: Tensor | None = None  # (N, V): what the pixel encoder's frozen ViT gives for each, if that was cached
    static: bool = False  # no shape may depend on the tensors' values, as in a CUDA graph or in ONNX


@dataclass(frozen=True)
class Objects:
    """All that is computed once an object."""

    mask_logits: Tensor  # (B, K, G, G)
    seen_logits: Tensor  # (B, K): whether the object is in the picture
    geometry: Tensor  # (B, K, 6): centre x, y and spread x, y (the frame spans -1..1, y down), slant, log area
    appearance: Tensor  # (B, K, A): the patch features under the mask

    OF_THE_FRAME: ClassVar[tuple[str, ...]] = ()  # fields that have no row for each object

    def extended(self: Grounded, more: Grounded) -> Grounded:
        names = (one.name for one in fields(self) if one.name not in self.OF_THE_FRAME)
        return replace(self, **{name: torch.cat([getattr(self, name), getattr(more, name)], 1) for name in names})


Maps = TypeVar("Maps")
Grounded = TypeVar("Grounded", bound=Objects)


class MaskReader(nn.Module, ABC, Generic[Maps]):
    """What finding objects needs of a network. `mask_logits` is (B, K, G, G)."""

    reads_masks = True  # whether an object is known by its mask alone, so that the mask may come from anywhere

    @abstractmethod
    def frame_maps(self, features: Features) -> Maps:
        """All that is computed once a frame."""

    def geometry(self, mask_logits: Tensor) -> Tensor:
        """That of `Objects`, which needs no features."""
        masks = mask_logits.sigmoid()
        return mask_geometry(mask_weights(masks), masks)

    def colour_shares(self, maps: Maps, mask_logits: Tensor) -> Tensor | None:
        """(B, K, colours) under each mask, if it has learned colour names."""
        return None


class Encoder(MaskReader[Maps], Generic[Maps, Grounded]):
    """`names` is (B, K, D), the objects' text embeddings."""

    @abstractmethod
    def named_masks(self, maps: Maps, names: Tensor) -> Tensor:
        """The paper's M(I, o), as logits."""

    def seen_logits(self, mask_logits: Tensor) -> Tensor:
        """(B, K): whether each of `named_masks` shows an object, or only noise."""
        return mask_logits.new_ones(mask_logits.shape[:2])

    @abstractmethod
    def describe(self, maps: Maps, mask_logits: Tensor, seen_logits: Tensor, names: Tensor) -> Grounded: ...

    def ground(self, features: Features, names: Tensor) -> Grounded:
        maps = self.frame_maps(features)
        mask_logits = self.named_masks(maps, names)
        return self.describe(maps, mask_logits, self.seen_logits(mask_logits), names)

    @abstractmethod
    def forward(self, objects: Grounded, questions: Questions) -> Tensor:
        """The paper's E_img(I, O), (N, SCENE_WIDTH)."""


def upsample(maps: Tensor, size: int) -> Tensor:
    return maps if maps.shape[-2:] == (size, size) else functional.interpolate(maps, (size, size), mode="bilinear")


def cell_centres(cells: int, like: Tensor) -> Tensor:
    """(cells,) in 0..1, on the device of `like`."""
    return (torch.arange(cells, device=like.device) + 0.5) / cells


def window(centre: Tensor, radius: Tensor, points: int) -> Tensor:
    """(B, K, points^2, 2): a grid around each centre. `radius` is (B, K, 1), or (B, K, 2) for x and y."""
    steps = torch.linspace(-1, 1, points, device=centre.device)
    return centre[:, :, None] + radius[:, :, None] * torch.cartesian_prod(steps, steps).flip(-1)


def sample(masks: Tensor, grid: Tensor) -> Tensor:
    """(N, G, G) at (N, P, 2) to (N, P)."""
    return functional.grid_sample(masks[:, None], grid[:, None], align_corners=False)[:, 0, 0]


def mask_weights(masks: Tensor) -> Tensor:
    """(B, K, G, G) in 0..1 to (B, K, G G) that sum to 1. Squared, so that faint stray responses count for little."""
    weights = masks.flatten(2).square().clamp_min(1e-12)  # the ONNX exporter would drop so small a summand
    return weights / weights.sum(-1, keepdim=True)


def mask_geometry(weights: Tensor, masks: Tensor) -> Tensor:
    steps = cell_centres(MASK_SIZE, masks) * 2 - 1
    y, x = torch.cartesian_prod(steps, steps).unbind(-1)
    moments = weights @ torch.stack([x, y, x * x, y * y, x * y], -1)
    centre = moments[..., :2]
    spread = ((moments[..., 2:4] - centre**2).clamp_min(0) + 1e-4).sqrt()
    slant = (moments[..., 4:] - centre[..., :1] * centre[..., 1:]) / (spread[..., :1] * spread[..., 1:])
    area = masks.sum((-2, -1)).log1p()[..., None] / 4
    return torch.cat([centre, spread, slant, area], -1)


def masked_mean(weights: Tensor, maps: Tensor) -> Tensor:
    """(B, K, C): the mean of `maps` (B, C, h, w) under each object's weights."""
    height, width = maps.shape[-2:]
    coarse = functional.adaptive_avg_pool2d(weights.unflatten(-1, (MASK_SIZE, MASK_SIZE)), (height, width))
    return torch.einsum("bkhw,bchw->bkc", coarse * MASK_SIZE**2 / (height * width), maps)
