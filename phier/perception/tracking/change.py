"""What differs between an earlier frame and this one, finely, once the camera's motion is undone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from phier.perception.tracking.motion import STILL, TOLERANCE, differs, warped
from phier.perception.tracking.thumbnail import FAINTEST, NEIGHBOURS, Thumbnail, depth_changes

NOISE_FACTOR = 4  # times the usual difference: the tolerance of a noisy camera

_KEPT = WeakKeyDictionary[Thumbnail, dict[Thumbnail, "Change"]]()


@dataclass(frozen=True, eq=False)
class Change:
    then: np.ndarray  # (h, w, 3): the earlier colours, where the camera now sees them
    now: np.ndarray
    mask: np.ndarray  # (h, w) bool: what differs in colour or in depth
    unseen: np.ndarray  # (h, w) bool: what the earlier frame did not show
    tolerance: float  # in levels

    @staticmethod
    def between(then: Thumbnail, now: Thumbnail) -> Change:
        """Of two frames with no cut between them. It is kept as long as `now` is."""
        if then not in (kept := _KEPT.setdefault(now, {})):
            kept[then] = Change._of(then, now)
        return kept[then]

    @staticmethod
    def _of(then: Thumbnail, now: Thumbnail) -> Change:
        colours, unseen = then.colours, np.zeros(now.size[::-1], np.uint8)
        if not (is_still := np.allclose(camera := now.camera_since(then), STILL)):
            colours, unseen = warped(colours, camera, now.colours), warped(unseen, camera, unseen + 1)
        usual = float(np.percentile(cv2.absdiff(colours[::5, ::5], now.colours[::5, ::5]), 40))
        tolerance = min(max(FAINTEST, NOISE_FACTOR * usual), TOLERANCE)
        mask = differs(colours, now, tolerance) | (is_still and depth_changes(then.depth, now.depth))
        return Change(colours, now.colours, mask, unseen > 0, tolerance)

    @cached_property
    def news(self) -> np.ndarray:
        """(h, w) bool: where something may have come or gone. Specks, and the flicker along edges, are left out."""
        return np.asarray(cv2.morphologyEx((self.mask | self.unseen).view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS) > 0)

    def share_of(self, box: np.ndarray) -> float:
        """How much of a box, in shares of the picture, has changed."""
        x0, y0, x1, y1 = (box.clip(0, 1) * np.tile(self.mask.shape[::-1], 2)).astype(int)
        part = self.mask[y0 : y1 + 1, x0 : x1 + 1] | self.unseen[y0 : y1 + 1, x0 : x1 + 1]
        return float(part.mean()) if part.size else 1.0
