"""The ids of one camera's objects. None is given twice, and an object that was let go may get its own back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from phier.core.instance import MAX_INSTANCES
from phier.perception.detect import Place
from phier.perception.tracking.patch import INTACT
from phier.perception.tracking.thumbnail import Thumbnail
from phier.perception.tracking.track import Carried, State, Track

MOST_NAMES, MOST_TRACKS = 16_384, 1024  # whose last id is kept, and objects that were let go


@dataclass(eq=False)
class Register:
    _last: dict[str, int] = field(default_factory=dict)  # by name, the longest unused first
    _floor: int = 0  # no name that has left `_last` had a higher id
    _shelved: dict[str, dict[int, Track]] = field(default_factory=dict)

    def last_id(self, name: str) -> int:
        return self._last.get(name, self._floor)

    def new_id(self, name: str) -> int:
        self._last[name] = number = self._last.pop(name, self._floor) + 1
        if len(self._last) > MOST_NAMES:
            self._floor = max(self._floor, self._last.pop(next(iter(self._last))))
        return number

    def shelve(self, name: str, tracks: Iterable[Track]) -> None:
        """Keep the looks and the places of these, and no picture."""
        if kept := {one.id: _bare(one) for one in tracks if one.state is not State.GONE}:
            self._shelved[name] = dict(sorted((self._shelved.pop(name, {}) | kept).items())[-MAX_INSTANCES:])
        while sum(map(len, self._shelved.values())) > MOST_TRACKS:
            del self._shelved[next(iter(self._shelved))]

    def standing(self, name: str, thumbnail: Thumbnail) -> list[Track]:
        """The shelved ones that this frame shows where they were, in the same surroundings."""
        return [
            one
            for one in self._shelved.get(name, {}).values()
            if one.carried.size == thumbnail.size
            and one.patch.shown(thumbnail, one.motion) >= INTACT
            and one.patch.ring_shown(thumbnail, one.motion) >= 0.7
        ]


def _bare(track: Track) -> Track:
    carried = Carried(Place(track.box, 0.0, track.carried.evidence), 0, track.carried.size)
    return Track(
        track.id, carried, track.patch, track.looks, motion=track.motion, state=State.MISSED, beside=track.beside
    )
