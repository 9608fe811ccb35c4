"""How the picture moved between two frames. A motion is a 3x3 matrix on a thumbnail's pixels."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from phier.perception.tracking.thumbnail import NEIGHBOURS, Thumbnail, depth_changes, highest

TOLERANCE = 20  # levels by which a colour may differ and still be the same
CORNERS = 120  # that are followed to tell the camera's motion
CUT_CHANGE, CUT_CORNERS = 0.25, 0.15  # a cut changes more of the picture than this, and keeps fewer of the corners
STILL = np.eye(3)


@dataclass(frozen=True, eq=False)
class Motion:
    before: Thumbnail
    now: Thumbnail  # with the gain that makes it as bright as `before`
    camera: np.ndarray  # the motion of all that stands still
    changed: np.ndarray  # (h, w) bool, in the new frame: what the camera's motion does not explain
    reshaped: np.ndarray  # those of them whose depth changed, and not their colour
    is_cut: bool  # the two show different scenes, or one scene from places that cannot be related

    @staticmethod
    def between(before: Thumbnail, now: Thumbnail) -> Motion:
        if before.size != now.size:
            return Motion(before, now, STILL, everywhere := np.ones(now.size[::-1], bool), everywhere, True)
        levelled = replace(now, gain=before.gain, pose=before.pose)
        corners = cv2.goodFeaturesToTrack(before.grey, CORNERS, 0.01, max(before.size) / 25)
        fitted, kept = _fit(before, levelled, np.empty((0, 2)) if corners is None else corners[:, 0])
        seen, camera = before.colours, STILL
        if np.abs(apply(fitted, extremes := np.array([[0, 0], now.size])) - extremes).max() > 0.3:
            moved = warped(before.colours, fitted, levelled.colours)
            if _distance(moved, levelled.colours) < 0.8 * _distance(seen, levelled.colours):  # or the arm misled it
                seen, camera, levelled = moved, fitted, replace(levelled, pose=fitted @ before.pose)
        ratio = np.median((seen[::6, ::6] + 1.0) / (levelled.colours[::6, ::6] + 1.0), (0, 1))
        if np.abs(ratio - 1).max() > 0.015:
            exposed = replace(levelled, gain=tuple(np.clip(before.gain * ratio, 0.5, 2).tolist()))
            levelled = min(levelled, exposed, key=lambda one: differs(seen, one).sum())
        changed = differs(seen, levelled)
        reshaped = ~changed & (camera is STILL and depth_changes(before.depth, now.depth))
        is_cut = changed.mean() > CUT_CHANGE and kept < CUT_CORNERS
        return Motion(before, now if is_cut else levelled, camera, changed | reshaped, reshaped, is_cut)

    @cached_property
    def around_changes(self) -> np.ndarray:
        return np.asarray(cv2.dilate(self.changed.view(np.uint8), np.ones((5, 5), np.uint8)) > 0)

    def novel(self) -> np.ndarray:
        """The changed pixels that dense flow cannot trace to the earlier frame: what appeared, or was uncovered."""
        flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(self.now.grey, self.before.grey, None)
        flow += np.indices(self.changed.shape, np.float32)[::-1].transpose(1, 2, 0)
        traced = cv2.remap(self.before.colours, flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray((self.changed & differs(traced, self.now)) | self.reshaped)

    def of_points(self, points: np.ndarray) -> np.ndarray:
        """The motion of most of these (N, 2) points of the earlier frame."""
        return _fit(self.before, self.now, points)[0]


def apply(motion: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(points @ motion[:2, :2].T + motion[:2, 2])


def shift(offset: np.ndarray) -> np.ndarray:
    return np.array([[1, 0, offset[0]], [0, 1, offset[1]], [0, 0, 1]], float)


def scale_of(motion: np.ndarray) -> float:
    return float(np.hypot(*motion[0, :2]))


def _fit(before: Thumbnail, now: Thumbnail, points: np.ndarray) -> tuple[np.ndarray, float]:
    """By Lucas-Kanade flow and RANSAC: a shift, turn and zoom, and the share of the points that it explains."""
    if len(points) < 4:
        return STILL, 0.0
    starts = points.astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(before.grey, now.grey, starts, None, winSize=(15, 15), maxLevel=3)
    if (found := found[:, 0] > 0).sum() < 4:
        return STILL, 0.0
    matrix, fits = cv2.estimateAffinePartial2D(starts[found], ends[found], ransacReprojThreshold=2.0)
    if matrix is None or not 0.7 < scale_of(matrix) < 1.4:
        return STILL, 0.0
    return np.vstack([matrix, [0, 0, 1]]), float(fits.sum()) / len(points)


def warped(picture: np.ndarray, motion: np.ndarray, filling: np.ndarray) -> np.ndarray:
    size = picture.shape[1::-1]
    return np.asarray(cv2.warpAffine(picture, motion[:2], size, filling.copy(), borderMode=cv2.BORDER_TRANSPARENT))


def _distance(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.minimum(cv2.absdiff(one[::2, ::2], other[::2, ::2]), TOLERANCE).mean())


def differs(colours: np.ndarray, thumbnail: Thumbnail, tolerance: float = TOLERANCE) -> np.ndarray:
    """Both ways, so that a thin thing counts whether it came or went."""
    low, high = thumbnail.bounds
    went = cv2.max(cv2.subtract(low, colours), cv2.subtract(colours, high))
    low, high = cv2.erode(colours, NEIGHBOURS), cv2.dilate(colours, NEIGHBOURS)
    came = cv2.max(cv2.subtract(low, thumbnail.colours), cv2.subtract(thumbnail.colours, high))
    return np.asarray(highest(cv2.max(came, went)) > tolerance)
