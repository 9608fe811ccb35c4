"""SigLIP and CLIP through transformers. The text tower is loaded when a name first needs it, and stays on the CPU."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from phier.core.errors import ModelError
from phier.pretrained.backbone import Backbone, Preprocessing, last_block_by_token
from phier.pretrained.blocks import Blocks
from phier.pretrained.hub import locate, quiet_transformers
from phier.pretrained.on_disk import leave_on_disk

WEIGHTS = ["model*.safetensors", "pytorch_model.bin"]  # transformers reads the second weights-only
TOWERS = {
    "siglip": ("SiglipVisionModel", "SiglipTextModel"),
    "clip": ("CLIPVisionModelWithProjection", "CLIPTextModelWithProjection"),
}


def load_pretrained(kind: str, folder: Path, **options: object) -> Any:
    """Load the transformers class named `kind` in float32, refusing to fill missing weights with random ones."""
    with quiet_transformers(), _naming_damage(folder), torch.random.fork_rng(devices=[]):
        model, report = getattr(transformers, kind).from_pretrained(
            folder,
            local_files_only=True,
            use_kernels=False,  # or it would fetch code from the hub, once a model on a GPU is trained
            output_loading_info=True,
            **options,
        )
    if report["missing_keys"]:
        raise ModelError(f"{folder} lacks weights such as {min(report['missing_keys'])}. Use a whole checkpoint")
    return model.float().eval()


def load_tokenizer(folder: Path) -> Any:
    with quiet_transformers(), _naming_damage(folder):
        return transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)


def load_processor(folder: Path) -> Any:
    with quiet_transformers(), _naming_damage(folder):
        return transformers.AutoProcessor.from_pretrained(folder, local_files_only=True)


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each library and file format has error types of its own
        if isinstance(error, ImportError) and torch.__version__ < "2.6":  # as a robot's torch may be
            raise ModelError(
                f"transformers {transformers.__version__} does not load with torch {torch.__version__}. "
                'With torch 2.4 or 2.5, run: pip install "transformers<5.14"'
            ) from error
        raise ModelError(f"cannot load {folder} ({error}). Remove it, and download or export it again") from error


class TransformersBackbone(Backbone):
    def __init__(self, name: str, revision: str | None) -> None:
        super().__init__()
        self.name, self.folder, self.revision = locate(name, revision, WEIGHTS)
        config = json.loads((self.folder / "config.json").read_bytes())
        self._family = config.get("model_type")
        if self._family not in TOWERS:
            raise ModelError(
                f"{name} is a {self._family} model. Use a {' or '.join(TOWERS)} model, or open_clip:NAME for open_clip"
            )
        # CLIP's towers read the projection's width from their own configuration, where checkpoints may not have it.
        self._options = {key: config[key] for key in ["projection_dim"] if self._family == "clip" and key in config}
        tower = load_pretrained(TOWERS[self._family][0], self.folder, **self._options)
        processor = json.loads((self.folder / "preprocessor_config.json").read_bytes())
        self.preprocessing = Preprocessing(
            size=tower.config.image_size, mean=processor["image_mean"], std=processor["image_std"]
        )
        vision = getattr(tower, "vision_model", tower)
        self.normalise, self.last_norm = self.preprocessing.normaliser(), vision.post_layernorm
        if self._family == "siglip":
            self.embed, self.blocks, self.head = vision.embeddings, Blocks(vision.encoder.layers), vision.head
        else:
            self.embed, self.head = nn.Sequential(vision.embeddings, vision.pre_layrnorm), tower.visual_projection
            self.blocks, self.last_block = Blocks(vision.encoder.layers[:-1]), vision.encoder.layers[-1]

    @property
    def runtime(self) -> str:
        return self.blocks.runtime

    def probe_tokens(self) -> Tensor:
        """What the blocks get for some picture, to try a fast path on."""
        tokens: Tensor = self.embed(self.normalise(self.preprocessing.probe(self.device)))
        return tokens

    def _encode_images(self, normalised: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.blocks(self.embed(normalised))
        if self._family == "siglip":
            # The value path of the attention pool, as in MaskCLIP. The pool's MLP is left out: it costs 5% of
            # the pass and points at objects no better.
            tokens, pool = self.last_norm(tokens), self.head.attention
            values = functional.linear(tokens, pool.in_proj_weight.chunk(3)[2], pool.in_proj_bias.chunk(3)[2])
            patches, pooled = pool.out_proj(values), self.head(tokens)
        else:
            parts = last_block_by_token(self.last_block, tokens[:, 1:], None), self.last_block(tokens, None)[:, 0]
            patches, pooled = (self.head(self.last_norm(part)) for part in parts)
        side = math.isqrt(tokens.shape[1])
        return patches.reshape(len(pooled), side, side, -1), pooled

    @cached_property
    def _text_side(self) -> tuple[Any, Any]:
        tower = load_pretrained(TOWERS[self._family][1], self.folder, **self._options).requires_grad_(False)
        leave_on_disk(inner := getattr(tower, "text_model", tower), self.folder, "text_model.")
        for weights in set(tower.parameters()) - set(inner.parameters()):  # or the checkpoint would stay mapped
            weights.data = weights.clone()
        return tower, load_tokenizer(self.folder)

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
