"""The bindings file: what a domain's predicates and objects mean to the model, and which states can be."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, field_validator, model_validator

from phier.core.errors import ConfigError, QueryError
from phier.core.query import parse_query
from phier.core.settings import Settings, read_yaml
from phier.planning.formula import Formula, Pattern, patterns_of, read_formula, read_patterns

FORMAT_VERSION = 1
ANY = "*"  # in a constraint: each object in turn, all counted together
KEEP, DERIVED = "keep", "derived"
COUNTS = {"exactly_one": (1, 1.0), "at_most_one": (0, 1.0), "at_least_one": (1, float("inf"))}


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(one, str) for one in value)


def _one_text(value: object) -> object:
    """All of a YAML list must hold. In `[On(?x, ?y)]`, YAML has parted the text at its comma."""
    if isinstance(value, dict) and len(value) == 1 and str(word := next(iter(value))).lower() in ("or", "and"):
        inner = _one_text(value[word])
        return f"({word} {inner})" if isinstance(inner, str) else value
    texts = list(map(_one_text, value)) if isinstance(value, list) else None
    if texts is None or not _is_texts(texts):
        return value
    whole = (
        f"({one})" if " or " in one.lower() and one.count("(") == one.count(")") else one for one in map(str, texts)
    )
    return ", ".join(whole)


class Constraint(Settings):
    """One of these keys. It holds for every choice of objects for its variables."""

    exactly_one: str | None = None
    at_most_one: str | None = None
    at_least_one: str | None = None
    acyclic: str | None = None  # a predicate of two objects

    _lists = field_validator("*", mode="before")(_one_text)

    @property
    def rule(self) -> tuple[str, list[Pattern]]:
        """In lower case."""
        ((kind, text),) = self.model_dump(exclude_none=True).items()
        return kind, read_patterns(text.lower())

    def __str__(self) -> str:
        return "".join(f"{kind}: {text}" for kind, text in self.model_dump(exclude_none=True).items())

    @model_validator(mode="after")
    def _check(self) -> Constraint:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError(f"give one of {', '.join(Constraint.model_fields)}; begin each constraint with a dash")
        try:
            self.rule  # noqa: B018
        except ValueError as error:
            raise ValueError(f"{self}: {error}") from error
        return self


class Meaning(NamedTuple):
    head: Pattern
    body: Formula | str  # of queries; or KEEP, or DERIVED
    entry: str = ""  # its key, as written


class Bindings(Settings):
    predicates: dict[str, str] = Field(default_factory=dict)  # a predicate that is not here keeps its own name
    objects: dict[str, str] = Field(default_factory=dict)  # likewise; KEEP for one that is no thing to look for
    types: dict[str, str] = Field(default_factory=dict)  # the words for each object of a type
    constraints: tuple[Constraint, ...] = ()

    @staticmethod
    def read(path: Path | None) -> Bindings:
        return read_yaml(Bindings, path, FORMAT_VERSION, ConfigError) if path else Bindings()

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, content: object) -> object:
        if not isinstance(content, dict):
            return content
        sections = {key: value for key, value in content.items() if value is not None}
        if isinstance(predicates := sections.get("predicates"), dict):
            sections["predicates"] = {head: _one_text(body) for head, body in predicates.items()}
        return sections

    @model_validator(mode="after")
    def _check(self) -> Bindings:
        heads = [one.head.predicate for one in self.meanings]
        for kind, names in (("predicate", heads), ("object", self.objects), ("type", self.types)):
            if twice := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
                raise ValueError(f"the {kind} {twice[0]} is bound twice; keep one")
        for section, entries in (("objects", self.objects), ("types", self.types)):
            for name, words in entries.items():
                if len(_arguments(f"{section}: {name}", "Visible", [words])) > 1:
                    raise ValueError(f"{section}: {name}: {words!r:.80} is several names. Give one, without a comma")
        return self

    def words_for(self, name: str, types: Iterable[str] = ()) -> str | None:
        """An object's own words, or else those of the first of its types that has any. Names are in lower case."""
        own, of_type = self._lowered
        return own.get(name) or next((of_type[kind] for kind in types if kind in of_type), None)

    @cached_property
    def _lowered(self) -> list[dict[str, str]]:
        return [{name.lower(): words for name, words in section.items()} for section in (self.objects, self.types)]

    @cached_property
    def meanings(self) -> list[Meaning]:
        return [_meaning(head, body) for head, body in self.predicates.items()]


def _arguments(entry: str, predicate: str, names: list[str]) -> tuple[str, ...]:
    try:
        return parse_query(f"{predicate}({', '.join(names)})").fact.arguments
    except QueryError as error:
        raise ValueError(f"{entry}: it gives a {error}") from error


def _meaning(key: str, value: str) -> Meaning:
    entry, keyword = f"predicates: {key}", value.strip().lower()
    try:
        (head, *others), body = read_patterns(key.lower()), read_formula(value)
    except ValueError as error:
        raise ValueError(f"{entry}: {error}") from error
    variables = [argument for argument in head.arguments if argument.startswith("?")]
    if others or head.negated or len(set(variables)) != len(head.arguments):
        raise ValueError(f"{entry}: write one predicate with a different variable for each argument, as in (on ?x ?y)")
    if keyword in (KEEP, DERIVED):
        return Meaning(head, keyword, entry)
    for pattern in patterns_of(body):
        for argument in pattern.arguments:
            if argument == ANY or (argument.startswith("?") and argument not in variables):
                raise ValueError(f"{entry}: {value} uses {argument}, which {key} lacks; use its variables, or names")
        if not pattern.arguments:
            raise ValueError(f"{entry}: {pattern.predicate} names no object. Write a query, {KEEP} or {DERIVED}")
        _arguments(entry, pattern.predicate, [one.removeprefix("?") for one in pattern.arguments])
    return Meaning(head, body, entry)
