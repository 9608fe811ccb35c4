"""OWL-ViT, taken apart. One pass proposes boxes; a name then only has to choose among them."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.core.errors import ModelError
from phier.core.images import probe_picture
from phier.pretrained.backbone import OBJECT_PROMPT, TEXT_BATCH, Preprocessing, resize
from phier.pretrained.blocks import Blocks
from phier.pretrained.from_transformers import WEIGHTS, load_pretrained, load_tokenizer
from phier.pretrained.hub import locate, model_family
from phier.pretrained.on_disk import leave_on_disk

KIND = "OwlViTForObjectDetection"


@dataclass(frozen=True)
class Proposals:
    """A detector's P boxes in one frame. Its logit for a name is directions @ the name's embedding + offsets."""

    boxes: Tensor  # (P, 4): x0, y0, x1, y1 in 0..1
    directions: Tensor  # (P, C)
    offsets: Tensor  # (P,)


class OwlVit(nn.Module):
    """The text side stays on the CPU."""

    def __init__(self, name: str, revision: str | None, size: int | None = None, patches: int | None = None) -> None:
        """It gets a square of `size` pixels, by default the one that it was trained with.

        With `patches`, a picture keeps its shape, is shrunk to about so many, and lies in the square's top left corner.
        The rest is not computed. That finds far more than a small square does, whose places must be interpolated.
        """
        super().__init__()
        self.name, self.folder, self.revision = locate(name, revision, WEIGHTS)
        if (family := model_family(self.folder)) != "owlvit":
            raise ModelError(f"{name} is a {family} model. As detector, use an OWL-ViT model")
        whole = load_pretrained(KIND, self.folder).requires_grad_(False)
        vision, config = whole.owlvit.vision_model, whole.config.vision_config
        processor = json.loads((self.folder / "preprocessor_config.json").read_bytes())
        size = size or config.image_size
        if size % config.patch_size:
            raise ModelError(f"the detector's size is {size}. Make it a multiple of {config.patch_size}")
        self.preprocessing = Preprocessing(size=size, mean=processor["image_mean"], std=processor["image_std"])
        self.width: int = whole.config.text_config.hidden_size
        self.normalise, self.blocks = self.preprocessing.normaliser(), Blocks(vision.encoder.layers)
        self.patches, self.first_norm = vision.embeddings.patch_embedding, vision.pre_layernorm
        self.last_norm, self.merged_norm = vision.post_layernorm, whole.layer_norm
        self.box_head, self.class_head = whole.box_head, whole.class_head
        self._patch, self._wanted, side = config.patch_size, patches, size // config.patch_size
        places = vision.embeddings.interpolate_pos_encoding(torch.empty(1, side**2 + 1, config.hidden_size), size, size)
        self.class_token = nn.Parameter(vision.embeddings.class_embedding + places[:, :1], requires_grad=False)
        self.places = nn.Parameter(places[0, 1:].view(side, side, -1), requires_grad=False)
        self.box_bias = nn.Parameter(whole.compute_box_bias(side, side).view(side, side, 4), requires_grad=False)
        leave_on_disk(whole.owlvit.text_model, self.folder, "owlvit.text_model.")
        self._text_side = whole.owlvit.text_model, whole.owlvit.text_projection.weight.clone()

    @property
    def device(self) -> torch.device:
        return self.places.device

    @property
    def runtime(self) -> str:
        return self.blocks.runtime

    def probe_tokens(self) -> Tensor:
        """What the blocks get for some picture, to try a fast path on."""
        return self._embed(self.resized(probe_picture())[None])

    def resized(self, picture: np.ndarray) -> Tensor:
        """(H, W, 3) to what `propose` takes."""
        if self._wanted is None:
            return resize(picture, self.preprocessing.size, self.device)
        height, width = picture.shape[:2]
        scale = min(math.sqrt(self._wanted / (height * width)), len(self.places) / max(height, width))
        rows, columns = (max(round(side * scale), 1) * self._patch for side in (height, width))
        return resize(picture, (rows, columns), self.device)

    @torch.no_grad()
    def propose(self, pixels: Tensor) -> Proposals:
        """For one frame, (3, H, W) in 0..255."""
        tokens = self.last_norm(self.blocks(self._embed(pixels[None].to(self.device))))[0]
        tokens, head = self.merged_norm(tokens[1:] * tokens[:1]), self.class_head
        across, down = (self.preprocessing.size / side for side in pixels.shape[:0:-1])
        shares = (self.box_head(tokens) + self._corner(self.box_bias, pixels)).sigmoid().view(-1, 2, 2)
        centres, sizes = torch.stack([shares[..., 0] * across, shares[..., 1] * down], -1).unbind(1)
        scale = functional.elu(head.logit_scale(tokens)) + 1
        return Proposals(
            boxes=torch.cat([centres - sizes / 2, centres + sizes / 2], -1).clamp(0, 1),
            directions=functional.normalize(head.dense0(tokens), dim=-1) * scale,
            offsets=(head.logit_shift(tokens) * scale)[:, 0],
        )

    @torch.no_grad()
    def encode_names(self, names: Sequence[str]) -> Tensor:
        """(K, C) unit vectors on the CPU."""
        (tower, projection), prompts = self._text_side, [OBJECT_PROMPT.format(name) for name in names]
        options = {"padding": True, "max_length": tower.config.max_position_embeddings, "truncation": True}
        pooled = [
            tower(**self._tokenizer(prompts[start : start + TEXT_BATCH], return_tensors="pt", **options)).pooler_output
            for start in range(0, len(prompts), TEXT_BATCH)
        ]
        return functional.normalize(torch.cat(pooled) @ projection.T, dim=-1)

    @cached_property
    def _tokenizer(self) -> Any:
        return load_tokenizer(self.folder)

    def _corner(self, grid: Tensor, pixels: Tensor) -> Tensor:
        """From (side, side, C), the rows of these pixels' patches."""
        return grid[: pixels.shape[-2] // self._patch, : pixels.shape[-1] // self._patch].flatten(0, 1)

    def _embed(self, pixels: Tensor) -> Tensor:
        cells = self.normalise(pixels).unflatten(3, (-1, self._patch)).unflatten(2, (-1, self._patch))
        cells = cells.permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)  # this product takes half a convolution's time
        patches = cells @ self.patches.weight.flatten(1).T + self._corner(self.places, pixels)
        tokens: Tensor = self.first_norm(torch.cat([self.class_token, patches], 1))
        return tokens
