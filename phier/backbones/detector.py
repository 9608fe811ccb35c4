"""A frozen open-vocabulary detector, OWL-ViT. One pass proposes boxes; a name then only has to choose among them."""

from __future__ import annotations

import json
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from phier.backbones.base import OBJECT_PROMPT, Preprocessing, Proposals
from phier.backbones.from_transformers import WEIGHTS, load_pretrained, load_tokenizer
from phier.backbones.hub import locate
from phier.errors import ModelError


class Detector(nn.Module):
    def __init__(self, name: str, revision: str | None) -> None:
        super().__init__()
        self.name, folder, self.revision = locate(name, revision, WEIGHTS)
        if (family := json.loads((folder / "config.json").read_bytes()).get("model_type")) != "owlvit":
            raise ModelError(f"{name} is a {family} model. As detector, use an OWL-ViT model")
        self.tower = load_pretrained("OwlViTForObjectDetection", folder).requires_grad_(False)
        self._tokenizer = load_tokenizer(folder)
        processor = json.loads((folder / "preprocessor_config.json").read_bytes())
        size = self.tower.config.vision_config.image_size
        self.preprocessing = Preprocessing(size=size, mean=processor["image_mean"], std=processor["image_std"])
        self.width: int = self.tower.config.text_config.hidden_size

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def propose(self, pixels: Tensor) -> Proposals:
        """For one frame, (3, S, S) in 0..255."""
        grid = self.tower.image_embedder(self.preprocessing.normalise(pixels[None].to(self.device)))[0]
        tokens, head = grid.flatten(1, 2), self.tower.class_head
        centres, sizes = self.tower.box_predictor(tokens, grid)[0].chunk(2, -1)
        scale = functional.elu(head.logit_scale(tokens[0])) + 1
        return Proposals(
            boxes=torch.cat([centres - sizes / 2, centres + sizes / 2], -1).clamp(0, 1),
            directions=functional.normalize(head.dense0(tokens[0]), dim=-1) * scale,
            offsets=(head.logit_shift(tokens[0]) * scale)[:, 0],
        )

    @torch.no_grad()
    def encode_names(self, names: Sequence[str]) -> Tensor:
        """(K, C) unit vectors on the CPU."""
        model = self.tower.owlvit
        tokens = self._tokenizer(
            [OBJECT_PROMPT.format(name) for name in names],
            padding="max_length",
            max_length=model.config.text_config.max_position_embeddings,
            truncation=True,
            return_tensors="pt",
        ).to(self.device)
        return functional.normalize(model.text_projection(model.text_model(**tokens).pooler_output), dim=-1).cpu()
