"""SigLIP and CLIP through transformers. The text tower is loaded when a name first needs it, and stays on the CPU."""

from __future__ import annotations

import json
import math
from functools import cached_property
from pathlib import Path
from typing import Any

import transformers
from torch import Tensor, nn
from torch.nn import functional

from phier.backbones.base import Backbone, Preprocessing, last_block_by_token
from phier.backbones.hub import locate, quiet_transformers
from phier.errors import ModelError

WEIGHTS = ["model*.safetensors", "pytorch_model.bin"]  # transformers reads the second weights-only
TOWERS = {
    "siglip": ("SiglipVisionModel", "SiglipTextModel"),
    "clip": ("CLIPVisionModelWithProjection", "CLIPTextModelWithProjection"),
}


def load_pretrained(kind: str, folder: Path, **options: object) -> Any:
    """Load the transformers class named `kind` in float32, refusing to fill missing weights with random ones."""
    with quiet_transformers():
        model, report = getattr(transformers, kind).from_pretrained(
            folder, local_files_only=True, output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise ModelError(f"{folder} lacks weights such as {min(report['missing_keys'])}. Use a whole checkpoint")
    return model.float().eval()


def load_tokenizer(folder: Path) -> Any:
    with quiet_transformers():
        return transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)


class TransformersBackbone(Backbone):
    def __init__(self, name: str, revision: str | None) -> None:
        super().__init__()
        self.name, self._folder, self.revision = locate(name, revision, WEIGHTS)
        config = json.loads((self._folder / "config.json").read_bytes())
        self._family = config.get("model_type")
        if self._family not in TOWERS:
            raise ModelError(
                f"{name} is a {self._family} model. Use a {' or '.join(TOWERS)} model, or open_clip:NAME for open_clip"
            )
        # CLIP's towers read the projection's width from their own configuration, where checkpoints may not have it.
        self._options = {key: config[key] for key in ["projection_dim"] if self._family == "clip" and key in config}
        self.tower = load_pretrained(TOWERS[self._family][0], self._folder, **self._options)
        processor = json.loads((self._folder / "preprocessor_config.json").read_bytes())
        self.preprocessing = Preprocessing(
            size=self.tower.config.image_size, mean=processor["image_mean"], std=processor["image_std"]
        )

    def _encode_images(self, normalised: Tensor) -> tuple[Tensor, Tensor]:
        vision = getattr(self.tower, "vision_model", self.tower)
        if self._family == "siglip":
            output = self.tower(pixel_values=normalised)
            # The value path of the attention pool, as in MaskCLIP. The pool's MLP is left out: it costs 5% of
            # the pass and points at objects no better.
            pool = vision.head.attention
            values = functional.linear(
                output.last_hidden_state, pool.in_proj_weight.chunk(3)[2], pool.in_proj_bias.chunk(3)[2]
            )
            patches, pooled = pool.out_proj(values), output.pooler_output
        else:
            output = self.tower(pixel_values=normalised, output_hidden_states=True)
            tokens = last_block_by_token(vision.encoder.layers[-1], output.hidden_states[-2][:, 1:], None)
            patches, pooled = self.tower.visual_projection(vision.post_layernorm(tokens)), output.image_embeds
        side = math.isqrt(patches.numel() // pooled.numel())
        return patches.reshape(len(pooled), side, side, -1), pooled

    @cached_property
    def _text_side(self) -> tuple[Any, Any]:
        tower = load_pretrained(TOWERS[self._family][1], self._folder, **self._options)
        return tower.requires_grad_(False), load_tokenizer(self._folder)

    @property
    def token_embedding(self) -> nn.Embedding:
        layer: nn.Embedding = self._text_side[0].get_input_embeddings()
        return layer

    def _encode_texts(self, texts: list[str]) -> Tensor:
        tower, tokenizer = self._text_side
        # SigLIP pools the last position, so it needs the full padding that it was trained with.
        length = tower.config.max_position_embeddings
        tokens = tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        output = tower(input_ids=tokens["input_ids"])
        features: Tensor = output.pooler_output if self._family == "siglip" else output.text_embeds
        return features
