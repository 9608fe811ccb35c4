"""One frame as a model sees it, and the rules by which a score becomes an answer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from phier.answer import AMBIGUOUS, SURE, Answer, Description, Truth
from phier.attributes.model import Words
from phier.attributes.view import AttributeView
from phier.calibration import Band
from phier.errors import QueryError, RequestError
from phier.model_folder import ModelInfo
from phier.names import NO_COLOUR, kind_of, split_colour
from phier.perception import Perception, State
from phier.query import name_key, parse_query
from phier.readout.cues import cue_values, gather_evidence
from phier.routing import Route, Router
from phier.vocabulary import nearest_names

NO_EVIDENCE = 0.5  # the probability of a fact about an object that the model cannot look for
# A model's own bands were fitted to frames like its training frames, and hold for no others.
UNFAMILIAR_BAND = Band(false_below=round(1 - SURE, 2), true_above=SURE)
MAX_MASKS = 24
HAS_ATTRIBUTE = "HasAttribute"


@dataclass(frozen=True)
class _Question:
    """A query in the model's own terms."""

    text: str
    route: Route
    names: tuple[str, ...]  # in the order that the route takes them
    negated: bool


class View:
    """Made by `Model.look`."""

    def __init__(
        self, info: ModelInfo, router: Router, perception: Perception, attributes: Callable[[], AttributeView]
    ) -> None:
        self._vocabulary, self._calibration, self._is_open = info.vocabulary, info.calibration, info.is_open
        self._router, self._perception, self._attributes = router, perception, attributes

    def ask(self, queries: Iterable[str] | str) -> list[Answer]:
        """One answer for each query, in order."""
        resolved = [self._resolve(text) for text in ([queries] if isinstance(queries, str) else queries)]
        questions = [one for one in resolved if isinstance(one, _Question)]
        self._perception.finder.find([name for question in questions for name in question.names])  # in one batch
        self._perception.logits([state for one in questions if not one.route.readout for state in self._states(one)])
        return [one if isinstance(one, Answer) else self._answer(one) for one in resolved]

    def describe(
        self,
        attributes: Words = None,
        objects: Words = None,
        *,
        region: Sequence[float] | None = None,
        target: str | None = None,
        branch: str | None = None,
    ) -> list[Description]:
        """As an attribute model's `describe`. For the whole frame it costs no further backbone pass."""
        return self._attributes().describe(attributes, objects, region=region, target=target, branch=branch)

    def masks(self, queries: Iterable[str]) -> dict[str, np.ndarray]:
        """Of the first few objects that the queries name and that are seen."""
        names: dict[str, None] = {}
        for text in queries:
            with suppress(QueryError):
                fact = parse_query(text).fact
                named = fact.arguments[:1] if fact.key[0] == name_key(HAS_ATTRIBUTE) else fact.arguments
                names |= dict.fromkeys(self._vocabulary.spelt(named))
        return {name: self._perception.mask(name) for name in list(names)[:MAX_MASKS] if self._perception.locate(name)}

    def _resolve(self, text: str) -> _Question | Answer:
        """The question to score, or the answer if there is nothing to score."""
        try:
            query = parse_query(text)
        except QueryError as error:
            return Answer(text, reason=str(error))
        fact, known = query.fact, self._vocabulary.objects
        names = self._vocabulary.spelt(fact.arguments)
        route = self._router.route(fact.predicate, names)
        about_attribute = fact.key[0] == name_key(HAS_ATTRIBUTE) and not (route and route.covers(names))
        if about_attribute and len(names) != 2:
            return Answer(text, reason=f"predicate not known: write {HAS_ATTRIBUTE}(object, attribute)")
        if route is None and not about_attribute:
            return Answer(text, reason=self._router.why_no_route(fact.predicate, len(names)))
        for name in names[:1] if about_attribute else names:
            if not self._is_open and name not in known:
                reason = (
                    f"object not seen: this model cannot look for {name!r}. Nearest known: {nearest_names(name, known)}"
                )
                return Answer(text, probability=NO_EVIDENCE, reason=reason)
        if route is None or about_attribute:
            answer = self._has_attribute(text, names[0], fact.arguments[1])
            return answer.negation() if query.negated else answer
        return _Question(text, route, route.arguments(names), query.negated)

    def _has_attribute(self, text: str, name: str, attribute: str) -> Answer:
        try:
            box, colours = self._perception.box(name), self._perception.colours(name)
            probability, rivalled = self._attributes().chance(kind_of(name), box, attribute, colours)
        except RequestError as error:
            return Answer(text, reason=f"predicate not known: {error}")
        reason = self._frame_doubt([name, f"{attribute} object"]) or self._unseen([name])
        if not rivalled:
            reason = reason or f"combination not known: no attribute is known to exclude {attribute}"
        return _judged(text, probability, UNFAMILIAR_BAND, reason)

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
        route, band = question.route, self._band(question.route, question.names)
        answer = _judged(question.text, self._probability(question), band, self._doubt(question))
        if route.opposite and answer.truth is Truth.FALSE:  # a slider that is not on the right may be midway
            reason = (
                f"predicate not known: its opposite, {route.signature.predicate}, is false, which does not prove it"
            )
            answer = replace(answer, truth=Truth.UNKNOWN, reason=reason)
        return answer.negation() if question.negated != route.opposite else answer

    def _doubt(self, question: _Question) -> str:
        """Why the score, however confident, must not count as an answer."""
        route, names, perception = question.route, question.names, self._perception
        if doubt := self._frame_doubt(names):
            return doubt
        if not route.general and not route.signature.covers(names):
            return f"combination not known: this model was taught {route.signature}"
        if len(set(names)) < len(names):
            return "combination not known: both arguments are the same object"
        if doubt := self._unseen(names):
            return doubt
        if perception.confuses(names):
            return f"unsure: {' and '.join(names)} seem to be one and the same object"
        return f"unsure: {route.readout.info.doubt}" if route.readout and route.readout.info.doubt else ""

    def _frame_doubt(self, names: Sequence[str]) -> str:
        perception = self._perception
        if not perception.is_familiar() and not self._is_open:
            return (
                f"object not seen: the picture is unlike any that this model was trained on (distance "
                f"{perception.frame_distance:.2f}, limit {self._calibration.max_frame_distance:.2f})"
            )
        if perception.grey and self._calibration.needs_colour:
            return "unsure: the picture is grey, and this model was trained on colour only"
        if perception.grey and self._is_open and any(split_colour(name)[0] != NO_COLOUR for name in names):
            return "unsure: the picture is grey, and the query names a colour"
        return ""

    def _unseen(self, names: Sequence[str]) -> str:
        unseen = [name for name in names if not self._perception.sees(name)]
        return f"object not seen: {', '.join(unseen)}" if unseen else ""


def _judged(text: str, probability: float, band: Band, doubt: str) -> Answer:
    truth = Truth.UNKNOWN if doubt else band.truth(probability)
    reason = doubt or (AMBIGUOUS if truth is Truth.UNKNOWN else "")
    return Answer(text, truth, probability, reason)
