"""What catalogues, simulators and planners add to a noun, to tell one object from another."""

from __future__ import annotations

import re
from functools import lru_cache

from phier.core.query import name_words

# These are of a name in plain words, where an underscore is a space.
_SYNSET = re.compile(r"(?<=\w)[. ]n[. ]\d\d(?: (\d{1,9})| \*)?$")  # BEHAVIOR's mug.n.04_1, or mug_n_04_1
_COORDINATES = re.compile(r" ?\|.*| bar (?:minus|plus) .*")  # AI2-THOR's Mug|-01.2|+00.9|+01.4, and as ALFRED writes it
_ITEM = re.compile(r"^0\d\d (?:[a-z] )?(?=[^\W\d])")  # YCB's 003_cracker_box and 065-a_cups
NUMBER = re.compile(r"\d{1,9}")
LAST_LETTER = re.compile(r" [a-z]$")
_WORD = re.compile(r"[^\W\d_]{2}")


@lru_cache(maxsize=4096)
def without_tag(name: str) -> str:
    """`mug.n.04_1`, `025_mug` and `Mug|+01.2|+00.9|-02.3` are "mug"."""
    return _ITEM.sub("", _SYNSET.sub("", _COORDINATES.sub("", name_words(name))))


def is_tagged(name: str) -> bool:
    return without_tag(name) != name_words(name)


def is_synset(name: str) -> bool:
    return bool(_SYNSET.search(name_words(name)))


def is_catalogue_item(name: str) -> bool:
    """Such a name is of a kind, and all its words belong to the noun: `051_large_clamp`."""
    return bool(_ITEM.match(name_words(name)))


def least_count(name: str) -> int:
    """How many of its kind there must be. BEHAVIOR counts from 1, so `mug.n.04_3` is one of three or more."""
    return int(synset[1] or 1) if (synset := _SYNSET.search(name_words(name))) else 1


def without_number(name: str) -> str:
    """`RedCup2` and `red_cup_b` are "red cup". `b2` stays, since a letter is nothing to look for."""
    words = without_tag(name)
    rest = name_words(NUMBER.sub(" ", words)) if NUMBER.search(words) else LAST_LETTER.sub("", words)
    return rest if _WORD.search(rest) else words
