"""What a vision-language model must be asked to settle one query in one frame, or why it must not be."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from phier.core.answer import SURE, Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.core.instance import Group, Instance
from phier.core.phrases import Phrase
from phier.core.query import HAS_ATTRIBUTE, VISIBLE, Fact, Term, name_key, name_words, parse_query
from phier.core.spellings import respelt
from phier.perception.scene import Scene
from phier.predicates.bind import BUILT_IN, NO_EVIDENCE, Binder, Claim
from phier.predicates.decide.chosen import Chosen, Range, Terms
from phier.predicates.decide.judge import SAME_OBJECT, Judge
from phier.predicates.vlm.prompt import Question, Subject
from phier.predicates.vocabulary import MAX_ARGUMENTS

MAX_GROUPS = 16  # of objects that one query may stand for


class OpenFact(NamedTuple):
    """About one group of objects."""

    objects: Group  # as they are reported
    questions: tuple[Question, ...]  # whether each doubtful object is there, and last the fact
    denials: dict[Truth, str]  # for a truth that it cannot have, the sure answer that says so


class Case(NamedTuple):
    predicate: str  # that is asked in the query's place
    denied: bool  # that one says the opposite, of each group
    negated: bool  # the query as a whole
    ranges: list[Range]
    facts: dict[Terms, OpenFact | Answer]  # an answer where nothing need be asked

    @property
    def subject(self) -> tuple[str, int]:
        """Whose promise it falls under."""
        return self.predicate.title().replace(" ", ""), len(self.ranges)


@dataclass(frozen=True)
class Cases:
    binder: Binder
    scene: Scene
    judge: Judge
    chosen: Chosen
    hidden: Collection[str]  # the names of which an object is remembered

    def of(self, query: str) -> Case | Doubt | None:
        """A doubt says why no one can tell. None leaves the query's answer as it is."""
        parsed, read = parse_query(query), self.binder.naming.reader(frozenset(self.scene.given))
        fact, denied = self.binder.restated(parsed.fact)
        if not (wording := self._wording(fact)):
            return None
        phrases = list(map(read, fact.arguments[:1] if fact.key[0] == name_key(HAS_ATTRIBUTE) else fact.arguments))
        if not (wording.predicate or _is_plain(phrases[0])):
            return None
        names = [name for one in phrases for name in one.names]
        doubts = self.judge.sight_doubt(names, wording.predicate), *map(self.binder.cannot_find, names)
        if doubt := next(filter(None, doubts), None):
            return doubt
        if len(phrases) == 2 and phrases[0] == phrases[1] and not phrases[0].term.quantifier:
            return SAME_OBJECT
        ranges = []
        for phrase in phrases:
            if isinstance(found := self._range(phrase, is_the_question=not wording.predicate), Doubt):
                return found
            ranges.append(found)
        terms = [[*one.sure, *one.maybe] for one in ranges]
        if math.prod(map(len, terms)) > MAX_GROUPS:
            return Doubt(Cause.UNSURE, f"it stands for over {MAX_GROUPS} facts. Ask about fewer objects at once")
        is_quantified = any(one.quantifier for one in ranges)
        facts = {group: self._fact(fact, group, wording, is_quantified) for group in product(*terms)}
        if not any(isinstance(one, OpenFact) for one in facts.values()):
            return None if is_quantified else SAME_OBJECT
        return Case(wording.predicate or VISIBLE, denied, parsed.negated, ranges, facts)

    def _wording(self, fact: Fact) -> Question | None:
        """Without its subjects. None if the predicate takes another number of objects."""
        binder, arity, hierarchy = self.binder, len(fact.arguments), self.binder.info.hierarchy
        if built_in := next((name for name in BUILT_IN if name_key(name) == fact.key[0]), None):
            fits = arity == len(BUILT_IN[built_in].arguments)
            return Question((), "" if built_in == VISIBLE else name_words(fact.arguments[-1])) if fits else None
        counts = [count for count in range(1, MAX_ARGUMENTS + 1) if binder.route(fact.predicate, ("",) * count)]
        if not 0 < arity <= MAX_ARGUMENTS or (counts and arity not in counts):
            return None
        if not (name := hierarchy.find(fact.predicate)):
            return Question((), name_words(respelt(fact).predicate))
        opposites = hierarchy.linked(name, "opposite")
        exact = (one for one in opposites if binder.restated(Fact(one, fact.arguments)) == (fact, True))
        return Question((), name_words(name), next(exact, ""), hierarchy.predicates[name].meaning if arity == 2 else "")

    def _range(self, phrase: Phrase, is_the_question: bool) -> Range | Doubt:
        """A plain name that was not found stays as it is, unless we are sure that there is none."""
        if phrase.fault:
            return Doubt(Cause.NOT_SEEN, f"{phrase.text!r} is not understood: {phrase.fault}")
        if not any(name in self.hidden or self.scene.has_lost(name) for name in phrase.names):
            found = Range([phrase.term]) if is_the_question else self.chosen.range(phrase, True)
            if isinstance(found, Answer):
                cause = found.cause or Cause.UNSURE
                return Doubt(cause, found.reason.removeprefix(f"{cause.value}: "))
            if all(map(self._instance, found.sure)):
                return found
            if _is_plain(phrase) and self._own(Fact(VISIBLE, (phrase.term.name,))).truth is not Truth.FALSE:
                return found
        return Doubt(Cause.NOT_SEEN, phrase.text)

    def _instance(self, term: Term) -> Instance | None:
        return next((one for one in self.scene.instances(term.name) if term.id in (None, one.id)), None)

    def _fact(self, fact: Fact, terms: Terms, wording: Question, is_quantified: bool) -> OpenFact | Answer:
        """Under a quantifier, our own sure answer stands for its group. Otherwise it is the server's to confirm."""
        fact = Fact(fact.predicate, (*map(str, terms), *fact.arguments[len(terms) :]))
        group = [self._instance(term) if wording.predicate else None for term in terms]
        seen = [one for one in group if one]
        if len(seen) == 2 and (seen[0] == seen[1] or self.scene.are_one(*seen)):
            return Answer("", Truth.UNKNOWN, NO_EVIDENCE, str(SAME_OBJECT))
        denials = self._denials(fact)
        if (own := self._own(fact)).truth is not Truth.UNKNOWN:
            if is_quantified:
                return own
            denials[own.negation().truth] = f"{fact} is {own.truth.name}"
        subjects = tuple(Subject(term.name, one.box if one else None) for term, one in zip(terms, group, strict=True))
        doubtful = (subject for subject, one in zip(subjects, group, strict=True) if not (one and one.score > SURE))
        presence = [Question((one,)) for one in doubtful if wording.predicate]
        objects = tuple(map(self.scene.reported, seen))
        return OpenFact(objects, (*presence, wording._replace(subjects=subjects)), denials)

    def _denials(self, fact: Fact) -> dict[Truth, str]:
        denials = {}
        for truth in (Truth.TRUE, Truth.FALSE):
            for follows in self.binder.logic.consequences(fact.predicate, len(fact.arguments), bool(truth)):
                name = self.binder.info.hierarchy.find(follows.predicate) or follows.predicate
                other = Fact(name, tuple(fact.arguments[at] for at in follows.arguments))
                if (sure := self._own(other).truth) is (Truth.FALSE if follows.holds else Truth.TRUE):
                    denials[truth] = f"{other} is {sure.name}"
        return denials

    def _own(self, fact: Fact) -> Answer:
        bound = self.binder.bind(str(fact), frozenset(self.scene.given))
        return self.chosen.answers({str(fact): bound})[0] if isinstance(bound, Claim) else bound


def _is_plain(phrase: Phrase) -> bool:
    return not phrase.chooses and phrase.term == Term(phrase.term.name)
