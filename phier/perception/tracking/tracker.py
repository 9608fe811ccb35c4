"""Follows names through one camera's frames. It runs their detectors only when the picture calls for it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from phier.perception.boxes import overlap
from phier.perception.detect import NOTHING, Detection, Detector, search
from phier.perception.forms import Forms
from phier.perception.frame import Frame
from phier.perception.scene import Scene, Upkeep
from phier.perception.tracking import memory
from phier.perception.tracking.followed import Followed
from phier.perception.tracking.matching import is_stand_in
from phier.perception.tracking.motion import Motion
from phier.perception.tracking.patch import INTACT
from phier.perception.tracking.register import Register
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import Evidence, Key, Moment, State, Track

STARTLING = 0.25  # of an object. An arm takes several frames to cover more
SAME_THING = 0.5  # the overlap from which two names' boxes are of one thing


class Tracker(Detector):
    """The tracks at one frame. To a scene it is a detector that takes every name, and whose instances have ids."""

    def __init__(
        self,
        moment: Moment,
        thumbnail: Thumbnail,
        detectors: Sequence[Detector],
        names: Mapping[str, Followed],
        register: Register,
        forms: Forms | None = None,
    ) -> None:
        """`detectors` do the searching. `names` are as they were in the frame before."""
        self.moment, self.thumbnail, self.names = moment, thumbnail, dict(names)
        self._detectors, self._register, self._forms = detectors, register, forms
        # Whether something at rest has vanished, something gone is back, or a covered place has turned out empty.
        self.is_startled = False
        self._was_seen = {
            key for key, track in memory.all_tracks(names).items() if track.state in (State.SEEN, State.MISSED)
        }

    def takes(self, frame: Frame, name: str) -> bool:
        return True

    def detect(self, frame: Frame, names: Sequence[str]) -> list[Detection]:
        if new := [name for name in names if name not in self.moment.found]:
            self.search(frame, new)
            self.record(new)
            self.shelve(new)  # a later frame may have been seen already
        return [self.moment.found[name] for name in names]

    def follow(self, step: Motion) -> None:
        before = self.tracks.items()
        whole = [key for key, one in before if one.state is State.SEEN and one.shown >= INTACT and not one.is_moving]
        gone = [key for key, one in before if one.state is State.GONE and one.shown < INTACT]
        covered = [key for key, one in before if one.state is State.HIDDEN]
        self.names = {name: one.followed(step) for name, one in self.names.items()}
        self._judge_unseen()
        tracks = self.tracks
        self.is_startled = (
            any(tracks[key].shown < STARTLING for key in whole)
            or any(tracks[key].shown >= INTACT for key in gone)
            or any(tracks[key].state is State.GONE for key in covered)
        )

    def shelve(self, names: Iterable[str]) -> None:
        """So that their objects keep their ids where these tracks do not go on."""
        for name in names:
            self._register.shelve(name, self.names[name].tracks)

    def has_strikes(self, names: Iterable[str]) -> bool:
        """Whether an object is listed only for its past."""
        return any(one.carried.strikes for name in names for one in self.names[name].seen)

    def has_uncovered(self) -> bool:
        """Whether the pixels of something that was closed in have begun to show where its container has taken it."""
        tracks = self.tracks
        shut = (key for key, one in tracks.items() if one.container and one.shown < INTACT)
        return any(memory.updated(key, tracks, self.thumbnail).shown >= INTACT for key in shut)

    def search(self, frame: Frame, names: Iterable[str]) -> None:
        tracks = self.tracks
        holders = {one for key in tracks if tracks[key].state is not State.SEEN for one in memory.around(key, tracks)}
        for found in search(self._detectors, frame, names):
            for name, detection in found.items():
                self._searched(name, detection, [number for own, number in holders if own == name])

    def pass_over(self, names: Iterable[str]) -> None:
        """These are not searched for, and count as not found."""
        for name in names:
            self._searched(name, NOTHING)

    def record(self, names: Collection[str]) -> None:
        """These names are settled for this frame."""
        for name in names:
            followed = self.names[name]
            tracks = tuple(
                one.seen_at(self.moment, self.thumbnail) if one.state is State.SEEN else one for one in followed.tracks
            )
            self.names[name], self.moment.found[name] = replace(followed, tracks=tracks), followed.detection()

    def newly_lost(self) -> Iterator[tuple[Key, Evidence, list[Key]]]:
        """Each with a moment that showed it, the better first, and the objects that it may then have been in."""
        tracks = self.tracks
        for key in (key for key in self._was_seen if key in tracks and tracks[key].state in (State.HIDDEN, State.GONE)):
            around = memory.around(key, tracks)
            for evidence in filter(None, (tracks[key].whole, tracks[key].last)):
                yield key, evidence, [one for one in around if evidence.moment.place(one)]

    def remember(self, span: float, contained: Mapping[Key, tuple[Key, Evidence]]) -> None:
        """See to the objects that are not seen, which are remembered for `span` seconds.

        `contained` has those of the newly lost that were last seen in something, and that moment.
        """
        tracks = self.tracks
        tracks |= {
            key: replace(tracks[key], state=State.HIDDEN, container=one, whole=then)
            for key, (one, then) in contained.items()
        }
        self._was_seen = set()
        self.names = memory.with_tracks(self.names, memory.bounded(tracks, self.moment.time, span))
        self._judge_unseen(contained=True)

    def keep_outlines(self, scene: Scene) -> None:
        """Take over those that the scene of this frame has made."""
        for name in self.moment.found.keys() & self.names.keys():
            if detection := scene.outlined(name):
                self.names[name] = self.names[name].outlined(detection, self.moment, self.thumbnail)
                self.moment.found[name] = detection

    @property
    def tracks(self) -> dict[Key, Track]:
        return memory.all_tracks(self.names)

    def upkeep(self, name: str) -> Upkeep | None:
        return self.names[name].upkeep(self.thumbnail, self._register.last_id(name)) if name in self.names else None

    def is_mistaken_for(self, key: Key, hidden: Key) -> bool:
        """Whether an object in view only stands in for a hidden one of its name: it fits less, or fits another name."""
        tracks = self.tracks
        own = tracks[key]
        rivals = (
            name
            for (name, _), one in tracks.items()
            if one.state is State.SEEN
            and one.carried.evidence > own.carried.evidence
            and overlap(one.box, own.box) >= SAME_THING
        )
        return is_stand_in(own, tracks[hidden], self.thumbnail) or any(
            self._form(name) != self._form(key[0]) for name in rivals
        )

    def _searched(self, name: str, detection: Detection, holders: Collection[int] = ()) -> None:
        new_id, standing = partial(self._register.new_id, name), self._register.standing(name, self.thumbnail)
        followed = self.names.get(name, Followed())
        self.names[name] = followed.searched(detection, self.thumbnail, new_id, standing, holders, self._form(name))

    def _form(self, name: str) -> str:
        return self._forms.name_of(name) if self._forms else ""

    def _judge_unseen(self, contained: bool = False) -> None:
        """What is in a container is judged after any search, which may move that."""
        tracks = self.tracks
        for key, track in tracks.items():
            if track.state in (State.HIDDEN, State.MISSED) and (contained or not track.container):
                tracks[key] = memory.updated(key, tracks, self.thumbnail)
        self.names = memory.with_tracks(self.names, tracks)
