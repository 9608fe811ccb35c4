"""Scorers that read cues: a predicate that `adapt` taught, and a guess by elimination."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial

from scipy.special import logit

from phier.core.instance import Group
from phier.perception.scene import Scene
from phier.predicates.calibration import Band
from phier.predicates.cues import BoundCues
from phier.predicates.heads.head import Head
from phier.predicates.rules import Readout
from phier.predicates.score import Score, Scorer
from phier.predicates.states import Words

KEPT_GROUPS = 4096  # for which a scorer remembers its bound cues


class _CueScorer(Scorer):
    def __init__(self, head: Head, cues: Sequence[str]) -> None:
        self._head, self._bind = head, lru_cache(KEPT_GROUPS)(partial(BoundCues.of, cues))

    def _bound(self, scene: Scene, groups: Sequence[Group]) -> list[tuple[BoundCues, Group]]:
        """All that they ask of the head is computed now, in one batch."""
        bound = [(self._bind(tuple(one.term for one in objects)), objects) for objects in groups]
        self._head.read(scene, [state for cues, objects in bound for state in cues.states(scene, objects)])
        return bound


class RuleScorer(_CueScorer):
    def __init__(self, head: Head, words: Words, readout: Readout) -> None:
        super().__init__(head, readout.used_cues)
        self._words, self._readout = words, readout

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        readout, scores = self._readout, []
        self._head.descriptions(scene, [tuple(one.likeliest for one in objects) for objects in groups])
        for cues, objects in self._bound(scene, groups):
            crop = partial(self._words.crop_look, scene, objects, readout.info.wording)
            chance, doubt = readout.judge(readout.with_crop(cues.evidence(self._head, scene, objects), crop))
            scores.append(Score(float(logit(chance)), readout.info.band, doubt))
        return scores


class EliminationScorer(_CueScorer):
    """A guess that a fact holds if its first object is nowhere else. Its one cue says that it is."""

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        bound = self._bound(scene, groups)
        return [Score(-float(cues.values(self._head, scene, objects)[0]), Band()) for cues, objects in bound]
