"""Text embeddings of object names. A model stores those of its own objects; any other name is encoded once."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from weakref import WeakValueDictionary

import torch
from torch import Tensor

from phier.backbones.base import Backbone, Pretrained
from phier.backbones.detector import Detector
from phier.memo import Memo

MAX_NAMES = 4096  # that are remembered; the longest unused goes first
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
    def __init__(self, backbone: Backbone, detector: Detector) -> None:
        self.backbone, self.detector = backbone, detector
        self._remembered = Memo(self._encode, MAX_NAMES)
        self._lock = threading.Lock()

    def encode(self, names: Sequence[str]) -> Tensor:
        """(K, D + C) on the CPU: each name as the backbone reads it, then as the detector does."""
        return torch.stack(self._remembered.get(names))

    def _encode(self, names: list[str]) -> list[Tensor]:
        with self._lock:  # the detector's tokenizer serves one caller at a time
            rows = torch.cat([self.backbone.encode_names(names), self.detector.encode_names(names)], -1)
        return [row.clone() for row in rows]


_in_use: WeakValueDictionary[tuple[Backbone, Pretrained, int | None], Lexicon] = WeakValueDictionary()


def lexicon_for(backbone: Backbone, source: Pretrained, size: int | None, fast: bool) -> Lexicon:
    """Models with one backbone and one detector share them, as an adapted model does with its source."""
    if lexicon := _in_use.get((backbone, source, size)):
        return lexicon
    detector = Detector(source.name, source.revision, size).to(backbone.device)
    if fast:
        detector.accelerate()
    return _in_use.setdefault((backbone, source, size), Lexicon(backbone, detector))
