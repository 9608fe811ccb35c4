"""What the predicate hierarchy demands of the facts of one state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from phier.core.query import ANY, EVERY, Fact, Term, name_key
from phier.planning.solver import Count, Literal, implies
from phier.predicates.decide.logic import Logic
from phier.predicates.hierarchy import Hierarchy


def hierarchy_rules(facts: Sequence[Fact], hierarchy: Hierarchy) -> list[Count]:
    """Variable i is facts[i]."""
    return [*_implications(facts, Logic(hierarchy)), *_single_places(facts, hierarchy)]


def _implications(facts: Sequence[Fact], logic: Logic) -> Iterator[Count]:
    """Quantifiers nest from left to right. So "every a is on some b" does not give "some b is under every a", and some
    door can be open while some door is closed.
    """
    index = {fact.key: place for place, fact in enumerate(facts)}
    for place, fact in enumerate(facts):
        quantifiers = [Term.of(argument).quantifier for argument in fact.arguments]
        for follows in logic.consequences(fact.key[0], len(quantifiers), True):
            other = index.get((follows.predicate, *(fact.key[1 + at] for at in follows.arguments)), place)
            turns = follows.arguments == (1, 0) and quantifiers == [EVERY, ANY]
            if other != place and not (turns if follows.holds else ANY in quantifiers):
                yield implies(Literal(place), Literal(other, not follows.holds))


def _single_places(facts: Sequence[Fact], hierarchy: Hierarchy) -> Iterator[Count]:
    single = {name_key(name) for name, entry in hierarchy.predicates.items() if entry.single}
    places: dict[tuple[str, ...], list[Literal]] = {}
    for place, fact in enumerate(facts):
        if fact.key[0] in single and not any(Term.of(argument).quantifier for argument in fact.arguments):
            places.setdefault(fact.key[:2], []).append(Literal(place))
    return (Count(tuple(literals), 0, 1) for literals in places.values() if len(literals) > 1)
