"""Which of the instances that a search found are objects that are known already."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from phier.perception.boxes import area, middle, nesting, overlap, share_within
from phier.perception.tracking.cover import BESIDE
from phier.perception.tracking.motion import STILL
from phier.perception.tracking.patch import INTACT
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import State, Track

NESTED = 0.4  # of the smaller box within the other, from which two boxes are at one place
UNLIKE, ALIKE = 0.15, 0.6  # the likeness of colours below which two are never one, and from which they may be
THE_SAME = 0.75  # the likeness that an object keeps at its place, if its surroundings are as they were
UNALTERED = 0.35  # of its pixels, with which an object is the same though the rest of it has changed
SAME_BOX = 0.8  # the overlap from which an unchanged object keeps its box and outline
PART = 0.8  # a box that has less of the earlier area, and more of its own within that, is a part of the object
LARGER = 3  # times an object's area, from which a weaker find over it may be what covers it
STANDING = 0.55  # of a surface's pixels, with which it is still where it was
PLAINLY = 0.2  # by which its likeness must lead, for an object that moved unseen to be told from another
MOST_MISSES = 3


class Leeway(NamedTuple):
    """What may make the known objects of a name look other than they did."""

    opens: bool  # it changes its size and its colours, as a drawer does
    holders: Collection[int]  # the ids of those within which something was lost, as under a lid


def match(
    known: Sequence[Track], found: Sequence[Track], thumbnail: Thumbnail, recent: Collection[int], leeway: Leeway
) -> dict[int, int]:
    """For each row of `found` that is a known object, its row in `known`. `recent` are the last search's ids."""
    fits = np.array([_fit(old, new, thumbnail, old.id in recent, leeway) for new in found for old in known])
    fits = fits.reshape(len(found), len(known))
    pairs = {int(new): int(old) for new, old in zip(*linear_sum_assignment(fits, maximize=True), strict=True)}
    pairs = {new: old for new, old in pairs.items() if fits[new, old] > 0}
    stayed = {new: old for new, old in pairs.items() if nesting(known[old].box, found[new].box) >= NESTED}

    def is_plain(new: int, old: int) -> bool:
        """Look-alikes that moved unseen may have swapped places."""
        rivals = [(row, old) for row in range(len(found)) if row not in stayed and row != new]
        rivals += [(new, row) for row in range(len(known)) if row not in stayed.values() and row != old]
        least = known[old].looks.likeness(found[new].looks) - PLAINLY
        return not any(fits[a, b] > 0 and known[b].looks.likeness(found[a].looks) > least for a, b in rivals)

    return {new: old for new, old in pairs.items() if new in stayed or is_plain(new, old)}


def _fit(old: Track, new: Track, thumbnail: Thumbnail, is_recent: bool, leeway: Leeway) -> float:
    """Zero if they cannot be one. What stays covered has not gone elsewhere, however alike the other is."""
    likeness, ratio, opens = old.looks.likeness(new.looks), area(new.box) / area(old.box), leeway.opens
    if old.state is State.HIDDEN and ratio > LARGER and not opens and is_stand_in(new, old, thumbnail):
        return 0.0
    distance = float(np.linalg.norm(middle(old.box) - middle(new.box)))
    if nesting(old.box, new.box) >= NESTED:
        if not (opens or (1 / 8 < ratio < 8 and _looks_like(old, new, thumbnail, old.id in leeway.holders))):
            return 0.0
        lead = 0.2 * (old.state is State.SEEN) + 2 * (opens and is_recent)
        return 2 + overlap(old.box, new.box) + 2 * likeness - distance + lead
    is_loose = old.state is State.HIDDEN and not old.container
    may_have_left = old.state is State.GONE or (is_loose and (old.is_moving or is_recent))
    reach = np.linalg.norm(old.box[2:] - old.box[:2]) * (2 if old.state is State.HIDDEN else 0)
    if likeness >= ALIKE and 1 / 4 < ratio < 4 and (may_have_left or distance < reach):
        return 0.0 if _stood_beside(new, old, thumbnail) else 1.5 + 2 * likeness - distance
    return 0.0


def _looks_like(old: Track, new: Track, thumbnail: Thumbnail, holds: bool) -> bool:
    """Of two at one place. Little likeness is asked of what was followed there, shows only a part, or was shut."""
    likeness, site = old.looks.likeness(new.looks), old.site(thumbnail)
    if likeness >= THE_SAME or old.shown >= INTACT:
        return True
    if holds or (old.state is not State.GONE and (old.is_moving or area(new.box) < area(old.box) / 2)):
        return max(likeness, old.shown) >= UNLIKE
    if old.container:
        return likeness >= ALIKE
    return 1 - site.altered >= UNALTERED or (likeness >= ALIKE and (old.rest is not None or site.surrounded > 0.5))


def is_stand_in(new: Track, hidden: Track, thumbnail: Thumbnail) -> bool:
    """Whether it is only the next best for the name: what covers the hidden object, or stood unlisted beside it."""
    covers = share_within(hidden.box, new.box) > PART and hidden.container is None
    return new.carried.evidence < hidden.carried.evidence and (covers or _stood_beside(new, hidden, thumbnail))


def _stood_beside(new: Track, old: Track, thumbnail: Thumbnail) -> bool:
    """Whether its pixels were already there when the other was last seen."""
    if old.last is None:
        return False
    then = old.last.moment.thumbnail
    return new.patch.shown(then, then.camera_since(thumbnail)) >= INTACT


def was_seen_better(known: Sequence[Track], found: Sequence[Track]) -> bool:
    """Whether all are where they were, and a search has only made less of them, as of a table behind an arm."""
    stand = all(one.shown >= STANDING and np.allclose(one.carried.motion, STILL) for one in known)
    return (stand and bool(found)) and all(
        any(nesting(old.box, new.box) >= PART and new.carried.evidence < old.carried.evidence for old in known)
        for new in found
    )


def found_again(old: Track, new: Track, thumbnail: Thumbnail) -> Track:
    """`new`, with the id and the past of `old`."""
    track = replace(new, id=old.id, last=old.last, whole=old.whole, is_moving=old.is_moving, beside=old.beside)
    place = new.carried.found._replace(id=old.id)
    track = replace(track, carried=replace(new.carried, found=place))
    if old.state is State.GONE or old.container:
        return replace(track, whole=None, is_moving=False)
    is_within = share_within(new.box, old.box) > PART
    if is_within and not old.is_moving:
        track = replace(track, backdrop=old.backdrop, front=old.front)
    is_reached = old.shown < 1 and not old.is_moving and BESIDE < old.site(thumbnail).surrounded < 1 - BESIDE
    if is_same := old.shown >= INTACT and overlap(old.box, new.box) >= SAME_BOX and place.region is None:
        kept = place._replace(  # which spares the segmenter, and keeps the detector's jitter out of the answers
            box=old.box.clip(0, 1), mask_logits=old.carried.place.mask_logits, outline=old.carried.found.outline
        )
        track = replace(track, carried=replace(new.carried, found=kept, motion=STILL))
    is_part = area(new.box) < PART * area(old.box) and old.shown < INTACT
    if is_within and old.shown >= UNLIKE and (is_part or is_reached):  # the rest is covered, and may show again
        track = replace(track, patch=old.patch, looks=old.looks, motion=old.motion)
        return replace(track, shown=old.shown, shown_when_found=old.shown)
    if is_same and old.shown >= 0.95 and not old.is_moving:
        return replace(track, patch=old.patch, motion=old.motion)
    return track


def not_found(track: Track) -> Track:
    """An object whose pixels are there, and that search after search passes over, was a mistake of the detector."""
    if track.state is State.GONE or track.container:
        return track
    if track.shown < INTACT:
        return replace(track, state=State.HIDDEN, shown_when_found=1.0)
    state = State.MISSED if track.misses + 1 < MOST_MISSES else State.GONE
    return replace(track, state=state, misses=track.misses + 1)
