"""An action with its objects, and the facts that it needs and changes. Only an action that is asked for is read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from phier.core.errors import PlanningError
from phier.planning.pddl.domain import typed_list
from phier.planning.pddl.initial import Atom
from phier.planning.pddl.syntax import Group, Source, Word
from phier.planning.pddl.task import Task
from phier.predicates.vocabulary import nearest_names

START, THROUGHOUT, END = "at start", "over all", "at end"
NO_LITERAL = "it is no conjunction of literals"


@dataclass
class Literals:
    facts: dict[Atom, bool] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # each other part as text, and why


class Action(NamedTuple):
    name: str  # such as "(pick cup table)"
    preconditions: Literals
    effects: Literals
    touched: list[Atom]  # all that it may change, even conditionally. A ?variable stands for any object

    def touches(self, atom: Atom) -> bool:
        return any(_fits(atom, one) for one in self.touched)


class _Part(NamedTuple):
    item: Word | Group
    holds: bool
    time: str


def literal(atom: Atom, holds: bool) -> str:
    return str(atom) if holds else f"(not {atom})"


def read_action(task: Task, text: str) -> Action:
    """`text` is as a plan has it, `(pick cup table)`, or a call, `pick(cup, table)`."""
    name, *objects = re.findall(r"[^\s(),]+", text.lower()) or [""]
    if name not in task.domain.actions:
        nearest = nearest_names(name, list(task.domain.actions)) or "none"
        raise PlanningError(f"{text!r:.80} is no action of the domain. Nearest: {nearest}")
    section, source = task.domain.actions[name]
    given = {key.name: value for key, value in pairwise(section.items) if isinstance(key, Word)}
    call = str(Atom(name, tuple(objects)))
    reader = _Reader(task, source, _values(task, call, objects, given.get(":parameters"), source))
    effects = list(_conjuncts(given.get(":effect"), END))
    conditions = _conjuncts(given.get(":precondition", given.get(":condition")), START)
    touched = [atom for part in effects for atom, _ in reader.possible(part)]
    return Action(call, reader.preconditions(conditions, effects), reader.effects(effects), touched)


def _values(task: Task, call: str, objects: list[str], listed: Word | Group | None, source: Source) -> dict[str, str]:
    parameters = list(typed_list(listed.items, source, variables=True)) if isinstance(listed, Group) else []
    if len(objects) != len(parameters):
        wanted = " ".join(one.word.text for one in parameters)
        raise PlanningError(f"{call:.80} has {len(objects)} objects, and the action's parameters are ({wanted})")
    for name, (word, types, _) in zip(objects, parameters, strict=True):
        if name not in task.objects:
            nearest = nearest_names(name, list(task.objects)) or "none"
            raise PlanningError(f"{call:.80} has {name:.80}, which is not among the :objects. Nearest: {nearest}")
        if task.domain.is_typed and set(types).isdisjoint(task.objects[name].types):
            kinds = " or ".join(types)
            raise PlanningError(f"{call:.80} has {name} for {word.text}, whose type is {kinds}. Check the order")
    return {one.word.name: name for one, name in zip(parameters, objects, strict=True)}


def _conjuncts(whole: Word | Group | None, time: str) -> Iterator[_Part]:
    todo = [] if whole is None else [_Part(whole, True, time)]
    while todo:
        item, holds, time = part = todo.pop()
        if isinstance(item, Word):
            yield part
        elif item.head == ("and" if holds else "or") or not item.items:
            todo += (_Part(one, holds, time) for one in reversed(item.items[1:]))
        elif item.head == "not" and len(item.items) == 2:
            todo.append(_Part(item.items[1], not holds, time))
        elif item.words is None and (when := _first_words(item)) in (START, THROUGHOUT, END):
            todo.append(_Part(item.items[-1], holds, when))
        else:
            yield part


def _first_words(group: Group) -> str:
    return " ".join(one.name for one in group.items[:2] if isinstance(one, Word))


def _fits(atom: Atom, pattern: Atom) -> bool:
    pairs = zip(atom.arguments, pattern.arguments, strict=False)
    return atom.predicate == pattern.predicate and all(one == other or other.startswith("?") for one, other in pairs)


class _Reader:
    def __init__(self, task: Task, source: Source, values: Mapping[str, str]) -> None:
        self._predicates, self._source, self._values = task.domain.predicates, source, values

    def preconditions(self, conditions: Iterator[_Part], effects: list[_Part]) -> Literals:
        """What must hold throughout must hold before, unless the action's own start brings it about."""
        found = Literals()
        started = [atom for part in effects if part.time == START for atom, _ in self.possible(part)]
        for part in conditions:
            if not (atom := self._ground(part.item)):
                found.left_out[self._text(part)] = NO_LITERAL
            elif part.time == END or (part.time == THROUGHOUT and any(_fits(atom, one) for one in started)):
                found.left_out[self._text(part)] = "it need not hold before the action starts"
            else:
                found.facts[atom] = part.holds
        return found

    def effects(self, effects: list[_Part]) -> Literals:
        """The end overrules the start; and at one time, adding overrules deleting."""
        found, ranks, perhaps = Literals(), dict[Atom, tuple[bool, bool]](), list[tuple[Atom, tuple[bool, bool]]]()
        for part in effects:
            if atom := self._ground(part.item):
                ranks[atom] = max(ranks.get(atom, (False, False)), (part.time == END, part.holds))
            else:
                found.left_out[self._text(part)] = NO_LITERAL
                perhaps += ((pattern, (part.time == END, holds)) for pattern, holds in self.possible(part))
        for atom, rank in ranks.items():
            if any(_fits(atom, pattern) and other > rank and other[1] != rank[1] for pattern, other in perhaps):
                found.left_out[literal(atom, rank[1])] = "another effect may undo it"
            else:
                found.facts[atom] = rank[1]
        return found

    def possible(self, effect: _Part) -> Iterator[tuple[Atom, bool]]:
        """Each fact that it may add or delete."""
        todo = [(effect.item, effect.holds)]
        while todo:
            item, holds = todo.pop()
            if atom := self._atom(item):
                yield atom, holds
            elif isinstance(item, Group):
                inner = item.items[2:] if item.head in ("when", "forall") else item.items[1:]
                todo += ((one, holds != (item.head == "not")) for one in inner)

    def _atom(self, item: Word | Group) -> Atom | None:
        name, *arguments = ([item.name] if isinstance(item, Word) else item.words) or [""]
        if name not in self._predicates or len(arguments) != len(self._predicates[name]):
            return None
        return Atom(name, tuple(self._values.get(one, one) for one in arguments))

    def _ground(self, item: Word | Group) -> Atom | None:
        atom = self._atom(item)
        return atom if atom and not any(one.startswith("?") for one in atom.arguments) else None

    def _text(self, part: _Part) -> str:
        written = " ".join(re.sub(r";.*", "", self._source.text[part.item.start : part.item.end]).lower().split())
        text = re.sub(r"\?[^\s()]+", lambda variable: self._values.get(variable[0], variable[0]), written)
        return text if part.holds else f"(not {text})"
