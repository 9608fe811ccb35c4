"""Text embeddings of object names. A model stores those of its own objects; any other name is encoded once."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import torch
from torch import Tensor

from phier.core.memo import Memo
from phier.core.tags import without_tag
from phier.pretrained.backbone import Backbone
from phier.pretrained.owl_vit import OwlVit

KEPT_NAMES = 4096  # that are remembered; the longest unused goes first
# The backbone's likeness of a box to a name is taken relative to its mean likeness to these. Some patches are like
# every word, and would otherwise win for every name.
# fmt: off
ORDINARY_WORDS = (
    "wall", "floor", "ceiling", "window", "door", "sky", "grass", "road", "tree", "building", "water", "person", "hand",
    "animal", "bird", "dog", "car", "bicycle", "sign", "table", "chair", "couch", "bed", "cupboard", "shelf", "lamp",
    "rug", "curtain", "plant", "picture", "screen", "computer", "phone", "cable", "tool", "machine", "appliance", "box",
    "bag", "basket", "bottle", "mug", "dish", "pan", "cutlery", "fruit", "vegetable", "bread", "book", "paper", "pen",
    "toy", "ball", "clothing", "shoe", "towel", "cushion", "pipe", "shadow", "object",
)
# fmt: on


class Lexicon:
    def __init__(self, backbone: Backbone, detector: OwlVit) -> None:
        self.backbone, self.detector = backbone, detector
        self._remembered = Memo(self._encode, KEPT_NAMES)
        self._lock = threading.Lock()

    def encode(self, names: Sequence[str]) -> list[Tensor]:
        """Each (D + C,), on the CPU: the name as the backbone reads it, then as the detector does."""
        return self._remembered.get(list(map(without_tag, names)))

    def _encode(self, names: list[str]) -> list[Tensor]:
        with self._lock:  # the detector's tokenizer serves one caller at a time
            return [row.clone() for row in embed_nouns(self.backbone, self.detector, names)]


def embed_nouns(backbone: Backbone, detector: OwlVit | None, names: Sequence[str]) -> Tensor:
    return torch.cat([encoder.encode_names(names) for encoder in (backbone, detector) if encoder], -1)
