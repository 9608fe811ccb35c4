"""What is asked for a predicate that the bindings do not mention, and of which objects."""

from __future__ import annotations

import math
from typing import NamedTuple

from phier.core.query import Fact, name_key
from phier.core.spellings import respelt, spelling_of, words_in
from phier.planning.formula import Formula, Pattern, patterns_of
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl import bddl
from phier.planning.pddl.task import Task
from phier.planning.things import is_map
from phier.predicates.vocabulary import MAX_ARGUMENTS


class Reading(NamedTuple):
    body: Formula | str  # of queries; or DERIVED
    slots: dict[str, list[str]]  # the objects of each variable, in the order of the predicate's arguments

    @property
    def size(self) -> int:
        return math.prod(map(len, self.slots.values()))

    @property
    def named(self) -> list[str]:
        """The variables and the names that its queries are about."""
        return [] if isinstance(self.body, str) else [one for part in patterns_of(self.body) for one in part.arguments]


def why_not_asked(task: Task, predicate: str, terms: ModelTerms) -> str | None:
    """Where the domain shows that a name does not mean what it does to the model."""
    arity = len(task.domain.predicates[predicate])
    if not 1 <= arity <= MAX_ARGUMENTS:
        return f"a query needs 1 to {MAX_ARGUMENTS} objects"
    if is_map(task, predicate):
        return "it joins places on a map"
    if predicate in bddl.OF_A_SUBSTANCE and arity == 2 and bddl.has_synsets(task.objects):
        return "in BEHAVIOR it is about a substance"
    if predicate == "close" and "closed" in task.domain.predicates and predicate not in (terms.predicates or ()):
        return "beside closed, it may mean near"
    return None


def by_its_name(task: Task, predicate: str, terms: ModelTerms) -> Reading:
    """`on` becomes OnTop here, and not only in the model, so that the hierarchy's rules apply to it."""
    slots = {f"?{position}": objects for position, objects in enumerate(task.predicates[predicate])}
    known, meant = terms.predicates or frozenset(), respelt(Fact(predicate, tuple(slots)))
    is_the_models = name_key(predicate) in known
    if spelling := spelling_of(predicate, len(slots)):
        fitting = {
            variable: [name for name in objects if spelling.fits(position, _words(task, name))]
            for position, (variable, objects) in enumerate(slots.items())
        }
        if not any(spelling.nouns) or (all(fitting.values()) and not is_the_models):  # else it may have been taught
            slots, meant = fitting, Fact(spelling.predicate, tuple(slots))
    if is_the_models or meant.key[0] not in known:
        meant = Fact(predicate, tuple(slots))
    return Reading(Pattern(meant.predicate, meant.arguments), slots)


def _words(task: Task, name: str) -> set[str]:
    spelling, types = task.objects[name]
    return {word for one in (spelling, *types) for word in words_in(one)}
