"""What a model was taught, and so what it may answer."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence
from functools import cached_property

from pydantic import Field, model_validator

from phier.query import Fact, name_key
from phier.settings import Settings

MAX_ARGUMENTS = 2


class Signature(Settings):
    """A predicate with a number of arguments, and the objects that each argument was taught with."""

    predicate: str
    arguments: tuple[tuple[str, ...], ...] = Field(min_length=1, max_length=MAX_ARGUMENTS)

    def __str__(self) -> str:
        return f"{self.predicate}({', '.join(' | '.join(objects) for objects in self.arguments)})"


class Vocabulary(Settings):
    predicates: tuple[str, ...]  # in the order of the model's predicate embeddings
    objects: tuple[str, ...]  # in the order of its object embeddings
    signatures: tuple[Signature, ...]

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
        for signature in self.signatures:
            if signature.predicate not in self.predicates or set().union(*signature.arguments) - set(self.objects):
                raise ValueError(f"{signature} uses a name that is not listed")
        return self

    @cached_property
    def _signatures(self) -> dict[tuple[str, int], Signature]:
        return {(name_key(entry.predicate), len(entry.arguments)): entry for entry in self.signatures}

    @cached_property
    def _objects(self) -> dict[str, int]:
        return {key(name): index for key in (_reversed_key, name_key) for index, name in enumerate(self.objects)}

    def signature(self, fact: Fact) -> Signature | None:
        return self._signatures.get((fact.key[0], len(fact.arguments)))

    def object_index(self, name: str) -> int | None:
        """Finds "blue block" also as `block_blue`, the way simulators and PDDL files often name things."""
        return self._objects.get(name_key(name))

    def why_no_predicate(self, fact: Fact) -> str:
        if counts := [str(count) for key, count in self._signatures if key == fact.key[0]]:
            return (
                f"predicate not known: the number of arguments of {fact.predicate} is {' or '.join(counts)}, "
                f"not {len(fact.arguments)}"
            )
        return f"predicate not known: {fact.predicate}. Nearest known: {_nearest(fact.predicate, self.predicates)}"

    def why_no_object(self, name: str) -> str:
        return f"object not seen: this model cannot look for {name!r}. Nearest known: {_nearest(name, self.objects)}"


def _reversed_key(name: str) -> str:
    return name_key("".join(reversed(name.split())))


def _nearest(name: str, known: Sequence[str]) -> str:
    spelling = {name_key(entry): entry for entry in known}
    return ", ".join(spelling[key] for key in difflib.get_close_matches(name_key(name), spelling, n=3, cutoff=0))
