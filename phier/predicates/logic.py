"""What one fact says of others about the same objects, by the predicate hierarchy."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from phier.core.query import name_key, parse_query
from phier.predicates.hierarchy import VARIABLES, Hierarchy


class Literal(NamedTuple):
    predicate: str  # its key
    arguments: tuple[int, ...]  # places among another fact's arguments
    holds: bool

    def denied(self) -> Literal:
        return self._replace(holds=not self.holds)


class Logic:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._rules: dict[tuple[str, int, bool], list[tuple[Literal, Literal]]] = {}
        for cause, effect in _rules(hierarchy):
            for first, second in ((cause, effect), (effect.denied(), cause.denied())):
                if set(second.arguments) <= set(first.arguments):
                    self._rules.setdefault(_key(first), []).append((first, second))
        self.consequences = lru_cache(1024)(self._consequences)

    def _consequences(self, predicate: str, arity: int, holds: bool) -> list[Literal]:
        """All that follows where this predicate has this truth."""
        found = [Literal(name_key(predicate), tuple(range(arity)), holds)]
        for known in found:
            for cause, effect in self._rules.get(_key(known), ()):
                places = dict(zip(cause.arguments, known.arguments, strict=True))
                if (
                    follows := effect._replace(arguments=tuple(map(places.__getitem__, effect.arguments)))
                ) not in found:
                    found.append(follows)
        return found[1:]


def _key(literal: Literal) -> tuple[str, int, bool]:
    return literal.predicate, len(literal.arguments), literal.holds


def _rules(hierarchy: Hierarchy) -> Iterator[tuple[Literal, Literal]]:
    """A link does not say how many arguments its predicates have, so it holds for one and for two."""
    for name, entry in hierarchy.predicates.items():
        key = name_key(name)
        for arguments in ((0,), (0, 1)):
            own = Literal(key, arguments, True)
            if entry.opposite:
                yield own, Literal(name_key(entry.opposite), arguments, False)
            if entry.also:  # it then holds in two ways, and so implies neither
                yield Literal(name_key(entry.also), arguments, True), own
            elif entry.parent:
                yield own, Literal(name_key(entry.parent), arguments, True)
        if not entry.also:
            yield from ((own, Literal(name_key(one), (1, 0), True)) for one in hierarchy.linked(name, "converse"))
        for query in map(parse_query, entry.implies):
            yield own, Literal(query.fact.key[0], tuple(map(VARIABLES.index, query.fact.arguments)), not query.negated)
