"""What rests on what, among all the things in view: the head of `household`.

Two boxes do not tell a cake on the table from one on a plate on the table. So a fact of resting is no likelier than
that nothing else carries or holds its object, and Clear and Lifted follow from the same pairs.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from phier.core.cause import Cause, Doubt
from phier.core.instance import Group, Instance
from phier.nn.network import Network
from phier.perception.boxes import are_apart
from phier.perception.scene import NOWHERE, Scene
from phier.predicates.calibration import Band
from phier.predicates.heads.head import State, once
from phier.predicates.heads.shapes import ShapeHead
from phier.predicates.model_info import ModelInfo
from phier.predicates.relations import CLEAR, HOLDER, INSIDE, LIFTED, ON_TOP, RESTING, TOUCHING

SUREST = 1e-4  # how near to 0 and 1 a chance may come


class SupportHead(ShapeHead):
    def __init__(self, info: ModelInfo, network: Network) -> None:
        super().__init__(info, network)
        assert self.relations.support
        self._support = self.relations.support

    def placed(self, scene: Scene, states: Sequence[State]) -> list[float]:
        def compute(new: list[State]) -> list[float]:
            pairs = [state for state in new if len(state.objects) == 2]
            logits = dict(zip(pairs, self.pairs(scene, pairs), strict=True))
            return [self._among_things(scene, state, logits.get(state, 0.0)) for state in new]

        return once(scene.kept((self, "placed")), states, compute)

    def band(self, scene: Scene, state: State, places: Group) -> Band:
        return self.relations.band if len(state.objects) == 2 else self._support.band

    def doubt(self, scene: Scene, state: State, logit: float) -> Doubt | None:
        if len(state.objects) == 2:
            return None
        (thing,) = state.objects
        if scene.has_changed(thing):
            return Doubt(Cause.UNSURE, f"something has moved at the {thing} since the last search")
        if state.predicate == CLEAR and logit > 0:
            (left, top, right, _), edge = scene.box(thing), self._support.edge
            if min(left, top, 1 - right) < edge:
                return Doubt(Cause.UNSURE, f"the top of the {thing} is not all in the picture. Aim the camera at it")
            if thing.box[2] - thing.box[0] < self._support.least_width:
                return Doubt(Cause.UNSURE, f"the {thing} is too small in the picture to show what is on it")
        return None

    def _among_things(self, scene: Scene, state: State, alone: float) -> float:
        """`alone` is a pair's own logit."""
        first, *other = state.objects
        if other:
            is_resting = state.predicate in RESTING and alone > 0 and NOWHERE not in state.objects
            return min(alone, -_logit(self._carried_by_another(scene, first, *other))) if is_resting else alone
        if first is NOWHERE:
            return self._priors[state.predicate]
        return _logit(self._held(scene, first) if state.predicate == LIFTED else self._bare(scene, first))

    def _bare(self, scene: Scene, below: Instance) -> float:
        """The chance that nothing rests on it. Found things overlap, and their mistakes would add up undiscounted."""
        things = self._beside(scene, below)
        chances = np.array([one.score for one in things])
        resting = self._logits(scene, ON_TOP, [(one, below) for one in things])
        return float((1 - chances * expit(resting - self._support.discount * (chances < 1))).prod())

    def _held(self, scene: Scene, held: Instance) -> float:
        holders = [one for one in self._beside(scene, held) if self.relations.forms.name_of(one.name) == HOLDER]
        touching = expit(self._logits(scene, TOUCHING, [(one, held) for one in holders]))
        return float(max(touching * [one.score for one in holders], default=0))

    def _carried_by_another(self, scene: Scene, first: Instance, second: Instance) -> float:
        """The chance that it is held, or is on or in a thing that lies on the second sooner than under it."""
        things = [one for one in self._beside(scene, first) if not scene.are_one(one, second)]
        things = [one for one in things if one.score >= self._support.least_chance]
        on, within = (self._logits(scene, name, [(first, one) for one in things]) for name in (ON_TOP, INSIDE))
        above = self._logits(scene, ON_TOP, [(one, second) for one in things])
        below = self._logits(scene, ON_TOP, [(second, one) for one in things])
        carrying = expit(np.maximum(on, within)) * expit(above - below) * [one.score for one in things]
        return max(self._held(scene, first), *carrying, 0.0)

    def _beside(self, scene: Scene, instance: Instance) -> list[Instance]:
        """The other things that are near enough to touch it."""
        box, reach = scene.box(instance), self._support.reach
        if instance not in (kept := scene.kept((self, "beside"))):
            near = (one for one in scene.things() if not are_apart(scene.box(one), box, reach))
            kept[instance] = [one for one in near if not scene.are_one(one, instance)]
        return list(kept[instance])

    def _logits(self, scene: Scene, predicate: str, pairs: Sequence[Group]) -> np.ndarray:
        return np.array(self.pairs(scene, [State(predicate, pair) for pair in pairs]))


def _logit(chance: float) -> float:
    return float(logit(np.clip(chance, SUREST, 1 - SUREST)))
