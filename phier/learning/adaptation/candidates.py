"""Which cues a lesson may start from, and how likely each is before any example is seen.

Ten examples hold ten bits, so these odds matter. The hierarchy sharpens them where it names the predicate;
where it does not, the examples alone must find its relatives.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from phier.core.query import name_words
from phier.learning.adaptation.scopes import UNTAUGHT, Named, Scoping
from phier.predicates.bind import Binder
from phier.predicates.cues import VARIABLES, Cue
from phier.predicates.states import Wording
from phier.predicates.vocabulary import Signature

FAMILY_ODDS = 0.45  # of all the trained states together, and of all the measurements
ONE_OBJECT = {
    "#x": 3.0,
    "#y": 3.0,
    "#size": 1.5,
    "#x+y": 0.5,
    "#x-y": 0.5,
    "#width": 0.5,
    "#height": 0.5,
    "#slant": 0.5,
}
TWO_OBJECTS = {
    "#dx": 3.0,
    "#dy": 2.0,
    "#distance": 3.0,
    "#dsize": 1.0,
    "#|dx|": 0.7,
    "#|dy|": 0.7,
    "#dx+dy": 0.5,
    "#dx-dy": 0.5,
}
# With depth. They weigh more, since a lesson in metres holds at any distance from the camera.
ONE_SOLID = {"#metres away": 9.0, "#metres ahead": 4.0, "#metres right": 2.0, "#metres up": 3.0}
ONE_SOLID |= {"#metres long": 2.0, "#metres tall": 3.0}
TWO_SOLIDS = {"#metres apart": 12.0, "#metres between": 12.0, "#metres farther": 3.0, "#metres higher": 3.0}
TWO_SOLIDS |= {"#metres taller": 2.0}
IGNORES_AN_ARGUMENT = 0.3  # factor for each argument that a cue does not mention
LANDMARK = 0.03  # for a measurement from an argument to a named object
KIN = 6.0  # the most that nearness in the hierarchy adds to a factor of 1

Arguments = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Candidates:
    cues: tuple[str, ...]
    odds: np.ndarray  # (C,)
    own: int | None = None  # the cue that is the model's present guess at this very predicate
    own_sign: int = 1  # -1 if that cue is high when this predicate is false
    crop: bool = False  # whether the examples have the look of their objects' crop
    wording: Wording | None = None  # the words that it may start from

    def with_cues(self, cues: tuple[str, ...]) -> Candidates:
        """Exactly these. One that is not listed here gets middling odds."""
        odds, middling = (
            dict(zip(self.cues, self.odds, strict=True)),
            np.median(self.odds) if self.cues else UNTAUGHT / max(len(cues), 1),
        )
        own = None if self.own is None or self.cues[self.own] not in cues else cues.index(self.cues[self.own])
        return replace(self, cues=cues, odds=np.array([odds.get(cue, middling) for cue in cues]), own=own)


def list_candidates(
    scoping: Scoping,
    signature: Signature,
    landmarks: Sequence[str],
    metric: bool = False,
    wording: Wording | None = None,
) -> Candidates:
    """`landmarks` are the objects that the examples' labels name. `metric` adds the cues in metres.

    A state of one object, which has a `wording`, depends on looks alone, and not on where the object is.
    """
    alone, is_new = (
        len(signature.arguments) == 1,
        all(signature.key != one.key for one in scoping.vocabulary.signatures),
    )
    if wording and alone:
        return Candidates((), np.zeros(0), crop=True, wording=wording)
    crop = bool(wording or (scoping.info.states and alone and is_new))
    bound = dict(zip(VARIABLES, signature.arguments, strict=False))
    named = scoping.nameable(landmarks)
    states = {str(cue): odds for cue, odds in _states(scoping, signature.predicate, bound, named)}
    measures = {str(cue): odds for cue, odds in _measures(named, bound, metric)}
    own, own_sign = (None, 1) if wording else _present_guess(scoping.binder, signature)
    if own:
        states.setdefault(own, UNTAUGHT)
    odds = {
        cue: FAMILY_ODDS * weight / sum(family.values())
        for family in (states, measures)
        for cue, weight in family.items()
    }
    if crop and not wording:  # its name may say how it looks, as Rotten does
        wording = Wording(predicate=signature.predicate, words=name_words(signature.predicate), opposite_words="{a}")
    column = list(odds).index(own) if own else None
    return Candidates(tuple(odds), np.array(list(odds.values())), column, own_sign, crop, wording)


def _present_guess(binder: Binder, signature: Signature) -> tuple[str | None, int]:
    """The cue by which the trained head guesses at this signature with no example, and its sign."""
    names = tuple(slot[0] for slot in signature.arguments)
    route = binder.route(signature.predicate, names, taught=False)
    if route is None:
        return None, 1
    if not route.swapped and not route.opposite and (elsewhere := binder.alternatives(route, names)):
        return elsewhere, -1
    variables = route.arguments(VARIABLES[: len(names)])
    return str(Cue(route.signature.predicate, tuple((name,) for name in variables))), -1 if route.opposite else 1


def _mentions(arguments: Arguments, bound: dict[str, tuple[str, ...]]) -> float:
    return IGNORES_AN_ARGUMENT ** sum((variable,) not in arguments for variable in bound)


def _states(
    scoping: Scoping, predicate: str, bound: dict[str, tuple[str, ...]], named: Named
) -> Iterator[tuple[Cue, float]]:
    info = scoping.info
    for trained in info.vocabulary.signatures:
        distance = info.hierarchy.distances([predicate, trained.predicate])[0, 1]
        kinship = 1 + KIN * float(np.nan_to_num(np.exp(-distance / 3)))
        fillers = [scoping.fillers(slot, bound, named) for slot in trained.arguments]
        for arguments in product(*fillers):
            variables = [options for options in arguments if options[0] in bound]
            if len(set(variables)) < len(variables) or (not variables and len(arguments) > 1):
                continue
            if info.architecture.encoder == "pixel" and not len(variables) == len(arguments) == len(bound):
                continue  # any other set of objects would cost a pass of its ViT
            if fit := np.prod([filler[options] for filler, options in zip(fillers, arguments, strict=True)]):
                yield Cue(trained.predicate, arguments), kinship * float(fit) * _mentions(arguments, bound)


def _measures(named: Named, bound: dict[str, tuple[str, ...]], metric: bool) -> Iterator[tuple[Cue, float]]:
    one, two = (ONE_OBJECT | ONE_SOLID, TWO_OBJECTS | TWO_SOLIDS) if metric else (ONE_OBJECT, TWO_OBJECTS)
    for variable in bound:
        yield from ((Cue(name, ((variable,),)), odds * _mentions(((variable,),), bound)) for name, odds in one.items())
    if len(bound) == 2:
        yield from ((Cue(name, (("?a",), ("?b",))), odds) for name, odds in two.items())
        return
    for others, weight in named.items():
        if len(others) == 1 and others[0] in bound["?a"]:
            continue
        for name in ("#dx", "#dy", "#distance", *["#metres apart"] * metric):
            # Among several objects, the lowest dx in each order tells the rightmost and the leftmost.
            orders = [(("?a",), others), (others, ("?a",))][: 2 if len(others) > 1 and name in ("#dx", "#dy") else 1]
            peers = 3.0 if bound["?a"][0] in others else 1.0
            yield from ((Cue(name, order), LANDMARK * peers * weight * two[name]) for order in orders)
