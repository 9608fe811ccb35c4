"""A small copy of a frame, on which all comparing of frames is done. Levels are of 255."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from phier.core.observation import Observation

AREA, SMALLEST = 400 * 300, 32  # pixels: at most in all, and at least along a side
FAINTEST = 10  # levels: the least difference that ends a still scene
NOISE_FACTOR = 8  # or this many times the median difference, which is about 5 standard deviations of the noise
NOISIEST = 5  # a median difference above this is a change of light, and not noise
SPECK = 3  # pixels that may differ in a still scene
DEPTH_SLACK, DEPTH_SHARE = 0.012, 0.015  # depths agree within so many metres, or this share of the distance

NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Thumbnail:
    raw: np.ndarray  # (h, w, 3) uint8, smoothed
    depth: np.ndarray | None  # (h, w) in metres, with NaN in holes
    time: float
    gain: tuple[float, ...] = (1.0, 1.0, 1.0)  # by channel: undoes the changes of exposure and of white balance
    pose: np.ndarray = field(default_factory=lambda: np.eye(3))  # the camera's motion since the last cut

    @staticmethod
    def of(observation: Observation, time: float) -> Thumbnail:
        scale = min(math.sqrt(AREA / (observation.width * observation.height)), 1)
        size = max(round(observation.width * scale), SMALLEST), max(round(observation.height * scale), SMALLEST)
        small, depth = cv2.resize(observation.pixels, size, interpolation=cv2.INTER_AREA), observation.depth
        depth = None if depth is None else cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        return Thumbnail(cv2.blur(small, (3, 3)), depth, time)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.raw.shape[1], self.raw.shape[0]

    @cached_property
    def colours(self) -> np.ndarray:
        return np.asarray(cv2.transform(self.raw, np.diag(self.gain)))

    @cached_property
    def grey(self) -> np.ndarray:
        return np.asarray(cv2.cvtColor(self.colours, cv2.COLOR_RGB2GRAY))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest colours within a pixel of each, so that a comparison forgives a pixel's shift."""
        return cv2.erode(self.colours, NEIGHBOURS), cv2.dilate(self.colours, NEIGHBOURS)

    @cached_property
    def kept(self) -> Thumbnail:
        """A copy for later frames to hold, without all that was computed of this one."""
        return replace(self)

    def camera_since(self, earlier: Thumbnail) -> np.ndarray:
        return np.asarray(self.pose @ np.linalg.inv(earlier.pose))

    def repeats(self, other: Thumbnail) -> bool:
        """Whether the two differ by no more than sensor noise, in colour and in depth."""
        if self.size != other.size or (self.depth is None) != (other.depth is None):
            return False
        differences = cv2.absdiff(self.raw, other.raw)
        noise = float(differences[::5, ::5].mean()) * 0.85  # a normal noise's median, from its mean
        if noise > NOISIEST or np.count_nonzero(highest(differences) > max(FAINTEST, NOISE_FACTOR * noise)) > SPECK:
            return False
        return not depth_changes(other.depth, self.depth).any()


def highest(channels: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum.reduce(cv2.split(channels)))


def depth_slack(depth: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(DEPTH_SLACK, DEPTH_SHARE * depth))


def depth_changes(before: np.ndarray | None, now: np.ndarray | None) -> np.ndarray:
    """Where a surface came or went. Holes and the flicker at edges do not count."""
    if before is None or now is None:
        return np.zeros((1, 1), bool)
    differs = (np.abs(now - before) > 2 * depth_slack(before)).astype(np.uint8)
    return np.asarray(cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8)) > 0)
