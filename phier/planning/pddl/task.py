"""A domain with a problem's objects and facts."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from phier.core.errors import PlanningError
from phier.planning.pddl import bddl
from phier.planning.pddl.domain import NAME, ROOT_TYPE, Domain, Typed, declared_objects
from phier.planning.pddl.initial import Atom, Initial
from phier.planning.pddl.syntax import Definition, Source, Word
from phier.predicates.vocabulary import nearest_names

logger = logging.getLogger(__name__)


class Object(NamedTuple):
    spelling: str  # as it was declared
    types: list[str]  # its own first, then those above them


@dataclass(frozen=True)
class Task:
    domain: Domain
    objects: dict[str, Object]  # by name in lower case; the constants first
    stated: Mapping[Atom, bool | None]  # by :init; None if it leaves the fact open. A fact that is not here is false
    initial: Initial | None = None  # None for a knowledge base, which has no text

    @staticmethod
    def read(domain: Path, problem: Path) -> Task:
        first, *others = Source.read(problem).definitions("problem")
        if others:
            logger.warning(
                "%s holds %d problems. Only the first, %s, is grounded", problem, 1 + len(others), first.name
            )
        named = [item.name for item in first.entries(":domain") if isinstance(item, Word)]
        return Task.of(Domain.read(domain, *named[:1]), first)

    @staticmethod
    def of(domain: Domain, problem: Definition) -> Task:
        initial, declared = Initial(problem), [*domain.constants, *declared_objects(problem)]
        if domain.is_typed:
            _check_types(domain, declared)
        entries = [(one.word.text, one.types) for one in declared]
        names = {one.word.name for one in declared}
        entries += [place for place in bddl.undeclared_places(problem, initial) if place[0] not in names]
        if not domain.is_typed:
            domain = bddl.with_stated_predicates(domain, problem, initial)
        if not problem.find(":objects"):  # PDDL 1.2 lets :init bring them in
            entries += _implied_objects(domain, initial, names)
        task = Task(domain, _objects(domain, entries), initial.stated(), initial)
        task._check_facts(initial, problem.source)
        return task

    @staticmethod
    def of_objects(domain: Domain, objects: Mapping[str, str], facts: frozenset[Atom]) -> Task:
        """`objects` gives each its type. The domain's constants may be among them."""
        for name, kind in objects.items():
            if not NAME.fullmatch(name):
                raise PlanningError(f"the knowledge base has {name!r}, which is no PDDL name. Rename it")
            if domain.is_typed and kind.lower() not in domain.parents:
                raise PlanningError(
                    f"the knowledge base has {name} of the type {kind!r}, which the domain lacks. "
                    "Give every domain file, as a.pddl:b.pddl"
                )
        constants = [(one.word.text, one.types) for one in domain.constants]
        entries = [*constants, *((name, (kind.lower(),)) for name, kind in objects.items())]
        return Task(domain, _objects(domain, entries), dict.fromkeys(facts, True))

    @cached_property
    def predicates(self) -> dict[str, list[list[str]]]:
        """The objects that fit each argument."""
        return {
            predicate: [
                [name for name, one in self.objects.items() if any(kind in one.types for kind in parameter.types)]
                for parameter in parameters
            ]
            for predicate, parameters in self.domain.predicates.items()
        }

    def holds(self, atom: Atom) -> bool:
        return bool(self.stated.get(atom))

    def rewritten(self, facts: Mapping[Atom, bool]) -> str:
        """The problem's own text, with these facts in its :init."""
        assert self.initial is not None
        if bddl.has_synsets(self.objects):  # BEHAVIOR sets up what :init states, so a denial says more than silence
            facts = {atom: holds for atom, holds in facts.items() if holds or self.stated.get(atom) is not False}
        return self.initial.rewritten(facts, ":open-world" in self.domain.requirements)

    def _check_facts(self, initial: Initial, source: Source) -> None:
        strange: set[str] = set()
        for atom, place in (mention for entry in initial.entries for mention in entry.mentions):
            parameters = self.domain.predicates.get(atom.predicate)
            if parameters is None:
                if atom.predicate not in strange and atom.predicate not in self.domain.parents:  # a type may stand here
                    strange.add(atom.predicate)
                    where = f"{source.where}, line {source.line(place)}"
                    nearest = nearest_names(atom.predicate, list(self.domain.predicates))
                    logger.warning("%s: the domain has no predicate %s. Nearest: %s", where, atom.predicate, nearest)
            elif len(parameters) != len(atom.arguments):
                raise source.fault(
                    place, f"{atom.predicate} takes {len(parameters)} objects, not {source.quote(place)}"
                )
            elif missing := [one for one in atom.arguments if one not in self.objects and not _is_number(one)]:
                nearest = nearest_names(missing[0], list(self.objects))
                raise source.fault(place, f"{missing[0]:.80} is not among the :objects. Nearest: {nearest or 'none'}")


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdigit()


def _objects(domain: Domain, entries: Sequence[tuple[str, tuple[str, ...]]]) -> dict[str, Object]:
    """One that is declared twice has both types."""
    found: dict[str, Object] = {}
    for spelling, types in entries:
        found.setdefault(spelling.lower(), Object(spelling, [])).types.extend(types)
    return {name: Object(spelling, domain.lineage(types)) for name, (spelling, types) in found.items()}


def _implied_objects(domain: Domain, initial: Initial, declared: set[str]) -> list[tuple[str, tuple[str, ...]]]:
    found: list[tuple[str, tuple[str, ...]]] = []
    for atom, place in (mention for entry in initial.entries for mention in entry.mentions):
        parameters = [one.types for one in domain.predicates.get(atom.predicate, ())]
        slots = parameters or [(atom.predicate,)] * (atom.predicate in domain.parents)
        for word, types in zip([] if isinstance(place, Word) else place.items[1:], slots, strict=False):
            if isinstance(word, Word) and word.name not in declared and NAME.fullmatch(word.text):
                found.append((word.text, types if len(types) == 1 else (ROOT_TYPE,)))
    return found


def _check_types(domain: Domain, objects: Sequence[Typed]) -> None:
    """A misspelt type would hide its objects in silence. One that both an object and a predicate use is meant."""
    parameters = [one for each in domain.predicates.values() for one in each]
    used = [{kind for one in entries for kind in one.types} for entries in (objects, parameters)]
    known = domain.parents.keys() | (used[0] & used[1])
    for word, types, source in (*objects, *parameters):
        if missing := [kind for kind in types if kind not in known]:
            nearest = nearest_names(missing[0], sorted(known))
            raise source.fault(
                word, f"the type {missing[0]} of {word.text} is not among the :types. Nearest: {nearest}"
            )
