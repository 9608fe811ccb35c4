"""One frame as a model sees it, and the rules by which a score becomes an answer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from scipy.special import expit

from phier.answer import Answer, Truth
from phier.calibration import Band
from phier.errors import QueryError
from phier.model_folder import ModelInfo
from phier.names import NO_COLOUR, split_colour
from phier.perception import Perception, State
from phier.query import parse_query
from phier.readout.cues import cue_values, gather_evidence
from phier.routing import Route, Router
from phier.vocabulary import nearest_names

NO_EVIDENCE = 0.5  # the probability of a fact about an object that the model cannot look for
# A model's own bands were fitted to frames like its training frames. This one was chosen on real photographs.
UNFAMILIAR_BAND = Band(false_below=0.15, true_above=0.85)
_NEGATION = {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE, Truth.UNKNOWN: Truth.UNKNOWN}


@dataclass(frozen=True)
class _Question:
    """A query in the model's own terms."""

    text: str
    route: Route
    names: tuple[str, ...]  # in the order that the route takes them
    negated: bool


class View:
    """Made by `Model.look`."""

    def __init__(self, info: ModelInfo, router: Router, perception: Perception) -> None:
        self._vocabulary, self._calibration, self._is_open = info.vocabulary, info.calibration, info.is_open
        self._router, self._perception = router, perception

    def ask(self, queries: Iterable[str] | str) -> list[Answer]:
        """One answer for each query, in order."""
        resolved = [self._resolve(text) for text in ([queries] if isinstance(queries, str) else queries)]
        questions = [one for one in resolved if isinstance(one, _Question)]
        self._perception.finder.find([name for question in questions for name in question.names])  # in one batch
        self._perception.logits([state for one in questions if not one.route.readout for state in self._states(one)])
        return [one if isinstance(one, Answer) else self._answer(one) for one in resolved]

    def _resolve(self, text: str) -> _Question | Answer:
        """The question to score, or the answer if there is nothing to score."""
        try:
            query = parse_query(text)
        except QueryError as error:
            return Answer(text, reason=str(error))
        fact, known = query.fact, self._vocabulary.objects
        names = self._vocabulary.spelt(fact.arguments)
        route = self._router.route(fact.predicate, names)
        if route is None:
            return Answer(text, reason=self._router.why_no_route(fact.predicate, len(names)))
        for name in names:
            if not self._is_open and name not in known:
                reason = (
                    f"object not seen: this model cannot look for {name!r}. Nearest known: {nearest_names(name, known)}"
                )
                return Answer(text, probability=NO_EVIDENCE, reason=reason)
        return _Question(text, route, route.arguments(names), query.negated)

    def _states(self, question: _Question) -> list[State]:
        """The state asked about; and the other order too, for LeftOf and its like between a detector's boxes."""
        predicate, names = question.route.signature.predicate, question.names
        rough = self._is_open and not self._perception.is_familiar(names) and predicate in self._router.orderings
        orders = [names, names[::-1]] if rough and len(names) == 2 else [names]
        return [State(self._vocabulary.predicates.index(predicate), order) for order in orders]

    def _probability(self, question: _Question) -> float:
        perception, vocabulary, names = self._perception, self._vocabulary, question.names
        if readout := question.route.readout:
            return float(readout.probability(gather_evidence(perception, vocabulary, readout.info.cues, names))[0])
        if elsewhere := self._router.alternatives(question.route, names):
            return float(expit(-cue_values(perception, vocabulary, [elsewhere], names)[0]))
        asked, *reverse = expit(perception.logits(self._states(question)))
        # Boxes are too rough to show that two things are level, so the chance of neither order is shared out.
        return float((1 + asked - reverse[0]) / 2 if reverse else asked)

    def _band(self, route: Route, names: tuple[str, ...]) -> Band:
        if route.readout:
            return route.readout.info.band
        fitted = self._calibration.bands if self._perception.is_familiar(names) else {}
        return fitted.get(route.signature.predicate, UNFAMILIAR_BAND)

    def _answer(self, question: _Question) -> Answer:
        route, probability, reason = question.route, self._probability(question), self._doubt(question)
        truth = self._band(route, question.names).truth(probability)
        if not reason and truth is Truth.UNKNOWN:
            reason = "unsure: the picture fits both true and false"
        if not reason and route.opposite and truth is Truth.FALSE:  # a slider that is not on the right may be midway
            reason = (
                f"predicate not known: its opposite, {route.signature.predicate}, is false, which does not prove it"
            )
        truth = Truth.UNKNOWN if reason else truth
        if question.negated != route.opposite:
            return Answer(question.text, _NEGATION[truth], 1 - probability, reason)
        return Answer(question.text, truth, probability, reason)

    def _doubt(self, question: _Question) -> str:
        """Why the score, however confident, must not count as an answer."""
        route, names, perception = question.route, question.names, self._perception
        if not perception.is_familiar() and not self._is_open:
            return (
                f"object not seen: the picture is unlike any that this model was trained on (distance "
                f"{perception.frame_distance:.2f}, limit {self._calibration.max_frame_distance:.2f})"
            )
        if perception.grey and self._calibration.needs_colour:
            return "unsure: the picture is grey, and this model was trained on colour only"
        if perception.grey and self._is_open and any(split_colour(name)[0] != NO_COLOUR for name in names):
            return "unsure: the picture is grey, and an object is named by its colour"
        if not route.general and not route.signature.covers(names):
            return f"combination not known: this model was taught {route.signature}"
        if len(set(names)) < len(names):
            return "combination not known: both arguments are the same object"
        if unseen := [name for name in names if not perception.sees(name)]:
            return f"object not seen: {', '.join(unseen)}"
        if perception.confuses(names):
            return f"unsure: {' and '.join(names)} seem to be one and the same object"
        return f"unsure: {route.readout.info.doubt}" if route.readout and route.readout.info.doubt else ""
