"""Bind a query to what scores it: the trained head, a lesson, LPR, or another predicate by the hierarchy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from phier.core.answer import Answer
from phier.core.cause import Cause, Doubt
from phier.core.errors import QueryError
from phier.core.instance import Group, Instance
from phier.core.names import ANYTHING
from phier.core.phrases import Phrase
from phier.core.query import ANY, EVERY, HAS_ATTRIBUTE, MAX_QUERY_LENGTH, VISIBLE, Fact, Term, name_key, parse_query
from phier.core.spellings import respelt
from phier.perception.forms import noun_of
from phier.perception.scene import Scene
from phier.predicates.cue_scorers import EliminationScorer, TaughtScorer
from phier.predicates.cues import Cue, any_of
from phier.predicates.heads.head import Head
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.logic import Logic
from phier.predicates.naming import Given, Naming, Read
from phier.predicates.readout import Readout
from phier.predicates.score import AttributeChance, AttributeScorer, HeadScorer, Scorer, VisibleScorer
from phier.predicates.state_scorers import RefutedScorer, WordScorer
from phier.predicates.states import Wording, Wordings, Words
from phier.predicates.vocabulary import Signature, nearest_names

NO_EVIDENCE = 0.5  # the probability of a fact that the model cannot look for
KEPT_QUERIES = 4096  # whose binding is remembered
Argument = TypeVar("Argument")


class BuiltIn(NamedTuple):
    """A predicate that every model has."""

    arguments: tuple[str, ...]  # each is "object", or else a word that the scorer is made with
    scorer: Callable[..., Scorer]  # from the binder and those words


BUILT_IN = {
    HAS_ATTRIBUTE: BuiltIn(
        ("object", "attribute"), lambda binder, word: AttributeScorer(binder.attributes, word, binder.info.judging.band)
    ),
    VISIBLE: BuiltIn(("object",), lambda binder: VisibleScorer()),
}


@dataclass(frozen=True)
class Route:
    """A predicate that the model has, as a way to answer the one that was asked."""

    signature: Signature
    scorer: Scorer
    readout: Readout | None = None  # None unless it was taught
    general: bool = False  # it holds for any objects, and not only for those of its signature
    swapped: bool = False  # the fact asked is this one's converse
    opposite: bool = False  # the fact asked is this one's opposite, which it can only refute

    def arguments(self, asked: tuple[Argument, ...]) -> tuple[Argument, ...]:
        return asked[::-1] if self.swapped else asked

    def covers(self, names: tuple[str, ...]) -> bool:
        return self.general or self.signature.covers(self.arguments(names))


@dataclass(frozen=True)
class Claim:
    """A query in the model's own terms."""

    routes: tuple[Route, ...]  # it holds where any of these does
    terms: tuple[Term, ...]  # in the query's order
    negated: bool = False
    doubt: Doubt | None = None  # that holds in every frame
    attribute: str = ""  # of HasAttribute
    wording: Wording | None = None  # of a state
    phrases: tuple[Phrase, ...] = ()  # its names as they were written, if one of them chooses among its instances

    @property
    def names(self) -> list[str]:
        """All that must be found."""
        return (
            [name for one in self.phrases for name in one.names] if self.phrases else [one.name for one in self.terms]
        )

    def stated(self, answer: Answer) -> Answer:
        """From the answer about its fact."""
        return answer.negation() if self.negated else answer


class Binder:
    def __init__(self, head: Head, words: Words, attributes: AttributeChance, readouts: Sequence[Readout]) -> None:
        self.head, self.words, self.attributes, self.info = head, words, attributes, head.info
        info, general = self.info, self.info.judging.head_takes_any_object
        self.naming = Naming(info)
        self.logic, self.wordings = Logic(info.hierarchy), Wordings(info.hierarchy if info.states else Hierarchy())
        trained = [Route(one, HeadScorer(head, one.predicate), None, general) for one in info.vocabulary.signatures]
        trained = [self._refutable(one) for one in (*self._worded(), *trained)]
        used = (one for one in readouts[::-1] if one.info.used)
        taught = [self._refutable(Route(one.info.signature, TaughtScorer(head, words, one), one)) for one in used]
        taught.sort(key=lambda route: sum(ANYTHING in slot for slot in route.signature.arguments))
        self._direct: dict[tuple[str, int], list[Route]] = {}
        for route in (*taught, *trained) if general else (*trained, *taught):  # the narrower first
            self._direct.setdefault(route.signature.key, []).append(route)
        self._remembered, self.own_route = lru_cache(KEPT_QUERIES)(self._bind), lru_cache(KEPT_QUERIES)(self._own_route)
        self._routes = lru_cache(KEPT_QUERIES)(lambda predicate, arity: list(self._list_routes(predicate, arity)))

    def _worded(self) -> Iterator[Route]:
        """A state of two objects, such as Holding, is a relation too. A head that has it tells it better."""
        trained = {one.key for one in self.info.vocabulary.signatures if len(one.arguments) == 2}
        for wording in (one for key, one in self.wordings.states.items() if key not in trained):
            states = self.words.states
            sureness = states.sureness if wording.predicate in states.measured else states.caution
            yield Route(wording.signature, WordScorer(self.words, wording, sureness), general=True)

    def _refutable(self, route: Route) -> Route:
        entries = self.info.hierarchy.predicates.items() if self.info.states else ()
        against = [name for name, entry in entries if route.signature.key[0] in map(name_key, entry.refutes)]
        return (
            replace(route, scorer=RefutedScorer(route.scorer, partial(self._refuters, against))) if against else route
        )

    def _refuters(self, predicates: Sequence[str], scene: Scene, objects: Group) -> Iterator[tuple[Scorer, Group]]:
        subject = objects[0]
        for predicate in predicates:
            route = self.own_route(predicate, (subject.name,))
            if route and (route.readout or self.head.knows_looks(scene, subject.name)):
                yield route.scorer, (subject,)
            for holder in self._holders(predicate, scene):
                route = self.own_route(predicate, (holder.name, subject.name))
                if route and not any(scene.are_one(holder, one) for one in objects):
                    yield route.scorer, (holder, subject)

    def _holders(self, predicate: str, scene: Scene) -> list[Instance]:
        """All in view that may be the first of its two arguments. They are not those that some query has named."""
        if not (routes := self._direct.get((name_key(predicate), 2))):
            return []
        words, taught = self.words.states.holders, (one for route in routes for one in route.signature.arguments[0])
        names = [one.removeprefix(f"{ANYTHING} ") for one in taught if one != ANYTHING]
        names += () if scene.finding.things else words
        scene.look_for(names)
        things = [one for one in scene.things() if one.seen and one.name.split()[-1] in words]
        return [*things, *(one for name in names for one in scene.instances(name))]

    def restated(self, fact: Fact) -> tuple[Fact, bool]:
        """The fact that is scored in its place, and whether that says the opposite."""
        if not self._routes(fact.predicate, len(fact.arguments)) and self._knows(meant := respelt(fact)):
            fact = meant
        is_taught = any(route.readout for route in self._direct.get((fact.key[0], len(fact.arguments)), ()))
        return (fact, False) if is_taught else self.wordings.restated(fact)

    def bind(self, text: str, given: Given = frozenset()) -> Claim | Answer:
        """The claim to score, or the answer if there is nothing to score."""
        is_short = isinstance(text, str) and len(text) <= MAX_QUERY_LENGTH
        return (self._remembered if is_short else self._bind)(text, given)

    def related(self, predicate: str, term: Term, anchor: Phrase) -> Claim | Doubt:
        """That an instance has this relation to what a name means."""
        phrases = {term.name: Phrase(str(term), term), f"the {anchor.text}": anchor}
        return self._claim(Fact(predicate, tuple(phrases)), False, phrases.__getitem__)

    def cannot_find(self, name: str) -> Doubt | None:
        if self.info.finding.takes_any_name or name in (known := self.info.vocabulary.objects):
            return None
        return Doubt(
            Cause.NOT_SEEN, f"this model cannot look for {name!r}. Nearest known: {nearest_names(name, known)}"
        )

    def route(self, predicate: str, names: tuple[str, ...], taught: bool = True) -> Route | None:
        """The first route that was taught with these objects; failing that the first at all, for a best guess."""
        routes = [route for route in self._routes(predicate, len(names)) if taught or not route.readout]
        return next((route for route in routes if route.covers(names)), routes[0] if routes else None)

    def _own_route(self, predicate: str, names: tuple[str, ...]) -> Route | None:
        """One that can answer this very predicate of these objects."""
        routes = self._direct.get((name_key(predicate), len(names)), ())
        return next((route for route in routes if route.covers(names)), None)

    def can_have(self, state: Wording, name: str) -> bool:
        """Whether it is a kind of thing that has this state, as a door opens and a plate does not."""
        nouns = set(map(name_key, self.info.hierarchy.predicates[state.predicate].of))
        others = self.info.relations.forms.nouns if self.info.relations else ()
        return not nouns or noun_of(name, {*nouns, *others}) in nouns

    def alternatives(self, route: Route, names: tuple[str, ...]) -> str | None:
        """For a guess by elimination: a cue that holds when the first object is known to be somewhere else.

        The head's score says nothing about a second object unlike those it was trained with. Trained on
        Inside(block, drawer), it is at chance on Inside(block, slider); but a block that is not lifted, on the table
        or in the drawer probably is there. None if the head's own score is the better guess.
        """
        signature, vocabulary = route.signature, self.info.vocabulary
        costly = self.info.architecture.encoder == "pixel"  # which pays a pass for each pair
        if route.general or route.readout or costly or len(names) < 2:
            return None
        rivals = set(map(name_key, self.info.hierarchy.linked(signature.predicate, "rivals")))
        others = [trained for trained in vocabulary.signatures if trained.key[0] in rivals]
        if not others or vocabulary.roles(names[1]) & vocabulary.roles(*signature.arguments[1]):
            return None
        return any_of(Cue(one.predicate, (("?a",), *one.arguments[1:])) for one in (signature, *others))

    def _bind(self, text: str, given: Given) -> Claim | Answer:
        try:
            query = parse_query(text)
        except QueryError as error:
            return Answer(text, reason=str(error))
        claim = self._claim(query.fact, query.negated, self.naming.reader(given))
        if isinstance(claim, Doubt):
            return Answer(text, reason=str(claim))
        if doubt := next(filter(None, (self.cannot_find(term.name) for term in claim.terms)), None):
            return Answer(text, probability=NO_EVIDENCE, reason=str(doubt))
        if claim.phrases and claim.phrases[0].fault:  # it may yet be given
            return claim
        if claim.wording and not self.can_have(claim.wording, name := claim.terms[0].name):
            state = claim.wording.predicate
            detail = f"{state} is not known to be a state of {name!r}. If it is one, teach it or list it under `of`"
            return Answer(text, probability=NO_EVIDENCE, reason=str(Doubt(Cause.UNKNOWN_COMBINATION, detail)))
        return claim

    def _claim(self, fact: Fact, negated: bool, read: Read) -> Claim | Doubt:
        fact, denied = self.restated(fact)
        phrases = [_denied(one) if denied else one for one in map(read, fact.arguments)]
        claim = self._routed(fact, tuple(one.term for one in phrases), negated ^ denied)
        if isinstance(claim, Claim) and any(one.chooses for one in phrases[: len(claim.terms)]):
            return replace(claim, phrases=tuple(phrases[: len(claim.terms)]))
        return claim

    def _routed(self, fact: Fact, terms: tuple[Term, ...], negated: bool) -> Claim | Doubt:
        names = tuple(term.name for term in terms)
        route = self.route(fact.predicate, names)
        built_in = next((name for name in BUILT_IN if name_key(name) == fact.key[0]), None)
        if built_in and not (route and route.covers(names)):  # a user may have taught one of that name
            return self._built_in(built_in, fact, terms, negated)
        if route is None:
            return Doubt(Cause.UNKNOWN_PREDICATE, self._why_no_route(fact.predicate, len(names)))
        elsewhere = self.alternatives(route, route.arguments(names))
        untaught = Doubt(Cause.UNKNOWN_COMBINATION, f"this model was taught {route.signature}")
        routes = [replace(route, scorer=EliminationScorer(self.head, [elsewhere])) if elsewhere else route]
        also = self.own_route(self.info.hierarchy.also(fact.predicate) or "", names)
        routes += [also] if also and route.swapped else []
        return Claim(
            tuple(routes), terms, negated, None if route.covers(names) else untaught, "", self.wordings.of(fact)
        )

    def _knows(self, fact: Fact) -> bool:
        return bool(self._routes(fact.predicate, len(fact.arguments))) or fact.key[0] in map(name_key, BUILT_IN)

    def _built_in(self, name: str, fact: Fact, terms: tuple[Term, ...], negated: bool) -> Claim | Doubt:
        arguments, scorer = BUILT_IN[name]
        if len(terms) != len(arguments):
            return Doubt(Cause.UNKNOWN_PREDICATE, f"write {Fact(name, arguments)}")
        count = arguments.count("object")
        words = fact.arguments[count:]
        route = Route(Signature(predicate=name, arguments=((ANYTHING,),) * count), scorer(self, *words), general=True)
        return Claim((route,), terms[:count], negated, attribute=" ".join(words))

    def _list_routes(self, predicate: str, arity: int) -> Iterator[Route]:
        hierarchy = self.info.hierarchy
        yield from self._direct.get((name_key(predicate), arity), ())
        for other in hierarchy.linked(predicate, "converse") if arity == 2 else ():
            yield from (replace(route, swapped=True) for route in self._direct.get((name_key(other), arity), ()))
        for other in hierarchy.linked(predicate, "opposite"):
            yield from (replace(route, opposite=True) for route in self._direct.get((name_key(other), arity), ()))

    def _why_no_route(self, predicate: str, arity: int) -> str:
        if counts := sorted(str(count) for key, count in self._direct if key == name_key(predicate)):
            return f"the number of arguments of {predicate} is {' or '.join(counts)}, not {arity}"
        known = [routes[0].signature.predicate for routes in self._direct.values()]
        # Another name of the hierarchy, or a built-in one, is offered only where it is nearly what was typed.
        others = [name for name in self.info.hierarchy.predicates if self._routes(name, arity)]
        close = [name for name in (*others, *BUILT_IN) if nearest_names(predicate, [name], cutoff=0.8)]
        return f"{predicate}. Nearest known: {nearest_names(predicate, [*close, *known])}"


def _denied(phrase: Phrase) -> Phrase:
    """Every door is closed if not any is open."""
    term = phrase.term
    return replace(phrase, term=term._replace(quantifier={ANY: EVERY, EVERY: ANY}.get(term.quantifier, "")))
