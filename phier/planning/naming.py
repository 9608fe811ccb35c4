"""The words by which the model looks for a problem's objects, and which objects share theirs."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Iterator

from phier.core.errors import ConfigError
from phier.core.names import COLOURS, NO_COLOUR, plain_name, split_colour
from phier.core.query import Term, name_key, name_words
from phier.core.tags import LAST_LETTER, NUMBER, is_tagged, without_number
from phier.planning.bindings import Bindings
from phier.planning.formula import patterns_of
from phier.planning.pddl.task import Task
from phier.predicates.vocabulary import nearest_names

logger = logging.getLogger(__name__)


class Naming:
    def __init__(
        self, task: Task, bindings: Bindings, asked: Iterable[str], taught: Collection[str], categories: Iterable[str]
    ) -> None:
        """`asked` are the objects that some query is about. A name that the model was `taught` keeps its number.

        So does a lone `cup1`, unless the problem itself says that "cup" is a kind: by a category, or a type of its own.
        """
        self._task, self._bindings, self._taught = task, bindings, set(map(name_key, taught))
        own_types = {kind for one in task.objects.values() for kind in one.types} - task.domain.parents.keys()
        kinds = {_key(without_number(kind.removeprefix("@"))) for kind in (*categories, *own_types)}
        sharing: dict[str, list[str]] = {}
        for name in asked:
            sharing.setdefault(_key(self._shared_words(name)), []).append(name)
        self.groups: dict[str, list[str]] = {}  # objects by the words that they share, in the order of their numbers
        self._terms: dict[str, str] = {}
        for names in sharing.values():
            words, _, _ = term = Term.of(name_words(self._shared_words(names[0])))
            if (term.quantifier or term.id is not None) and (len(names) > 1 or len(sharing.get(_key(words), ())) > 1):
                other = names[1] if len(names) > 1 else sharing[_key(words)][0]
                raise ConfigError(
                    f"the bindings have objects: {names[0]}: {term}, which may be the same thing as {other}. "
                    f"Bind both to {words!r}, and they are matched with different ones"
                )
            if len(names) > 1:
                self.groups[words] = sorted(names, key=lambda name: _place(self._spelling(name)))
                self._terms |= {name: f"{words}#{number}" for number, name in enumerate(self.groups[words], 1)}
            elif _key(words) in kinds or is_tagged(names[0]):
                self._terms[names[0]] = self._shared_words(names[0])

    def term(self, name: str) -> str:
        """For an object, or for other words of a query. The second of several cups is `cup#2` until it is matched."""
        return self._terms.get(name.lower()) or self._bound_words(name.lower()) or self._spelling(name)

    def _spelling(self, name: str) -> str:
        return found.spelling if (found := self._task.objects.get(name.lower())) else name

    def _bound_words(self, name: str) -> str | None:
        """A colour in the object's name goes with its type's words."""
        if (own := self._bindings.words_for(name)) or name not in self._task.objects:
            return own
        words = self._bindings.words_for(name, self._task.objects[name].types)
        colour = split_colour(name_words(NUMBER.sub(" ", self._spelling(name))))[0]
        plain = words and split_colour(name_words(words))[0] == NO_COLOUR
        return f"{COLOURS[colour]} {words}" if plain and colour != NO_COLOUR else words

    def _shared_words(self, name: str) -> str:
        spelling = self._spelling(name)
        return self._bound_words(name) or (spelling if name_key(name) in self._taught else without_number(spelling))


def _key(words: str) -> str:
    return name_key(plain_name(name_words(words)))


def _place(name: str) -> tuple[list[int], list[str]]:
    return list(map(int, NUMBER.findall(name))), LAST_LETTER.findall(name_words(name))


def unused_names(task: Task, bindings: Bindings) -> Iterator[str]:
    """A warning and no error, since one bindings file may serve several problems."""
    bodies = (one.body for one in bindings.meanings if not isinstance(one.body, str))
    in_queries = {name.lower() for body in bodies for pattern in patterns_of(body) for name in pattern.arguments}
    types = {kind for one in task.objects.values() for kind in one.types} | task.domain.parents.keys()
    for section, entries, known, owner in (
        ("objects", bindings.objects, list(task.objects), "problem"),
        ("types", bindings.types, sorted(types), "domain"),
    ):
        for name in entries:
            if name.lower() not in known and not (section == "objects" and name.lower() in in_queries):
                nearest = nearest_names(name, known) or "none"
                yield f"the bindings have {section}: {name}, which the {owner} lacks. Nearest: {nearest}"


def warn_of_unused_names(task: Task, bindings: Bindings) -> None:
    for warning in unused_names(task, bindings):
        logger.warning("%s", warning)
