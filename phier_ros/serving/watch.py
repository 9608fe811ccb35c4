"""A list of facts that is read again and again, with hysteresis."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from phier.core.answer import Truth
from phier_ros.answering.reading import Reading
from phier_ros.inputs.frames import Moment

NOT_YET = "unsure: too few frames agree so far"
WAVERING = "unsure: the last frames disagree"


class Watch:
    """A truth changes once `confirmations` frames in a row deny it: to theirs if they agree, else to UNKNOWN."""

    def __init__(self, queries: Sequence[str], not_before: int = 0) -> None:
        self.queries, self.not_before = list(queries), not_before
        self.readings = [Reading.unknown(query, NOT_YET) for query in queries]  # replaced whole
        self._recent: deque[Sequence[Reading]] = deque()

    @property
    def settled(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.answer.truth is not Truth.UNKNOWN]

    def inherit(self, old: Watch) -> None:
        """Take over the settled truths of the queries that both have."""
        kept = {reading.answer.query: reading for reading in old.settled}
        self.readings = [kept.get(reading.answer.query, reading) for reading in self.readings]

    def observe(self, readings: Sequence[Reading], confirmations: int) -> None:
        self._recent = deque([*self._recent, readings], confirmations)
        enough = len(self._recent) == confirmations
        self.readings = [_settled(old, each, enough) for old, *each in zip(self.readings, *self._recent, strict=True)]

    def lose(self, cause: object) -> None:
        """At once: with no frames, there is nothing to confirm."""
        self._recent.clear()
        self.suspend(cause)

    def suspend(self, cause: object) -> None:
        """UNKNOWN until the next reading, which may confirm those before it."""
        self.readings = [Reading.unknown(query, cause) for query in self.queries]

    def expire(self, outage: Callable[[Mapping[str, Moment]], object | None]) -> None:
        """Forget each truth for whose frames `outage` gives a cause."""
        frames = {id(reading.arrivals): reading.arrivals for reading in self.settled}
        if causes := {key: cause for key, arrivals in frames.items() if (cause := outage(arrivals))}:
            self._recent.clear()
            self.readings = [
                Reading.unknown(one.answer.query, causes[id(one.arrivals)]) if id(one.arrivals) in causes else one
                for one in self.readings
            ]


def _settled(old: Reading, recent: Sequence[Reading], enough: bool) -> Reading:
    truths, newest = [one.answer.truth for one in recent], recent[-1]
    if truths[-1] is old.answer.truth or (enough and len(set(truths)) == 1):
        return newest
    if old.answer.truth is not Truth.UNKNOWN and old.answer.truth in truths:
        return old
    return newest._replace(answer=replace(newest.answer, truth=Truth.UNKNOWN, reason=WAVERING if enough else NOT_YET))
