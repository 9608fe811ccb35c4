"""In a certified model every score gives its best guess, and the certificate says which of those count as answers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from phier.core.answer import Answer
from phier.core.query import Fact
from phier.predicates.bind import Binder, Claim, Route
from phier.predicates.certificate import Certificate
from phier.predicates.decide.quantify import any_of
from phier.predicates.hierarchy import Hierarchy


def subject(claim: Claim, hierarchy: Hierarchy) -> tuple[str, int]:
    """The predicate whose promise the claim's labels test. RightOf is LeftOf in other words, but Under is its own."""
    route, *others = claim.routes
    predicate, arity = route.signature.predicate, len(claim.terms)
    if others or route.opposite:
        return hierarchy.linked(predicate, "opposite" if route.opposite else "converse")[0], arity
    return predicate, arity


def promised(certificate: Certificate, hierarchy: Hierarchy, claim: Claim, guesses: Sequence[Answer]) -> Answer:
    """From each route's guess. A predicate with no promise of its own has what follows from those of its routes."""
    if (own := certificate.of(*subject(claim, hierarchy))).answers:
        return own.applied(guesses[0] if len(guesses) == 1 else any_of(guesses))
    answers = list(map(partial(_by_route, certificate), claim.routes, guesses))
    return answers[0] if len(answers) == 1 else any_of(answers)


def is_promised(binder: Binder, predicate: str) -> bool:
    """By its own name, or by that of the predicate which answers for it."""
    certificate = binder.info.certificate
    for fact, _ in (binder.restated(Fact(predicate, names)) for names in (("a",), ("a", "b"))):
        route = binder.route(fact.predicate, fact.arguments)
        names = (fact.predicate, route.signature.predicate) if route else (fact.predicate,)
        if certificate and any(certificate.of(name, len(fact.arguments)).answers for name in names):
            return True
    return False


def _by_route(certificate: Certificate, route: Route, guess: Answer) -> Answer:
    promise = certificate.of(route.signature.predicate, len(route.signature.arguments))
    return promise.applied(guess.negation()).negation() if route.opposite else promise.applied(guess)
