"""A frame's UNKNOWN answers, put to a vision-language model, and what its opinions make of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace

from phier.core.answer import ANSWERED_BY, Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.perception.scene import Scene
from phier.predicates.bind import NO_EVIDENCE
from phier.predicates.certificate import Certificate, Promise
from phier.predicates.decide.chosen import combined
from phier.predicates.readout import NO_DEPTH
from phier.predicates.vlm.cases import Case, Cases, OpenFact
from phier.predicates.vlm.prompt import Question
from phier.predicates.vlm.scorer import Opinion, VlmScorer


class Referral:
    """`add` needs the scene to itself. `answers` does not, so its wait holds up no one."""

    def __init__(self, vlm: VlmScorer, scene: Scene, certificate: Certificate | None) -> None:
        self._certificate = certificate
        self._vlm, self._pixels, self._kept = vlm, scene.frame.observation.pixels, scene.kept(vlm)
        self.cases: dict[str, Case | Doubt] = {}  # by query
        self.fault = ""  # of the server, once it has been asked

    def add(self, cases: Cases, answers: Iterable[Answer]) -> None:
        for answer in answers:
            is_open = answer.truth is Truth.UNKNOWN and answer.cause not in (None, Cause.MALFORMED)
            if is_open and answer.reason != str(NO_DEPTH) and (case := cases.of(answer.query)):
                if isinstance(case, Case) and (promise := self._promise(case)) and not promise.answers:
                    remedy = "Certify the model with it, on labels of that"
                    case = Doubt(Cause.UNSURE, f"{self._vlm.name} is not certified for {promise.predicate}. {remedy}")
                self.cases[answer.query] = case

    @property
    def questions(self) -> list[Question]:
        cases = (case for case in self.cases.values() if isinstance(case, Case))
        facts = (fact for case in cases for fact in case.facts.values() if isinstance(fact, OpenFact))
        return list({question: None for fact in facts for question in fact.questions})

    def answers(self, own: Sequence[Answer], seconds: float | None = None) -> Future[list[Answer]]:
        """These again, with the server's in place of those that were added. It is done within that time."""
        questions, vlm = self.questions, self._vlm

        async def consult() -> list[Answer]:
            opinions = await vlm.score(self._pixels, questions, self._kept, vlm.timeout if seconds is None else seconds)
            self.fault = next((f"{vlm.name} {one.doubt}" for one in opinions.values() if one.is_fault), "")
            return [self._revised(one, opinions) for one in own]

        return vlm.server.start(consult())

    def _promise(self, case: Case) -> Promise | None:
        return self._certificate.of(*case.subject, self._vlm.name) if self._certificate else None

    def _revised(self, own: Answer, opinions: Mapping[Question, Opinion]) -> Answer:
        """An answer that stays UNKNOWN keeps its cause and its best guess, if it had a guess."""
        case, has_guess = self.cases.get(own.query), not math.isnan(own.probability)
        if case is None or (has_guess and isinstance(case, Doubt)):
            return own
        if isinstance(case, Doubt):
            return Answer(own.query, Truth.UNKNOWN, NO_EVIDENCE, str(case))
        each = {
            terms: fact if isinstance(fact, Answer) else self._answer(fact, opinions, self._promise(case))
            for terms, fact in case.facts.items()
        }
        answer = combined(case.ranges, {terms: one.negation() if case.denied else one for terms, one in each.items()})
        answer = replace(answer.negation() if case.negated else answer, query=own.query)
        if answer.truth is not Truth.UNKNOWN:
            return replace(answer, reason=ANSWERED_BY + self._vlm.name)
        why = answer.reason.removeprefix(f"{Cause.UNSURE.value}: ")
        if has_guess:
            return replace(own, reason=f"{own.reason.rstrip('.')}; {why}")
        return replace(answer, reason=str(Doubt(Cause.UNSURE, f"{why} ({own.reason})")))

    def _answer(self, fact: OpenFact, opinions: Mapping[Question, Opinion], promise: Promise | None) -> Answer:
        *present, (probability, doubt, _) = (opinions[question] for question in fact.questions)
        if missing := next((one for one in present if one.doubt or one.probability < 0.5), None):
            probability, doubt = NO_EVIDENCE, missing.doubt or "does not see the object"
        truth = Truth.TRUE if probability > 0.5 else Truth.FALSE
        if not doubt and truth in fact.denials:
            doubt = f"says {truth.name}, but {fact.denials[truth]}"
        if not doubt and promise and promise.band.truth(probability) is not truth:
            doubt = f"says {truth.name}, which is not certified at this probability"
        if doubt:
            reason = str(Doubt(Cause.UNSURE, f"{self._vlm.name} {doubt}"))
            return Answer("", Truth.UNKNOWN, probability, reason, fact.objects)
        return Answer("", truth, probability, "", fact.objects)
