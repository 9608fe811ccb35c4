"""What the predicate hierarchy demands of the facts of one state."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from phier.core.query import ANY, EVERY, Fact, Term, name_key
from phier.core.spellings import respelt
from phier.planning.model_terms import ModelTerms
from phier.planning.solver import Count, Literal, implies
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.logic import Logic


def hierarchy_rules(facts: Sequence[Fact], terms: ModelTerms) -> list[Count]:
    """Variable i is facts[i]. Two spellings of one fact have one truth."""
    known, places, rules = terms.predicates or set(map(name_key, terms.hierarchy.predicates)), dict[Fact, int](), []
    for place, fact in enumerate(facts):
        if (first := places.setdefault(fact if fact.key[0] in known else respelt(fact), place)) != place:
            rules += [implies(Literal(first), Literal(place)), implies(Literal(place), Literal(first))]
    return [*rules, *_implications(places, Logic(terms.hierarchy)), *_one_place_each(places, terms.hierarchy)]


def _implications(places: Mapping[Fact, int], logic: Logic) -> Iterator[Count]:
    """Quantifiers nest from left to right. So "every a is on some b" does not give "some b is under every a", and some
    door can be open while some door is closed.
    """
    index = {fact.key: place for fact, place in places.items()}
    for fact, place in places.items():
        quantifiers = [Term.of(argument).quantifier for argument in fact.arguments]
        for follows in logic.consequences(fact.key[0], len(quantifiers), True):
            other = index.get((follows.predicate, *(fact.key[1 + at] for at in follows.arguments)), place)
            turns = follows.arguments == (1, 0) and quantifiers == [EVERY, ANY]
            if other != place and not (turns if follows.holds else ANY in quantifiers):
                yield implies(Literal(place), Literal(other, not follows.holds))


def _one_place_each(places: Mapping[Fact, int], hierarchy: Hierarchy) -> Iterator[Count]:
    """An object rests on one other at most, and on none while it is held."""
    entries = {name_key(name): entry for name, entry in hierarchy.predicates.items()}
    plain = [
        fact for fact in places if fact.key[0] in entries and not any(Term.of(one).quantifier for one in fact.arguments)
    ]
    about: dict[tuple[str, ...], list[Literal]] = {}  # by predicate and first argument
    for fact in plain:
        about.setdefault(fact.key[:2], []).append(Literal(places[fact]))
    yield from (Count(tuple(some), 0, 1) for (key, _), some in about.items() if entries[key].single and some[1:])
    for fact in plain:
        refuted = (
            one for name in entries[fact.key[0]].refutes for one in about.get((name_key(name), fact.key[-1]), ())
        )
        yield from (implies(Literal(places[fact]), ~one) for one in refuted)
