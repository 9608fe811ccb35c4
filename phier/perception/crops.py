"""The part of a picture around an object, through the frozen encoders. A frame's own patches are too coarse for it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phier.perception.runner import finite
from phier.pretrained.backbone import Backbone, resize
from phier.pretrained.vit import ImageEncoder

KEPT, SIDE, SAME = 64, 32, 8  # crops; and the side of a thumbnail, and the levels by which two may differ and be one

Encode = Callable[[Tensor], Tensor]  # (1, 3, S, S) pixels to a (1, D) feature
Stored = Callable[[Backbone | ImageEncoder, Encode, Tensor], Tensor]  # the same, as from a cache on disk


@dataclass(frozen=True)
class _Crop:
    thumbnail: np.ndarray
    features: dict[object, np.ndarray] = field(default_factory=dict)  # by encoder


class Crops:
    """A crop that differs from an earlier one only by noise costs no further pass. A stream keeps one of these."""

    def __init__(
        self, backbone: Backbone, learner: Callable[[], ImageEncoder] | None, stored: Stored | None = None
    ) -> None:
        self._backbone, self._learner, self._stored, self._kept = backbone, learner, stored, deque[_Crop](maxlen=KEPT)

    def pooled(self, part: np.ndarray) -> np.ndarray:
        """(D,), a unit vector in the space of the backbone's texts."""
        backbone = self._backbone
        return self._feature(part, backbone, lambda pixels: backbone.encode_images(pixels).pooled)

    def learnable(self, part: np.ndarray) -> np.ndarray:
        """What few examples teach best from: the learner's mean patch, and then `pooled`."""
        assert self._learner
        learner = self._learner()
        return np.concatenate([self._feature(part, learner, learner.mean_patches), self.pooled(part)])

    @torch.no_grad()
    def _feature(self, part: np.ndarray, encoder: Backbone | ImageEncoder, encode: Encode) -> np.ndarray:
        thumbnail = cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        crop = next((one for one in self._kept if cv2.absdiff(one.thumbnail, thumbnail).max() <= SAME), None)
        if crop is None:
            self._kept.appendleft(crop := _Crop(thumbnail))
        if encoder not in crop.features:
            pixels = resize(part, encoder.preprocessing.size, self._backbone.device)[None]
            feature = self._stored(encoder, encode, pixels) if self._stored else encode(pixels)
            crop.features[encoder] = finite(functional.normalize(feature[0].float(), dim=0))
        return crop.features[encoder]
