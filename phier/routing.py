"""Decide what answers a fact: the trained head, a taught readout, or another predicate by way of the hierarchy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from phier.model_folder import ModelInfo
from phier.query import name_key
from phier.readout.cues import Cue, any_of
from phier.readout.rules import Readout
from phier.vocabulary import ANYTHING, Signature, nearest_names


@dataclass(frozen=True)
class Route:
    signature: Signature
    readout: Readout | None = None  # None for the trained head
    swapped: bool = False  # the fact asked is this one's converse
    opposite: bool = False  # the fact asked is this one's opposite
    general: bool = False  # it holds for any objects, as an open model's head does

    def arguments(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return names[::-1] if self.swapped else names

    def covers(self, names: tuple[str, ...]) -> bool:
        return self.general or self.signature.covers(self.arguments(names))


class Router:
    def __init__(self, info: ModelInfo, readouts: Sequence[Readout]) -> None:
        self._hierarchy, self._vocabulary = info.hierarchy, info.vocabulary
        self._eliminates = not info.is_open and info.architecture.encoder != "pixel"  # which pays a pass for each pair
        # Of any two objects that are not level, such a predicate holds in exactly one order. OnLeft asks for more.
        self.orderings = {
            name
            for name in info.vocabulary.predicates
            if info.hierarchy.is_handed(name) and not info.hierarchy.ancestors(name)
        }
        self._direct: dict[tuple[str, int], list[Route]] = {}
        trained = [Route(signature, general=info.is_open) for signature in info.vocabulary.signatures]
        taught = [Route(readout.info.signature, readout) for readout in readouts]
        taught.sort(key=lambda route: sum(ANYTHING in slot for slot in route.signature.arguments))
        for route in (*taught, *trained) if info.is_open else (*trained, *taught):
            self._direct.setdefault(route.signature.key, []).append(route)

    def route(self, predicate: str, names: tuple[str, ...]) -> Route | None:
        """The first route that was taught with these objects; failing that the first at all, for a best guess."""
        routes = list(self.routes(predicate, len(names)))
        return next((route for route in routes if route.covers(names)), routes[0] if routes else None)

    def routes(self, predicate: str, arity: int) -> Iterator[Route]:
        yield from self._direct.get((name_key(predicate), arity), ())
        for other in self._hierarchy.linked(predicate, "converse") if arity == 2 else ():
            yield from (replace(route, swapped=True) for route in self._direct.get((name_key(other), arity), ()))
        for other in self._hierarchy.linked(predicate, "opposite"):
            yield from (replace(route, opposite=True) for route in self._direct.get((name_key(other), arity), ()))

    def alternatives(self, route: Route, names: tuple[str, ...]) -> str | None:
        """For a guess by elimination: a cue that holds when the first object is known to be somewhere else.

        The head's score says nothing about a second object unlike those it was trained with. Trained on
        Inside(block, drawer), it is at chance on Inside(block, slider); but a block that is not lifted, on the table
        or in the drawer probably is there. None if the head's own score is the better guess.
        """
        signature, roles = route.signature, self._vocabulary.roles
        if not self._eliminates or route.readout or len(names) < 2 or roles(names[1]) & roles(*signature.arguments[1]):
            return None
        rivals = set(map(name_key, self._hierarchy.linked(signature.predicate, "rivals")))
        others = [trained for trained in self._vocabulary.signatures if trained.key[0] in rivals]
        if not others:
            return None
        return any_of(Cue(one.predicate, (("?a",), *one.arguments[1:])) for one in (signature, *others))

    def why_no_route(self, predicate: str, arity: int) -> str:
        if counts := sorted(str(count) for key, count in self._direct if key == name_key(predicate)):
            return f"predicate not known: the number of arguments of {predicate} is {' or '.join(counts)}, not {arity}"
        known = [routes[0].signature.predicate for routes in self._direct.values()]
        return f"predicate not known: {predicate}. Nearest known: {nearest_names(predicate, known)}"
