"""What an object and its surroundings looked like, as samples of a thumbnail, to be checked in later frames."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phier.perception.tracking.motion import TOLERANCE, Motion, apply, scale_of, shift
from phier.perception.tracking.thumbnail import Thumbnail, depth_slack

SAMPLES, FLOW_SAMPLES = 240, 30  # of an object, and of those whose flow is followed
RING = (2, 5)  # pixels outside its outline: where its surroundings begin and end
DISTINCT, DISTINCT_SHARE = 40, 0.08  # levels from the surroundings' colour, and the least share that is so far from it
INTACT = 0.85  # of the samples, from which an object is all there
NUDGES = np.array(sorted(np.mgrid[-2:3, -2:3].reshape(2, -1).T.tolist(), key=np.linalg.norm))
LEAPS = np.mgrid[-32:33:4, -32:33:4].reshape(2, -1).T  # where an object is sought that flow has lost


@dataclass(frozen=True, eq=False)
class Samples:
    points: np.ndarray  # (N, 2): x, y
    colours: np.ndarray  # (N, 3)
    depths: np.ndarray  # (N,), NaN without depth

    @staticmethod
    def at(points: np.ndarray, thumbnail: Thumbnail, motion: np.ndarray | None = None) -> Samples:
        rows, columns, _ = pixels_at(points if motion is None else apply(motion, points), thumbnail)
        depths = np.full(len(points), np.nan) if thumbnail.depth is None else thumbnail.depth[rows, columns]
        return Samples(points, thumbnail.colours[rows, columns].astype(np.int16), depths)

    def matches(self, thumbnail: Thumbnail, motion: np.ndarray, nudges: np.ndarray = NUDGES[:1]) -> np.ndarray:
        """(nudges, N): which samples the thumbnail shows, once they are moved."""
        rows, columns, within = pixels_at(apply(motion, self.points) + nudges[:, None], thumbnail)
        low, high = (one.reshape(-1, 3).take(rows * thumbnail.size[0] + columns, 0) for one in thumbnail.bounds)
        fits = (self.colours + TOLERANCE >= low) & (self.colours - TOLERANCE <= high)
        same = fits[..., 0] & fits[..., 1] & fits[..., 2] & within  # far quicker than `all` along so short an axis
        return np.asarray(same & ~(np.abs(self.recession(thumbnail, motion)) > 3))

    def recession(self, thumbnail: Thumbnail, motion: np.ndarray) -> np.ndarray:
        """(N,): how much farther the surface at each sample now is, in slacks. NaN where that is not known."""
        if thumbnail.depth is None:
            return np.full(len(self.points), np.nan)
        rows, columns, within = pixels_at(apply(motion, self.points), thumbnail)
        expected = self.depths / scale_of(motion)
        return np.asarray(np.where(within, (thumbnail.depth[rows, columns] - expected) / depth_slack(expected), np.nan))


@dataclass(frozen=True, eq=False)
class Patch:
    own: Samples
    ring: Samples  # its surroundings

    @staticmethod
    def of(mask: np.ndarray, thumbnail: Thumbnail) -> Patch:
        """`mask` is (h, w) bool, and may be a bare box. What stands out from the surroundings then is the object."""
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        corner = np.maximum([x - RING[1], y - RING[1]], 0)
        part = mask[corner[1] : y + height + RING[1], corner[0] : x + width + RING[1]]
        away = cv2.distanceTransform((~part).view(np.uint8), cv2.DIST_C, 3)
        ring = Samples.at(_spread((away > RING[0]) & (away <= RING[1]), SAMPLES) + corner, thumbnail)
        own = Samples.at(_spread(part, 4 * SAMPLES) + corner, thumbnail)
        points = own.points
        if len(ring.points):
            distinct = np.abs(own.colours - np.median(ring.colours, 0)).max(1) > DISTINCT
            points = points[distinct] if distinct.mean() >= DISTINCT_SHARE else points
        return Patch(Samples.at(_thinned(points, SAMPLES), thumbnail), ring)

    def shown(self, thumbnail: Thumbnail, motion: np.ndarray) -> float:
        """The share of the object that is where this motion puts it."""
        return float(self.own.matches(thumbnail, motion).mean())

    def followed(self, motion: np.ndarray, step: Motion, least: float) -> tuple[np.ndarray, float, bool]:
        """From its motion up to the earlier frame: that up to the new one, the share shown, and whether it moved.

        It stands still unless its own flow explains its pixels better, and `least` of them.
        """
        resting = step.camera @ motion
        at_rest = self.shown(step.now, resting)
        if at_rest > 0.97:
            return resting, at_rest, False
        visible = apply(motion, self.own.points[self.own.matches(step.before, motion)[0]])
        flowing = step.of_points(_thinned(visible, FLOW_SAMPLES)) @ motion
        sliding = shift((apply(flowing, self.middle) - apply(resting, self.middle))[0]) @ resting
        best, most = resting, max(at_rest + 0.04, least)
        for guess, penalty in ((sliding, 0.0), (flowing, 0.03), (None, 0.06)):
            if guess is None and most < INTACT + 0.1:  # flow needs texture, and a plain object has none
                guess = self._sought(step, resting)
            if guess is not None:
                shares = self._arrivals(self.own, step, guess, resting, NUDGES) - penalty
                if shares.max() > most:
                    best, most = shift(NUDGES[shares.argmax()]) @ guess, shares.max()
        return (resting, at_rest, False) if best is resting else (best, self.shown(step.now, best), True)

    def ring_shown(self, thumbnail: Thumbnail, motion: np.ndarray) -> float:
        """The share of its surroundings that is about where this motion puts them."""
        return float(self.ring.matches(thumbnail, motion, 2 * NUDGES).sum(1).max() / max(len(self.ring.points), 1))

    @cached_property
    def middle(self) -> np.ndarray:
        """(1, 2)."""
        return np.asarray(self.own.points.mean(0, keepdims=True))

    def _sought(self, step: Motion, resting: np.ndarray) -> np.ndarray:
        few = Samples(*(_thinned(one, FLOW_SAMPLES) for one in (self.own.points, self.own.colours, self.own.depths)))
        return np.asarray(shift(LEAPS[self._arrivals(few, step, resting, resting, LEAPS).argmax()]) @ resting)

    def _arrivals(
        self, samples: Samples, step: Motion, motion: np.ndarray, resting: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        """For each offset, the share shown. A thing changes the pixels where it arrives, unlike a look-alike."""
        points, before = apply(motion, samples.points) + offsets[:, None], apply(resting, self.own.points)
        rows, columns, _ = pixels_at(points, step.now)
        near = (points >= before.min(0) - 3) & (points <= before.max(0) + 3)
        was_its_own = near[..., 0] & near[..., 1]
        counts = samples.matches(step.now, motion, offsets) & (was_its_own | step.around_changes[rows, columns])
        return np.asarray(counts.mean(1) - 0.002 * np.linalg.norm(offsets, axis=1))


def pixels_at(points: np.ndarray, thumbnail: Thumbnail) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns, and whether each point is within the picture."""
    (width, height), x, y = thumbnail.size, *(np.rint(points[..., axis]).astype(np.intp) for axis in (0, 1))
    rows, columns = np.minimum(np.maximum(y, 0), height - 1), np.minimum(np.maximum(x, 0), width - 1)
    return rows, columns, (rows == y) & (columns == x)


def _spread(mask: np.ndarray, most: int) -> np.ndarray:
    rows, columns = np.divmod(_thinned(np.flatnonzero(mask), most), mask.shape[1])
    return np.stack([columns, rows], 1).astype(float)


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """Evenly. The golden ratio keeps the choice from falling into step with the rows of a mask."""
    if len(rows) <= most:
        return rows
    return np.asarray(rows[np.sort((np.arange(most) * 0.6180339887 % 1 * len(rows)).astype(int))])
