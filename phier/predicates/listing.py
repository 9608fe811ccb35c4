"""All the predicates that a model can answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from phier.core.query import HAS_ATTRIBUTE, VISIBLE, Fact, name_key
from phier.predicates.vocabulary import MAX_ARGUMENTS

if TYPE_CHECKING:
    from phier.predicates.bind import Binder


class Listed(NamedTuple):
    name: str
    arguments: int
    meaning: str = ""
    taught_for: tuple[str, ...] = ()  # such as "Open(* drawer)"


EVERY_MODELS = (
    Listed(VISIBLE, 1, "a is in view"),
    Listed(HAS_ATTRIBUTE, 2, "a has the colour, material or state that the word b names"),
)


def list_predicates(binder: Binder) -> list[Listed]:
    """By their own names, without everyday spellings. One that the model can only refute is not among them."""
    info, found = binder.info, {(name_key(one.name), one.arguments): one for one in EVERY_MODELS}
    taught = [one.signature for one in info.readouts if one.used]
    for name in (*info.hierarchy.predicates, *info.vocabulary.predicates, *(one.predicate for one in taught)):
        for count in range(1, MAX_ARGUMENTS + 1):
            scored = binder.wordings.restated(Fact(name, ("a", "b")[:count]))[0]
            if (route := binder.route(scored.predicate, scored.arguments)) and not route.opposite:
                entry = info.hierarchy.predicates.get(info.hierarchy.find(name) or "")
                keys = route.signature.key, (name_key(name), count)
                lessons = tuple(str(one) for one in taught if one.key in keys)
                found.setdefault(keys[1], Listed(name, count, entry.meaning if entry else "", lessons))
    return sorted(found.values())
