"""The answers about one scene. Each depends on the frame and on its own query, and on nothing else that is asked."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product

from scipy.special import expit

from phier.core.answer import Answer, Truth
from phier.core.cause import BLANK, Cause, Doubt
from phier.core.errors import RequestError
from phier.core.instance import WHICHEVER, Group, Instance
from phier.core.memo import once
from phier.core.names import NO_COLOUR, kind_of, split_colour
from phier.core.query import Fact, Term
from phier.perception.scene import Scene
from phier.predicates.bind import BUILT_IN, Binder, Claim, Route
from phier.predicates.certificate import BEST_GUESS
from phier.predicates.decide import explain
from phier.predicates.decide.depth_doubts import depth_doubt
from phier.predicates.decide.pending import unless_pending
from phier.predicates.decide.promised import promised
from phier.predicates.decide.quantify import Quantified, any_of
from phier.predicates.heads.head import Choices
from phier.predicates.logic import Literal
from phier.predicates.relations import CONTACTS
from phier.predicates.score import Score, Scorer, no_surer_than

MAX_FACTS = 50_000  # in one call, once `any` and `every` are spelt out
SAME_OBJECT = Doubt(Cause.UNKNOWN_COMBINATION, "both arguments are the same object")


class Judge:
    def __init__(self, binder: Binder, scene: Scene) -> None:
        self._binder, self._scene, self._info = binder, scene, binder.info

    def answers(self, claims: Mapping[str, Claim]) -> list[Answer]:
        """By the text of each query. All that they need of the networks is computed first, in batches."""

        def compute(texts: list[str]) -> Iterator[Answer]:
            self._scene.look_for(term.name for text in texts for term in claims[text].terms)
            ranges = {text: list(map(self._range, claims[text].terms)) for text in texts}
            widest = {text: self._widened(claims[text], ranges[text]) for text in texts}
            if (count := sum(math.prod(map(len, one)) for one in widest.values())) > MAX_FACTS:
                raise RequestError(
                    f"the queries stand for {count} facts, and the limit is {MAX_FACTS}. Ask fewer at once"
                )
            ways = (
                (route, group) for text in texts for group in product(*widest[text]) for route in claims[text].routes
            )
            facts = [(route, route.arguments(group)) for route, group in ways]
            self._score(facts)
            self._score([(other, group) for fact in facts for other, group, _ in self._rivals(*fact)])
            for text, claim in ((text, claims[text]) for text in texts):
                fact = partial(self.fact, claim)
                answer = Quantified(claim.terms, ranges[text], fact, self._are_one).despite(widest[text])
                yield replace(claim.stated(unless_pending(self._scene, claim, answer)), query=text)

        return once(self._scene.kept((self._binder, "answers")), list(claims), compute)

    def fact(self, claim: Claim, objects: Group) -> Answer:
        """With no quantifier and no negation."""
        answers = [self._by_route(claim, route, objects) for route in claim.routes]
        if self._info.certificate:
            return promised(self._info.certificate, self._info.hierarchy, claim, answers)
        return answers[0] if len(answers) == 1 else any_of(answers)

    def sight_doubt(self, names: Sequence[str], attribute: str = "") -> Doubt | None:
        """Why these names cannot be told in this frame, whatever was found."""
        if self._frame_doubt or not (self._scene.frame.overview.grey and self._info.finding.takes_any_name):
            return self._frame_doubt
        searched = [name for name in names if not self._scene.is_given(name)]
        if any(split_colour(words)[0] != NO_COLOUR for words in (*searched, f"{attribute} object")):
            return Doubt(Cause.UNSURE, "the picture is grey, and the query names a colour")
        return None

    @cached_property
    def _frame_doubt(self) -> Doubt | None:
        """Why no object counts as seen in this frame, and no fact as known."""
        frame, info = self._scene.frame, self._info
        distance, limit = frame.overview.distance, info.calibration.max_frame_distance
        if frame.overview.blank:
            return BLANK
        if frame.flaw:
            return frame.flaw
        if distance > limit and not info.judging.answers_unfamiliar_frames:
            figures = f"(distance {distance:.2f}, limit {limit:.2f})"
            return Doubt(Cause.NOT_SEEN, f"the picture is unlike any that this model was trained on {figures}")
        if frame.overview.grey and info.calibration.needs_colour:
            return Doubt(Cause.UNSURE, "the picture is grey, and this model was trained on colour only")
        return None

    def _range(self, term: Term) -> list[Instance]:
        """With no instance, a quantifier has its bare name, which is not seen but gives a best guess."""
        if not term.quantifier:
            return [self._scene.meant(term)]
        return self._scene.instances(term.name) or [self._scene.meant(Term(term.name))]

    def _widened(self, claim: Claim, ranges: Sequence[Sequence[Instance]]) -> list[list[Instance]]:
        """With the doubtful instances too."""
        counts = (bool(term.quantifier) and claim.routes[0].scorer.needs_sight for term in claim.terms)
        return [
            [*some, *self._scene.doubtful(some[0].name)] if counted and some[0].id > 0 else [*some]
            for counted, some in zip(counts, ranges, strict=True)
        ]

    def _score(self, facts: Sequence[tuple[Route, Group]]) -> list[Score]:
        def compute(new: list[tuple[Scorer, Group]]) -> list[Score]:
            work: dict[Scorer, list[Group]] = {}
            for scorer, objects in new:
                work.setdefault(scorer, []).append(objects)
            self._binder.head.read(self._scene, [one for scorer in work for one in scorer.states(work[scorer])])
            scores = {scorer: iter(scorer.score(self._scene, groups)) for scorer, groups in work.items()}
            found = [next(scores[scorer]) for scorer, _ in new]
            return [one._replace(band=BEST_GUESS) for one in found] if self._info.certificate else found

        return once(self._scene.kept(Score), [(route.scorer, objects) for route, objects in facts], compute)

    def _by_route(self, claim: Claim, route: Route, group: Group) -> Answer:
        objects = route.arguments(group)
        (score,), sight = (
            self._score([(route, objects)]),
            self.sight_doubt([one.name for one in group], claim.attribute),
        )
        if not math.isnan(score.logit):
            doubt = sight or claim.doubt or self._doubt(route, objects, score)
            doubt = doubt or self._depth_doubt(route, objects, score) or score.doubt
            score = score._replace(doubt=doubt or self._conflict(route, objects, score))
        if route.opposite and score.truth is Truth.FALSE:  # a slider that is not on the right may be midway
            detail = f"its opposite, {route.signature.predicate}, is false, which does not prove it"
            score = score._replace(doubt=Doubt(Cause.UNKNOWN_PREDICATE, detail))
        truth, places = score.truth, route.arguments(score.places or tuple(one.likeliest for one in objects))
        meant = [[] if sight else self._listed(*pair) for pair in zip(group, places, strict=True)]
        shown = tuple(self._scene.reported(one) for some in meant for one in some)
        reason = str(score.doubt or self._unclear(route, objects)) if truth is Truth.UNKNOWN else ""
        chances: tuple[float, ...] = float(expit(score.logit)), score.band.false_below, score.band.true_above
        if self._info.finding.chances and route.scorer.needs_sight:
            boxes = (one for some, place in zip(meant, places, strict=True) for one in some or [place])
            capped = no_surer_than(min(one.score for one in boxes), chances)
            # Most of a group's attributes are false of any box, so a wrong box is no reason to think one likelier.
            chances = tuple(map(min, chances, capped)) if claim.attribute else capped
        answer = Answer("", truth, chances[0], reason, shown, limits=(chances[1], chances[2]))
        return answer.negation() if route.opposite else answer

    def _unclear(self, route: Route, objects: Group) -> Doubt:
        if not self._info.finding.chances:
            return Doubt(Cause.AMBIGUOUS)
        predicate = route.signature.predicate
        flat = len(objects) == 2 and not self._scene.frame.cloud and not self._info.hierarchy.is_handed(predicate)
        teach = f"teach {predicate} from ten or more pictures of your own"
        remedy = "move closer, or look from another side" if predicate in BUILT_IN else teach
        return explain.unclear(
            self._scene, objects, f"the relation needs depth. Give that, or {remedy}" if flat else remedy
        )

    def _listed(self, asked: Instance, place: Instance) -> list[Instance]:
        """The instance at that place; or, if that is only a guess, all that the name may mean."""
        return [place] if place.id > 0 else self._scene.instances(asked.name) if asked.id == WHICHEVER else []

    def _doubt(self, route: Route, objects: Group, score: Score) -> Doubt | None:
        if not route.scorer.needs_sight:
            return None
        if len(objects) == 2 and objects[0].term.may_be(objects[1].term):
            return SAME_OBJECT
        # To lie just on or in another thing speaks for a doubtful box. So does a lesson that held on such boxes.
        vouched = route.readout or (route.signature.predicate in CONTACTS and score.logit > 0)
        likely = (one.seen and (vouched or self._scene.presence(one) >= 0.5) for one in objects)
        if unseen := tuple(one for one, own in zip(objects, likely, strict=True) if not own and not one.doubtful):
            return explain.unseen(self._scene, unseen)
        if Choices.of(self._scene, objects).confused and not self._were_given_apart(objects):
            return Doubt(Cause.UNSURE, f"{' and '.join(map(str, objects))} seem to be one and the same object")
        return None

    def _depth_doubt(self, route: Route, objects: Group, score: Score) -> Doubt | None:
        places = score.places or tuple(one.likeliest for one in objects)
        return depth_doubt(self._scene, self._info.relations, route.signature.predicate, places, score.logit)

    def _were_given_apart(self, pair: Group) -> bool:
        """Masks that are cut from two nested boxes may come out alike."""
        return all(self._scene.is_given(one.name) for one in pair) and not self._scene.are_one(*pair)

    def _are_one(self, pair: Group) -> bool:
        first, second = pair
        alike = kind_of(first.name) == kind_of(second.name)
        return first.term.may_be(second.term) or (alike and Choices.of(self._scene, pair).confused)

    def _rivals(self, route: Route, objects: Group) -> Iterator[tuple[Route, Group, Literal]]:
        """The facts about the same objects that this one's truth would settle."""
        truth = self._score([(route, objects)])[0].truth
        if truth is not Truth.UNKNOWN and all(one.seen for one in objects):
            for follows in self._binder.logic.consequences(route.signature.predicate, len(objects), bool(truth)):
                group = tuple(objects[place] for place in follows.arguments)
                if other := self._binder.own_route(follows.predicate, tuple(one.name for one in group)):
                    yield other, group, follows

    def _conflict(self, route: Route, objects: Group, score: Score) -> Doubt | None:
        """Of two facts that cannot both be so, the untaught one gives way, or else the less sure one.

        So does the one with more objects: Clear(table) cannot know every name that may be asked beside it.
        """
        for other, group, follows in self._rivals(route, objects):
            (rival,) = self._score([(other, group)])
            if rival.truth is (Truth.FALSE if follows.holds else Truth.TRUE) and (
                len(group) < len(objects)
                or (bool(other.readout), abs(rival.logit)) >= (bool(route.readout), abs(score.logit))
            ):
                fact = Fact(other.signature.predicate, tuple(map(str, group)))
                return Doubt(Cause.AMBIGUOUS, f"{fact} seems {rival.truth.name.lower()}")
        return None
