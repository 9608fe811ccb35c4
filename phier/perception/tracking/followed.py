"""All that is known of one name: its objects, and the fainter places that a best guess is made from."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phier.perception.boxes import overlap, share_within
from phier.perception.detect import Detection
from phier.perception.forms import OPENING, SURFACES
from phier.perception.scene import Upkeep
from phier.perception.tracking.change import Change
from phier.perception.tracking.matching import Leeway, found_again, is_stand_in, match, not_found, was_seen_better
from phier.perception.tracking.motion import STILL, Motion
from phier.perception.tracking.patch import INTACT
from phier.perception.tracking.steadying import steadied
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import IN_DOUBT, Carried, Moment, State, Track, patch_at

UNCHANGED = 0.01  # of a box, that may differ though what it holds is the same
NEWS = 30  # pixels of a thumbnail, from which a change may be an object


@dataclass(frozen=True)
class Followed:
    evidence: float = -math.inf  # of the last search
    tracks: tuple[Track, ...] = ()
    guesses: tuple[Carried, ...] = ()
    found: frozenset[int] = frozenset()  # the ids that the last search gave
    searched_in: Thumbnail | None = None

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

    def searched(
        self,
        detection: Detection,
        thumbnail: Thumbnail,
        new_id: Callable[[], int],
        standing: Sequence[Track],
        holders: Collection[int],
        form: str,
    ) -> Followed:
        """New objects are numbered from left to right. Those that were let go and are still `standing` are not new."""

        def is_unchanged(place: Carried) -> bool:
            return Change.between(self.searched_in or thumbnail.kept, thumbnail).share_of(place.box) <= UNCHANGED

        evidence, places = steadied(detection, [one.carried for one in self.seen], is_unchanged, thumbnail.size)
        instances = sorted((one for one in places if one.is_listed), key=_reading_order)
        found = [Track.of(one, thumbnail) for one in instances]
        if form in SURFACES and not self.has_lost and was_seen_better(self.seen, found):
            return replace(self, searched_in=thumbnail.kept)
        own = {one.id for one in self.tracks}
        earlier = [*self.tracks, *(one for one in standing if one.id not in own)]
        known, tracks = match(earlier, found, thumbnail, self.found, Leeway(form in OPENING, holders)), []
        guesses = [one for one in places if not one.is_listed]
        hidden = [one for at, one in enumerate(earlier) if one.state is State.HIDDEN and at not in known.values()]
        for row, track in enumerate(found):
            if row in known:
                tracks.append(found_again(earlier[known[row]], track, thumbnail))
            elif any(is_stand_in(track, one, thumbnail) for one in hidden):
                guesses.append(track.carried.as_guess())
            else:
                number = new_id()
                numbered = replace(track.carried, found=track.carried.found._replace(id=number))
                tracks.append(replace(track, id=number, carried=numbered))
        ids, kept = frozenset(one.id for one in tracks), {earlier[row].id for row in known.values()}
        tracks = [one if one.id in kept else replace(one, beside=ids) for one in tracks]
        tracks += [not_found(one) for one in self.tracks if one.id not in ids]
        evidence = IN_DOUBT if found and not ids else evidence
        return Followed(evidence, tuple(tracks), tuple(guesses), ids, thumbnail.kept)

    def upkeep(self, thumbnail: Thumbnail, last_id: int) -> Upkeep:
        """How far this frame has left the last search behind."""
        then = self.searched_in or thumbnail.kept

        def is_intact(track: Track) -> bool:
            sights = (one for one in (then, track.backdrop) if one and one.time <= then.time)
            altered = (replace(track, backdrop=one).site(thumbnail).altered for one in sights)
            is_same = track.rest is not None or any(one <= 1 - INTACT for one in altered)
            return is_same and track.shown >= INTACT * track.shown_when_found

        is_behind = int(Change.between(then, thumbnail).news.sum()) >= NEWS
        ids = sorted(one.id for one in self.tracks if one.state is not State.GONE)
        intact = [one.id for one in self.seen if is_intact(one)]
        return Upkeep(self.has_lost, is_behind, intact, ids, {one.id: one.beside for one in self.seen}, last_id)

    def detection(self) -> Detection:
        """As a detector would give it for this frame."""
        seen, places = self.seen, [one.place for one in self._in_view()]
        ids = {one.id for one in seen}
        if ids == self.found:
            return Detection(self.evidence, places)
        if not seen:
            return Detection(IN_DOUBT, [one._replace(evidence=None, id=None) for one in places])
        shared = [one._replace(chance=(one.evidence is not None) / len(seen)) for one in places]
        return Detection(max(one.carried.presence for one in seen), shared)

    def outlined(self, detection: Detection, moment: Moment, thumbnail: Thumbnail) -> Followed:
        """With the outlines that the scene of `moment` made for `self.detection()`, so that none is made twice."""
        pairs = zip(self._in_view(), detection.places, strict=True)
        fresh = {
            id(old): replace(
                old, found=old.place._replace(mask_logits=new.mask_logits, outline=new.outline), motion=STILL
            )
            for old, new in pairs
            if old.found.mask_logits is None or (old.found.outline is None and new.outline is not None)
        }

        def renewed(track: Track) -> Track:
            if (carried := fresh.get(id(track.carried))) is None:
                return track
            track = replace(track, carried=carried)
            if track.state is State.SEEN and track.shown == 1:
                track = replace(track, patch=patch_at(carried.found, thumbnail), motion=carried.motion)
                return track.seen_at(moment, thumbnail)
            return track

        guesses = tuple(fresh.get(id(one), one) for one in self.guesses)
        return replace(self, tracks=tuple(map(renewed, self.tracks)), guesses=guesses) if fresh else self

    def _in_view(self) -> list[Carried]:
        """In the detector's order. With all objects lost, their last places still give the best guess."""
        seen = self.seen
        if seen and {one.id for one in seen} != self.found:
            doubtful = (one for one in self.guesses if one.found.faint)
            return [*sorted((one.carried for one in seen), key=lambda one: -one.evidence), *doubtful]
        found = (one.carried for one in self.tracks if one.id in self.found)
        return sorted((*found, *self.guesses), key=lambda one: one.rank)


def _reading_order(place: Carried) -> tuple[float, float]:
    x0, y0, x1, y1 = place.found.box
    return x0 + x1, y0 + y1
