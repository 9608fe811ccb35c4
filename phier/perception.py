"""What the frozen network makes of one frame, before any rule about what counts as an answer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_expit

from phier.backbones.base import Features
from phier.finding.base import ClosedFinder, Finder, finite
from phier.finding.open import OpenFinder
from phier.images import Box
from phier.lexicon import Lexicon
from phier.model_folder import ModelInfo
from phier.nn.encoder import NO_ARGUMENT, Questions
from phier.nn.network import Network

NEGLIGIBLE = 0.02  # of the likeliest choice of places, below which a choice is not scored
SAME_OBJECT = 0.05  # the odds that two names mean one object
BOX_SPREADS = 1.9  # from the middle of a mask to its edge: 1.73 for a rectangle, 2 for a disc
CHUNK = 1024  # choices that are scored at once


class State(NamedTuple):
    """A fact about a trained predicate, with its objects spelt as the vocabulary spells them."""

    predicate: int
    objects: tuple[str, ...]


class Perception:
    """Finds each object once, and scores each state at most once."""

    @torch.no_grad()
    def __init__(self, network: Network, info: ModelInfo, features: Features, lexicon: Lexicon | None) -> None:
        self._network, self._calibration, self._info = network, info.calibration, info
        self._logits: dict[State, float] = {}
        self._choices: dict[tuple[str, ...], tuple[list[tuple[int, ...]], np.ndarray]] = {}
        self.pooled = finite(features.pooled[0])  # (D,)
        self.picture = features.picture and cache(features.picture)
        self.grey = features.has_grey_frame()
        self.frame_distance = float(network.frame_distance(features.pooled))
        self.finder: Finder = (
            OpenFinder(network, info, lexicon, features, self.frame_distance)
            if lexicon
            else ClosedFinder(network, info.vocabulary, features)
        )

    def is_familiar(self, names: Sequence[str] = ()) -> bool:
        return self._calibration.is_familiar(self.frame_distance, names)

    def sees(self, name: str) -> bool:
        return self.finder.find([name])[0].seen

    def locate(self, name: str) -> Box | None:
        """In pixels; None if the object is not seen. The name may be spelt in any way."""
        (name,), vocabulary = self._info.vocabulary.spelt([name]), self._info.vocabulary
        findable = self._info.is_open or (name in vocabulary.objects and self.is_familiar())
        return self.box(name) if findable and self.sees(name) else None

    def mask(self, name: str) -> np.ndarray:
        """(G, G) in 0..1, of the likeliest place."""
        return finite(self.finder.objects.mask_logits[0, self._likeliest((name,))[0]].sigmoid())

    def colours(self, name: str) -> dict[str, float]:
        return self.finder.colours(self._likeliest((name,))[0])

    def box(self, name: str) -> Box:
        """In pixels, around the likeliest place, even of an object that is not seen."""
        height, width = self.picture().shape[:2] if self.picture else (1, 1)
        geometry = self.finder.find([name])[0].geometry
        corners = geometry[:2] + BOX_SPREADS * np.outer([-1, 1], geometry[2:4])
        x0, y0, x1, y1 = ((corners.clip(-1, 1) + 1) / 2 * [width, height]).ravel().tolist()
        return x0, y0, x1, y1

    @torch.no_grad()
    def logits(self, states: Sequence[State]) -> list[float]:
        """Calibrated. Where an object may be in several places, the probability is the mean over them."""
        if new := list(dict.fromkeys(state for state in states if state not in self._logits)):
            self.finder.find([name for state in new for name in state.objects])  # in one batch
            choices = [self._choose(state.objects) for state in new]
            rows = [(state.predicate, *one) for state, (places, _) in zip(new, choices, strict=True) for one in places]
            chunks = (self._questions(rows[start : start + CHUNK]) for start in range(0, len(rows), CHUNK))
            raw = finite(torch.cat([self._network.classify(self.finder.objects, chunk)[0] for chunk in chunks]))
            scores, log_weights = (
                raw.astype(float) / self._calibration.temperature,
                np.concatenate([one for _, one in choices]),
            )
            starts = np.cumsum([0, *(len(places) for places, _ in choices[:-1])])
            true, false = (np.logaddexp.reduceat(log_weights + log_expit(sign * scores), starts) for sign in (1, -1))
            self._logits.update(zip(new, (true - false).tolist(), strict=True))
        return [self._logits[state] for state in states]

    @torch.no_grad()
    def points(self, states: Sequence[State]) -> np.ndarray:
        """(N, 128), on the Poincare ball, for the objects' likeliest places."""
        questions = self._questions([(state.predicate, *self._likeliest(state.objects)) for state in states])
        return finite(self._network.classify(self.finder.objects, questions)[1])

    @torch.no_grad()
    def scene(self, objects: tuple[str, ...]) -> np.ndarray:
        """The encoder's description of these objects, which no predicate has shaped yet."""
        questions = self._questions([(0, *self._likeliest(objects))])
        return finite(self._network.encoder(self.finder.objects, questions)[0])

    def confuses(self, objects: tuple[str, ...]) -> bool:
        """Whether two names lead to one object, with no likelier way to tell them apart."""
        places, log_weights = self._choose(objects)
        return len(objects) == 2 and self.finder.coincide(*places[int(log_weights.argmax())])

    def _likeliest(self, objects: tuple[str, ...]) -> list[int]:
        return [sighting.places[0] for sighting in self.finder.find(objects)]

    def _choose(self, objects: tuple[str, ...]) -> tuple[list[tuple[int, ...]], np.ndarray]:
        """The likely ways to give each object a place, and their log weights."""
        if objects not in self._choices:
            sightings = self.finder.find(objects)
            places = list(product(*(one.places for one in sightings)))
            weights = np.array([math.prod(each) for each in product(*(one.weights for one in sightings))])
            for row in np.flatnonzero(weights > NEGLIGIBLE * SAME_OBJECT * weights.max()) if len(objects) == 2 else ():
                weights[row] *= SAME_OBJECT if self.finder.coincide(*places[row]) else 1
            kept = np.flatnonzero(weights >= NEGLIGIBLE * weights.max())
            self._choices[objects] = [places[row] for row in kept], np.log(weights[kept])
        return self._choices[objects]

    def _questions(self, rows: Sequence[tuple[int, ...]]) -> Questions:
        table = torch.tensor([(*row, NO_ARGUMENT)[:3] for row in rows], device=self._network.device)
        return Questions(torch.zeros_like(table[:, 0]), table[:, 1:], table[:, 0])
