"""The layers that read pixels alone: they name colours, and cut a box down to what is like its middle."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from phier.core.names import COLOURS, NO_COLOUR
from phier.nn.encoder import MASK_SIZE, MaskReader, cell_centres, mask_weights, masked_mean
from phier.nn.grounding import conv
from phier.pretrained.backbone import Features, resize_pixels

CONTEXT_WIDTH = 40
DETAIL_WIDTH = 32
LIKENESS_WIDTH = 8


@dataclass(frozen=True)
class PaletteMaps:
    """All that is computed once a frame."""

    fine: Tensor  # (B, DETAIL_WIDTH, G, G)
    context: Tensor  # (B, CONTEXT_WIDTH, G/2, G/2)
    likeness: Tensor  # (B, LIKENESS_WIDTH, G, G): unit vectors, alike within one object
    colours: Tensor  # (B, colours, G, G): the log probability of each colour's name


class Palette(MaskReader[PaletteMaps]):
    """It is trained as a part of the `open` encoder."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = conv(3, DETAIL_WIDTH, 4, 4)
        self.context = nn.Sequential(conv(DETAIL_WIDTH, CONTEXT_WIDTH, 4, 2), conv(CONTEXT_WIDTH, CONTEXT_WIDTH, 3, 1))
        self.light = nn.Conv2d(CONTEXT_WIDTH, DETAIL_WIDTH, 1)  # the frame's mean stands for its exposure and tint
        self.pixels = nn.Sequential(
            conv(DETAIL_WIDTH, DETAIL_WIDTH, 1, 1), nn.Conv2d(DETAIL_WIDTH, LIKENESS_WIDTH + len(COLOURS), 1)
        )
        self.box_weights = nn.Sequential(nn.Linear(5, 32), nn.GELU(), nn.Linear(32, 5))

    def frame_maps(self, features: Features) -> PaletteMaps:
        return self.pixel_maps(features.pixels)

    def pixel_maps(self, picture: Tensor) -> PaletteMaps:
        """Of (B, 3, S, S) in 0..255."""
        rgb = resize_pixels(picture.float(), 4 * MASK_SIZE).div(127.5).sub_(1)
        fine = self.fine(rgb.contiguous(memory_format=torch.channels_last))
        context = self.context(fine)
        pixels = self.pixels(fine + self.light(context.mean((2, 3), keepdim=True))).contiguous()
        likeness, colours = pixels.split([LIKENESS_WIDTH, len(COLOURS)], 1)
        likeness = likeness * (likeness.square().sum(1, keepdim=True) + 1e-6).rsqrt()
        return PaletteMaps(fine, context, likeness, colours.log_softmax(1))

    def colour_shares(self, maps: PaletteMaps, mask_logits: Tensor) -> Tensor:
        return masked_mean(mask_weights(mask_logits.sigmoid()), maps.colours.exp())

    def boxed_masks(self, maps: PaletteMaps, boxes: Tensor, colours: Tensor) -> Tensor:
        """Logits (B, K, G, G): the part of each box that is like its middle, and of its colour if one was named.

        `boxes` is (B, K, 4), x0, y0, x1, y1 in 0..1. `colours` is (B, K), with NO_COLOUR for none.
        """
        half = (boxes[..., 2:] - boxes[..., :2]).clamp_min(1 / MASK_SIZE) / 2
        centre = (boxes[..., 2:] + boxes[..., :2]) / 2
        across, down = ((cell_centres(MASK_SIZE, boxes) - centre[..., None]) / half[..., None]).abs().unbind(-2)
        across, down = across[..., None, :], down[..., None]
        within = (1 - across.maximum(down)).clamp(-2.0, 0.4)
        central = (-2 * across.square()).exp() * (-2 * down.square()).exp()
        named = (colours != NO_COLOUR).float()
        frames = torch.arange(len(boxes), device=boxes.device)[:, None]
        coloured = maps.colours.detach()[frames, colours].exp() * named[..., None, None]

        weights = central * (coloured + 0.03)
        typical = torch.einsum(
            "bkhw,bchw->bkc", weights / weights.sum((2, 3), keepdim=True).clamp_min(1e-9), maps.likeness
        )
        alike = torch.einsum("bkc,bchw->bkhw", typical, maps.likeness)
        share = (central * coloured).sum((2, 3)) / central.sum((2, 3)).clamp_min(1e-9)
        summary = torch.stack([*(half.log() / 2 + 1).unbind(-1), typical.square().sum(-1), named, share], -1)
        edge, middle, like, colour, bias = (4 * self.box_weights(summary))[..., None, None].unbind(2)
        logits: Tensor = (
            (8 + edge.clamp_min(-4)) * within + middle * central + (4 + like) * alike + colour * coloured + (bias - 3)
        )
        return logits
