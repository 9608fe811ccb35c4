"""When the picture calls for the detector. Times are in seconds."""

from __future__ import annotations

import math

import cv2
import numpy as np

from phier.perception.tracking.motion import Motion

REFRESH = 1.5  # between searches while things keep moving
RETRY = 1.0  # before a search for an object that was lost, or of a scene that has come to rest
RECENT = 0.5  # for which a moving part of the picture counts as moving
REACH = 0.06  # of the picture's width: how near to a moving part a change is a part of the same motion
SURPRISE = 30  # pixels of a thumbnail, from which a change counts


class Schedule:
    def __init__(self) -> None:
        self._searched = -math.inf
        self._moved_at: np.ndarray | None = None  # when each pixel last changed
        self._is_behind = self._is_moving = self._has_started = self._is_surprised = False

    def note(self, time: float, step: Motion | None) -> None:
        """`step` is None for a frame that repeats the one before."""
        self._is_moving = self._has_started = self._is_surprised = False
        if step is None:
            return
        if self._moved_at is None or step.is_cut:
            self._moved_at = np.full(step.changed.shape, -np.inf)
        panned = not np.array_equal(step.camera, np.eye(3))
        self._is_moving, self._is_behind = panned or step.changed.sum() >= SURPRISE, True
        reach = np.ones((2 * round(REACH * step.now.size[0] / 2) + 1,) * 2, np.uint8)
        count, parts = cv2.connectedComponents(cv2.dilate(step.changed.view(np.uint8), reach))
        sizes = np.bincount(parts[step.changed], minlength=count)
        sizes[np.unique(parts[self._moved_at >= time - RECENT])] = 0
        self._has_started = sizes.max() >= SURPRISE
        if self._has_started and not step.is_cut:
            sizes = np.minimum(sizes, np.bincount(parts[step.novel()], minlength=count))
        self._is_surprised = step.is_cut or sizes.max() >= SURPRISE
        self._moved_at[parts > 0] = time

    def is_due(self, time: float, has_lost: bool) -> bool:
        """At once if something comes or goes where nothing was moving, as in a cut, a knock or a removal."""
        wait = RETRY if has_lost or not self._is_moving else REFRESH
        return (
            self._is_surprised
            or (has_lost and self._has_started)
            or (self._is_behind and time - self._searched >= wait)
        )

    def changed(self) -> np.ndarray | None:
        """Which pixels of a thumbnail have changed since the last search, or lie near those."""
        return None if self._moved_at is None else self._moved_at > self._searched

    def searched(self, time: float, is_settled: bool) -> None:
        """One that has not settled all is repeated soon, though nothing moves."""
        self._searched, self._is_behind = time, not is_settled
