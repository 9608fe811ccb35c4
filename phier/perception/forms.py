"""The form that a name suggests, such as that of a bowl, a plate or a table."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Container
from functools import cached_property, lru_cache
from pathlib import Path

from phier.core.errors import ConfigError
from phier.core.names import kind_of
from phier.core.query import name_key, name_words
from phier.core.settings import Settings, read_yaml

FORMAT_VERSION = 1
KEPT_NAMES = 1024
NO_FORM = 0  # the others count from 1, in the order of their list
SURFACES = ("floor", "rug", "table", "counter")
HOLDER = "gripper"  # the form of what holds things
OPENING = ("cabinet", "drawer", "appliance")
FURNITURE = ("sink", "bed", "sofa", "shelf", "cabinet", "drawer", "chair", "stool", "appliance")
_TAIL = re.compile(r" (?:of|with|on|in|at|by|for|under|near|containing) .*")  # "bowl of fruit" is a bowl


class Forms(Settings):
    source: str = ""  # who or what made the list
    forms: dict[str, tuple[str, ...]]  # the nouns of each form

    @staticmethod
    def read(path: Path) -> Forms:
        return read_yaml(Forms, path, FORMAT_VERSION, ConfigError)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name_key(noun): form for form, nouns in enumerate(self.forms.values(), 1) for noun in nouns}

    def name_of(self, name: str) -> str:
        """Empty if it has no form."""
        return ["", *self.forms][self.of(name)]

    def of(self, name: str) -> int:
        return self._remembered(name)

    @cached_property
    def _remembered(self) -> Callable[[str], int]:
        index = self._index
        return lru_cache(KEPT_NAMES)(lambda name: index.get(noun_of(name, index), NO_FORM))

    @property
    def nouns(self) -> Collection[str]:
        """As keys."""
        return self._index


def noun_of(name: str, nouns: Container[str]) -> str:
    """The key of a name's last noun that is among these keys, which may have several words. Empty if it has none."""
    plain = " ".join(re.sub(r"[\d.']+", " ", name_words(name)).split())
    for words in (_TAIL.sub("", kind_of(plain)).split(), plain.split()):
        for end in range(len(words), 0, -1):
            for noun in ("".join(words[start:end]) for start in range(max(end - 3, 0), end)):
                for singular in (noun, noun.removesuffix("s"), noun.removesuffix("es")):
                    if singular in nouns:
                        return singular
    return ""
