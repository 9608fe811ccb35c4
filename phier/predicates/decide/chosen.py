"""Answers about names that choose. Each is made from the answers about the instances, which are asked by their ids."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.core.errors import RequestError
from phier.core.instance import Instance
from phier.core.phrases import Phrase
from phier.core.query import ANY, EVERY, Fact, Term
from phier.perception.scene import Scene
from phier.predicates.bind import NO_EVIDENCE, Binder, Claim
from phier.predicates.decide.choose import Chooser, competing
from phier.predicates.decide.judge import MAX_FACTS, Judge
from phier.predicates.decide.pending import unlisted
from phier.predicates.decide.quantify import any_of, doubted

Judged = Callable[[Mapping[str, Claim]], list[Answer]]  # of claims whose names do not choose
Terms = tuple[Term, ...]


class Range(NamedTuple):
    """What one argument stands for. With no quantifier it is one of the `sure`, and nothing says which."""

    sure: list[Term]
    maybe: Sequence[Term] = ()
    quantifier: str = ""
    why: str = ""  # the answer is UNKNOWN if the instances disagree
    is_open: bool = False  # the name may fit an object that is not listed


class Chosen:
    def __init__(
        self, binder: Binder, scene: Scene, judge: Judge, judged: Judged, hidden: Callable[[str], list[Instance]]
    ) -> None:
        self._binder, self._scene, self._judge, self._judged = binder, scene, judge, judged
        self._chooser, self._facts = Chooser(scene, hidden), 0

    def answers(self, claims: Mapping[str, Claim]) -> list[Answer]:
        self._scene.look_for(name for claim in claims.values() for name in claim.names)
        plain = {text: claim for text, claim in claims.items() if not claim.phrases}
        known = dict(zip(plain, self._judged(plain), strict=True))
        return [
            known[text] if text in known else replace(claim.stated(self._answer(text, claim)), query=text)
            for text, claim in claims.items()
        ]

    def objects(self, phrase: Phrase) -> list[Instance]:
        """Those that the name surely fits."""
        if phrase.fault or self._judge.sight_doubt(phrase.names):
            return []
        found = self._chooser.choice(phrase, self._related).sure if phrase.chooses else self._chooser.instances(phrase)
        return [one for one in found if phrase.term.id in (None, one.id) and len(found) >= phrase.count]

    def _answer(self, text: str, claim: Claim) -> Answer:
        if wrong := next((one for one in claim.phrases if one.fault), None):
            remedy = "Use the plain English noun, or give or teach the object's box under this name"
            return _unknown(Doubt(Cause.NOT_SEEN, f"{wrong.text!r} is not understood: {wrong.fault}. {remedy}"))
        if sight := self._judge.sight_doubt(claim.names, claim.attribute):
            return _unknown(sight)
        if len(claim.phrases) == 2 and claim.phrases[0] == claim.phrases[1] and not claim.terms[0].quantifier:
            return self._each(text, claim, [claim.terms])[claim.terms]
        ranges = []
        for at, phrase in enumerate(claim.phrases):
            is_outer = any(one.chooses and one.term.quantifier for one in claim.phrases[at + 1 :])
            plain = not (phrase.chooses or (is_outer and phrase.term.quantifier))
            found = Range([phrase.term]) if plain else self.range(phrase, claim.routes[0].scorer.needs_sight)
            if isinstance(found, Answer):
                return self._guessed(text, claim, found) if found.cause is Cause.UNSURE else found
            ranges.append(found)
        groups = list(product(*([*one.sure, *one.maybe] for one in ranges)))
        return combined(ranges, self._each(text, claim, groups))

    def _guessed(self, text: str, claim: Claim, unclear: Answer) -> Answer:
        """The best guess is that of the plain nouns, which may well be the wrong instances."""
        plain = self._each(text, claim, [claim.terms])[claim.terms]
        return replace(unclear, probability=(plain.probability + NO_EVIDENCE) / 2)

    def range(self, phrase: Phrase, needs_sight: bool) -> Range | Answer:
        """Or else the answer, if the name fits nothing for sure."""
        instances, term = self._chooser.instances(phrase), phrase.term
        is_bare = not (phrase.orders or phrase.anchor or phrase.given or term.quantifier)
        if not instances or (is_bare and len(instances) == phrase.count == 1):
            return Range([term._replace(name=phrase.given[0]) if phrase.given else term])
        if len(instances) < phrase.count:
            few = f"{phrase.text!r} is one of {phrase.count} or more, and those in view may be others. Show them all"
            return _unknown(Doubt(Cause.UNSURE, few))
        sure, maybe, why, chance = self._chooser.choice(phrase, self._related)
        pending = unlisted(self._scene, phrase.names)
        if not (sure or why):
            absent = Doubt(Cause.NOT_SEEN, f"no {term.name} in view is the one of {phrase.text!r}")
            return _unknown(pending or absent) if needs_sight or pending else Answer("", Truth.FALSE, chance)
        terms, listed = [one.term for one in sure], [one.term for one in maybe if one.id > 0]
        rivals = competing(phrase, sure + maybe)
        if sure and not needs_sight and term.quantifier != EVERY:
            return Range(terms, quantifier=ANY)
        if sure and term.quantifier:
            is_open = bool(pending or (why and len(listed) < len(maybe)))
            return Range(terms, listed, term.quantifier, pending.detail if pending else f"{rivals}: {why}", is_open)
        if sure and (phrase.count or not (phrase.orders or phrase.anchor)):
            return Range(terms + listed, why=f"{rivals}, which differ in this. Give its box under that name")
        if len(sure) == 1 and not why:
            return Range(terms)
        return _unknown(Doubt(Cause.UNSURE, f"{rivals}: {why or 'it fits each. Write any or every'}, or use an id"))

    def _each(self, text: str, claim: Claim, groups: Sequence[Terms]) -> dict[Terms, Answer]:
        self._facts += len(groups)
        if self._facts > MAX_FACTS:
            raise RequestError(f"the queries stand for over {MAX_FACTS} facts, which is the limit. Ask fewer at once")
        claims = {f"{text} {terms}": replace(claim, terms=terms, negated=False, phrases=()) for terms in groups}
        return dict(zip(groups, self._judged(claims), strict=True))

    def _related(self, phrase: Phrase, instance: Instance) -> Answer:
        """A doubtful instance cannot be asked about by an id. It gets the best guess with any of the anchor's kind."""
        assert phrase.anchor
        text = str(Fact(phrase.relation, (str(instance) if instance.id > 0 else instance.name, phrase.anchor.text)))
        claim = self._binder.related(phrase.relation, Term(instance.name, id=max(instance.id, 1)), phrase.anchor)
        if isinstance(claim, Doubt):
            return replace(_unknown(claim), query=text)
        if instance.id > 0:
            return replace(self.answers({f"{text} {claim.terms}": claim})[0], query=text)
        anchors = [one for one in self._chooser.instances(phrase.anchor) if not one.age]
        guesses = [self._judge.fact(claim, (instance, one)) for one in anchors]
        return max(guesses, key=lambda one: one.probability, default=Answer(text, probability=math.nan))


def combined(ranges: Sequence[Range], answers: Mapping[Terms, Answer], chosen: Terms = ()) -> Answer:
    """The first argument's quantifier is the outer one. An object is not paired with itself while there are others."""
    if len(chosen) == len(ranges):
        return answers[chosen]
    own, later = ranges[len(chosen)], ranges[len(chosen) + 1 :]
    taken = {*chosen, *(one.sure[0] for one in later if len(one.sure) == 1 and not one.maybe)}
    sure = [combined(ranges, answers, (*chosen, one)) for one in [t for t in own.sure if t not in taken] or own.sure]
    maybe = [combined(ranges, answers, (*chosen, one)) for one in own.maybe if one not in taken]
    if not own.quantifier:
        if len({one.truth for one in sure}) == 1:
            return min(sure, key=lambda one: abs(one.probability - 0.5))
        mean = sum(one.probability for one in sure) / len(sure)
        return doubted(replace(sure[0], probability=mean, objects=()), Cause.UNSURE, own.why)
    if own.quantifier == EVERY:
        sure, maybe = ([one.negation() for one in some] for some in (sure, maybe))
    answer = any_of(sure)
    if answer.truth is Truth.FALSE and (own.is_open or any(one.truth is not Truth.FALSE for one in maybe)):
        answer = doubted(answer, Cause.UNSURE, own.why)
    return answer.negation() if own.quantifier == EVERY else answer


def _unknown(doubt: Doubt) -> Answer:
    return Answer("", probability=NO_EVIDENCE, reason=str(doubt))
