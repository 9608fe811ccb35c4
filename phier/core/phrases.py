"""A name as people write it, such as "the left cup on the plate": its noun, and what chooses among the instances."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from string import ascii_lowercase

from phier.core import phrase_words as listed
from phier.core.english import is_english
from phier.core.names import ARTICLES, COLOURS, NO_COLOUR, colour_index
from phier.core.phrase_words import ORDERS
from phier.core.query import ANY, VIEWPOINT, Term, name_key
from phier.core.tags import is_catalogue_item, is_tagged, least_count, without_number, without_tag

MOST_RELATIONS = 3  # in one name
_ORDER = f"(?:{'|'.join(ORDERS)})"
_SIDE = re.compile(r"\b(?:far )?(left|right)(?: (?:hand|side)(?= ))*\b")  # "the far left-hand cup"
_MOST = re.compile(r"\b(left|right|top|bottom|upper|lower|front|back|rear) most\b")
_NUMBERED = re.compile(rf"\D+ ?\d+(?: (?:{'|'.join(COLOURS)}))?|\D+ [a-z]")
_COMPOUND = re.compile(rf"\b(?:{'|'.join(listed.COMPOUNDS)})s?\b")


@dataclass(frozen=True)
class Phrase:
    text: str
    term: Term  # of its noun, with any colour
    orders: tuple[str, ...] = ()  # such as LEFT and LARGEST
    implies_others: bool = False  # of its noun, as "left cup" does and "small cup" does not
    relation: str = ""  # a predicate that holds of it and its anchor
    anchor: Phrase | None = None
    count: int = 0  # if a tag says that it is one of its kind, and not which: how many there are at least
    given: tuple[str, ...] = ()  # the tagged names under which its instances were given
    fault: str = ""  # why it is not understood

    @property
    def chooses(self) -> bool:
        return bool(self.orders or self.anchor or self.count or self.given or self.fault)

    @property
    def is_of_one_view(self) -> bool:
        """Whether it may mean another object from another side."""
        sided = name_key(self.relation) in VIEWPOINT
        return bool(self.term.id is not None or self.orders or sided or (self.anchor and self.anchor.is_of_one_view))

    @property
    def names(self) -> tuple[str, ...]:
        """All that must be found."""
        own = () if self.fault else self.given or (self.term.name,)
        return own + (self.anchor.names if self.anchor else ())


class Reader:
    def __init__(
        self,
        taught: Collection[str],
        given: Collection[str],
        relations: Mapping[str, str],
        spelt: Callable[[str], str],
        is_noun: Callable[[str], bool],
    ) -> None:
        """A name that was `taught` or `given` means that very object.

        `relations` has further predicates, by their words. A word that `is_noun` needs no dictionary.
        """
        self._spelt, self._is_noun = spelt, is_noun
        apart = {*ORDERS, *listed.RESTING}  # "cup on left plate" is not about OnLeft
        self._relations = listed.RELATIONS | {one: relations[one] for one in relations if apart.isdisjoint(one.split())}
        self._own = {name_key(spelt(name)) for name in (*taught, *given)}
        numbered = (name for name in (*taught, *given) if _is_numbered(name) and not is_catalogue_item(name))
        self._numbered = {self._key(without_number(name)) for name in numbered}
        self._given: dict[str, list[str]] = {}
        for name in sorted(filter(is_tagged, given)):
            self._given.setdefault(self._key(without_tag(name)), []).append(name)
        for name in given:
            self._given.pop(self._key(name), None)
        links = "|".join(map(re.escape, sorted(self._relations, key=len, reverse=True)))
        start = rf"(?:(?:that|which) (?:is|are) )?(?:(?:{'|'.join(listed.RESTING)}) )?"
        place = rf"(?:on|at|in|to) (?:the )?(?P<orders>{_ORDER}(?: {_ORDER})*)(?: hand)?(?: side)?(?=$| (?:{links}) )"
        self._link = re.compile(rf" {start}(?:{place}|(?P<relation>{links}) (?=\S))")

    def read(self, argument: str) -> Phrase:
        """`argument` is as a parsed fact has it."""
        term = Term(argument) if self._is_own(argument) else Term.of(argument)
        phrase = self._phrase(term, MOST_RELATIONS)
        return Phrase(argument, self._respelt(term), fault=phrase.fault) if phrase.fault else phrase

    def _phrase(self, term: Term, relations: int) -> Phrase:
        first, _, rest = term.name.partition(" ")
        name = rest if rest and first in ARTICLES and not self._is_own(term.name) else term.name
        if self._is_own(name):
            return self._of_noun(term, name, "")
        if is_catalogue_item(name):
            noun = without_tag(name)
            return self._of_noun(term, noun, self._foreign(noun.split()))
        head, orders = _joined(name), list[str]()
        while (link := self._link.search(head)) and link["orders"]:
            head = head[: link.start()] + head[link.end() :]
            orders += _SIDE.sub(r"\1", link["orders"]).split()
        if not link:
            return self._of_head(term, head, orders)
        if not relations:
            return Phrase(str(term), term, fault=f"it has more than {MOST_RELATIONS} relations")
        phrase = self._of_head(term._replace(id=None), head[: link.start()], orders)
        words = head[link.end() :].replace("_", " ")
        anchor = self._phrase(Term.of(words)._replace(id=term.id), relations - 1)
        if not (anchor.term.quantifier or anchor.term.id is not None or anchor.orders or anchor.count):
            anchor = replace(anchor, term=anchor.term._replace(quantifier=ANY))  # "the plate" is whichever has a cup
        relation, fault = self._relations[link["relation"]], phrase.fault or anchor.fault
        return replace(phrase, text=str(term), relation=relation, anchor=anchor, fault=fault)

    def _of_head(self, term: Term, head: str, orders: list[str]) -> Phrase:
        """`head` has no relation, and its compound nouns are joined by underscores."""
        words, count = head.split(), 0
        while not self._is_own(name := " ".join(words)):
            if _is_numbered(name) and not count:
                count, words = least_count(name), _joined(without_number(name)).split()
                if self._key(" ".join(words)) in self._numbered:
                    return Phrase(str(term), term, fault="others of its kind were given or taught, and it was not")
            elif (plain := _MOST.sub(r"\1most", _SIDE.sub(r"\1", name))) != name:
                words = plain.split()
            elif (at := _order_at(words)) is not None:
                orders = [*orders, words.pop(at)]
            else:
                break
        fault = "" if self._is_own(name) else _unevaluated(words) or self._foreign(words)
        if words[-1] in listed.PAIRED and (sides := {listed.LEFT, listed.RIGHT}.intersection(orders)):
            fault = f"a {min(sides)} {words[-1]} may be on either side of the picture, so write {min(sides)}most"
        phrase = self._of_noun(term, name.replace("_", " "), fault)
        phrase = replace(phrase, implies_others=not listed.OF_ONE.issuperset(orders))
        orders = list(dict.fromkeys(ORDERS[word] for word in orders))
        return replace(phrase, orders=tuple(orders), count=0 if term.quantifier or term.id is not None else count)

    def _of_noun(self, term: Term, noun: str, fault: str) -> Phrase:
        given = self._given.get(self._key(noun), ()) if term.id is None else ()
        own = self._respelt(term._replace(name=noun))
        return Phrase(str(term), own, given=tuple(given), fault="" if given or self._is_own(noun) else fault)

    def _foreign(self, words: list[str]) -> str:
        for at, word in enumerate(words, 1):
            is_known = "_" in word or self._is_noun(word) or is_english(word)
            if at < len(words):  # a letter may begin a noun, as in "t-shirt"
                is_known = word not in listed.FOREIGN_ARTICLES and (is_known or word in ascii_lowercase)
            if not is_known:
                return f"{word!r} is not a known word of English"
        return ""

    def _key(self, name: str) -> str:
        return name_key(self._spelt(name))

    def _is_own(self, name: str) -> bool:
        return self._key(name.replace("_", " ")) in self._own

    def _respelt(self, term: Term) -> Term:
        return term._replace(name=self._spelt(term.name))


def _is_numbered(name: str) -> bool:
    return is_tagged(name) or (bool(_NUMBERED.fullmatch(name)) and without_number(name) != name.replace("_", " "))


def _joined(name: str) -> str:
    """With each compound noun as one word."""
    return _COMPOUND.sub(lambda found: found[0].replace(" ", "_"), name)


def _order_at(words: list[str]) -> int | None:
    """Where a word stands that chooses: first but for colours, or else last but for colours."""
    rest = [at for at, word in enumerate(words) if colour_index(word) == NO_COLOUR]
    if len(words) < 2 or not rest:
        return None
    first, last = rest[0], rest[-1]
    if words[first] in ORDERS and first + 1 < len(words):
        return first
    of_a_stack = words[last] in (listed.TOP, listed.BOTTOM) and not listed.STACKED.isdisjoint(words[:last])
    return last if words[last] in ORDERS and (of_a_stack or words[last] not in listed.PARTS) else None


def _unevaluated(words: list[str]) -> str:
    *before, last = words
    whole = before[-1] if before and colour_index(before[-1]) == NO_COLOUR else ""
    if last in (listed.TOP, listed.BOTTOM) and whole and whole not in listed.TOPPED:
        return f"it may be a part of the {whole}, or the {last} {whole}"
    for at, word in enumerate(words):
        modifies = at < len(before) and len(word) > 4 and "_" not in word and word not in listed.KINDS
        inflected = modifies and bool(re.search(r"(?<![be])ed$|...est$|bbed$", word))
        placing = word in ORDERS and not (at == len(before) and word in listed.PARTS)
        owned = "_" not in word and word.endswith(("'s", "s'"))
        counts = bool(re.fullmatch(r"[\d.]+(?:st|nd|rd|th)?", word))
        if word in listed.UNEVALUATED or word in listed.RELATIONS or inflected or placing or owned or counts:
            return f"{' '.join(words[at - 1 :]) if at and word == 'the' else word!r} is not evaluated"
    return ""
