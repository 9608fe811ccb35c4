"""From a predicate and its objects to a score. PHIER's head, lessons and LPR are each one way."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scipy.special import expit, logit

from phier.core.answer import Truth
from phier.core.cause import Cause, Doubt
from phier.core.errors import RequestError
from phier.core.instance import Group, Instance
from phier.perception.scene import Scene
from phier.predicates.calibration import Band
from phier.predicates.heads.head import Head, State

LEAST_SURE = 0.55  # what is left of a best guess whose box is more likely wrong than right

# LPR: the chance that an object has an attribute, and whether that had rivals.
AttributeChance = Callable[[Scene, Instance, str], tuple[float, bool]]


class Score(NamedTuple):
    logit: float  # calibrated; NaN if there is not even a guess
    band: Band
    doubt: Doubt | None = None
    places: Group = ()  # that it was read from, if not each object's likeliest

    @property
    def truth(self) -> Truth:
        """By this score alone."""
        return Truth.UNKNOWN if self.doubt else self.band.truth(float(expit(self.logit)))


def no_surer_than(box: float, chances: Iterable[float]) -> tuple[float, ...]:
    """Draw chances towards a half, so that a certain one becomes this box's. Each stays on its side."""
    return tuple(0.5 + (one - 0.5) * (2 * max(box, LEAST_SURE) - 1) for one in chances)


class Scorer(Protocol):
    """For one predicate."""

    needs_sight: bool = True  # whether an object that is not seen leaves the fact UNKNOWN

    def states(self, groups: Sequence[Group]) -> list[State]:
        """What `score` will ask of the head, so that all scorers can share one batch."""
        return []

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]: ...


class HeadScorer(Scorer):
    def __init__(self, head: Head, predicate: str) -> None:
        self._head, self._predicate, hierarchy = head, predicate, head.info.hierarchy
        # Of any two objects that are not level, such a predicate holds in exactly one order. OnLeft asks for more.
        orders = hierarchy.is_handed(predicate) and not hierarchy.ancestors(predicate)
        self._both_ways = orders and head.info.judging.answers_unfamiliar_frames

    def states(self, groups: Sequence[Group]) -> list[State]:
        backwards = [one[::-1] for one in groups if self._both_ways and len(one) == 2]
        return [State(self._predicate, objects) for objects in (*groups, *backwards)]

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        head, states = self._head, self.states(groups)
        readings, scores = head.read(scene, states), []
        for row, (state, (level, places)) in enumerate(zip(states[: len(groups)], readings, strict=False)):
            if len(states) > len(groups) and not head.is_familiar(scene, (one.name for one in state.objects)):
                # Boxes are too rough to show that two things are level, so the chance of neither order is shared out.
                level = float(logit((1 + expit(level) - expit(readings[len(groups) + row].logit)) / 2))
                scores.append(Score(level, head.info.judging.band, None, places))
            else:
                scores.append(Score(level, head.band(scene, state, places), head.doubt(scene, state, level), places))
        return scores


@dataclass(frozen=True)
class AttributeScorer(Scorer):
    """HasAttribute, by LPR."""

    chance: AttributeChance
    attribute: str
    band: Band

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        return [self._score(scene, instance) for (instance,) in groups]

    def _score(self, scene: Scene, instance: Instance) -> Score:
        try:
            chance, rivalled = self.chance(scene, instance, self.attribute)
        except RequestError as error:
            return Score(math.nan, self.band, Doubt(Cause.UNKNOWN_PREDICATE, str(error)))
        alone = Doubt(Cause.UNKNOWN_COMBINATION, f"no attribute is known to exclude {self.attribute}")
        return Score(float(logit(chance)), self.band, None if rivalled else alone)


@dataclass(frozen=True)
class VisibleScorer(Scorer):
    """UNKNOWN unless the name is likely in view, or surely is not."""

    needs_sight = False

    def score(self, scene: Scene, groups: Sequence[Group]) -> list[Score]:
        band = Band(false_below=scene.finding.absent_below, true_above=scene.finding.present_above)
        return [Score(float(logit(scene.presence(instance))), band) for (instance,) in groups]
