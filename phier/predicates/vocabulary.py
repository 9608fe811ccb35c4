"""What a model was taught, and so what it may answer."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pydantic import Field, model_validator

from phier.core.errors import DatasetError
from phier.core.names import ANYTHING, kind_of, plain_name, split_colour_word
from phier.core.query import Fact, Term, name_key
from phier.core.settings import Settings

MAX_ARGUMENTS = 2


def any_colour(name: str) -> str:
    """In a signature, "* block" stands for a block of any colour, or of none."""
    return f"{ANYTHING} {kind_of(name)}"


class Signature(Settings):
    """A predicate with a number of arguments, and the objects that each argument was taught with."""

    predicate: str
    arguments: tuple[tuple[str, ...], ...] = Field(min_length=1, max_length=MAX_ARGUMENTS)

    @property
    def key(self) -> tuple[str, int]:
        return name_key(self.predicate), len(self.arguments)

    def covers(self, names: Sequence[str]) -> bool:
        """A lesson about any pepper holds for "black pepper" too."""
        return all(
            not {name, ANYTHING, any_colour(name), f"{ANYTHING} {split_colour_word(name)[1]}"}.isdisjoint(taught)
            for name, taught in zip(names, self.arguments, strict=True)
        )

    def __str__(self) -> str:
        return f"{self.predicate}({', '.join(' | '.join(objects) for objects in self.arguments)})"


class Vocabulary(Settings):
    predicates: tuple[str, ...]  # the trained ones, in the order of the model's predicate embeddings
    objects: tuple[str, ...]  # in the order of its object embeddings
    signatures: tuple[Signature, ...]
    shown: tuple[str, ...] = ()  # objects whose boxes `adapt` saw; a detector finds them in every frame

    @staticmethod
    def of(facts: Iterable[Fact], other_objects: Iterable[str] = ()) -> Vocabulary:
        """The first spelling of each name is the one kept."""
        predicates: dict[str, str] = {}
        objects: dict[str, str] = {}
        taught: dict[tuple[str, int], list[set[str]]] = {}
        for fact in facts:
            predicate = predicates.setdefault(fact.key[0], fact.predicate)
            slots = taught.setdefault((predicate, len(fact.arguments)), [set() for _ in fact.arguments])
            for slot, name in zip(slots, fact.arguments, strict=True):
                slot.add(objects.setdefault(name_key(name), name))
        for name in other_objects:
            objects.setdefault(name_key(name), name)
        return Vocabulary(
            predicates=tuple(sorted(predicates.values())),
            objects=tuple(sorted(objects.values())),
            signatures=tuple(
                Signature(predicate=predicate, arguments=tuple(tuple(sorted(slot)) for slot in slots))
                for (predicate, _), slots in sorted(taught.items(), key=lambda item: item[0])
            ),
        )

    @model_validator(mode="after")
    def _check_signatures(self) -> Vocabulary:
        known = {*self.objects, ANYTHING}
        for signature in self.signatures:
            if signature.predicate not in self.predicates or set().union(*signature.arguments) - known:
                raise ValueError(f"{signature} uses a name that is not listed")
        return self

    def signature(self, fact: Fact) -> Signature | None:
        key = fact.key[0], len(fact.arguments)
        return next((signature for signature in self.signatures if signature.key == key), None)

    def find_object(self, name: str) -> str | None:
        """Finds "blue block" also as `block_blue`, the way simulators and PDDL files often name things."""
        return _index_objects(self.objects).get(name_key(name))

    def spelt(self, names: Sequence[str]) -> tuple[str, ...]:
        """Known objects as this vocabulary spells them, and the others in plain words."""
        return tuple(self.find_object(name) or plain_name(name) for name in names)

    def roles(self, *names: str) -> set[tuple[str, int, int]]:
        """The places in trained predicates that any of these objects was trained in."""
        return {
            (*signature.key, slot)
            for signature in self.signatures
            for slot, taught in enumerate(signature.arguments)
            if not set(names).isdisjoint(taught)
        }

    def alike(self, name: str) -> tuple[str, ...]:
        """The objects that were trained in exactly the roles of `name`, itself included."""
        roles = self.roles(name)
        return tuple(other for other in self.objects if self.roles(other) == roles) if roles else (name,)

    def object_index(self, name: str) -> int | None:
        return self.objects.index(found) if (found := self.find_object(name)) else None


@lru_cache(maxsize=8)
def _index_objects(objects: tuple[str, ...]) -> dict[str, str]:
    backwards = {name_key("".join(reversed(name.split()))): name for name in objects}
    return backwards | {name_key(name): name for name in objects}


def check_learnable(facts: Iterable[Fact]) -> None:
    for fact in facts:
        if any(Term.of(name) != Term(name) for name in fact.arguments):
            raise DatasetError(f"{fact} cannot be learned from: it has any, every or an id. Name each object plainly")
        if len(fact.arguments) > MAX_ARGUMENTS:
            raise DatasetError(f"{fact} has more than {MAX_ARGUMENTS} arguments. Split it into several facts")


def nearest_names(name: str, known: Sequence[str], cutoff: float = 0.0) -> str:
    spelling = {name_key(entry): entry for entry in known}
    return ", ".join(spelling[key] for key in difflib.get_close_matches(name_key(name), spelling, n=3, cutoff=cutoff))
