"""A stand-in for a model that reads its answers from a script. This module does not import torch."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, NoReturn

import numpy as np
from pydantic import Field, PositiveFloat, field_validator

from phier.core.answer import Answer, Truth
from phier.core.errors import ConfigError, QueryError, RequestError
from phier.core.instance import Box, Instance
from phier.core.phrases import Phrase
from phier.core.query import HAS_ATTRIBUTE, VISIBLE, Fact, Term, name_key, parse_query
from phier.core.settings import Settings, read_yaml
from phier.predicates.listing import Listed

FORMAT_VERSION = 1
WIDTH, HEIGHT, CELL = 320, 240, 40  # pixels: of the imagined frame, and of the square that each object has in it


class Step(Settings):
    facts: dict[str, bool | Literal["unknown"]] = Field(default_factory=dict)  # what changes at this step
    seconds: PositiveFloat | None = None  # after which the next step follows; null waits to be advanced
    camera: bool = True  # false: no frames come during this step

    @field_validator("facts", mode="before")
    @classmethod
    def _check(cls, facts: object) -> object:
        if not isinstance(facts, dict):
            return facts
        try:
            parsed = [parse_query(text).fact for text in facts]
        except QueryError as error:
            raise ValueError(str(error)) from error
        if twice := [fact for fact in parsed if parsed.count(fact) > 1]:
            raise ValueError(f"{twice[0]} is given twice; keep one")
        return facts


class Script(Settings):
    unlisted: Literal[False, "unknown"] = "unknown"  # the answer for a fact that no step has named
    steps: tuple[Step, ...] = Field(min_length=1)

    @staticmethod
    def read(path: Path) -> Script:
        return read_yaml(Script, path, FORMAT_VERSION, ConfigError)


class ScriptedModel:
    """Its own stream and view. Every frame shows one of each object of which the script tells a fact."""

    device, runtime, searches = "no device", "scripted", 0
    # The script's names stay as they are written.
    info = SimpleNamespace(vocabulary=SimpleNamespace(spelt=tuple), certificate=None)

    def __init__(self, script: Script) -> None:
        self._script, self.position, self._facts = script, -1, dict[Fact, bool | str]()
        named = (name for step in script.steps for text in step.facts for name in _names(parse_query(text).fact))
        self._cells = {key: cell for cell, key in enumerate(dict.fromkeys(map(name_key, named)))}
        self.advance()

    @property
    def step(self) -> Step:
        return self._script.steps[self.position]

    def advance(self) -> bool:
        """False at the last step, which then goes on."""
        if self.position + 1 == len(self._script.steps):
            return False
        self.position += 1
        changes = ((parse_query(text), value) for text, value in self.step.facts.items())
        self._facts = self._facts | {
            one.fact: value if value == "unknown" else value != one.negated for one, value in changes
        }
        return True

    def stream(self, memory: float) -> ScriptedModel:
        return self

    def hand_over(self) -> None:
        """A script has no ids."""

    def forget(self) -> int:
        return 0

    def look(self, picture: object, objects: object = None, **geometry: object) -> ScriptedModel:
        return self

    def prepare(self, words: Iterable[str]) -> None:
        """There is nothing to encode."""

    prepare_names = prepare

    def refusal(self, query: str) -> None:
        """A later step may tell of any fact."""

    def is_certified(self, predicate: str) -> bool:
        return False

    def predicates(self) -> list[Listed]:
        """Those of the script."""
        facts = (parse_query(text).fact for step in self._script.steps for text in step.facts)
        return sorted({(one.key[0], len(one.key)): Listed(one.predicate, len(one.arguments)) for one in facts}.values())

    def ask(self, queries: Iterable[str]) -> list[Answer]:
        facts = self._facts
        seen = _seen(facts)
        return [self._answer(text, facts, seen) for text in queries]

    recall = ask

    def objects(self, name: str | None = None) -> list[Instance]:
        if name is None:
            names = {name_key(one): one for fact in self._facts for one in _names(fact)}
            return [one for told in names.values() for one in self.objects(told)]
        return [self._instance(name)] if name_key(name) in _seen(self._facts) else []

    def phrase(self, name: str) -> Phrase:
        """A script's names mean what they say."""
        return Phrase(name, Term.of(name))

    def why_blind(self) -> str:
        return ""

    def attribute_model(self) -> NoReturn:
        raise RequestError("the mock describes nothing. Script HasAttribute facts instead")

    def _instance(self, name: str) -> Instance:
        row, column = divmod(self._cells[name_key(name)], WIDTH // CELL)
        x, y = float(column * CELL), float(row * CELL % HEIGHT)
        box = x, y, x + CELL, y + CELL
        return Instance(name, 1, 1.0, box, partial(_filled, box))

    def _answer(self, text: str, facts: dict[Fact, bool | str], seen: set[str]) -> Answer:
        try:
            query = parse_query(text)
        except QueryError as error:
            return Answer(text, reason=str(error))
        fact, terms = query.fact, [Term.of(argument) for argument in query.fact.arguments]
        plain = Fact(fact.predicate, tuple(term.name if term.id in (None, 1) else str(term) for term in terms))
        objects = tuple(self._instance(name) for name in _names(plain) if name_key(name) in seen)
        unlisted = self._script.unlisted
        if plain == Fact(VISIBLE, plain.arguments[:1]) and name_key(terms[0].name) in seen:
            value = facts.get(fact, terms[0].id in (None, 1))
        else:
            value = facts.get(fact, facts.get(plain, unlisted))
        if value == "unknown":
            return Answer(text, probability=0.5, reason="object not seen: the script does not say")
        holds = value != query.negated
        return Answer(text, Truth.TRUE if holds else Truth.FALSE, float(holds), "", objects)


def _names(fact: Fact) -> list[str]:
    """Of the objects that the mock can show, which is only the first of each name."""
    terms = map(Term.of, fact.arguments[:1] if fact.key[0] == name_key(HAS_ATTRIBUTE) else fact.arguments)
    return [term.name for term in terms if term.id in (None, 1)]


def _seen(facts: dict[Fact, bool | str]) -> set[str]:
    told = {name for fact, value in facts.items() if value != "unknown" for name in _names(fact)}
    return {name_key(name) for name in told if facts.get(Fact(VISIBLE, (name,)), True) is True}


def _filled(box: Box) -> np.ndarray:
    mask, (x0, y0, x1, y1) = np.zeros((HEIGHT, WIDTH), bool), map(int, box)
    mask[y0:y1, x0:x1] = True
    return mask
