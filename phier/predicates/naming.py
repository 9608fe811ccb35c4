"""How one model reads the names in a query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache

from phier.core.names import ANYTHING
from phier.core.phrases import Phrase, Reader
from phier.core.query import Term, name_key, name_words, parse_term
from phier.predicates.model_info import ModelInfo

KEPT_READERS, KEPT_NAMES = 16, 4096

Given = frozenset[str]  # the names whose boxes came with a frame
Read = Callable[[str], Phrase]  # from an argument, as a parsed fact has it


class Naming:
    def __init__(self, info: ModelInfo) -> None:
        self._info, self._signatures = info, (*info.vocabulary.signatures, *(one.signature for one in info.readouts))
        self.reader = lru_cache(KEPT_READERS)(self._reader)

    def sought(self, names: Iterable[str]) -> Iterator[str]:
        """What must be found for these names, where none is given."""
        return (noun for name in names for noun in self.reader(frozenset())(parse_term(name)).names)

    def _reader(self, given: Given) -> Read:
        if not self._info.judging.reads_names:
            return self._whole
        slots = (slot for one in self._signatures for slot in one.arguments)
        taught = {name.removeprefix(f"{ANYTHING} ") for slot in slots for name in slot if name != ANYTHING}
        relations = {name_words(one.predicate): one.predicate for one in self._signatures if len(one.arguments) == 2}
        reader = Reader(taught.union(self._info.vocabulary.objects), given, relations, self._spelt, self._is_noun)
        return lru_cache(KEPT_NAMES)(reader.read)

    def _whole(self, argument: str) -> Phrase:
        """An object of the model's own whose name begins with "any" stays that object."""
        term = Term(argument) if argument in self._info.vocabulary.objects else Term.of(argument)
        return Phrase(argument, term._replace(name=self._spelt(term.name)))

    def _spelt(self, name: str) -> str:
        return self._info.vocabulary.spelt([name])[0]

    def _is_noun(self, word: str) -> bool:
        return not self._info.finding.takes_any_name or name_key(word) in self._nouns

    @cached_property
    def _nouns(self) -> set[str]:
        with_states = (noun for one in self._info.hierarchy.predicates.values() for noun in one.of)
        return {*map(name_key, with_states), *(self._info.relations.forms.nouns if self._info.relations else ())}
