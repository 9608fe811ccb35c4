"""From a box to a mask, and between the model's coarse masks and the picture's own pixels."""

from __future__ import annotations

import math
from typing import Any, Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from phier.core.instance import Box
from phier.nn.encoder import MASK_SIZE
from phier.perception.frame import Frame

CERTAIN = 1e-6  # how near to 0 and 1 a cell's share may come


class Segmenter(Protocol):
    def segment(self, frame: Frame, boxes: Tensor, colours: Tensor) -> Tensor:
        """Logits (1, K, G, G), for boxes (1, K, 4) as shares of the picture, and their names' colours (1, K)."""


class WholeBox(Segmenter):
    def segment(self, frame: Frame, boxes: Tensor, colours: Tensor) -> Tensor:
        return box_shares(boxes, MASK_SIZE).logit(CERTAIN)


class ColourCut(Segmenter):
    """The part of the box that is like its middle. It is a layer of the palette."""

    def segment(self, frame: Frame, boxes: Tensor, colours: Tensor) -> Tensor:
        palette: Any = frame.network.encoder
        masks: Tensor = frame.run.over(palette.boxed_masks, frame.maps, rows=(boxes, colours))
        return masks


SEGMENTERS: dict[str, Segmenter] = {"box": WholeBox(), "colour-cut": ColourCut()}


def box_shares(boxes: Tensor, size: int) -> Tensor:
    """(..., size, size): how much of each cell lies within each of (..., 4) boxes, which are shares of the picture."""
    edges, (start, end) = torch.arange(size, device=boxes.device), (boxes * size)[..., None].chunk(2, -2)
    across, down = ((edges + 1).minimum(end) - edges.maximum(start)).clamp(0, 1).unbind(-2)
    return down[..., None] * across[..., None, :]


def coarse_mask(mask: np.ndarray) -> Tensor:
    """(H, W) bool to logits (G, G)."""
    shares = Image.fromarray(mask.astype(np.float32)).resize((MASK_SIZE, MASK_SIZE), Image.Resampling.BILINEAR)
    return torch.from_numpy(np.array(shares)).logit(CERTAIN)


def fine_mask(shares: np.ndarray, box: Box, width: int, height: int) -> np.ndarray:
    """(G, G) in 0..1 to (height, width) bool, within the box. An object too small for the cells gets its whole box."""
    x0, y0 = min(math.floor(box[0]), width - 1), min(math.floor(box[1]), height - 1)
    x1, y1 = min(max(math.ceil(box[2]), x0 + 1), width), min(max(math.ceil(box[3]), y0 + 1), height)
    cells = x0 * MASK_SIZE / width, y0 * MASK_SIZE / height, x1 * MASK_SIZE / width, y1 * MASK_SIZE / height
    within = np.asarray(Image.fromarray(shares).resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR, cells)) > 0.5
    mask = np.zeros((height, width), bool)
    mask[y0:y1, x0:x1] = within if within.any() else True
    return mask
