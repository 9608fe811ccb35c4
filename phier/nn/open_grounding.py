"""Masks for the `open` encoder: from a trained name, or from a box that a detector drew around anything."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.nn.encoder import MASK_SIZE, upsample
from phier.nn.grounding import conv
from phier.nn.palette import CONTEXT_WIDTH, DETAIL_WIDTH, Palette, PaletteMaps
from phier.pretrained.backbone import Features

APPEARANCE_WIDTH = 80


@dataclass(frozen=True)
class OpenMaps(PaletteMaps):
    appearance: Tensor  # (B, APPEARANCE_WIDTH, G/4, G/4)
    detail: Tensor  # (B, DETAIL_WIDTH, G, G): what trained names are matched against


class OpenGrounder(Palette):
    """A small U-Net, with the backbone's patches added at its coarsest level."""

    def __init__(self, name_mean: Tensor) -> None:
        super().__init__()
        width = len(name_mean)
        self.coarse = conv(CONTEXT_WIDTH, APPEARANCE_WIDTH, 4, 2)
        self.project = nn.Sequential(
            nn.Linear(width, APPEARANCE_WIDTH), nn.LayerNorm(APPEARANCE_WIDTH), nn.Dropout(0.1)
        )
        self.mix = conv(APPEARANCE_WIDTH, APPEARANCE_WIDTH, 3, 1)
        self.whole = nn.Conv2d(APPEARANCE_WIDTH, APPEARANCE_WIDTH, 1)
        self.appearance_to_context = nn.Conv2d(APPEARANCE_WIDTH, CONTEXT_WIDTH, 1)
        self.middle = nn.Sequential(conv(CONTEXT_WIDTH, CONTEXT_WIDTH, 3, 1), nn.Conv2d(CONTEXT_WIDTH, DETAIL_WIDTH, 1))
        self.fine_to_detail = nn.Conv2d(DETAIL_WIDTH, DETAIL_WIDTH, 1)
        self.detail = nn.Sequential(nn.ReLU(inplace=True), conv(DETAIL_WIDTH, DETAIL_WIDTH, 1, 1))
        self.name_to_filter = nn.Linear(width, DETAIL_WIDTH + 1)  # the last output is the filter's bias
        self.seen = nn.Sequential(nn.Linear(4, 32), nn.GELU(), nn.Linear(32, 1))
        self.name_mean: Tensor  # (D,): what the trained names' embeddings have in common
        self.register_buffer("name_mean", name_mean)

    def frame_maps(self, features: Features) -> OpenMaps:
        maps, semantic = super().frame_maps(features), features.semantic()
        patches = self.project(semantic * semantic.shape[-1] ** 0.5).permute(0, 3, 1, 2)
        coarse = self.coarse(maps.context) + upsample(patches, MASK_SIZE // 4)
        appearance = coarse + self.mix(coarse + self.whole(coarse.mean((2, 3), keepdim=True)))
        middle = self.middle(maps.context + upsample(self.appearance_to_context(appearance), MASK_SIZE // 2))
        detail = self.detail(self.fine_to_detail(maps.fine) + upsample(middle, MASK_SIZE))
        return OpenMaps(**vars(maps), appearance=appearance, detail=detail)

    def named_masks(self, maps: OpenMaps, names: Tensor) -> Tensor:
        """Logits (B, K, G, G), for (B, K, D) text embeddings of names that it was trained with."""
        filters = self.name_to_filter(functional.normalize(names - self.name_mean, dim=-1) * 16)
        bias: Tensor = filters[..., -1, None, None] - 3
        return torch.einsum("bchw,bkc->bkhw", maps.detail, filters[..., :-1]) + bias

    def seen_logits(self, mask_logits: Tensor) -> Tensor:
        """(B, K): whether each of `named_masks` shows an object, or only noise."""
        logits = mask_logits.detach().flatten(2)
        masks = logits.sigmoid()
        area, firm = masks.sum(-1), masks.square().sum(-1)
        evidence = torch.stack([logits.amax(-1) / 4, area.log1p() / 2, firm.log1p() / 2, firm / (area + 0.1)], -1)
        seen: Tensor = 4 * self.seen(evidence)[..., 0]
        return seen
