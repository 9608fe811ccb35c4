"""A stream's scene with its hidden objects, and the scenes in which facts about those can be judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import cv2
import numpy as np

from phier.core.instance import Group, Instance
from phier.core.query import Term
from phier.perception.boxes import middle, nesting, overlap, share_within
from phier.perception.detect import Detection, Recorded
from phier.perception.measure import turned
from phier.perception.perceiver import Perceiver
from phier.perception.scene import Scene
from phier.perception.tracking.matching import NESTED
from phier.perception.tracking.memory import evidence_of
from phier.perception.tracking.track import Evidence, Key, Moment, State
from phier.perception.tracking.tracker import Tracker

SAME_PLACE = 0.6  # the overlap of an object's box with where it would be, from which it has not moved
UNCHANGED = 0.6  # of an object's pixels that were there before, from which it has not moved, whatever its box
COVERING, CLEAR_OF = 0.3, 0.2  # of a box within another: from which that covers it, and below which the two are apart
JUST_NOW = 1e-9  # the least age of what is hidden


class Witness(NamedTuple):
    """A scene, and a fact's objects in it."""

    scene: Scene
    objects: Group


class Recollection(NamedTuple):
    """What speaks for a fact about a hidden object."""

    then: Witness | None  # when the longer hidden one was last seen, if the other was in view too
    now: Witness | None = None  # if the two no longer lie as they did: this frame, with what is hidden put back
    overlapping: bool = False  # the two are at one place now, where boxes do not tell how they touch
    contained: bool = False  # the hidden one is shut in something
    covered: bool = False  # something has been put over the one object


def scene_at(perceiver: Perceiver, moment: Moment) -> Scene:
    frame = perceiver.frame(moment.observation)
    if overview := moment.overview:
        frame.once("overview", lambda: overview)
    return perceiver.scene(frame, first=[Recorded(moment.found)])


def witness(scene: Scene, keys: Sequence[Key]) -> Witness:
    return Witness(scene, tuple(scene.meant(Term(name, id=number)) for name, number in keys))


class Remembered:
    """Its instances are as a caller is told them, and a hidden one has an age."""

    def __init__(
        self,
        scene: Scene,
        tracker: Tracker,
        hidden: Sequence[Key],
        time: float,
        perceiver: Perceiver,
        past: Callable[[Moment], Scene],
    ) -> None:
        self._scene, self._tracker, self._time, self._perceiver, self._past = scene, tracker, time, perceiver, past
        tracks = tracker.tracks
        self._hidden = {key: (tracks[key], evidence) for key in hidden if (evidence := evidence_of(tracks[key]))}
        self.names = {name for name, _ in self._hidden}  # of which something is hidden

    def meant(self, term: Term) -> list[Instance]:
        """A plain name means the best object in view. With none, or only stand-ins, it is the one seen last."""
        seen = [(term.name, one.id) for one in self._scene.instances(term.name)]
        hidden = sorted((key for key in self._hidden if key[0] == term.name), key=self._age)
        keys = [key for key in (*seen, *hidden) if term.id in (None, key[1])]
        if not term.quantifier and term.id is None:
            keys = [key for key in hidden if all(self._tracker.is_mistaken_for(one, key) for one in seen)] or keys
        return list(map(self._instance, keys if term.quantifier else keys[:1]))

    def recollection(self, objects: Group) -> Recollection:
        keys = [(one.name, one.id) for one in objects]
        if not (hidden := [key for key in keys if key in self._hidden]):
            return Recollection(witness(self._scene, keys))
        first = max(hidden, key=self._age)
        (track, evidence), other = self._hidden[first], next((key for key in keys if key != first), None)
        earlier = [found for key in keys if (found := key if key == first else self._earlier(key, first))]
        then = witness(self._past(evidence.moment), earlier) if len(earlier) == len(keys) else None
        if other is None:
            return Recollection(then, covered=self._is_covered(first))
        if then and (other == track.container or other not in earlier or not self._has_moved(other, first)):
            return Recollection(then)
        overlapping = nesting(*map(self._box, keys)) >= CLEAR_OF
        return Recollection(then, witness(self._imagined, keys), overlapping, track.container is not None)

    def _age(self, key: Key) -> float:
        return max(self._time - self._hidden[key][1].moment.time, JUST_NOW)

    def _earlier(self, key: Key, hidden: Key) -> Key | None:
        """What this object was called when the other was last seen. Its name may not have been followed then."""
        moment = self._hidden[hidden][1].moment
        if moment.place(key):
            return key
        scene, now = self._past(moment), self._box(key)
        best = max(scene.instances(key[0]), key=lambda one: overlap(scene.box(one), now), default=None)
        return (key[0], best.id) if best and self._has_stayed(key, scene.box(best), hidden) else None

    def _has_moved(self, other: Key, hidden: Key) -> bool:
        """Against the hidden object, since that was seen."""
        moment = self._hidden[hidden][1].moment
        if (then := moment.place(other)) is None:
            return other[0] in moment.found
        return not self._has_stayed(other, then.box, hidden)

    def _has_stayed(self, other: Key, then: np.ndarray, hidden: Key) -> bool:
        """In the box `then`. An arm before a table makes a detector box only a piece of it, so the pixels count too."""
        (track, evidence), now = self._hidden[hidden], self._tracker.tracks[other]
        expected, box = _carried(then, evidence.box, track.box).clip(0, 1), self._box(other).clip(0, 1)
        if overlap(expected, box) >= SAME_PLACE:
            return True
        if now.state is not State.SEEN or share_within(box, expected) < NESTED:
            return False
        back = evidence.motion @ np.linalg.inv(track.motion) @ now.motion
        return now.patch.shown(evidence.moment.thumbnail, back) >= UNCHANGED

    def _is_covered(self, hidden: Key) -> bool:
        track = self._hidden[hidden][0]
        seen = (key for key, one in self._tracker.tracks.items() if one.state is State.SEEN and key != track.container)
        return any(share_within(track.box, self._box(key)) > COVERING and self._has_moved(key, hidden) for key in seen)

    @cached_property
    def _imagined(self) -> Scene:
        """This frame with the hidden objects put back where they must be. The depth there is another thing's."""
        frame, found = self._scene.frame, dict[str, Detection]()
        self._tracker.keep_outlines(self._scene)
        for name in self.names:
            now = self._tracker.moment.found.get(name)
            places = [one for one in now.places if one.id] if now else []
            places += [track.carried.place for (own, _), (track, _) in self._hidden.items() if own == name]
            found[name] = Detection(0.0, [one._replace(chance=1 / len(places)) for one in places])
        if frame.observation.depth_source is not None:
            frame, overview = frame.given(replace(frame.observation, depth_source=None)), frame.overview
            frame.once("overview", lambda: overview)
        return self._perceiver.scene(frame, first=[Recorded(found), self._tracker])

    def _box(self, key: Key) -> np.ndarray:
        return np.asarray(self._tracker.tracks[key].box)

    def _instance(self, key: Key) -> Instance:
        """A hidden one is as it was seen, moved to where it must be now."""
        if key not in self._hidden:
            return self._scene.reported(*witness(self._scene, [key]).objects)
        track, evidence = self._hidden[key]
        scene, (seen,) = witness(self._past(evidence.moment), [key])
        size, shift = _size(evidence), middle(track.box) - middle(evidence.box)
        if np.abs(shift * size[:2]).max() < 1:
            return replace(scene.reported(seen), age=self._age(key))
        x0, y0, x1, y1 = (track.box * size).tolist()
        mask = partial(_shifted, seen, shift * size[:2])
        moved = replace(seen, box=(x0, y0, x1, y1), make_mask=mask, age=self._age(key))
        return turned(moved, evidence.moment.observation.turn.back)


def _size(evidence: Evidence) -> np.ndarray:
    return np.tile([evidence.moment.observation.width, evidence.moment.observation.height], 2)


def _carried(box: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The box, moved and zoomed as `start` was to become `end`."""
    zoom = (end[2:] - end[:2]).sum() / (start[2:] - start[:2]).sum()
    return np.asarray((box.reshape(2, 2) - middle(start)) * zoom + middle(end)).ravel()


def _shifted(instance: Instance, offset: np.ndarray) -> np.ndarray:
    mask = instance.mask.view(np.uint8)
    return np.asarray(cv2.warpAffine(mask, np.c_[np.eye(2), np.rint(offset)], mask.shape[::-1]) > 0)
