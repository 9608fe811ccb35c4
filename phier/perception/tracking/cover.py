"""Whether something has moved in over an object's place. Only then is an object that is not seen remembered.

A cover comes from outside, so it takes the object's surroundings too. So does a change of light, but the surroundings'
edges show through that. And so does a tray or a gripper that leaves, but its outline is in the earlier frame.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from phier.perception.tracking.change import Change
from phier.perception.tracking.motion import TOLERANCE, apply
from phier.perception.tracking.patch import INTACT, NUDGES, Patch, pixels_at
from phier.perception.tracking.thumbnail import Thumbnail, highest

TAKEN = 0.55  # of the surroundings, that a cover takes for each share of the object that it takes
PARTLY = 0.25  # of an object, that still shows while a cover is seen to come over it
BESIDE = 0.1  # of the surroundings, from which something is there
FRONT_NEAR, FRONT_LEAD = 14, 3  # levels: within which a pixel has a cover's colour, and nearer than to its own
FEW_EDGES, MANY_EDGES = 30, 300  # pixels on the surroundings' edges: the least that tell, and the nearest that are read
MARGIN = 0.25  # of an object's size: how far its shadow and its reflection may reach
LIGHT, TINT = (0.4, 1.8), 1.6  # what light may multiply a colour by, and one channel more than another
ARRIVED = 0.9  # the least strength of a cover's outline, beside that of the edges that were there before
OWN_EDGES = 0.65  # of an object's edges, with which it is still there

Pixels = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, and whether each is within the picture


@dataclass(frozen=True, eq=False)
class Site:
    """Where an object was, in this frame and in an earlier one in which nothing covered it."""

    patch: Patch
    motion: np.ndarray  # of the patch
    then: Thumbnail
    now: Thumbnail

    def is_covered(self, front: np.ndarray | None = None, is_shut: bool = False) -> bool:
        """Whether all of the object that does not show is out of the picture, behind something, or in a shadow.

        `front` is the colour of what was seen to come over it. If its container `is_shut`, nothing need have arrived.
        """
        outside = ~self._ring[2]
        if self._missing <= 1 - INTACT or self._is_enough(outside):
            return True
        recession = self.patch.own.recession(self.now, self.motion)
        if not is_shut and np.isfinite(recession).mean() > 0.5:
            return bool(np.mean((recession < -1) | ~self._own[2]) >= self._missing / 2)
        if self._is_relit():
            return True
        fronted = outside if front is None else outside | self._has_colour(front)
        gain, is_even = self._gain(self._ring, self._changed)
        if not self._is_enough(fronted | self._changed) or (_is_light(gain) and self._shows_through):
            return False
        is_surface = self._shows_through is False or not (is_even and _is_light(gain))
        return self._is_enough(fronted) or (is_surface and (is_shut or self._has_arrived()))

    def front(self) -> np.ndarray | None:
        """If something lies over one side of it and the other still shows: the colour of that."""
        rows, columns, _ = self._own
        lost = ~self.patch.own.matches(self.now, self.motion)[0]
        if not BESIDE < lost.mean() <= 1 - PARTLY or self.surrounded > 1 - BESIDE:
            return None
        return np.asarray(np.median(self.now.colours[rows[lost], columns[lost]], 0))

    @property
    def surrounded(self) -> float:
        """The share of its surroundings that has changed."""
        return float(self._changed.sum() / max(len(self._changed), 1))

    @property
    def altered(self) -> float:
        """The share of its own pixels that has."""
        return float(self._change.mask[self._own[:2]].mean())

    @cached_property
    def _change(self) -> Change:
        return Change.between(self.then, self.now)

    @cached_property
    def _own(self) -> Pixels:
        return pixels_at(apply(self.motion, self.patch.own.points), self.now)

    @cached_property
    def _ring(self) -> Pixels:
        return pixels_at(apply(self.motion, self.patch.ring.points), self.now)

    @cached_property
    def _changed(self) -> np.ndarray:
        return np.asarray(self._change.mask[self._ring[:2]] & self._ring[2])

    @cached_property
    def _missing(self) -> float:
        """A pale thing on a pale table leaves too faint a change for its patch to tell."""
        return max(1 - self.patch.shown(self.now, self.motion), self.altered)

    def _is_enough(self, taken: np.ndarray) -> bool:
        return bool(taken.sum() > TAKEN * self._missing * len(taken))

    def _has_colour(self, front: np.ndarray) -> np.ndarray:
        then, now = (one[self._ring[:2]].astype(int) for one in (self._change.then, self._change.now))
        to_front, to_own = np.abs(now - front).max(1), np.abs(now - then).max(1)
        return np.asarray((to_front <= FRONT_NEAR) & (to_front + FRONT_LEAD <= to_own))

    @cached_property
    def _region(self) -> np.ndarray:
        """(h, w) uint8: all the change that reaches its surroundings, without holes."""
        closed = cv2.morphologyEx(self._change.mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        parts = cv2.connectedComponents(closed)[1]
        reached = np.isin(parts, parts[self._ring[:2]]) & (parts > 0)
        return np.asarray(ndimage.binary_fill_holes(reached).view(np.uint8))

    @cached_property
    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """Then and now, as complex numbers in levels a pixel."""
        greys = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (self._change.then, self._change.now))
        then, now = ((cv2.Sobel(one, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(one, cv2.CV_32F, 0, 1)) / 8 for one in greys)
        return then, now

    @cached_property
    def _shows_through(self) -> bool | None:
        """Whether the edges that were in the changed region are still there. None if it had too few."""
        then, (rows, columns, _) = self._slopes[0], self._ring
        inner = (cv2.erode(self._region, np.ones((7, 7), np.uint8)) > 0) & (highest(self._change.now) < 250)
        edges = np.argwhere(inner & (np.abs(then) > self._change.tolerance / 4))
        low, high = np.array([rows.min(), columns.min()]), np.array([rows.max(), columns.max()])
        away = np.maximum(low - edges, edges - high).max(1)
        edges = edges[np.argsort(away)][np.sort(away) > MARGIN * (high - low).min()][:MANY_EDGES]
        return None if len(edges) < FEW_EDGES else self._kept(edges, 2 * NUDGES) > 0.5

    def _is_relit(self) -> bool:
        """Whether its own edges are still there, under a light that has changed its surroundings too."""
        changed = self._change.mask[self._own[:2]]
        if self.surrounded < BESIDE or not _is_light(self._gain(self._own, changed)[0]):
            return False
        points = np.stack(self._own[:2], 1)[changed]
        edges = points[np.abs(self._slopes[0][tuple(points.T)]) > self._change.tolerance / 4]
        return len(edges) >= FEW_EDGES and self._kept(edges, NUDGES[:1]) > OWN_EDGES

    def _kept(self, edges: np.ndarray, nudges: np.ndarray) -> float:
        """The share of these (N, 2) rows and columns whose slope only light has changed, at the best of the nudges."""
        then, now = self._slopes
        ratios = now[pixels_at(edges[:, ::-1] + nudges[:, None], self.now)[:2]] / then[tuple(edges.T)]
        alike = (np.abs(np.angle(ratios)) < 0.6) & (np.abs(ratios) > LIGHT[0] / 1.3) & (np.abs(ratios) < LIGHT[1] * 1.3)
        return float(alike.mean(1).max())

    def _gain(self, pixels: Pixels, chosen: np.ndarray) -> tuple[np.ndarray, bool]:
        """What each channel was multiplied by at the chosen ones, and whether that fits most of them."""
        then, now = (one[pixels[:2]][chosen] + 4.0 for one in (self._change.then, self._change.now))
        if not len(then):
            return np.ones(3), True
        gain = np.median(now / then, 0)
        return gain, bool(np.mean(np.abs(now - gain * then).max(1) <= TOLERANCE) > 0.6)

    def _has_arrived(self) -> bool:
        outline = cv2.morphologyEx(self._region, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
        then, now = (np.minimum(np.abs(one[outline]), TOLERANCE / 2).sum() for one in self._slopes)
        return bool(now > ARRIVED * then)


def _is_light(gain: np.ndarray) -> bool:
    return bool(LIGHT[0] <= gain.min() and gain.max() <= min(LIGHT[1], TINT * gain.min()))
