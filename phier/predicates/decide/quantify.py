"""`any` and `every`, over a scene's instances or over those that a stream remembers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.core.instance import MAX_INSTANCES, Group, Instance
from phier.core.query import ANY, Term


@dataclass(frozen=True)
class Quantified:
    terms: Sequence[Term]
    ranges: Sequence[Sequence[Instance]]  # what each term stands for
    fact: Callable[[Group], Answer]
    are_one: Callable[[Group], bool]  # of a pair, as the red block is both `red block` and among `any block`

    def answer(self, chosen: Group = ()) -> Answer:
        """Choose an object for each term after those `chosen`. The first term's quantifier is the outer one."""
        if len(chosen) == len(self.terms):
            return self.fact(chosen)
        groups, quantifier = [(*chosen, one) for one in self.ranges[len(chosen)]], self.terms[len(chosen)].quantifier
        if not quantifier:
            return self.answer(groups[0])
        answers = list(map(self.answer, list(filter(self._has_two, groups)) or groups))
        crowded = len(groups) >= MAX_INSTANCES
        if quantifier == ANY:
            return any_of(answers, crowded)
        return any_of([answer.negation() for answer in answers], crowded).negation()

    def despite(self, widest: Sequence[Sequence[Instance]]) -> Answer:
        """The answer, if it would stand with doubtful instances too. `widest` are the ranges that have those."""
        answer = self.answer()
        choices = ((own, wide)[: 1 + (len(wide) > len(own))] for own, wide in zip(self.ranges, widest, strict=True))
        for ranges in list(product(*choices))[1:] if answer.truth is not Truth.UNKNOWN else ():
            if replace(self, ranges=ranges).answer().truth is not answer.truth:
                one = next(one for some in ranges for one in some if one.doubtful)
                detail = f"there may be another {one.name}, with a chance of {one.score:.2f}, that would change this"
                return doubted(answer, Cause.UNSURE, f"{detail}. Teach it from a few boxes, or give its boxes")
        return answer

    def _has_two(self, chosen: Group) -> bool:
        """Whether it can be completed to anything but a pair of an object with itself."""
        pairs = ((*chosen, *rest) for rest in product(*self.ranges[len(chosen) :]))
        return len(self.terms) < 2 or not all(map(self.are_one, pairs))


def any_of(answers: Sequence[Answer], crowded: bool = False) -> Answer:
    """The newest and surest TRUE; else the likeliest UNKNOWN; else FALSE, which is about all the objects."""
    if true := [one for one in answers if one.truth is Truth.TRUE]:
        return min(true, key=lambda one: (one.age, -one.probability))
    best = max(answers, key=lambda one: (one.truth is Truth.UNKNOWN, one.probability))
    best = replace(best, probability=max(one.probability for one in answers), age=max(one.age for one in answers))
    if best.truth is Truth.UNKNOWN:
        return best
    if crowded:
        best = doubted(
            best, Cause.UNSURE, f"{MAX_INSTANCES} objects of one name are in view, and no more are looked for"
        )
    objects = {one: None for answer in answers for one in answer.objects}
    names = [one.name for one in objects]
    return replace(best, objects=tuple(sorted(objects, key=lambda one: names.index(one.name))))


def doubted(answer: Answer, cause: Cause, detail: str) -> Answer:
    return replace(answer, truth=Truth.UNKNOWN, reason=str(Doubt(cause, detail)))
