"""All that is known of one name: its objects, and the fainter places that a best guess is made from."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from phier.perception.boxes import overlap, share_within
from phier.perception.detect import Detection
from phier.perception.forms import OPENING, SURFACES
from phier.perception.tracking.matching import found_again, is_stand_in, match, not_found, was_seen_better
from phier.perception.tracking.motion import Motion
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import Carried, Moment, State, Track, patch_at

LOST_EVIDENCE = -1.0  # the logit of a name whose objects have all been lost from view


@dataclass(frozen=True)
class Followed:
    evidence: float = -math.inf  # of the last search
    tracks: tuple[Track, ...] = ()
    guesses: tuple[Carried, ...] = ()
    found: frozenset[int] = frozenset()  # the ids that the last search gave

    @property
    def seen(self) -> list[Track]:
        return [one for one in self.tracks if one.state is State.SEEN]

    @property
    def has_lost(self) -> bool:
        """Whether an object was lost since the last search, and so may be anywhere."""
        return not self.found <= {one.id for one in self.seen}

    def followed(self, step: Motion) -> Followed:
        """A guess moves with the object that it lies on."""
        tracks = tuple(one.followed(step) for one in self.tracks)
        moves = [(old, new) for old, new in zip(self.tracks, tracks, strict=True) if old.state is State.SEEN]

        def moved(guess: Carried) -> Carried:
            old, new = max(moves, key=lambda pair: overlap(pair[0].box, guess.box), default=(None, None))
            if old and new and new.is_moving and share_within(old.box, guess.box) > 0.3:
                return guess.moved(new.motion @ np.linalg.inv(old.motion))
            return guess.moved(step.camera)

        return replace(self, tracks=tracks, guesses=tuple(map(moved, self.guesses)))

    def searched(self, detection: Detection, thumbnail: Thumbnail, form: str = "") -> Followed:
        """New objects get the lowest free ids from left to right, so that a grounder finds them among the first few."""
        places = [Carried(place, rank, thumbnail.size) for rank, place in enumerate(detection.places)]
        instances = sorted((one for one in places if one.found.evidence is not None), key=_reading_order)
        found = [Track(0, one, patch_at(one.found, thumbnail)) for one in instances]
        if form in SURFACES and not self.has_lost and was_seen_better(self.seen, found):
            return self
        known = match(self.tracks, found, thumbnail, self.found, form in OPENING)
        taken, tracks = {one.id for one in self.tracks}, []
        free = (number for number in count(1) if number not in taken)
        guesses = [one for one in places if one.found.evidence is None]
        hidden = [one for at, one in enumerate(self.tracks) if one.state is State.HIDDEN and at not in known.values()]
        for row, track in enumerate(found):
            if row in known:
                tracks.append(found_again(self.tracks[known[row]], track, thumbnail))
            elif any(is_stand_in(track, one, thumbnail) for one in hidden):
                guesses.append(replace(track.carried, found=track.carried.found._replace(evidence=None)))
            else:
                number = next(free)
                numbered = replace(track.carried, found=track.carried.found._replace(id=number))
                tracks.append(replace(track, id=number, carried=numbered))
        ids = frozenset(one.id for one in tracks)
        tracks += [not_found(one) for one in self.tracks if one.id not in ids]
        evidence = LOST_EVIDENCE if found and not ids else detection.evidence
        return Followed(evidence, tuple(tracks), tuple(guesses), ids)

    def detection(self) -> Detection:
        """As a detector would give it for this frame."""
        seen, places = self.seen, [one.place for one in self._in_view()]
        ids = {one.id for one in seen}
        if ids == self.found:
            return Detection(self.evidence, places)
        if not seen:
            return Detection(LOST_EVIDENCE, [one._replace(evidence=None, id=None) for one in places])
        levels = [one.carried.evidence for one in seen]
        return Detection(max(levels), [one._replace(chance=1 / len(places)) for one in places])

    def outlined(self, detection: Detection, moment: Moment, thumbnail: Thumbnail) -> Followed:
        """With the outlines that the scene of `moment` made for `self.detection()`, so that none is made twice."""
        pairs = zip(self._in_view(), detection.places, strict=True)
        fresh = {
            id(old): Carried(old.place._replace(mask_logits=new.mask_logits, outline=new.outline), old.rank, old.size)
            for old, new in pairs
            if old.found.mask_logits is None or (old.found.outline is None and new.outline is not None)
        }

        def renewed(track: Track) -> Track:
            if (carried := fresh.get(id(track.carried))) is None:
                return track
            track = replace(track, carried=carried)
            if track.state is State.SEEN and track.shown == 1 and len(track.patch.rings) == 1:
                return replace(track, patch=patch_at(carried.found, thumbnail), motion=carried.motion).seen_at(moment)
            return track

        guesses = tuple(fresh.get(id(one), one) for one in self.guesses)
        return replace(self, tracks=tuple(map(renewed, self.tracks)), guesses=guesses) if fresh else self

    def _in_view(self) -> list[Carried]:
        """In the detector's order. With all objects lost, their last places still give the best guess."""
        seen = self.seen
        if seen and {one.id for one in seen} != self.found:
            return sorted((one.carried for one in seen), key=lambda one: -one.evidence)
        found = (one.carried for one in self.tracks if one.id in self.found)
        return sorted((*found, *self.guesses), key=lambda one: one.rank)


def _reading_order(place: Carried) -> tuple[float, float]:
    x0, y0, x1, y1 = place.found.box
    return x0 + x1, y0 + y1
