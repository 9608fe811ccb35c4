"""What BDDL, the dialect of BEHAVIOR's and LIBERO's tasks, adds to PDDL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from phier.core.tags import is_synset
from phier.planning.pddl.domain import ROOT_TYPE, Domain, Typed
from phier.planning.pddl.initial import Initial
from phier.planning.pddl.syntax import Definition, Group, Word

IN_ROOM = "inroom"  # its rooms are not declared
FUTURE = "future"  # of an object that the task will make
OF_A_SUBSTANCE = ("contains", "covered", "filled", "insource", "saturated")  # which is their second argument


def has_synsets(names: Iterable[str]) -> bool:
    return any(map(is_synset, names))


def undeclared_places(problem: Definition, initial: Initial) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each with its type. LIBERO's `(top_side (:target cabinet_1))` is the region `cabinet_1_top_side`."""
    for region in (item for item in problem.entries(":regions") if isinstance(item, Group)):
        for part in region.items:
            if isinstance(part, Group) and part.head == ":target":
                yield "_".join([*(part.words or [])[1:], region.head]), ("region",)
    for atom in initial.stated():
        if atom.predicate == IN_ROOM and len(atom.arguments) == 2 and has_synsets(atom.arguments[:1]):
            yield atom.arguments[1], ("room",)


def with_stated_predicates(domain: Domain, problem: Definition, initial: Initial) -> Domain:
    """BEHAVIOR's domain files lack some of the predicates that its tasks state, such as `onfloor`."""
    anything = Typed(Word("?x", 0), (ROOT_TYPE,), problem.source)
    stated = {
        atom.predicate: [anything] * len(atom.arguments)
        for atom in initial.stated()
        if atom.predicate not in domain.predicates and has_synsets(atom.arguments)
    }
    return replace(domain, predicates=domain.predicates | stated)
