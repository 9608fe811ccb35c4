"""What becomes of an object that is no longer seen: hidden, carried along in its container, gone or forgotten."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from phier.perception.boxes import area, middle, share_within
from phier.perception.tracking.change import Change
from phier.perception.tracking.cover import Site
from phier.perception.tracking.followed import Followed
from phier.perception.tracking.motion import shift
from phier.perception.tracking.patch import INTACT
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import Carried, Evidence, Key, Moment, State, Track

MOST_HIDDEN = 64  # objects; the longest unseen is forgotten first
MOST_BYTES = 200_000_000  # of the pictures and depths that are kept as their evidence
ID_KEPT = 10.0  # seconds for which an object that is gone gets its id back
WITHIN = 0.5  # of an object's box within another's, from which that may be its container
SHUT = 0.35  # of a container's box, that changes when it is shut or carried off


def all_tracks(names: Mapping[str, Followed]) -> dict[Key, Track]:
    return {(name, track.id): track for name, followed in names.items() for track in followed.tracks}


def with_tracks(names: Mapping[str, Followed], tracks: Mapping[Key, Track]) -> dict[str, Followed]:
    return {
        name: replace(one, tracks=tuple(tracks[name, old.id] for old in one.tracks if (name, old.id) in tracks))
        for name, one in names.items()
    }


def around(key: Key, tracks: Mapping[Key, Track]) -> list[Key]:
    """The larger objects within whose boxes it was last seen, the smallest first."""
    track = tracks[key]
    if track.last is None:
        return []
    box, places = track.last.box, {other: track.last.moment.place(other) for other in tracks if other != key}
    boxes = {other: place.box for other, place in places.items() if place and area(place.box) > area(box)}
    return sorted((one for one in boxes if share_within(box, boxes[one]) >= WITHIN), key=lambda one: area(boxes[one]))


def updated(key: Key, tracks: Mapping[Key, Track], thumbnail: Thumbnail) -> Track:
    """An object that is not seen: moved with its container, and gone unless something covers its place."""
    track = tracks[key]
    if track.container is None or track.whole is None:
        has_left = track.is_moving and share_within(track.box, np.array([0, 0, 1, 1])) < INTACT  # the picture
        return track if not has_left and track.site(thumbnail).is_covered(track.front) else _gone(track)
    evidence, container = track.whole, tracks.get(track.container)
    then, own = evidence.moment.place(track.container), evidence.moment.place(key)
    if container is None or then is None or own is None:
        return _gone(track)
    offset = (middle(container.box) - middle(then.box)) * thumbnail.size
    motion, carried = shift(offset) @ evidence.motion, Carried(own, 0, thumbnail.size, shift(offset))
    shown = evidence.patch.shown(thumbnail, motion)
    track = replace(track, carried=carried, patch=evidence.patch, motion=motion, shown=shown, shown_when_found=1.0)
    if shown >= INTACT and np.abs(offset).max() < 3:
        return replace(track, container=None, state=State.MISSED)
    earlier = evidence.moment.thumbnail
    site = Site(evidence.patch, thumbnail.camera_since(earlier) @ evidence.motion, earlier, thumbnail)
    is_shut = Change.between(earlier, thumbnail).share_of(then.box) > SHUT
    looks_the_same = 0.75 < area(container.box) / area(then.box) < 1.33  # as a drawer that has been shut does not
    is_emptied = looks_the_same and evidence.patch.ring_shown(thumbnail, motion) - shown > INTACT
    return track if site.is_covered(track.front, is_shut) and not is_emptied else _gone(track)


def _gone(track: Track) -> Track:
    return replace(track, state=State.GONE, container=None, shown=0.0)


def evidence_of(track: Track) -> Evidence | None:
    """The moment that speaks for a hidden object: the last one that showed all of it, unless it has moved since."""
    if track.whole and track.last and (track.container or share_within(track.last.box, track.whole.box) > 0.9):
        return track.whole
    return track.last


def remembered(tracks: Mapping[Key, Track], time: float, span: float) -> Iterator[Key]:
    """The hidden objects whose facts still hold."""
    for key, track in tracks.items():
        container = tracks.get(track.container) if track.container else None
        evidence, is_hidden = evidence_of(track), track.state in (State.HIDDEN, State.MISSED)
        is_hidden &= not (container and container.state is State.GONE)
        if is_hidden and evidence and time - evidence.moment.time <= span:
            yield key


def bounded(tracks: Mapping[Key, Track], time: float, span: float) -> dict[Key, Track]:
    """Without what has been unseen for too long, or does not fit."""
    kept = {key: track for key, track in tracks.items() if track.state is State.SEEN}
    unseen = [(track.last.moment.time, key) for key, track in tracks.items() if key not in kept and track.last]
    unseen.sort(key=lambda pair: (tracks[pair[1]].state is State.GONE, -pair[0]))
    moments: set[Moment] = set()
    for since, key in unseen[:MOST_HIDDEN]:
        track = tracks[key]
        own = {one.moment for one in (track.last, track.whole) if one}
        longest = ID_KEPT if track.state is State.GONE else max(span, ID_KEPT)
        if time - since <= longest and sum(map(_bytes, moments | own)) <= MOST_BYTES:
            kept[key], moments = track, moments | own
    return kept


def _bytes(moment: Moment) -> int:
    observation = moment.observation
    return observation.width * observation.height * (3 + 4 * (observation.depth_source is not None))
