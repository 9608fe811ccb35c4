"""The two heads of a stored format 2 model, whose lessons were measured with them. No new model has both."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from phier.core.instance import Group
from phier.core.names import kind_of
from phier.nn.network import PictureNetwork
from phier.perception.scene import Scene
from phier.predicates.calibration import Band
from phier.predicates.heads.head import State
from phier.predicates.heads.pictures import PictureHead
from phier.predicates.heads.shapes import ShapeHead
from phier.predicates.model_info import ModelInfo


class TwoHeads(PictureHead):
    def __init__(self, info: ModelInfo, network: PictureNetwork) -> None:
        super().__init__(info, network)
        assert info.two_heads
        self._shapes, self._shares = ShapeHead(info, network), info.two_heads

    def placed(self, scene: Scene, states: Sequence[State]) -> list[float]:
        shares = np.array([self._picture_share(scene, state) for state in states])
        logits = np.zeros(len(states))
        for placed, weights in ((super().placed, shares), (self._shapes.placed, 1 - shares)):
            if len(rows := np.flatnonzero(weights)):
                logits[rows] += weights[rows] * placed(scene, [states[row] for row in rows.tolist()])
        return list(logits.tolist())

    def band(self, scene: Scene, state: State, places: Group) -> Band:
        if not self._picture_share(scene, State(state.predicate, places)):
            return self._shapes.relations.band
        is_trained = all(one.name in self.info.vocabulary.objects for one in state.objects)
        return super().band(scene, state, places) if is_trained else self.info.judging.band

    def knows_looks(self, scene: Scene, name: str) -> bool:
        return kind_of(name) in self._shares.kind_shares or super().knows_looks(scene, name)

    def _picture_share(self, scene: Scene, state: State) -> float:
        if len(state.objects) < 2 or state.predicate not in self._shapes.relations.predicates:
            return 1.0
        if state.predicate in self._shares.new or scene.shaping.axes is not None:
            return 0.0
        if self.is_familiar(scene, (one.name for one in state.objects)):
            return self._shares.familiar_share
        return self._shares.kind_shares.get(kind_of(state.objects[0].name), 0.0)
