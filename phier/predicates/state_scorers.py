"""Scorers of states, and of the facts that a state refutes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from phier.core.answer import Truth
from phier.core.instance import Group
from phier.perception.boxes import are_apart
from phier.perception.scene import Scene
from phier.predicates.heads.head import State
from phier.predicates.score import Score, Scorer
from phier.predicates.states import Sureness, Wording, Words


@dataclass(frozen=True)
class WordScorer(Scorer):
    """A state by its words."""

    words: Words
    wording: Wording
    sureness: Sureness

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        return [Score(self._logit(scene, objects), self.sureness.band) for objects in groups]

    def _logit(self, scene: Scene, objects: Group) -> float:
        states = self.words.states
        if len(objects) == 2 and are_apart(scene.box(objects[0]), scene.box(objects[1]), states.apart):
            return states.apart_logit
        return self.sureness.slope * self.words.lead(scene, objects, self.wording)


@dataclass(frozen=True)
class RefutedScorer(Scorer):
    """OnTop(a, b), unless Lifted(a) is TRUE, or Holding(x, a) for any x in view."""

    scorer: Scorer
    refuters: Callable[[Scene, Group], Iterator[tuple[Scorer, Group]]]  # the facts that would refute one of these

    def states(self, groups: Sequence[Group]) -> list[State]:
        return self.scorer.states(groups)

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        scores = self.scorer.score(scene, groups)
        asked: dict[Scorer, list[tuple[int, Group]]] = {}  # so that each refuter scores one batch
        for row in (row for row, score in enumerate(scores) if score.logit > 0):
            for refuter, group in self.refuters(scene, groups[row]):
                asked.setdefault(refuter, []).append((row, group))
        against: dict[int, list[float]] = {}
        for refuter, facts in asked.items():
            for (row, _), found in zip(facts, refuter.score(scene, [group for _, group in facts]), strict=True):
                against.setdefault(row, []).extend([found.logit] * (found.truth is Truth.TRUE))
        return [one._replace(logit=-max(against[row])) if against.get(row) else one for row, one in enumerate(scores)]
