"""Find any object by its name.

Trained masks are sharp, but know only their own objects in their own kind of frame. Everything else goes to the
detector, whose pass is paid only by a frame that needs it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from phier.backbones.base import Features
from phier.errors import ModelError
from phier.finding.base import Finder, Sighting, finite
from phier.finding.boxes import Candidates, gather_places
from phier.lexicon import Lexicon
from phier.model_folder import ModelInfo
from phier.names import COLOURS, split_colour
from phier.nn.encoder import MASK_SIZE, mask_weights, masked_mean
from phier.nn.network import Network
from phier.nn.open_encoder import OpenEncoder, OpenObjects
from phier.nn.open_grounding import NO_MASK

NOWHERE = 0  # the row of the empty mask
COINCIDENT = 0.35  # two masks are one object if their centres and spreads differ by less than this share of a spread


class OpenFinder(Finder):
    objects: OpenObjects

    @torch.no_grad()
    def __init__(
        self, network: Network, info: ModelInfo, lexicon: Lexicon, features: Features, distance: float
    ) -> None:
        if not isinstance(network.encoder, OpenEncoder) or features.detect is None:
            raise ModelError("a model with a detector needs the open encoder, and frames that it encoded itself")
        self._network, self._encoder, self._info, self._lexicon = network, network.encoder, info, lexicon
        self._detect, self._distance = features.detect, distance
        self._maps = self._encoder.grounder.frame_maps(features)
        self.backbone_width = info.architecture.backbone_width
        self._sightings: dict[str, Sighting] = {}
        self.objects = self._describe(torch.full((1, 1, MASK_SIZE, MASK_SIZE), NO_MASK, device=network.device))
        self._geometry = finite(self.objects.geometry[0])

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self._detect(), self._maps, self._network.ordinary_text)

    @torch.no_grad()
    def find(self, names: Sequence[str]) -> list[Sighting]:
        new = [name for name in dict.fromkeys(names) if name not in self._sightings]
        if trained := [name for name in new if self.has_trained_mask(name)]:
            self._find_trained(trained)
        if others := [name for name in new if name not in trained]:
            self._find_with_detector(others)
        return [self._sightings[name] for name in names]

    def has_trained_mask(self, name: str) -> bool:
        vocabulary = self._info.vocabulary
        familiar = self._info.calibration.is_familiar(self._distance, [name])
        return familiar and name in vocabulary.objects and name not in vocabulary.shown

    def colours(self, place: int) -> dict[str, float]:
        weights = mask_weights(self.objects.mask_logits[:, place : place + 1].sigmoid())
        return dict(zip(COLOURS, finite(masked_mean(weights, self._maps.colours.exp())[0, 0]).tolist(), strict=True))

    def coincide(self, first: int, second: int) -> bool:
        a, b = self._geometry[first, :4], self._geometry[second, :4]
        return NOWHERE not in (first, second) and bool(
            np.all(np.abs(a - b) < COINCIDENT * np.tile(a[2:] + b[2:], 2) / 2)
        )

    def texts(self, names: Sequence[str]) -> Tensor:
        """(K, D + C): the model's own embeddings of its objects, and the lexicon's of the rest."""
        known, stored = self._info.vocabulary.objects, self._network.search_texts
        unknown = [name for name in names if name not in known]
        fresh = dict(zip(unknown, self._lexicon.encode(unknown).to(stored.device), strict=True)) if unknown else {}
        return torch.stack([fresh[name] if name in fresh else stored[known.index(name)] for name in names])

    def _find_trained(self, names: list[str]) -> None:
        rows = [self._info.vocabulary.objects.index(name) for name in names]
        logits = self._encoder.grounder.named_masks(self._maps, self._network.object_texts[rows][None])
        evidence = finite(self._encoder.grounder.seen_logits(logits)[0])
        self._add(names, evidence, logits, [np.ones(1)] * len(names))

    def _find_with_detector(self, names: list[str]) -> None:
        device, leniency = self._network.device, self._info.calibration.leniency
        colours = torch.tensor([split_colour(name)[0] for name in names], device=device)
        scores = finite(self.candidates.scores(self.texts(names), colours))
        scores += np.array([leniency.get(name, 0.0) for name in names], np.float32)[:, None]
        boxes = finite(self.candidates.boxes)
        places, chances = zip(*(gather_places(boxes, row) for row in scores), strict=True)
        counts = torch.tensor([len(one) for one in places], device=device)
        logits = self._encoder.grounder.boxed_masks(
            self._maps,
            torch.from_numpy(np.concatenate(places)).to(device)[None],
            colours.repeat_interleave(counts)[None],
        )
        self._add(names, scores.max(1), logits, chances)

    def _add(self, names: list[str], evidence: np.ndarray, logits: Tensor, chances: Sequence[np.ndarray]) -> None:
        """`logits` holds each name's masks in turn, one for each of its `chances`."""
        row = len(self._geometry)
        self.objects = self.objects.extended(self._describe(logits))
        self._geometry, appearance = finite(self.objects.geometry[0]), finite(self.objects.appearance[0])
        for name, level, shares in zip(names, evidence.tolist(), chances, strict=True):
            places, weights = (*range(row, row + len(shares)), NOWHERE), (*shares.tolist(), max(1 - shares.sum(), 0))
            self._sightings[name] = Sighting(level, places, weights, self._geometry[row], appearance[row])
            row += len(shares)

    def _describe(self, logits: Tensor) -> OpenObjects:
        return self._encoder.describe(self._maps, logits, logits.new_zeros(logits.shape[:2]))
