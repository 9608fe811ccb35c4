"""Answers about hidden objects, from the frames in which they were last seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import cv2
import numpy as np

from phier.core.answer import Answer, Truth
from phier.core.cause import Cause, Doubt
from phier.core.instance import Instance
from phier.core.query import ANY, Fact, Term, name_key, parse_query
from phier.perception.detect import Detection
from phier.perception.measure import turned
from phier.perception.tracking.matching import NESTED
from phier.perception.tracking.memory import evidence_of
from phier.perception.tracking.track import Evidence, Key, State, middle, nesting, overlap, share_within
from phier.perception.tracking.tracker import Recorded, Tracker
from phier.predicates.bind import Claim
from phier.predicates.decide import any_of_answers
from phier.runtime.past import INSIDE, Past, spelt
from phier.runtime.view import View

if TYPE_CHECKING:
    from phier.runtime.model import Model

SAME_PLACE = 0.6  # the overlap of an object's box with where it would be, from which it has not moved
UNCHANGED = 0.6  # of an object's pixels that were there before, from which it has not moved, whatever its box
UNCOVERED = ("clear",)  # predicates that cease to hold when something is put over their object


class Recall:
    """At one frame. `hidden` are the objects that are remembered."""

    def __init__(
        self, model: Model, past: Past, view: View, tracker: Tracker, hidden: Sequence[Key], time: float
    ) -> None:
        self._model, self._past, self._view, self._tracker, self._time = model, past, view, tracker, time
        tracks = tracker.tracks
        self._hidden = {key: (tracks[key], evidence) for key in hidden if (evidence := evidence_of(tracks[key]))}
        self._imagined: View | None = None

    def answer(self, claim: Claim, seen: Answer) -> Answer:
        """`seen` is what this frame says. It stands unless the query may mean a hidden object."""
        names = {name for name, _ in self._hidden}
        if not claim.scorer.needs_sight or not any(term.name in names for term in claim.terms):
            return seen
        if claim.wording and any(self._tracker.names[term.name].has_lost for term in claim.terms if term.name in names):
            return seen  # a door that swings is lost to its track too, until a search finds it
        ranges = [self._range(term) for term in claim.terms]
        if not all(ranges) or not any(key in self._hidden for keys in ranges for key in keys):
            return seen
        answer = self._quantified(parse_query(seen.query).fact, claim.terms, ranges, ())
        return replace(answer.negation() if claim.negated else answer, query=seen.query)

    def _range(self, term: Term) -> list[Key]:
        """A plain name means the best object in view. With none, or only stand-ins, it is the one seen last."""
        seen = [(term.name, one.id) for one in self._view.scene.instances(term.name)]
        hidden = sorted((key for key in self._hidden if key[0] == term.name), key=self._age)
        keys = [key for key in (*seen, *hidden) if term.id in (None, key[1])]
        if term.quantifier or term.id is not None:
            return keys
        return [key for key in hidden if all(self._tracker.is_mistaken_for(one, key) for one in seen)][:1] or keys[:1]

    def _age(self, key: Key) -> float:
        return max(self._time - self._hidden[key][1].moment.time, 0.0)

    def _quantified(
        self, fact: Fact, terms: Sequence[Term], ranges: Sequence[Sequence[Key]], chosen: tuple[Key, ...]
    ) -> Answer:
        if len(chosen) == len(terms):
            return self._fact(fact, chosen)
        later = [keys[0] for keys in ranges[len(chosen) + 1 :] if len(keys) == 1]
        keys = [key for key in ranges[len(chosen)] if key not in (*chosen, *later)] or ranges[len(chosen)]
        answers = [self._quantified(fact, terms, ranges, (*chosen, key)) for key in keys]
        if len(answers) == 1:
            return answers[0]
        return _any(answers) if terms[len(chosen)].quantifier == ANY else _any(_negated(answers)).negation()

    def _fact(self, fact: Fact, keys: Sequence[Key]) -> Answer:
        """From the moment at which the longer hidden object was last seen, if the two still lie as they did then."""
        if not (hidden := [key for key in keys if key in self._hidden]):
            return _ask(self._view, fact, keys)
        first = max(hidden, key=self._age)
        (track, evidence), others = self._hidden[first], [key for key in keys if key != first]
        earlier = [key if key == first else self._earlier(key, first) for key in keys]
        found = [key for key in earlier if key]
        then = _ask(self._past.view(evidence.moment), fact, found) if len(found) == len(keys) else None
        if not others and then is not None and name_key(fact.predicate) in UNCOVERED and self._is_covered(first):
            then = _unsure(then, f"something was put over {spelt(first)}")
        if then is None or (
            others and others[0] != track.container and others[0] in found and self._has_moved(others[0], first)
        ):
            then = self._after_a_move(fact, keys, first, then)
        return replace(then, objects=tuple(map(self._instance, keys)), age=max(self._age(first), 1e-9))

    def _earlier(self, key: Key, hidden: Key) -> Key | None:
        """What this object was called when the other was last seen. Its name may not have been followed then."""
        evidence = self._hidden[hidden][1]
        if key[0] in evidence.moment.found and evidence.moment.place(key):
            return key
        view, size, now = self._past.view(evidence.moment), _size(evidence), self._box(key)
        boxes = {one.id: np.divide(one.box, size) for one in view.scene.instances(key[0])}
        best = max(boxes, key=lambda one: overlap(boxes[one], now), default=None)
        return (key[0], best) if best is not None and self._has_stayed(key, boxes[best], hidden) else None

    def _has_moved(self, other: Key, hidden: Key) -> bool:
        """Against the hidden object, since that was seen."""
        moment = self._hidden[hidden][1].moment
        if (then := moment.place(other)) is None:
            return other[0] in moment.found
        return not self._has_stayed(other, then.box, hidden)

    def _has_stayed(self, other: Key, then: np.ndarray, hidden: Key) -> bool:
        """In the box `then`. An arm before a table makes a detector box only a piece of it, so the pixels count too."""
        (track, evidence), now, thumbnail = self._hidden[hidden], self._tracker.tracks[other], self._tracker.thumbnail
        expected, box = _carried(then, evidence.box, track.box).clip(0, 1), self._box(other).clip(0, 1)
        if overlap(expected, box) >= SAME_PLACE:
            return True
        if now.state is not State.SEEN or share_within(box, expected) < NESTED:
            return False
        before = thumbnail.earlier(evidence.moment.observation)
        back = evidence.motion @ np.linalg.inv(track.motion) @ now.motion
        return before.size == thumbnail.size and now.patch.shown(before, back) >= UNCHANGED

    def _is_covered(self, hidden: Key) -> bool:
        track = self._hidden[hidden][0]
        seen = (key for key, one in self._tracker.tracks.items() if one.state is State.SEEN and key != track.container)
        return any(share_within(track.box, self._box(key)) > 0.3 and self._has_moved(key, hidden) for key in seen)

    def _after_a_move(self, fact: Fact, keys: Sequence[Key], hidden: Key, then: Answer | None) -> Answer:
        """Judge the two where they are now. Boxes that overlap do not tell how a hidden object touches another."""
        now, hierarchy = _ask(self._imagine(), fact, keys), self._model.info.hierarchy
        route = self._model.binder.route(fact.predicate, tuple(name for name, _ in keys))
        predicate, boxes = route.signature.predicate if route else fact.predicate, [self._box(key) for key in keys]
        if hierarchy.is_handed(predicate) or nesting(*boxes) < 0.2:
            return now
        still_false = now.truth is Truth.FALSE or predicate in hierarchy.linked(INSIDE, "rivals")
        if self._hidden[hidden][0].container and then is not None and then.truth is Truth.FALSE and still_false:
            return then
        return _unsure(now, f"{' and '.join(map(spelt, keys))} have moved since they were seen together")

    def _imagine(self) -> View:
        """This frame with the hidden objects put back where they must be. The depth there is another thing's."""
        if self._imagined is None:
            frame, found = self._view.scene.frame, dict[str, Detection]()
            self._tracker.keep_outlines(self._view.scene)
            for name in {name for name, _ in self._hidden}:
                now = self._tracker.moment.found.get(name)
                places = [one for one in now.places if one.id] if now else []
                places += [track.carried.place for (own, _), (track, _) in self._hidden.items() if own == name]
                found[name] = Detection(0.0, [one._replace(chance=1 / len(places)) for one in places])
            if frame.observation.depth_source is not None:
                frame, overview = frame.given(replace(frame.observation, depth_source=None)), frame.overview
                frame.once("overview", lambda: overview)
            self._imagined = self._model.view(frame, first=[Recorded(found), self._tracker])
        return self._imagined

    def _box(self, key: Key) -> np.ndarray:
        return np.asarray(self._tracker.tracks[key].box)

    def _instance(self, key: Key) -> Instance:
        """A hidden one is as it was seen, moved to where it must be now."""
        if key not in self._hidden:
            return self._view.objects(spelt(key))[0]
        (track, evidence), view = self._hidden[key], self._past.view(self._hidden[key][1].moment)
        seen = next(one for one in view.scene.instances(key[0]) if one.id == key[1])
        size, shift = _size(evidence), middle(track.box) - middle(evidence.box)
        if np.abs(shift * size[:2]).max() < 1:
            return view.reported(seen)
        x0, y0, x1, y1 = (track.box * size).tolist()
        moved = replace(seen, box=(x0, y0, x1, y1), make_mask=partial(_shifted, seen, shift * size[:2]))
        return turned(moved, evidence.moment.observation.turn.back)


def _ask(view: View, fact: Fact, keys: Sequence[Key]) -> Answer:
    return view.ask(str(Fact(fact.predicate, (*map(spelt, keys), *fact.arguments[len(keys) :]))))[0]


def _unsure(answer: Answer, detail: str) -> Answer:
    return replace(answer, truth=Truth.UNKNOWN, reason=str(Doubt(Cause.UNSURE, detail)))


def _any(answers: Sequence[Answer]) -> Answer:
    """TRUE is as old as the newest object that proves it, and FALSE as the oldest of all."""
    true = [one for one in answers if one.truth is Truth.TRUE]
    if true:
        return min(true, key=lambda one: (one.age, -one.probability))
    return replace(any_of_answers(answers, crowded=False), age=max(one.age for one in answers))


def _negated(answers: Sequence[Answer]) -> list[Answer]:
    return [one.negation() for one in answers]


def _size(evidence: Evidence) -> np.ndarray:
    return np.tile([evidence.moment.observation.width, evidence.moment.observation.height], 2)


def _carried(box: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The box, moved and zoomed as `start` was to become `end`."""
    zoom = (end[2:] - end[:2]).sum() / (start[2:] - start[:2]).sum()
    return np.asarray((box.reshape(2, 2) - middle(start)) * zoom + middle(end)).ravel()


def _shifted(instance: Instance, offset: np.ndarray) -> np.ndarray:
    mask = instance.mask.view(np.uint8)
    return np.asarray(cv2.warpAffine(mask, np.c_[np.eye(2), np.rint(offset)], mask.shape[::-1]) > 0)
