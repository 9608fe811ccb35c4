"""What every head does: it scores trained predicates, over all the places in which their objects may be."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phier.core.cause import Doubt
from phier.core.instance import Group
from phier.core.memo import once
from phier.nn.head import PredicateHead
from phier.nn.network import Network
from phier.perception.runner import finite
from phier.perception.scene import NOWHERE, Scene
from phier.predicates.calibration import Band
from phier.predicates.model_info import ModelInfo

CHUNK = 1024  # facts that are scored at once


class State(NamedTuple):
    """A fact about a trained predicate."""

    predicate: str
    objects: Group


class Reading(NamedTuple):
    logit: float  # calibrated
    places: Group  # the choice that did most for the best guess


class Choices(NamedTuple):
    """The ways to put a fact's objects in their places."""

    groups: list[Group]
    weights: list[float]
    confused: bool  # the likeliest puts two objects in one place

    @staticmethod
    def of(scene: Scene, objects: Group) -> Choices:
        if (choices := (kept := scene.kept(Choices)).get(objects)) is None:
            placing, ways = scene.finding.placing, []
            for way in product(*(one.places or ((one, 1.0),) for one in objects)):
                places, chances = zip(*way, strict=True)
                same = len(places) == 2 and _coincide(scene, places)  # two names are unlikely to share a place
                ways.append((math.prod(chances) * (placing.same_object if same else 1), places, same))
            best, _, confused = max(ways, key=lambda way: way[0])
            ways = [way for way in ways if way[0] >= placing.negligible * best]
            choices = kept[objects] = Choices([way[1] for way in ways], [way[0] for way in ways], confused)
        return choices

    def reading(self, logits: Sequence[float]) -> Reading:
        """The mean probability over the choices, from each one's logit."""
        if len(logits) == 1:
            return Reading(logits[0], self.groups[0])
        true, false = (
            [weight / (1 + math.exp(min(-sign * one, 700))) for weight, one in zip(self.weights, logits, strict=True)]
            for sign in (1, -1)
        )
        support = zip(true if sum(true) > sum(false) else false, self.groups, strict=True)
        places = max(support, key=lambda way: (NOWHERE not in way[1], way[0]))[1]
        return Reading(math.log(sum(true)) - math.log(sum(false)), places)


def _coincide(scene: Scene, pair: Group) -> bool:
    if pair[0] is NOWHERE or pair[1] is NOWHERE:
        return False
    a, b = scene.figure(pair[0]).geometry.tolist(), scene.figure(pair[1]).geometry.tolist()
    share = scene.finding.placing.coincident
    across, down = share * (a[2] + b[2]) / 2, share * (a[3] + b[3]) / 2
    return bool(max(abs(a[0] - b[0]), abs(a[2] - b[2])) < across and max(abs(a[1] - b[1]), abs(a[3] - b[3])) < down)


class Head(ABC):
    """A scene keeps its results, so that each fact is scored at most once."""

    def __init__(self, info: ModelInfo) -> None:
        self.info, self._indices = info, {name: index for index, name in enumerate(info.vocabulary.predicates)}

    @torch.no_grad()
    def read(self, scene: Scene, states: Sequence[State]) -> list[Reading]:
        def compute(new: list[State]) -> list[Reading]:
            choices = [Choices.of(scene, state.objects) for state in new]
            placed = [State(one.predicate, way) for one, own in zip(new, choices, strict=True) for way in own.groups]
            logits = iter(self.placed(scene, placed))
            return [one.reading([next(logits) for _ in one.groups]) for one in choices]

        return once(scene.kept((self, "readings")), states, compute)

    @abstractmethod
    def placed(self, scene: Scene, states: Sequence[State]) -> list[float]:
        """Calibrated logits, for objects that are each in one place or NOWHERE."""

    @abstractmethod
    def band(self, scene: Scene, state: State, places: Group) -> Band: ...

    def doubt(self, scene: Scene, state: State, logit: float) -> Doubt | None:
        """Why this score must not count as an answer."""
        return None

    @abstractmethod
    def descriptions(self, scene: Scene, groups: Sequence[Group]) -> list[Tensor]:
        """The paper's E_img(I, O), which no predicate has shaped yet, for objects that are each in one place."""

    @abstractmethod
    def appearance(self, scene: Scene, objects: Group) -> np.ndarray:
        """The backbone's features under their masks, end to end."""

    @abstractmethod
    def layers(self, network: Network) -> PredicateHead: ...

    def is_familiar(self, scene: Scene, names: Iterable[str] = ()) -> bool:
        """Whether it was trained on frames like this one, and on these objects in such frames."""
        return False

    def knows_looks(self, scene: Scene, name: str) -> bool:
        """Whether its facts about this one object hold in this frame."""
        return True

    @torch.no_grad()
    def points(self, scene: Scene, states: Sequence[State]) -> np.ndarray:
        """(N, 128), on the Poincare ball, for the objects' likeliest places."""
        described = self.descriptions(scene, [tuple(one.likeliest for one in state.objects) for state in states])
        network = scene.frame.network
        predicates = torch.tensor([self._indices[state.predicate] for state in states], device=network.device)
        return finite(self.layers(network)(torch.stack(described), network.predicate_texts, predicates)[1])

    def _classified(self, scene: Scene, states: Sequence[State]) -> np.ndarray:
        """Uncalibrated logits."""
        network, parts = scene.frame.network, []
        for chunk in (states[start : start + CHUNK] for start in range(0, len(states), CHUNK)):
            described = torch.stack(self.descriptions(scene, [state.objects for state in chunk]))
            predicates = torch.tensor([self._indices[state.predicate] for state in chunk], device=network.device)
            rows = described[None], predicates[None]
            parts.append(scene.frame.run.over(_classify, self.layers(network), network, rows=rows)[0])
        return finite(torch.cat(parts))


def _classify(layers: PredicateHead, network: Network, described: Tensor, predicates: Tensor) -> Tensor:
    logits: Tensor = layers(described[0], network.predicate_texts, predicates[0])[0]
    return logits[None]
