"""Answers about hidden objects, from the scenes in which they were last seen."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause
from phier.core.instance import Group
from phier.core.query import name_key
from phier.perception.scene import Scene
from phier.perception.tracking.remembered import Remembered, Witness
from phier.predicates.bind import Binder, Claim
from phier.predicates.decide.judge import Judge
from phier.predicates.decide.pending import unless_pending
from phier.predicates.decide.quantify import Quantified, doubted
from phier.predicates.relations import CLEAR, INSIDE


def recalled(binder: Binder, scene: Scene, memory: Remembered, claim: Claim, seen: Answer) -> Answer:
    """`seen` is what this frame says. It stands unless the query may mean a hidden object."""
    names = memory.names.intersection(term.name for term in claim.terms)
    if not names or not claim.routes[0].scorer.needs_sight:
        return seen
    if claim.wording and any(map(scene.has_lost, names)):
        return seen  # a door that swings is lost to its track too, until a search finds it
    ranges = list(map(memory.meant, claim.terms))
    if not all(ranges) or not any(one.age for instances in ranges for one in instances):
        return seen
    fact = partial(_fact, binder, memory, claim)
    answer = Quantified(claim.terms, ranges, fact, lambda pair: pair[0].term == pair[1].term).answer()
    return replace(claim.stated(unless_pending(scene, claim, answer)), query=seen.query)


def _fact(binder: Binder, memory: Remembered, claim: Claim, objects: Group) -> Answer:
    def judged(witness: Witness | None) -> Answer | None:
        return witness and Judge(binder, witness.scene).fact(claim, witness.objects)

    memories, predicate = memory.recollection(objects), claim.routes[0].signature.predicate
    then, now, hierarchy = judged(memories.then), judged(memories.now), binder.info.hierarchy
    answer = then if now is None else now
    assert answer is not None
    if memories.covered and name_key(predicate) == name_key(CLEAR):
        answer = doubted(answer, Cause.UNSURE, f"something was put over {objects[0]}")
    if now is not None and memories.overlapping and not hierarchy.is_handed(predicate):
        still_false = now.truth is Truth.FALSE or predicate in hierarchy.linked(INSIDE, "rivals")
        if memories.contained and then is not None and then.truth is Truth.FALSE and still_false:
            answer = then
        else:
            answer = doubted(
                now, Cause.UNSURE, f"{' and '.join(map(str, objects))} have moved since they were seen together"
            )
    return replace(answer, objects=objects, age=max(one.age for one in objects))


def container(binder: Binder, witness: Witness) -> int | None:
    """Which of the other objects the first was inside: the first for sure, or else the first more likely than not."""
    judge, (inner, *others), likely = Judge(binder, witness.scene), witness.objects, None
    for row, other in enumerate(others):
        if route := binder.own_route(INSIDE, (inner.name, other.name)):
            answer = judge.fact(Claim((route,), (inner.term, other.term)), (inner, other))
            if answer.truth is Truth.TRUE:
                return row
            if likely is None and answer.leans_true:
                likely = row
    return likely
