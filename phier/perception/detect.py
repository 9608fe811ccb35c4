"""From a name to the places in a frame where it may be. Nothing after a detector knows which one was used."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from phier.core.instance import MAX_INSTANCES
from phier.core.observation import Region, box_around
from phier.core.query import name_key
from phier.nn.encoder import MASK_SIZE, NO_MASK, Encoder
from phier.perception.frame import Frame
from phier.perception.outliner import within_boxes
from phier.perception.runner import finite
from phier.perception.segment import coarse_mask
from phier.perception.settings import Placing

NAMES_AT_ONCE = 32


class Place(NamedTuple):
    box: np.ndarray  # x0, y0, x1, y1 as shares of the picture
    chance: float  # that the plain name means this place; under no name, that a thing is there
    evidence: float | None  # the logit that it is right, if it is an instance; None if too faint, or part of another
    mask_logits: Tensor | None = None  # (G, G); None leaves it to the segmenter
    region: Region | None = None  # as the caller gave it
    outline: np.ndarray | None = None  # sharp logits within the box; None leaves them to the outliner
    id: int | None = None  # of an instance that a stream follows; None numbers it from left to right
    noun: str = ""  # what a thing that was found under no name most looks like
    faint: float = 0.0  # the chance that it is right, if it is no instance but may be one


class Detection(NamedTuple):
    """One name in one frame."""

    evidence: float  # the logit that the name is in view. From 0 up at the latest, it has an instance
    places: Sequence[Place]  # the likeliest first. What their chances leave of 1 is the chance of none


class Detector(Protocol):
    """Names are spelt as the model's vocabulary spells them."""

    comes_first: ClassVar[bool] = False  # its names are the user's, and so win where a thing has several

    def takes(self, frame: Frame, name: str) -> bool: ...

    def prepare(self, names: Sequence[str]) -> None:
        """Do now the slow work on these names that needs no frame."""
        return

    def in_view(self, frame: Frame) -> Sequence[str]:
        """Those of the names that it knows of itself which may be in this frame."""
        return ()

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]: ...


NOTHING = Detection(-math.inf, ())


def search(detectors: Sequence[Detector], frame: Frame, names: Iterable[str]) -> Iterator[dict[str, Detection]]:
    """The first detector that takes a name looks for it. Batches cost less than one name after another."""
    work: dict[Detector | None, list[str]] = {}
    for name in names:
        work.setdefault(next((one for one in detectors if one.takes(frame, name)), None), []).append(name)
    for detector, own in work.items():
        for batch in (own[start : start + NAMES_AT_ONCE] for start in range(0, len(own), NAMES_AT_ONCE)):
            yield dict(zip(batch, detector.detect(frame, batch) if detector else [NOTHING] * len(batch), strict=True))


@dataclass(frozen=True, eq=False)
class Recorded(Detector):
    """What is known already."""

    found: Mapping[str, Detection]

    def takes(self, frame: Frame, name: str) -> bool:
        return name in self.found

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        return [self.found[name] for name in names]


class GivenObjects(Detector):
    """What the caller's own detector found in one frame."""

    comes_first = True

    def __init__(self, regions: Mapping[str, Sequence[Region]]) -> None:
        self.names = list(regions)
        self._regions = {name_key(name): some for name, some in regions.items()}

    def takes(self, frame: Frame, name: str) -> bool:
        return bool(self._regions) and name_key(name) in self._regions

    def in_view(self, frame: Frame) -> Sequence[str]:
        return self.names

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        size, device = np.tile([frame.observation.width, frame.observation.height], 2), frame.network.device

        def place(region: Region, count: int) -> Place:
            mask = None if region.mask is None else coarse_mask(region.mask).to(device)
            return Place(np.array(region.box) / size, 1 / count, math.inf, mask, region)

        found = (self._regions[name_key(name)] for name in names)
        return [Detection(math.inf if some else -math.inf, [place(one, len(some)) for one in some]) for some in found]


class TrainedMasks(Detector):
    """The encoder's own masks. They are sharp, but know only the trained names, in frames like the training frames."""

    def __init__(self, texts: Mapping[str, Tensor], limits: Mapping[str, float], placing: Placing) -> None:
        """By name: its embedding, and the distance from the training frames up to which its mask is used."""
        self._texts, self.limits, self._placing = texts, limits, placing

    def takes(self, frame: Frame, name: str) -> bool:
        return name in self.limits and frame.overview.distance <= self.limits[name]

    def in_view(self, frame: Frame) -> Sequence[str]:
        return [name for name in self.limits if self.takes(frame, name)]

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        texts = torch.stack([self._texts[name] for name in names])[None]
        masks, evidence = frame.run.over(named_masks, frame.network.encoder, frame.maps, rows=(texts,))
        found = zip(finite(evidence[0]).tolist(), masks[0], finite(masks[0]), strict=True)
        return [
            Detection(level, list(map(_outlined, self._places(level, mask, cells)))) for level, mask, cells in found
        ]

    def _places(self, evidence: float, mask: Tensor, cells: np.ndarray) -> list[Place]:
        """The plain name means the whole mask. If that has several large pieces, each of those is an instance."""
        within = cells >= min(0, cells.max())
        labels, _ = ndimage.label(ndimage.binary_dilation(within, np.ones((3, 3))), np.ones((3, 3)))
        sizes = np.bincount(labels[within])
        large = [
            one for one in np.argsort(-sizes)[:MAX_INSTANCES] if sizes[one] >= self._placing.least_part * sizes.max()
        ]
        pieces = [labels == one for one in large if sizes[one]]
        boxes = [np.array(box_around(piece & within)) / MASK_SIZE for piece in pieces]
        if evidence < 0 or len(pieces) == 1:
            return [Place(boxes[0], 1.0, evidence if evidence >= 0 else None, mask)]
        masks = (mask.masked_fill(torch.from_numpy(~piece).to(mask.device), NO_MASK) for piece in pieces)
        return [
            Place(boxes[0], 1.0, None, mask),
            *(Place(a, 0.0, evidence, b) for a, b in zip(boxes, masks, strict=True)),
        ]


def _outlined(place: Place) -> Place:
    assert place.mask_logits is not None
    masks = place.mask_logits[None]
    return place._replace(outline=finite(within_boxes(masks, torch.from_numpy(place.box[None]).to(masks)))[0])


def named_masks(encoder: Encoder[Any, Any], maps: Any, texts: Tensor) -> tuple[Tensor, Tensor]:
    """For (1, K, D) embeddings: mask logits (1, K, G, G), and each name's evidence (1, K)."""
    masks = encoder.named_masks(maps, texts)
    return masks, encoder.seen_logits(masks)
