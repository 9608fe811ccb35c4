"""What a stream cannot say: between two searches, and of an id that it has lost."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from phier.core.answer import Answer, Truth
from phier.core.cause import FOLLOWED, Cause, Doubt
from phier.core.query import ANY, EVERY
from phier.perception.scene import Scene
from phier.predicates.bind import Claim
from phier.predicates.decide.quantify import doubted

OF_SIGHT = Cause.NOT_SEEN, Cause.AMBIGUOUS


def unlisted(scene: Scene, names: Iterable[str]) -> Doubt | None:
    """Why an object of these names may be in view, though it is not listed."""
    for name in names:
        if scene.has_lost(name):
            return _lost(name)
        if (upkeep := scene.upkeep(name)) and upkeep.is_behind:
            return Doubt(Cause.UNSURE, f"something has moved since the last search for {name}")
    return None


def _lost(name: str) -> Doubt:
    return Doubt(Cause.NOT_SEEN, f"{name} was lost from view a moment ago")


def unless_pending(scene: Scene, claim: Claim, answer: Answer) -> Answer:
    """UNKNOWN if the next search could change it. `answer` is not yet negated."""
    holds, needs_sight = answer.truth is Truth.TRUE, claim.routes[0].scorer.needs_sight
    for term in claim.terms:
        if (upkeep := scene.upkeep(term.name)) is None:
            continue
        if term.id and term.id not in upkeep.ids and upkeep.ids:
            followed = f"{FOLLOWED} {', '.join(f'{term.name}#{number}' for number in upkeep.ids)}"
            if answer.cause is Cause.NOT_SEEN:
                return replace(answer, reason=f"{answer.reason}. {followed}")
            if any(number > term.id and term.id not in others for number, others in upkeep.beside.items()):
                return doubted(answer, Cause.NOT_SEEN, f"{term} was lost, and may be back under a new id. {followed}")
        if answer.truth is Truth.UNKNOWN:
            if upkeep.has_lost and not upkeep.beside and not answer.age and answer.cause in OF_SIGHT:
                return doubted(answer, *_lost(term.name))
            continue
        depends_on_all = term.quantifier == EVERY if holds else term.quantifier == ANY or not needs_sight
        if depends_on_all and (doubt := unlisted(scene, [term.name])):
            return doubted(answer, *doubt)
        if holds and not needs_sight and not any(term.id in (None, number) for number in upkeep.intact):
            return doubted(answer, Cause.UNSURE, f"{term} looks different since the last search for it")
    return answer
