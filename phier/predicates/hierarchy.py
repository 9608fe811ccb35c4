"""The predicate hierarchy: which predicates are alike, and which are more specific."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml
from pydantic import Field, field_validator, model_validator
from scipy.sparse.csgraph import shortest_path

from phier.core.errors import ConfigError, QueryError
from phier.core.query import name_key, parse_query
from phier.core.settings import Settings, read_yaml, validate

FORMAT_VERSION = 1
LINK_LENGTHS = {"opposite": 1.0, "converse": 1.0, "parent": 2.0, "also": 2.0, "related": 3.0, "rivals": 3.0}
VARIABLES = ("a", "b")  # of `implies`
SINGLE_LINKS = ("parent", "opposite", "converse", "also")
FILE_HEADER = """\
# How predicates relate. Check it and edit it: `parent` is a more general predicate that this one implies, `opposite`
# never holds together with it, `converse` is the same relation with the arguments swapped, and `related` ones are
# judged from the same cues. `rivals` are other answers to where the first object is.
"""


class Predicate(Settings):
    meaning: str = ""
    parent: str | None = None  # a more general predicate that this one implies
    opposite: str | None = None  # never true together with this one
    converse: str | None = None  # the same relation with its arguments swapped
    also: str | None = None  # it holds too wherever this other one does, so it no longer implies its converse or parent
    related: tuple[str, ...] = ()  # judged from the same cues
    rivals: tuple[str, ...] = ()  # other answers to where the first argument is: seldom true together with this one
    refutes: tuple[str, ...] = ()  # where this is TRUE, these are false of its last argument
    implies: tuple[str, ...] = ()  # further facts about its objects a and b, such as "not OnTop(b, a)"
    single: bool = False  # it holds of one second argument at a time
    of: tuple[str, ...] = ()  # of a state: the nouns of what can have it; if there are none, anything can
    words: str = Field("", max_length=100)  # of a state: an adjective, or a phrase with {a} and {b} for its objects
    opposite_words: str = Field("", max_length=100)

    @field_validator("words", "opposite_words", mode="before")
    @classmethod
    def _as_typed(cls, value: object) -> object:
        return " ".join(value.lower().split()) if isinstance(value, str) else value or ""

    @model_validator(mode="after")
    def _check_words(self) -> Predicate:
        if bool(self.words) != bool(self.opposite_words) or (self.words and self.words == self.opposite_words):
            raise ValueError("a state needs words, and opposite_words that differ from them")
        return self

    @field_validator("related", "rivals", "refutes", "of", mode="before")
    @classmethod
    def _names_need_no_list(cls, value: object) -> object:
        return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value

    @field_validator("implies", mode="before")
    @classmethod
    def _one_fact_needs_no_list(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("implies")
    @classmethod
    def _check_facts(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        for text in texts:
            try:
                arguments = parse_query(text).fact.arguments
            except QueryError as error:
                raise ValueError(f"{error}, in quotes if the list is in brackets") from error
            if arguments not in (VARIABLES, VARIABLES[::-1], VARIABLES[:1], VARIABLES[1:]):
                raise ValueError(f"{text} is not about a and b. Write such as not OnTop(b, a)")
        return texts

    def links(self) -> Iterator[tuple[str, str]]:
        """Pairs of a kind of link and the predicate that it leads to."""
        yield from ((kind, getattr(self, kind)) for kind in SINGLE_LINKS if getattr(self, kind))
        yield from ((kind, name) for kind in ("related", "rivals") for name in getattr(self, kind))


class Hierarchy(Settings):
    source: str = ""  # who or what made the judgements
    predicates: dict[str, Predicate] = Field(default_factory=dict)

    @staticmethod
    def read(path: Path) -> Hierarchy:
        return read_yaml(Hierarchy, path, FORMAT_VERSION, ConfigError)

    def to_yaml(self) -> str:
        content = {"format_version": FORMAT_VERSION, **self.model_dump(mode="json", exclude_defaults=True)}
        return FILE_HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120)

    @field_validator("predicates", mode="before")
    @classmethod
    def _a_bare_name_has_no_links(cls, value: object) -> object:
        return {name: entry or {} for name, entry in value.items()} if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _check_links(self) -> Hierarchy:
        for name, entry in self.predicates.items():
            if self.find(name) != name:
                raise ValueError(f"{name} and {self.find(name)} are one predicate; keep one entry")
            implied = (("implies", parse_query(one).fact.predicate) for one in entry.implies)
            for kind, other in (*entry.links(), *(("refutes", one) for one in entry.refutes), *implied):
                if self.find(other) is None:
                    raise ValueError(f"{name} has {kind} {other}, which is not listed; add it or mend its spelling")
        for name in self.predicates:
            self.ancestors(name)
        return self

    def with_entries(self, other: Hierarchy) -> Hierarchy:
        entries = {name: entry.model_dump() for name, entry in self.predicates.items()}
        for name, entry in other.predicates.items():
            own = entries.setdefault(self.find(name) or name, {})
            own |= entry.model_dump(exclude_defaults=True) | {
                "of": tuple(dict.fromkeys((*own.get("of", ()), *entry.of)))
            }
        return validate(Hierarchy, {"source": self.source, "predicates": entries}, "the joined predicates", ConfigError)

    def find(self, name: str) -> str | None:
        """The file's own spelling of a predicate."""
        return next((listed for listed in self.predicates if name_key(listed) == name_key(name)), None)

    def linked(self, name: str, kind: str) -> list[str]:
        """The predicates joined to `name` by this kind of link, on whichever side it is written."""
        ends = (
            (owner, other)
            for owner, entry in self.predicates.items()
            for found, other in entry.links()
            if found == kind
        )
        return [b for pair in ends for a, b in (pair, pair[::-1]) if name_key(a) == name_key(name)]

    def also(self, name: str) -> str | None:
        """Beneath, for Under."""
        return self.predicates[found].also if (found := self.find(name)) else None

    def is_handed(self, name: str) -> bool:
        """Whether its converse is also its opposite, as LeftOf's is. A mirror swaps such a predicate's arguments."""
        converses, opposites = (set(map(name_key, self.linked(name, kind))) for kind in ("converse", "opposite"))
        return bool(converses & opposites)

    def ancestors(self, name: str) -> list[str]:
        """Nearest first. Their number is the predicate's specificity."""
        line = [found] if (found := self.find(name)) else []
        while line and (parent := self.find(self.predicates[line[-1]].parent or "")):
            if parent in line:
                raise ValueError(f"{' > '.join([*line, parent])} is a circle of parents; remove one")
            line.append(parent)
        return line[1:]

    def distances(self, names: Sequence[str]) -> np.ndarray:
        """(P, P) lengths of the shortest chains of links: infinite with no chain, NaN for an unlisted name."""
        index = {name_key(name): position for position, name in enumerate(self.predicates)}
        graph = np.full((len(index) + 1,) * 2, np.inf)  # the last row stands for every unlisted name
        for name, entry in self.predicates.items():
            for kind, other in entry.links():
                link = index[name_key(name)], index[name_key(other)]
                graph[link] = min(graph[link], LINK_LENGTHS[kind])
        lengths: np.ndarray = shortest_path(graph, directed=False)
        lengths[-1, :] = lengths[:, -1] = np.nan
        rows = [index.get(name_key(name), -1) for name in names]
        return lengths[np.ix_(rows, rows)]
