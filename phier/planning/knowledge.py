"""Keep a planner's knowledge base true to what the camera sees, by writing only the differences."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from phier.core.answer import Answer, Truth
from phier.core.errors import PlanningError
from phier.planning.bindings import Bindings
from phier.planning.grounding import Grounder, describe_kept, describe_matches
from phier.planning.model_terms import ModelTerms
from phier.planning.naming import unused_names
from phier.planning.pddl.actions import literal
from phier.planning.pddl.domain import ROOT_TYPE, Domain
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.task import Task
from phier.planning.unconfirmed import Unconfirmed

logger = logging.getLogger(__name__)


class RefusedError(PlanningError):
    """The knowledge base works, and will not do this one thing."""


class KnowledgeBase(Protocol):
    """Names are in whatever case they were added in."""

    def objects(self) -> Mapping[str, str]:
        """Each with its type."""

    def facts(self) -> Collection[Atom]: ...

    def write(self, fact: Atom, holds: bool) -> None:
        """May raise RefusedError."""


def _lower(atom: Atom) -> Atom:
    return Atom(atom.predicate.lower(), tuple(map(str.lower, atom.arguments)))


class Synchroniser:
    def __init__(
        self,
        base: KnowledgeBase,
        domain: Domain,
        bindings: Bindings,
        terms: Callable[[], ModelTerms],
        confirmations: int,
        drop_unknown: bool,
    ) -> None:
        """`terms` are the serving model's. An UNKNOWN fact stays as the base has it, unless `drop_unknown`."""
        self._base, self._domain, self._bindings, self._terms = base, domain, bindings, terms
        self._confirmations, self._drop_unknown = confirmations, drop_unknown
        self._streaks: dict[tuple[Atom, bool], int] = {}
        self._reported: set[str] = set()  # at the last reading
        self._unconfirmed = Unconfirmed()
        self.denied: list[Answer] = []  # the planner's effects that the last reading undid, each as a FALSE literal

    def synchronise(self, ask: Callable[[list[str]], Sequence[Answer] | None]) -> dict[Atom, bool]:
        """Take one reading, and return what was written. `ask` must use a new frame; None means that it got none.

        A fact is written once enough readings in a row contradict the base. Counting those, and not the readings
        alone, keeps an older frame from undoing an effect that the planner has just written.
        """
        streaks, self._streaks, self.denied = self._streaks, {}, []
        objects, before = dict(self._base.objects()), frozenset(map(_lower, self._base.facts()))
        self._unconfirmed.note_base(before)
        task = Task.of_objects(self._domain, objects, before)
        state = Grounder(task, self._bindings, self._terms()).look(lambda queries: [ask(queries) or _blind(queries)])
        stored, unanswerable = self._base.facts(), state.unanswerable
        notes = {f"the model cannot answer {one}, so its facts are left alone": logging.WARNING for one in unanswerable}
        notes |= dict.fromkeys(unused_names(task, self._bindings) if objects else (), logging.WARNING)
        notes |= dict.fromkeys([*describe_kept(state), *describe_matches(state)], logging.INFO)
        now, spelling, written = set(map(_lower, stored)), {name.lower(): name for name in objects}, {}
        for text, answer in state.answers.items():
            atom, holds = Atom.of(text), answer.truth is Truth.TRUE
            if answer.truth is not Truth.UNKNOWN:
                self._unconfirmed.note_seen(atom, holds)
            if (answer.truth is Truth.UNKNOWN and not self._drop_unknown) or holds in (atom in before, atom in now):
                continue
            self._streaks[atom, holds] = streaks.get((atom, holds), 0) + 1
            if self._streaks[atom, holds] >= self._confirmations:
                written[atom] = holds
        for atom, holds in sorted(written.items(), key=lambda entry: entry[1]):  # removals first
            spelt = Atom(atom.predicate, tuple(spelling.get(name, name) for name in atom.arguments))
            try:
                for fact in [spelt] if holds else [one for one in stored if _lower(one) == atom]:
                    self._base.write(fact, holds)
                del self._streaks[atom, holds]
                self._note_written(atom, holds, state.answers[str(atom)])
            except RefusedError as error:  # it is tried again at each reading
                notes[f"{spelt} cannot be written: {error}{_type_fault(task, atom)}"] = logging.WARNING
                del written[atom]
        self._report(notes)
        return written

    def _note_written(self, atom: Atom, holds: bool, seen: Answer) -> None:
        if self._unconfirmed.note_written(atom, holds) and seen.truth is not Truth.UNKNOWN:
            self.denied.append(replace(seen.negation() if holds else seen, query=literal(atom, not holds)))

    def _report(self, notes: Mapping[str, int]) -> None:
        """Each with its level. Only what is new is logged."""
        for note, level in notes.items():
            if note not in self._reported:
                logger.log(level, "%s", note)
        self._reported = set(notes)


def _blind(queries: Sequence[str]) -> list[Answer]:
    return [Answer(query, probability=0.5, reason="no frame") for query in queries]


def _type_fault(task: Task, atom: Atom) -> str:
    """Releases of PlanSys2 take an object of the argument's type or of a child of it, and a constant of that type."""
    constants = {one.word.name for one in task.domain.constants}
    for name, parameter in zip(atom.arguments, task.domain.predicates[atom.predicate], strict=True):
        own = task.objects[name].types[0]
        parents = [] if name in constants else task.domain.parents.get(own) or [ROOT_TYPE]
        if not {own, *parents} & {*parameter.types}:
            rule = "constants of the exact type" if name in constants else "direct subtypes"
            return f". PlanSys2 takes only {rule}, so give {name} the type {parameter.types[0]}, or flatten the :types"
    return ""
