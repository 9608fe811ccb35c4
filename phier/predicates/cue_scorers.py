"""Scorers that read cues: a predicate that `adapt` taught, and a guess by elimination."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial

from scipy.special import logit

from phier.core.instance import Group
from phier.perception.scene import Scene
from phier.predicates.calibration import Band
from phier.predicates.cues import BoundCues
from phier.predicates.evidence import Evidence
from phier.predicates.heads.head import Head
from phier.predicates.lesson import spaces_of
from phier.predicates.readout import Readout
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


class TaughtScorer(_CueScorer):
    def __init__(self, head: Head, words: Words, readout: Readout) -> None:
        super().__init__(head, readout.used_cues)
        self._words, self._readout = words, readout

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        head, readout, rows = self._head, self._readout, []
        head.descriptions(scene, [tuple(one.likeliest for one in objects) for objects in groups])
        for cues, objects in self._bound(scene, groups):
            crop = partial(self._words.crop_look, scene, objects, readout.info.wording)
            rows.append(readout.with_crop(cues.evidence(head, scene, objects), crop))
        evidence = Evidence.join(rows)
        chances = readout.probability(evidence, spaces_of(head, scene.frame.network, readout.info.cues)).tolist()
        return [
            Score(float(logit(chance)), readout.info.band, readout.doubt(chance, cues))
            for chance, cues in zip(chances, evidence.cues, strict=True)
        ]


class EliminationScorer(_CueScorer):
    """A guess that a fact holds if its first object is nowhere else. Its one cue says that it is."""

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        bound = self._bound(scene, groups)
        return [Score(-float(cues.values(self._head, scene, objects)[0]), Band()) for cues, objects in bound]
