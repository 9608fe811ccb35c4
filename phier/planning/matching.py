"""Objects that share their words, matched one to one with the instances in a view.

A problem's fact about its second cup is written with `cup#2`. It is asked of every id that a cup may have, and then
takes the answer of the id that the second cup was matched with.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from phier.core.answer import Answer, Truth
from phier.core.cause import FOLLOWED, Cause, Doubt
from phier.core.errors import PlanningError
from phier.core.instance import MAX_INSTANCES
from phier.core.query import VISIBLE, Fact, Term, name_key
from phier.planning.assignment import Block, Scores
from phier.planning.meanings import MAX_FACTS
from phier.predicates.decide.fuse import has_say

SPARE = 6  # ids that are asked beyond the number of objects,
FEW_QUERIES = 2500  # as long as the queries stay below this, or below twice the facts
LEANING = 0.25  # the weight of an answer that fits both ways, beside 1 for a sure one
ORDER = 1e-4  # the whole weight of the order from left to right: it only breaks ties

Member = tuple[str, int]  # shared words, and a number or an id


class Template(NamedTuple):
    """A fact with a blank for each object that shares its words."""

    predicate: str
    arguments: tuple[str | int, ...]  # a number is a place in `words`
    words: tuple[str, ...]

    def filled(self, ids: Sequence[int]) -> Fact:
        names = (one if isinstance(one, str) else f"{self.words[one]}#{ids[one]}" for one in self.arguments)
        return Fact(self.predicate, tuple(names))


class Matched(NamedTuple):
    answers: list[Answer]  # for the problem's facts
    instances: dict[str, str | None]  # for each object, such as "cup#2"; None if it is not seen


def agreement(answer: Answer) -> float:
    """From 1 for TRUE to -1 for FALSE."""
    if answer.truth is not Truth.UNKNOWN:
        return 1.0 if answer.truth is Truth.TRUE else -1.0
    return LEANING * float(np.sign(answer.probability - 0.5)) if has_say(answer) else 0.0


class Matcher:
    def __init__(self, facts: Sequence[Fact], groups: Mapping[str, Sequence[str]]) -> None:
        self._facts, self._groups = facts, groups
        self._members = {
            name_key(f"{words}#{n + 1}"): (words, n + 1) for words in groups for n in range(len(groups[words]))
        }
        self._blanked = list(map(self._blank, facts))
        self._templates = list({template: None for template, _ in self._blanked})
        for spare in range(SPARE, -1, -1):
            counts = {words: max(len(names), min(len(names) + spare, MAX_INSTANCES)) for words, names in groups.items()}
            ids = {words: list(range(1, count + 1)) for words, count in counts.items()}
            if self._count(ids) <= min(max(FEW_QUERIES, 2 * len(facts)), MAX_FACTS):
                break
        if groups and self._count(ids) > MAX_FACTS:
            raise PlanningError(
                f"to tell apart objects that share their words takes over {MAX_FACTS} queries. Give them different "
                "words, or bind predicates that a camera cannot see to `keep`"
            )
        self._ask_about(ids)

    def widen(self, answers: Sequence[Answer]) -> bool:
        """Ask about other ids from now on, if the view may have instances that were not asked about."""
        heard = dict(zip(self.asked, answers, strict=True))
        reasons = "\n".join({answer.reason for answer in answers if answer.cause is Cause.NOT_SEEN})
        named = [Term.of(one) for some in re.findall(rf"{FOLLOWED} (.*)", reasons) for one in some.split(", ")]
        ids = {}
        for words, asked in self._ids.items():
            # A stream never gives an id twice, so in time they grow large. Its reasons name those that it follows.
            followed = {one.id for one in named if one.id and name_key(one.name) == name_key(words)}
            if followed - set(asked):
                ids[words] = [*sorted(followed), *(max(followed) + 1 + n for n in range(len(asked) - len(followed)))]
            elif heard[_visible(words, last := asked[-1])].leans_true and not followed:
                ids[words] = [*asked, *range(last + 1, last + 1 + min(len(asked), MAX_INSTANCES - len(asked)))]
            else:
                ids[words] = asked
        if wider := ids != self._ids and self._count(ids) <= MAX_FACTS:
            self._ask_about(ids)
        return wider

    def match(self, answers: Sequence[Answer], beliefs: Mapping[Fact, float]) -> Matched:
        """One answer for each of `asked`, all from one picture. A belief is positive for a fact that should hold."""
        if len(answers) != len(self.asked):
            raise ValueError(f"there are {len(answers)} answers for {len(self.asked)} queries. Give one for each")
        heard, seen = dict(zip(self.asked, answers, strict=True)), dict[str, list[int]]()
        recalled = {key for fact, answer in heard.items() if answer.age for key in fact.key[1:]}
        for words, asked in self._ids.items():
            if math.isnan((first := heard[_visible(words, asked[0])]).probability) and first.truth is Truth.UNKNOWN:
                raise PlanningError(f"{first.query} got no answer: {first.reason}")
            facts = {one: _visible(words, one) for one in asked}
            seen[words] = [one for one, fact in facts.items() if heard[fact].leans_true or fact.key[1] in recalled]
        ids, found = self._assign(heard, seen, beliefs), []
        for template, members in self._blanked:
            answer = heard[template.filled([ids[member] for member in members])]
            missing = [self._groups[words][n - 1] for words, n in members if ids[words, n] not in seen[words]]
            if missing and not math.isnan(answer.probability) and name_key(template.predicate) != name_key(VISIBLE):
                answer = Answer(answer.query, probability=0.5, reason=str(Doubt(Cause.NOT_SEEN, missing[0])))
            found.append(answer)
        instances = {
            self._groups[words][n - 1]: str(Term(words, id=ids[words, n])) if ids[words, n] in seen[words] else None
            for words, n in self._members.values()
        }
        return Matched(found, instances)

    def _blank(self, fact: Fact) -> tuple[Template, list[Member]]:
        members = list(dict.fromkeys(self._members[key] for key in fact.key[1:] if key in self._members))
        arguments = (
            members.index(self._members[key]) if key in self._members else argument
            for key, argument in zip(fact.key[1:], fact.arguments, strict=True)
        )
        return Template(fact.predicate, tuple(arguments), tuple(words for words, _ in members)), members

    def _count(self, ids: Mapping[str, list[int]]) -> int:
        each = (
            math.prod(math.perm(len(ids[words]), n) for words, n in Counter(one.words).items())
            for one in self._templates
        )
        return sum(each) + sum(map(len, ids.values()))

    def _ask_about(self, ids: Mapping[str, list[int]]) -> None:
        self._ids = ids
        visible = (_visible(words, one) for words, asked in ids.items() for one in asked)
        filled = (one.filled(choice) for one in self._templates for choice in _distinct(one.words, ids))
        self.asked = list(dict.fromkeys([*visible, *filled]))

    def _assign(
        self, heard: Mapping[Fact, Answer], seen: Mapping[str, list[int]], beliefs: Mapping[Fact, float]
    ) -> dict[Member, int]:
        """Where there are fewer instances than objects, ids that no instance has make up the number."""
        ids = {(words, n): self._ids[words][n - 1] for words, n in self._members.values()}
        blocks, columns = dict[str, Block](), list[int]()
        for words, names in self._groups.items():
            absent = [one for one in self._ids[words] if one not in seen[words]]
            if seen[words]:
                own = [*seen[words], *absent[: max(len(names) - len(seen[words]), 0)]]
                blocks[words] = Block(len(columns), len(own), len(names))
                columns += own
        if blocks:
            best = self._scores(heard, seen, beliefs, blocks).best()
            ids |= {
                (words, n + 1): columns[best[one.start + n]] for words, one in blocks.items() for n in range(one.used)
            }
        return ids

    def _scores(
        self,
        heard: Mapping[Fact, Answer],
        seen: Mapping[str, list[int]],
        beliefs: Mapping[Fact, float],
        blocks: Mapping[str, Block],
    ) -> Scores:
        size = sum(block.size for block in blocks.values())
        single, believed = np.zeros((size, size)), dict[Template, list[tuple[tuple[int, ...], float]]]()
        for block in blocks.values():
            order = np.outer(np.maximum(block.used - np.arange(block.size), 0), np.arange(block.size))
            single[block.range, block.range] = -ORDER / len(blocks) * order / max(order.max() * block.used, 1)
        for fact, (template, members) in zip(self._facts, self._blanked, strict=True):
            if beliefs.get(fact) and 1 <= len(members) <= 2 and all(words in blocks for words in template.words):
                rows = tuple(blocks[words].start + n - 1 for words, n in members)
                believed.setdefault(template, []).append((rows, beliefs[fact]))
        pairs: dict[tuple[str, tuple[str | int, ...]], np.ndarray] = {}
        for template, entries in believed.items():
            alone = len(template.words) == 1
            wanted, found = np.zeros((2, size)) if alone else pairs.setdefault(template[:2], np.zeros((2, size, size)))
            for rows, weight in entries:
                wanted[rows] = weight
            for choice in _distinct(template.words, seen):
                places = (blocks[w].start + seen[w].index(one) for w, one in zip(template.words, choice, strict=True))
                found[tuple(places)] = agreement(heard[template.filled(choice)])
            if alone:
                single += np.outer(wanted, found)
        wanted, found = np.array(list(pairs.values())).reshape(-1, 2, size, size).swapaxes(0, 1)
        return Scores(list(blocks.values()), single, wanted, found)


def _visible(words: str, number: int) -> Fact:
    return Fact(VISIBLE, (f"{words}#{number}",))


def _distinct(words: Sequence[str], ids: Mapping[str, Sequence[int]]) -> Iterator[tuple[int, ...]]:
    """Each choice of an id for each of `words` in which no instance comes twice."""
    choices = product(*(ids[one] for one in words))
    return (choice for choice in choices if len(set(zip(words, choice, strict=True))) == len(words))
