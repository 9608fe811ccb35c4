"""Text embeddings of object names. A model stores those of its own objects; any other name is encoded once."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

from phier.backbones.base import Backbone
from phier.backbones.detector import Detector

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
        self._remembered: OrderedDict[str, Tensor] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, names: Sequence[str]) -> Tensor:
        """(K, D + C) on the CPU: each name as the backbone reads it, then as the detector does."""
        with self._lock:
            if new := [name for name in dict.fromkeys(names) if name not in self._remembered]:
                rows = torch.cat([self.backbone.encode_names(new), self.detector.encode_names(new)], -1)
                self._remembered.update((name, row.clone()) for name, row in zip(new, rows, strict=True))
            found = torch.stack([self._remembered[name] for name in names])
            for name in names:
                self._remembered.move_to_end(name)
            while len(self._remembered) > MAX_NAMES:
                self._remembered.popitem(last=False)
            return found
