"""The head that tells the relations of two objects from their boxes and forms, and any outlines and depth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from phier.core.cause import Cause, Doubt
from phier.core.instance import Group
from phier.core.memo import once
from phier.nn.encoder import mask_weights, masked_mean
from phier.nn.head import PredicateHead
from phier.nn.network import Network
from phier.nn.shapes import Shapes
from phier.perception.boxes import share_within
from phier.perception.runner import finite
from phier.perception.scene import NOWHERE, Scene
from phier.predicates.calibration import Band
from phier.predicates.heads.head import Head, State
from phier.predicates.model_info import ModelInfo
from phier.predicates.relations import IN_FRONT, RESTING

PAIRS_AT_ONCE = 256  # depth's measures take a third of a megabyte for each


class ShapeHead(Head):
    def __init__(self, info: ModelInfo, network: Network) -> None:
        super().__init__(info)
        assert info.relations
        assert network.relations
        self.relations, self._network, self._layers = info.relations, network, network.relations.head
        self._priors = dict(zip(info.vocabulary.predicates, network.relations.priors.tolist(), strict=True))

    def placed(self, scene: Scene, states: Sequence[State]) -> list[float]:
        return self.pairs(scene, states)

    def pairs(self, scene: Scene, states: Sequence[State]) -> list[float]:
        """From the two objects alone. A fact loses as much as its rival is ahead of it."""

        def alone(new: list[State]) -> list[float]:
            return list((self._classified(scene, new) / self.relations.temperature).tolist())

        def compute(new: list[State]) -> Iterator[float]:
            placed = [all(one is not NOWHERE for one in state.objects) for state in new]
            found, rivals = list(compress(new, placed)), self.relations.rivals
            both = (
                State(name, one.objects)
                for one in found
                for name in (one.predicate, rivals.get(one.predicate, one.predicate))
            )
            logits = iter(once(scene.kept((self, "alone")), list(both), alone))
            rivalled = (own - max(rival - own, 0) for own, rival in zip(logits, logits, strict=True))
            return (
                next(rivalled) if own else self._priors[one.predicate] for one, own in zip(new, placed, strict=True)
            )

        return once(scene.kept((self, "pairs")), states, compute)

    def band(self, scene: Scene, state: State, places: Group) -> Band:
        return self.relations.band

    def doubt(self, scene: Scene, state: State, logit: float) -> Doubt | None:
        may_rest = state.predicate in RESTING and expit(logit) >= self.relations.band.false_below
        if may_rest and self._is_behind(scene, self.read(scene, [state])[0].places):
            upper, lower = state.objects
            remedy = "That needs depth, or another viewpoint"
            return Doubt(Cause.AMBIGUOUS, f"the {upper} may stand behind the {lower}. {remedy}")
        return None

    def _is_behind(self, scene: Scene, pair: Group) -> bool:
        """Whether the first may be, for all that colour shows.

        A wide thing that shows on both sides of an upright one has the same box behind it as on it.
        """
        if IN_FRONT not in self.relations.predicates or NOWHERE in pair:
            return False
        if share_within(*map(scene.box, pair)) > scene.finding.placing.nested:  # it would be hidden there
            return False
        figures = list(map(scene.figure, pair))
        upper, lower = scene.shaping.shapes(figures)
        if upper.points.any() and lower.points.any():
            return False
        is_box = figures[0].given_mask is None if figures[0].place.region else not upper.outline.any()
        (own, _), (width, height) = (np.subtract(one.box[2:], one.box[:2]) for one in pair)
        if is_box and height > width and own > (1 + self.relations.overhang) * width:
            return True
        return bool(expit(self.pairs(scene, [State(IN_FRONT, pair[::-1])])[0]) > self.relations.behind)

    @torch.no_grad()
    def descriptions(self, scene: Scene, groups: Sequence[Group]) -> list[Tensor]:
        """One object is described as a pair with itself."""

        def compute(new: list[Group]) -> Iterator[Tensor]:
            for start in range(0, len(new), PAIRS_AT_ONCE):
                yield from self._describe(scene, [(one[0], one[-1]) for one in new[start : start + PAIRS_AT_ONCE]])

        return once(scene.kept((self, "descriptions")), groups, compute)

    @torch.no_grad()
    def appearance(self, scene: Scene, objects: Group) -> np.ndarray:
        masks = torch.stack([scene.figure(one).mask_logits for one in objects])[None].sigmoid()
        return finite(masked_mean(mask_weights(masks), scene.frame.semantic.permute(2, 0, 1)[None]).flatten())

    def layers(self, network: Network) -> PredicateHead:
        return self._layers

    def _describe(self, scene: Scene, pairs: Sequence[Group]) -> Tensor:
        frame, rows = (
            scene.frame,
            {one: row for row, one in enumerate(dict.fromkeys(one for two in pairs for one in two))},
        )
        boxes, outlines, points = map(np.array, zip(*scene.shaping.shapes(list(map(scene.figure, rows))), strict=True))
        forms = np.array([self.relations.forms.of(one.name) for one in rows])
        aspects = np.full(len(rows), frame.observation.width / frame.observation.height, np.float32)
        columns = [boxes, aspects, forms, outlines, points][: 5 if points.any() else 4 if outlines.any() else 3]
        which = torch.tensor([[rows[one] for one in pair] for pair in pairs])
        tensors = tuple(torch.from_numpy(column)[which][None].to(self._network.device) for column in columns)
        return frame.run.over(_describe_pairs, self._network, rows=tensors)[0]


def _describe_pairs(network: Network, *columns: Tensor) -> Tensor:
    """(1, N, SCENE_WIDTH), from the fields of `Shapes`, each (1, N, 2, ...)."""
    assert network.relations
    scenes: Tensor = network.relations.encoder(*(Shapes(*(one[0, :, side] for one in columns)) for side in (0, 1)))
    return scenes[None]
