"""Any zero-shot object detector of transformers, such as OWLv2 or Grounding DINO, run through its own processor."""

from __future__ import annotations

import inspect
import re
import threading
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from phier.core.errors import ModelError
from phier.core.memo import Memo
from phier.pretrained.backbone import OBJECT_PROMPT, TEXT_BATCH, as_tensor
from phier.pretrained.from_transformers import WEIGHTS, load_pretrained, load_processor
from phier.pretrained.hub import locate, model_family

# These score each name by itself, so names share a pass. The others read the text together with the picture.
ONE_PASS = ("owlvit", "owlv2")
MAX_TOKENS, MAX_LETTERS = 256, 64  # of a prompt, and of a name in it, for the others
KEPT_NAMES = 4096


def check_zero_shot(name: str, folder: Path) -> None:
    from transformers.models.auto.modeling_auto import MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES

    if model_family(folder) not in (known := MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES):
        raise ModelError(f"{name} is a {model_family(folder)} model. As detector, use one of: {', '.join(known)}")


class Look(NamedTuple):
    """One picture's boxes, which all names share."""

    boxes: Tensor  # (P, 4), as shares of the picture
    features: Tensor  # (P, C)


class ZeroShotModel:
    def __init__(self, name: str, revision: str | None, device: torch.device) -> None:
        _, self.folder, self.revision = locate(name, revision, WEIGHTS)
        check_zero_shot(name, self.folder)
        self._model = load_pretrained("AutoModelForZeroShotObjectDetection", self.folder).to(device)
        self._processor, self._lock = load_processor(self.folder), threading.Lock()  # a tokenizer serves one caller
        self._read, self._texts = self._processor.post_process_grounded_object_detection, Memo(self._encode, KEPT_NAMES)
        self.threshold: float = inspect.signature(self._read).parameters["threshold"].default
        self.shares_boxes: bool = self._model.config.model_type in ONE_PASS

    def prepare(self, names: Sequence[str]) -> None:
        if self.shares_boxes:
            self._texts.get(names)

    @torch.no_grad()
    def look(self, picture: np.ndarray) -> Look:
        """For a model that shares its boxes."""
        image, model = Image.fromarray(as_tensor(picture).numpy()), self._model
        pixels = self._processor.image_processor(image, return_tensors="pt")["pixel_values"]
        grid = model.image_embedder(pixels.to(model.device))[0]
        features = grid.flatten(1, 2)
        outputs = SimpleNamespace(logits=features[..., :1], pred_boxes=model.box_predictor(features, grid))
        (every,) = self._read(outputs, threshold=-1.0, target_sizes=[image.size[::-1]])
        boxes = (every["boxes"].float() / every["boxes"].new_tensor(image.size * 2)).clamp(0, 1)
        within = (boxes[:, 2:] > boxes[:, :2]).all(1)  # and not in the padding
        return Look(boxes[within], features[0, within])

    @torch.no_grad()
    def logits(self, look: Look, names: Sequence[str]) -> Tensor:
        """(K, P)."""
        texts = torch.stack(self._texts.get(names))[None]
        logits: Tensor = self._model.class_predictor(look.features[None], texts)[0][0].T.float()
        return logits

    @torch.no_grad()
    def ground(self, picture: np.ndarray, names: Sequence[str]) -> tuple[Tensor, Tensor]:
        """For any other model, with all the names in one prompt: boxes (P, 4), and their logits (K, P)."""
        image = Image.fromarray(as_tensor(picture).numpy())
        phrases = [re.sub(r"[.?]", " ", name)[:MAX_LETTERS] for name in names]  # those marks end a phrase
        with self._lock:
            options = {"truncation": True, "max_length": MAX_TOKENS, "return_tensors": "pt"}
            inputs = self._processor(images=image, text=[phrases], **options).to(self._model.device)
        outputs = self._model(**inputs)
        if "decoder_class_logits" in outputs:
            boxes, logits = outputs.decoder_coord_logits[0], outputs.decoder_class_logits[0].T
        else:
            boxes, logits = outputs.pred_boxes[0], self._by_phrase(outputs.logits[0].T, inputs.input_ids[0], len(names))
        centres, sizes = boxes.float().chunk(2, 1)
        return torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1), logits.float()

    def _by_phrase(self, logits: Tensor, tokens: Tensor, count: int) -> Tensor:
        """From each token's logits to each phrase's best."""
        tokenizer = self._processor.tokenizer
        stops = tokens == tokenizer.convert_tokens_to_ids(".")
        words = ~stops & (tokens != tokenizer.cls_token_id) & (tokens != tokenizer.sep_token_id)
        own = words & (stops.cumsum(0) == torch.arange(count, device=tokens.device)[:, None])
        return torch.where(own[:, :, None], logits[: len(tokens)], -30.0).amax(1)

    @torch.no_grad()
    def _encode(self, names: list[str]) -> list[Tensor]:
        model, rows = self._model, list[Tensor]()
        towers, length = getattr(model, model.config.model_type), model.config.text_config.max_position_embeddings
        for start in range(0, len(names), TEXT_BATCH):
            prompts = [OBJECT_PROMPT.format(name) for name in names[start : start + TEXT_BATCH]]
            with self._lock:
                options = {"padding": "max_length", "truncation": True, "max_length": length, "return_tensors": "pt"}
                tokens = self._processor.tokenizer(prompts, **options).to(model.device)
            rows += towers.text_projection(towers.text_model(**tokens).pooler_output)
        return rows
