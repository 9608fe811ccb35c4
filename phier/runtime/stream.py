"""One camera over time."""

from __future__ import annotations

import math
import threading
import time as clock
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, lru_cache, partial
from numbers import Real

from phier.core.depth import DepthLike, Numbers
from phier.core.errors import RequestError
from phier.core.images import ImageLike, read_image
from phier.core.names import ANYTHING
from phier.core.observation import Observation, Outlines
from phier.perception.detect import Recorded
from phier.perception.frame import Frame
from phier.perception.perceiver import Perceiver
from phier.perception.scene import Scene
from phier.perception.tracking import memory
from phier.perception.tracking.motion import Motion
from phier.perception.tracking.register import Register
from phier.perception.tracking.remembered import Remembered, scene_at, witness
from phier.perception.tracking.schedule import Schedule
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import Evidence, Key, Moment, State
from phier.perception.tracking.tracker import Tracker
from phier.predicates.bind import Binder
from phier.predicates.decide.recall import container
from phier.predicates.vlm.scorer import VlmScorer
from phier.runtime.attribute_model import AttributeView
from phier.runtime.devices import minding_memory
from phier.runtime.view import View

KEPT_SCENES = 8  # of earlier frames
MOST_NAMES = 128  # that are followed; as many older ones stay too if they have objects
UNASKED = 60.0  # seconds, or the memory's if that is longer, after which a name that nobody asks about is let go
STILL = 30.0  # seconds for which a still scene's answers are given again


class Stream:
    """Made by `Model.stream`. Threads take turns at it."""

    _memory: float

    def __init__(
        self,
        perceiver: Perceiver,
        binder: Binder,
        attributes: Callable[[Frame], AttributeView],
        prepare: Callable[[Iterable[str]], None],
        memory: float,
        vlm: VlmScorer | None,
    ) -> None:
        self._vlm = vlm
        self._perceiver, self._binder, self._attributes, self._prepare = perceiver, binder, attributes, prepare
        self._lock, self.memory, self._crops, self._asked = (
            threading.RLock(),
            memory,
            perceiver.crops(),
            dict[str, float](),
        )
        self._past = lru_cache(KEPT_SCENES)(partial(scene_at, perceiver))
        self.searches = 0  # frames on which the detectors ran for the names that are followed
        # A model that reads facts from the whole frame, or finds objects in its features alone, gains nothing.
        self._carries = perceiver.finding.takes_any_name and perceiver.network.encoder.reads_masks
        self._time, self._since, self._schedule = -math.inf, -math.inf, Schedule()
        self._latest: tuple[Tracker, Scene] | None = None
        self._must_search, self._had_depth, self._register = True, False, Register()

    @property
    def memory(self) -> float:
        """Seconds for which a hidden object is remembered."""
        return self._memory

    @memory.setter
    def memory(self, seconds: float) -> None:
        if not isinstance(seconds, Real) or not seconds >= 0:
            raise RequestError(f"the memory is {seconds!r:.40}. Give the seconds for which to remember, from 0 up")
        self._memory = float(seconds)

    def look(
        self,
        image: ImageLike,
        objects: Outlines | None = None,
        depth: DepthLike | None = None,
        intrinsics: Numbers | None = None,
        up: Numbers | None = None,
        *,
        depth_scale: float | None = None,
        time: float | None = None,
    ) -> View:
        """The next frame, with the arguments of `Model.look`. `time` is in seconds, and is now if it is not given.

        If time goes back, as when a recording starts again, all that was remembered is dropped.
        """
        if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
            raise RequestError(f"the time is {time!r:.40}. Give the frame's time in seconds")
        observation = Observation.of(
            read_image(image), objects, depth=depth, intrinsics=intrinsics, up=up, depth_scale=depth_scale
        )
        with self._lock, minding_memory():
            now = clock.monotonic() if time is None else float(time)
            if now < self._time:
                self.hand_over()
                self._latest, self._schedule, self._asked = None, Schedule(), dict.fromkeys(self._asked, now)
            self._time, self._had_depth = now, self._had_depth or observation.expects_depth
            observation = replace(observation, expects_depth=self._had_depth)
            tracker, scene = self._see(observation)
            hidden = list(memory.remembered(tracker.tracks, now, self._memory))
            remembered = Remembered(scene, tracker, hidden, now, self._perceiver, self._past)
            return View(scene, self._binder, self._attributes, self._vlm, self._lock, remembered, self._note(now))

    def follow(self, names: Iterable[str] | str) -> None:
        """Follow these from the next frame on, before anything is asked about them."""
        words = [names] if isinstance(names, str) else list(names)
        self._prepare(words)
        with self._lock:
            self._note(math.inf)(self._binder.naming.sought(words))

    def forget(self) -> int:
        """Drop all that is remembered of hidden objects, and tell how many those were. Seen ones keep their ids."""
        with self._lock:
            if self._latest is None:
                return 0
            tracker, scene = self._latest
            tracker.keep_outlines(scene)
            tracks = tracker.tracks
            count = len(list(memory.remembered(tracks, self._time, self._memory)))
            gone = {key: replace(one, state=State.GONE, container=None) for key, one in tracks.items()}
            tracker.names = memory.with_tracks(
                tracker.names, {key: one if one.state is State.SEEN else gone[key] for key, one in tracks.items()}
            )
            return count

    def hand_over(self) -> Register:
        """Its ids, for another stream of the same camera."""
        with self._lock:
            if self._latest:
                self._latest[0].shelve(self._latest[0].names)
            return self._register

    def take_over(self, register: Register) -> None:
        """Before the first frame. An id of the other stream's then goes only to the object that stands as it did."""
        self._register = register

    def _note(self, time: float) -> Callable[[Iterable[str]], None]:
        return lambda names: self._asked.update(dict.fromkeys(names, time))

    def _see(self, observation: Observation) -> tuple[Tracker, Scene]:
        time, thumbnail = self._time, Thumbnail.of(observation, self._time)
        if self._latest is None:
            return self._advance(self._frame(observation), thumbnail, None)
        tracker, scene = self._latest
        before = tracker.moment.observation
        same_camera = before.turn == observation.turn and before.intrinsics == observation.intrinsics
        same_camera = same_camera and before.expects_depth == observation.expects_depth
        if same_camera and _same_up(before, observation) and thumbnail.repeats(tracker.thumbnail):
            self._schedule.note(time, None)
            is_due = self._schedule.is_due(time, False) or time - self._since >= STILL
            if not is_due and before.objects == observation.objects and self._asked.keys() <= tracker.names.keys():
                tracker.moment.time = time
                return tracker, scene
            self._must_search |= is_due
        tracker.keep_outlines(scene)
        frame = self._frame(observation)
        if frame.flaw:  # which says nothing of where things went
            found = dict(tracker.moment.found) if self._carries else {}  # for a best guess
            blind = Tracker(Moment(time, observation, thumbnail), thumbnail, (), {}, self._register)
            return blind, self._perceiver.scene(frame, [Recorded(found)])
        step = Motion.between(tracker.thumbnail, thumbnail)
        if before.turn != observation.turn:
            step = replace(step, is_cut=True)
        self._schedule.note(time, step)
        return self._advance(frame, step.now, step)

    def _advance(self, frame: Frame, thumbnail: Thumbnail, step: Motion | None) -> tuple[Tracker, Scene]:
        time, earlier = self._time, self._latest[0] if self._latest else None
        given = set(self._perceiver.spelt(list(frame.observation.objects)))
        kept = self._names_to_keep(given, earlier)
        known = {name: one for name, one in earlier.names.items() if name in kept} if earlier else {}
        if step and step.is_cut:
            known, step = {}, None
        if earlier:
            earlier.shelve(name for name in earlier.names if name not in known)
        moment, detectors = Moment(time, frame.observation, thumbnail.kept), self._perceiver.detectors_for(frame)
        tracker = Tracker(moment, thumbnail, detectors, known, self._register, self._perceiver.forms)
        if step:
            tracker.follow(step)
        sought = [name for name in self._asked if name not in given]
        was_given = set(self._perceiver.spelt(list(earlier.moment.observation.objects))) if earlier else set()
        is_new = any(name not in known or name in was_given for name in sought)
        has_lost = any(tracker.names[name].has_lost for name in sought if name in known)
        is_due = self._must_search or is_new or self._schedule.is_due(time, has_lost)
        is_due = is_due or tracker.is_startled or tracker.has_uncovered()
        if is_due or not (earlier and self._carries):
            tracker.search(frame, sought)
            self._schedule.searched(time, not tracker.has_strikes(sought))
            self.searches += 1
        elif overview := earlier.moment.overview:
            frame.once("overview", lambda: overview)
        tracker.search(frame, given)
        tracker.pass_over(known.keys() - given - self._asked.keys())
        tracker.remember(self._memory, self._contained(tracker))
        tracker.record([*sought, *given])
        moment.overview = frame.overview
        scene = self._perceiver.scene(frame, [tracker], self._crops)
        scene.upkeep = cache(tracker.upkeep)
        scene.changed = self._schedule.changed() if ANYTHING in tracker.names else None
        self._latest, self._since, self._must_search = (tracker, scene), time, False
        return self._latest

    def _contained(self, tracker: Tracker) -> dict[Key, tuple[Key, Evidence]]:
        """Those of the newly lost objects that were last seen in another."""
        found: dict[Key, tuple[Key, Evidence]] = {}
        for key, then, others in tracker.newly_lost():
            if others and key not in found:
                row = container(self._binder, witness(self._past(then.moment), [key, *others]))
                found |= {} if row is None else {key: (others[row], then)}
        return found

    def _names_to_keep(self, given: set[str], earlier: Tracker | None) -> set[str]:
        """Those that were asked about lately, or are given, or were given and still have objects."""
        lately = {name: min(time, self._time) for name, time in self._asked.items()}
        newest = sorted(lately, key=lambda name: -lately[name])
        peopled = dict.fromkeys(name for name, one in earlier.names.items() if one.tracks) if earlier else {}
        newest[MOST_NAMES:] = [name for name in newest[MOST_NAMES:] if name in peopled][:MOST_NAMES]
        dropped, longest = self._asked, max(UNASKED, self._memory)
        self._asked = {name: lately[name] for name in newest if self._time - lately[name] <= longest}
        others = [name for name in peopled if name not in dropped]
        return {*self._asked, *given, *others[:MOST_NAMES]}

    def _frame(self, observation: Observation) -> Frame:
        return self._perceiver.frame(replace(observation, source=observation.pixels.copy()))  # the caller may reuse it


def _same_up(one: Observation, other: Observation) -> bool:
    """Within about a degree, since up may come from a noisy sensor."""
    return one.up == other.up if one.up is None or other.up is None else math.dist(one.up, other.up) < 0.02
