"""A second image encoder: the paper's E_ViT for the pixel encoder, and DINOv2 for what `adapt` teaches."""

from __future__ import annotations

import json

import torch
from torch import Tensor, nn

from phier.core.errors import ModelError
from phier.pretrained.backbone import Preprocessing, Pretrained, resize_pixels
from phier.pretrained.blocks import PLAIN
from phier.pretrained.from_transformers import WEIGHTS, load_pretrained
from phier.pretrained.hub import locate, model_family

LEARNER = Pretrained(name="facebook/dinov2-small", revision="ed25f3a31f01632728cabb09d1542f84ab7b0056")
FAMILIES = {"vit": {"add_pooling_layer": False}, "deit": {"add_pooling_layer": False}, "dinov2": {}}
SIZE = 224  # DINOv2's configuration names the 518 pixels of its last training stage, but it is used at this size


class ImageEncoder(nn.Module):
    runtime = PLAIN

    def __init__(self, name: str, revision: str | None) -> None:
        super().__init__()
        self.name, self.folder, self.revision = locate(name, revision, WEIGHTS)
        family = model_family(self.folder)
        if family not in FAMILIES:
            raise ModelError(f"{name} is a {family} model. As image_encoder, use one of: {', '.join(FAMILIES)}")
        self.tower = load_pretrained("AutoModel", self.folder, **FAMILIES[family]).requires_grad_(False)
        self.width: int = self.tower.config.hidden_size
        self.patch: int = self.tower.config.patch_size
        processor = json.loads((self.folder / "preprocessor_config.json").read_bytes())
        size = SIZE if family == "dinov2" else self.tower.config.image_size
        self.preprocessing = Preprocessing(size=size, mean=processor["image_mean"], std=processor["image_std"])
        self.normalise = self.preprocessing.normaliser()

    def forward(self, images: Tensor) -> Tensor:
        """(M, 3, S, S) in 0..255 to class tokens, (M, V)."""
        return torch.cat([self._tokens(part)[:, 0] for part in images.split(16)])

    def mean_patches(self, images: Tensor) -> Tensor:
        return self._tokens(images)[:, 1:].mean(1)

    def patch_grid(self, images: Tensor) -> Tensor:
        """(M, 3, H, W), whose sides are whole numbers of patches, to (M, h, w, V)."""
        tokens = self.tower(pixel_values=self.normalise(images.float())).last_hidden_state[:, 1:]
        grid: Tensor = tokens.unflatten(1, (images.shape[2] // self.patch, -1))
        return grid

    def _tokens(self, images: Tensor) -> Tensor:
        normalised = self.normalise(resize_pixels(images.float(), self.preprocessing.size))
        tokens: Tensor = self.tower(pixel_values=normalised).last_hidden_state
        return tokens
