"""Queries, written as calls, `not OnTop(cup, table)`, or as PDDL, `(not (on-top cup table))`."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from phier.core.errors import QueryError, RequestError

MAX_QUERY_LENGTH = 1000  # characters; this also bounds the nesting of negations
MAX_NAMES = 1000  # different objects in one call; each new one costs a pass of the text encoders
ANY, EVERY = "any", "every"
HAS_ATTRIBUTE, VISIBLE = "HasAttribute", "Visible"  # the predicates that every model has

_NAME = re.compile(r"[\s_-]*[^\W_][\w\s'.-]*(?:\|[+-]\d[\w\s'.|+-]*)?")  # the tail is that of an id of AI2-THOR
_NUMBERED = re.compile(r"(.*?)\s*#\s*([0-9]{1,9})\s*", re.DOTALL)
_NOT = re.compile(r"not\s+(?P<call>[^\s(].*)|not\s*(?P<pddl>\(.*\))", re.IGNORECASE | re.DOTALL)
_PDDL_NOT = re.compile(r"\(\s*not\s*(\(.*\))\s*\)", re.IGNORECASE | re.DOTALL)
_CALL = re.compile(r"([^()]+)\(([^()]*)\)")
_PDDL = re.compile(r"\(([^()]*)\)")
_PDDL_WORD = re.compile(rf"(?:(?<=\s)(?:{ANY}|{EVERY})\s+)?\S+", re.IGNORECASE)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What identifies a predicate or an object: case, hyphens, underscores and spacing do not count."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def name_words(name: str) -> str:
    """A name as a text encoder should read it: `OnTop` is "on top", `blue_block` is "blue block"."""
    return " ".join(re.sub(r"(?<!\|)[_-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().split())


class Term(NamedTuple):
    """An argument of a fact: `cup`, `any cup`, `every cup` or `cup#3`."""

    name: str
    quantifier: str = ""  # ANY, EVERY or none
    id: int | None = None

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(argument: str) -> Term:
        """`argument` is as a parsed fact has it."""
        (name, numbered, number), (first, _, rest) = argument.partition("#"), argument.partition(" ")
        if numbered and number.isdecimal():
            return Term(name, id=int(number))
        return Term(rest, first) if rest and first in (ANY, EVERY) else Term(argument)

    def may_be(self, other: Term) -> bool:
        """Whether the two have one name, and no ids that tell them apart."""
        return self.name == other.name and (self.id == other.id or None in (self.id, other.id))

    def __str__(self) -> str:
        return f"{self.quantifier} {self.name}".lstrip() if self.id is None else f"{self.name}#{self.id}"


@dataclass(frozen=True)
class Fact:
    """A predicate applied to objects. Two spellings of one fact are equal."""

    predicate: str = field(compare=False)
    arguments: tuple[str, ...] = field(compare=False)
    key: tuple[str, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", tuple(map(name_key, (self.predicate, *self.arguments))))

    def __str__(self) -> str:
        return f"{self.predicate}({', '.join(self.arguments)})"


@dataclass(frozen=True)
class Query:
    fact: Fact
    negated: bool = False


def parse_query(text: str) -> Query:
    if not isinstance(text, str):
        raise QueryError(text, "it is not a string")
    if len(text) > MAX_QUERY_LENGTH:
        raise QueryError(text, f"it is longer than {MAX_QUERY_LENGTH} characters")
    return _parse(text)


@lru_cache(maxsize=16384)
def _parse(text: str) -> Query:
    rest, negated = _strip_negations(text.strip())
    if not rest:
        raise QueryError(text, "it is empty")
    if call := _CALL.fullmatch(rest):
        names = [call[1], *call[2].split(",")] if call[2].strip() else [call[1]]
    elif pddl := _PDDL.fullmatch(rest):
        names = _PDDL_WORD.findall(pddl[1])
    elif rest.count("(") != rest.count(")"):
        raise QueryError(text, "its parentheses do not match")
    else:
        raise QueryError(text, "it is not one predicate with its objects")
    if len(names) < 2:
        raise QueryError(text, "it names no object")
    _check_name(text, names[0])
    return Query(Fact(" ".join(names[0].split()), tuple(_argument(text, name) for name in names[1:])), negated)


def parse_term(text: str) -> str:
    """An object's name by itself, as a fact would hold it."""
    if not isinstance(text, str) or len(text) > MAX_QUERY_LENGTH or not is_name(text.partition("#")[0]):
        raise RequestError(f"{text!r:.40} is not an object's name. Use plain words, such as red cup")
    return _argument(text, text)


def _argument(text: str, written: str) -> str:
    numbered = _NUMBERED.fullmatch(written)
    _check_name(text, name := numbered[1] if numbered else written)
    if numbered and Term.of(name_words(name)).quantifier:
        raise QueryError(text, f"{written.strip()!r:.40} has both an id and `any` or `every`")
    return f"{name_words(name)}#{int(numbered[2])}" if numbered else name_words(name)


def _check_name(text: str, name: str) -> None:
    if not is_name(name):
        raise QueryError(text, f"{name.strip()!r:.40} is not a name" if name.strip() else "an object is missing")


def _strip_negations(text: str) -> tuple[str, bool]:
    negated = False
    while True:
        if match := _PDDL_NOT.fullmatch(text):
            text = match[1]
        elif match := _NOT.fullmatch(text):
            text = match["call"] or match["pddl"]
            if match["pddl"] and _CALL.fullmatch(text[1:-1].strip()):  # not(Open(drawer))
                text = text[1:-1].strip()
        else:
            return text, negated
        negated = not negated


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def as_name(text: str) -> str:
    """A tool's class, such as tv/monitor, in plain words. Empty if it has none."""
    return name_words(re.sub(r"[^\w'.-]+", " ", unicodedata.normalize("NFC", text))).lstrip("'. ")


# The relations that hold from one side, and not from another.
VIEWPOINT = frozenset(map(name_key, ("LeftOf", "RightOf", "OnLeft", "OnRight", "InFrontOf", "Behind")))
