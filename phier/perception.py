"""What the frozen network makes of one frame, before any rule about what counts as an answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phier.backbones.base import Features
from phier.errors import ModelError
from phier.nn.encoder import NO_ARGUMENT, Questions
from phier.nn.network import Network


class State(NamedTuple):
    """A fact about a trained predicate, as indices into the vocabulary."""

    predicate: int
    objects: tuple[int, ...]


class Perception:
    """Grounds every object once, and scores each state at most once."""

    @torch.no_grad()
    def __init__(self, network: Network, features: Features) -> None:
        self._network, self._device = network, features.pooled.device
        self._logits: dict[State, float] = {}
        self.objects = network.ground(features, torch.arange(len(network.object_texts), device=self._device)[None])
        self.seen = _finite(self.objects.seen_logits[0]) >= 0  # (K,)
        self.geometry = _finite(self.objects.geometry[0])  # (K, 6)
        self.appearance = _finite(self.objects.appearance[0])  # (K, A)
        self.pooled = _finite(features.pooled[0])  # (D,)
        self.grey = features.has_grey_frame()
        self.frame_distance = float(network.frame_distance(features.pooled))

    @torch.no_grad()
    def logits(self, states: Sequence[State]) -> list[float]:
        """Uncalibrated."""
        if new := list(dict.fromkeys(state for state in states if state not in self._logits)):
            scores = _finite(self._network.classify(self.objects, self._questions(new))[0])
            self._logits.update(zip(new, scores.tolist(), strict=True))
        return [self._logits[state] for state in states]

    @torch.no_grad()
    def points(self, states: Sequence[State]) -> np.ndarray:
        """(N, 128), on the Poincare ball."""
        return _finite(self._network.classify(self.objects, self._questions(states))[1])

    @torch.no_grad()
    def scene(self, objects: tuple[int, ...]) -> np.ndarray:
        """The encoder's description of these objects, which no predicate has shaped yet."""
        return _finite(self._network.encoder(self.objects, self._questions([State(0, objects)]))[0])

    def _questions(self, states: Sequence[State]) -> Questions:
        rows = [[state.predicate, *state.objects, NO_ARGUMENT][:3] for state in states]
        table = torch.tensor(rows, device=self._device)
        return Questions(torch.zeros_like(table[:, 0]), table[:, 1:], table[:, 0])


def _finite(values: Tensor) -> np.ndarray:
    if not values.isfinite().all():
        raise ModelError("the model gave a score that is not a number. Its weights or the device are faulty")
    return values.float().cpu().numpy()
