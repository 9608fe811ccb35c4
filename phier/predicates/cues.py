"""Cues: the numbers that a lesson starts from. Models store them as text, so their names are part of the format.

OnTop(?a, table)                 the calibrated logit of a trained state; ?a and ?b are the fact's arguments
OnTop(red block|pink block, ?a)  its highest value over several objects
Lifted(?a) or OnTop(?a, table)   the highest of several such logits
#dx(?a, ?b)                      a measurement of the masks; over several objects, its lowest value
#metres apart(?a, ?b)            a measurement of their points; NaN without depth
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from phier.core.instance import Group, Instance
from phier.core.query import Term
from phier.perception.runner import finite
from phier.perception.scene import Scene
from phier.predicates.evidence import Evidence
from phier.predicates.heads.head import Head, State
from phier.predicates.metric_cues import METRIC, in_metres

_OPTIONS = re.compile(r"\|(?![+-])")  # a bar before a sign is within an id of AI2-THOR
VARIABLES = ("?a", "?b")
IMPOSSIBLE = -10.0  # the logit of a relation between an object and itself
OUT_OF_FRAME = 3.0  # a measurement to objects of which none is seen

# Of Objects.geometry: x, y, spread in x, spread in y, slant, log area. The diagonals serve a camera that is turned.
MEASURES: dict[str, Callable[..., float]] = {
    "#x": lambda a: a[0],
    "#y": lambda a: a[1],
    "#x+y": lambda a: a[0] + a[1],
    "#x-y": lambda a: a[0] - a[1],
    "#width": lambda a: a[2],
    "#height": lambda a: a[3],
    "#slant": lambda a: a[4],
    "#size": lambda a: a[5],
    "#dx": lambda a, b: a[0] - b[0],
    "#dy": lambda a, b: a[1] - b[1],
    "#dx+dy": lambda a, b: a[0] - b[0] + a[1] - b[1],
    "#dx-dy": lambda a, b: a[0] - b[0] - a[1] + b[1],
    "#dsize": lambda a, b: a[5] - b[5],
    "#|dx|": lambda a, b: abs(a[0] - b[0]),
    "#|dy|": lambda a, b: abs(a[1] - b[1]),
    "#distance": lambda a, b: np.hypot(a[0] - b[0], a[1] - b[1]),
}


def is_measurement(name: str) -> bool:
    return name in MEASURES or name in METRIC


@dataclass(frozen=True)
class Cue:
    name: str
    arguments: tuple[tuple[str, ...], ...]  # for each argument, a variable or the objects that may fill it

    def __str__(self) -> str:
        return f"{self.name}({', '.join('|'.join(options) for options in self.arguments)})"

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> Cue:
        name, arguments = text.removesuffix(")").split("(")
        return Cue(name, tuple(tuple(_OPTIONS.split(options)) for options in arguments.split(", ")))


def any_of(cues: Iterable[Cue]) -> str:
    return " or ".join(map(str, cues))


Terms = tuple[Term, ...]


@dataclass(frozen=True)
class BoundCues:
    """C cues, for one fact whose arguments are `terms`."""

    terms: Terms
    count: int
    facts: tuple[tuple[str, Terms], ...]  # of trained predicates
    owners: np.ndarray  # the cue of each of those
    measures: tuple[tuple[int, str, list[Terms]], ...]  # a cue, its measurement, and each choice of objects

    @staticmethod
    def of(cues: Sequence[str], terms: Terms) -> BoundCues:
        """An empty cue is left out, and keeps its column."""
        bound, facts, owners, measures = dict(zip(VARIABLES, terms, strict=False)), list[tuple[str, Terms]](), [], []
        for column, text in enumerate(cues):
            for cue in map(Cue.parse, text.split(") or ") if text else ()):
                fillings = product(*([bound.get(name) or Term(name) for name in options] for options in cue.arguments))
                distinct = [one for one in fillings if len(one) < 2 or not one[0].may_be(one[1])]
                if is_measurement(cue.name):
                    measures.append((column, cue.name, distinct))
                else:
                    facts += [(cue.name, filling) for filling in distinct]
                    owners += [column] * len(distinct)
        return BoundCues(terms, len(cues), tuple(facts), np.array(owners, int), tuple(measures))

    def states(self, scene: Scene, objects: Group) -> list[State]:
        meant = self._meaning(scene, objects)
        return [State(predicate, tuple(map(meant, terms))) for predicate, terms in self.facts]

    def values(self, head: Head, scene: Scene, objects: Group) -> np.ndarray:
        """(C,)"""
        values, meant = np.full(self.count, IMPOSSIBLE, np.float32), self._meaning(scene, objects)
        np.maximum.at(values, self.owners, [one.logit for one in head.read(scene, self.states(scene, objects))])
        for column, measure, choices in self.measures:
            groups = (tuple(map(meant, terms)) for terms in choices)
            visible = (group for group in groups if all(one.seen or one in objects for one in group))
            if measure in METRIC:
                each = [in_metres(measure, scene, group) for group in visible]
            else:
                each = [MEASURES[measure](*(scene.figure(one).geometry for one in group)) for group in visible]
            values[column] = np.fmin.reduce(each) if each else OUT_OF_FRAME
        return values

    def evidence(self, head: Head, scene: Scene, objects: Group) -> Evidence:
        places = tuple(one.likeliest for one in objects)
        looks = head.appearance(scene, places), finite(head.descriptions(scene, [places])[0]), scene.frame.pooled
        return Evidence(self.values(head, scene, objects)[None], tuple(look[None] for look in looks))

    def _meaning(self, scene: Scene, objects: Group) -> Callable[[Term], Instance]:
        own = dict(zip(self.terms, objects, strict=True))
        return lambda term: own.get(term) or scene.meant(term)
