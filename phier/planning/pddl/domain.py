"""What a domain declares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from phier.planning.pddl.syntax import Definition, Group, Source, Word

ROOT_TYPE = "object"
NAME = re.compile(r"@?[^\W_][\w.'-]*(?:(?<=_)\*)?|_[\w.'-]+")  # wider than PDDL's, as planners and BDDL are
_DECLARES = (":constants", ":objects", ":fixtures")
_CONCLUDES = (":derived", ":implies")  # what follows one of these is a derived predicate


class Typed(NamedTuple):
    """An entry of a list such as `a b - block c - (either cup bowl)`."""

    word: Word
    types: tuple[str, ...]
    source: Source


def typed_list(items: Sequence[Word | Group], source: Source, variables: bool = False) -> Iterator[Typed]:
    waiting, rest = list[Word](), iter(items)
    for item in rest:
        if isinstance(item, Word) and item.text.startswith("-"):
            types = _types(Word(item.text[1:], item.start + 1) if item.text[1:] else next(rest, item), source)
            yield from (Typed(word, types, source) for word in waiting)
            waiting = []
        elif (
            isinstance(item, Word) and item.text.startswith("?") == variables and NAME.fullmatch(item.text[variables:])
        ):
            waiting.append(item)
        else:
            wanted = "variable. Write ?name - type" if variables else "name. Write name - type"
            raise source.fault(item, f"{source.quote(item)} is no {wanted}")
    yield from (Typed(word, (ROOT_TYPE,), source) for word in waiting)


def _types(item: Word | Group, source: Source) -> tuple[str, ...]:
    names = [item.name] if isinstance(item, Word) else (item.words or [])[item.head in ("either", "fluent") :]
    if not names or not all(map(NAME.fullmatch, names)):
        raise source.fault(item, f"{source.quote(item)} is no type. After a dash, write a type or (either a b)")
    return tuple(names)


def declared_objects(definition: Definition) -> list[Typed]:
    sections = definition.find(":constants" if definition.kind == "domain" else ":objects")
    sections += [one for one in definition.sections if one.head in _DECLARES and one not in sections]
    return [entry for section in sections for entry in typed_list(section.items[1:], definition.source)]


@dataclass
class Domain:
    """Names are in lower case."""

    parents: dict[str, list[str]] = field(default_factory=lambda: {ROOT_TYPE: [], "number": []})  # of each type
    constants: list[Typed] = field(default_factory=list)
    predicates: dict[str, list[Typed]] = field(default_factory=dict)  # the parameters of each
    computed: set[str] = field(default_factory=set)  # predicates that the planner derives; :init may not hold them
    requirements: set[str] = field(default_factory=set)
    actions: dict[str, tuple[Group, Source]] = field(default_factory=dict)  # unread, so that none stops the loading

    @staticmethod
    def read(path: Path, name: str = "") -> Domain:
        """`a.pddl:b.pddl` is both files as one domain. Of several in one file, `name` picks one."""
        paths = [path] if path.exists() else [Path(part) for part in str(path).split(":") if part] or [path]
        return Domain.of(map(Source.read, paths), name)

    @staticmethod
    def of(sources: Iterable[Source], name: str = "") -> Domain:
        domain = Domain()
        for source in sources:
            found = source.definitions("domain")
            for definition in [one for one in found if one.name == name and not one.find(":extends")] or found:
                domain._add(definition)
        return domain

    @property
    def is_typed(self) -> bool:
        """If no predicate asks for a type, an object's type need not be declared: a misspelt one hides nothing."""
        return any(one.types != (ROOT_TYPE,) for parameters in self.predicates.values() for one in parameters)

    def lineage(self, types: Iterable[str]) -> list[str]:
        """These types and all above them, the nearest first."""
        found = list(dict.fromkeys(types))
        for kind in found:
            found += [parent for parent in self.parents.get(kind, ()) if parent not in found and parent != ROOT_TYPE]
        return [*found, ROOT_TYPE]

    def _add(self, definition: Definition) -> None:
        source = definition.source
        self.requirements.update(item.name for item in definition.entries(":requirements") if isinstance(item, Word))
        for section in definition.find(":types"):
            for word, parents, _ in typed_list(section.items[1:], source):
                self.parents[word.name] = list(dict.fromkeys([*self.parents.get(word.name, ()), *parents]))
                self.parents |= {parent: [] for parent in parents if parent not in self.parents}
        self.constants += declared_objects(definition)
        for item in definition.entries(":predicates"):
            self._declare(item, source)
        for section in (one for one in definition.sections if one.head in (":action", ":durative-action")):
            self.actions |= {name.name: (section, source) for name in section.items[1:2] if isinstance(name, Word)}
        for section in definition.find(":derived", ":axiom"):
            after = (two for one, two in pairwise(section.items) if isinstance(one, Word) and one.name in _CONCLUDES)
            if not isinstance(head := next(after, None), Group):
                raise source.fault(section, f"{section.head} lacks the predicate that it derives, in parentheses")
            denied = head.items[-1] if head.head == "not" else head
            self.computed.add(denied.head if isinstance(denied, Group) else denied.name)

    def _declare(self, item: Word | Group, source: Source) -> None:
        if not isinstance(item, Group) or not NAME.fullmatch(item.head):
            raise source.fault(item, f"{source.quote(item)} is no predicate. Write (name ?a ?b - type)")
        parameters = list(typed_list(item.items[1:], source, variables=True))
        earlier = self.predicates.get(item.head, parameters)
        if len(earlier) != len(parameters):
            raise source.fault(item, f"{item.head} was declared before with {len(earlier)} arguments. Rename one")
        self.predicates[item.head] = [
            new._replace(types=tuple(dict.fromkeys(old.types + new.types)))
            for old, new in zip(earlier, parameters, strict=True)
        ]
