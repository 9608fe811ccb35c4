"""Everyday spellings of the predicates. One counts only where a model has no predicate of that very name."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from phier.core.query import Fact, name_key, name_words

_OF_TWO = {
    "OnTop": "on, on top of, upon, atop, rests on, resting on, stands on, placed on, supported by, stacked on",
    "Inside": "in, inside of, within, contained in, stored in",
    "Contains": "contain, containing",
    "Under": "underneath, below",
    "NextTo": "near, near to, beside, by, close to, adjacent, adjacent to",
    "Touching": "touches, touch, in contact, in contact with",
    "LeftOf": "left, to the left of, on the left of",
    "RightOf": "right, to the right of, on the right of",
    "InFrontOf": "in front, front of",
    "Behind": "in back of",
    "Holding": "holds, grasping, gripping",
}
_OF_ONE = {
    "Open": "opened, door open, door opened, door is open, lid open",
    "Closed": "close, shut, door closed, door close, door shut, door is closed, lid closed",
    "TurnedOn": "on, turn on, switched on, powered on, power on, toggled on, toggled, light on",
    "TurnedOff": "off, turn off, switched off, powered off, power off, toggled off, light off",
    "Full": "filled",
    "Empty": "emptied",
    "Lifted": "holding, holds, held, grasped, grasping, in hand, in gripper, robot holding, robot holds",
    "Visible": "seen, in view",
}
_MEANT = {
    (name_key(spelling), arity): predicate
    for arity, table in ((2, _OF_TWO), (1, _OF_ONE))
    for predicate, spellings in table.items()
    for spelling in (predicate, *spellings.split(", "))
}
_SURFACES = {"ontable": "table", "onthetable": "table", "onfloor": "floor", "onthefloor": "floor"}

# What other things rest on, go into or are worked by.
_FURNISHINGS = """table desk counter countertop worktop workbench bench island shelf bookshelf bookcase rack stand
nightstand chair stool sofa couch bed floor mat rug board tray plate dish bowl cup mug glass bottle jar pot pan kettle
box crate pallet block cube peg basket bin trashcan bucket bag cart trolley conveyor cabinet cupboard wardrobe dresser
sideboard locker drawer door window fridge refrigerator freezer oven microwave stove cooker hob dishwasher washer dryer
machine toaster sink basin bathtub toilet tap faucet lamp light tv television"""
FURNISHINGS = frozenset(_FURNISHINGS.split())
HOLDERS = frozenset(("robot", "arm", "hand", "gripper", "person", "human"))
_ANYTHING = ("obj", "object", "item", "thing", "surface", "container", "receptacle", "furniture", "appliance")
_NOUNS = ("", *_ANYTHING, *sorted(FURNISHINGS))


class Spelling(NamedTuple):
    predicate: str
    nouns: tuple[str, ...]  # for each argument, what it must be: `on-floor(a, b)` is of no other b. "" for anything

    def fits(self, position: int, words: Collection[str]) -> bool:
        """In `holding(gripper)`, the gripper is not what is held."""
        if self.predicate == "Lifted":
            return HOLDERS.isdisjoint(words)
        return not self.nouns[position] or self.nouns[position] in words


@lru_cache(maxsize=4096)
def spelling_of(predicate: str, arity: int) -> Spelling | None:
    """A spelling may have its objects' nouns around it, as `obj_inside`, `drawer_is_open` and `cup_on_shelf` do."""
    key = name_key(predicate)
    for first in (noun for noun in _NOUNS if key.startswith(noun)):
        for last in (noun for noun in (_NOUNS if arity == 2 else [""]) if key.endswith(noun)):
            if meant := _MEANT.get((key[len(first) : len(key) - len(last)].removeprefix("is"), arity)):
                return Spelling(meant, tuple("" if noun in _ANYTHING else noun for noun in (first, last)[:arity]))
    return None


def words_in(name: str) -> list[str]:
    """Without its numbers and single letters."""
    return re.findall(r"[^\W\d_]{2,}", name_words(name))


def respelt(fact: Fact) -> Fact:
    """`is-on(cup, table)` and `on-table(cup)` are `OnTop(cup, table)`. Other facts come back as they are."""
    words, arity = name_words(fact.predicate), len(fact.arguments)
    plain = re.sub(r"^((obj|object|item) )?(is )?", "", words)
    if arity == 1 and (surface := _SURFACES.get(name_key(plain).removeprefix("is"))):
        return Fact("OnTop", (*fact.arguments, surface))
    if spelling := spelling_of(fact.predicate, arity):
        fits = all(spelling.fits(at, words_in(name)) for at, name in enumerate(fact.arguments))
        return Fact(spelling.predicate, fact.arguments) if fits else fact
    return fact if plain == words else Fact(plain, fact.arguments)
