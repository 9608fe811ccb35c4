"""The large flat surfaces among points, and which of them things stand on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

SAMPLES, TRIALS, MOST_PLANES = 1500, 128, 3
LEAST_SHARE = 0.08  # of the points
THICKNESS = 0.01  # m to each side of a plane, up to 1 m away. It grows with the distance, as a sensor's noise does
MOST_ROLL, STEEP = math.radians(35), math.radians(15)  # of a camera that passes for upright; for looking down
REACH, OVERHEAD_SHARE = 1.5, 0.4  # m, and of the points: a table that a camera works at; if it looks straight down


class Plane(NamedTuple):
    normal: np.ndarray  # (3,) of length 1, towards the camera's side
    distance: float  # from the camera, in metres
    share: float  # of the points that lie on it

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Above it, of (..., 3) points."""
        heights: np.ndarray = points @ self.normal + self.distance
        return heights

    def holds(self, points: np.ndarray) -> np.ndarray:
        holds: np.ndarray = np.abs(self.heights(points)) < self.thickness(points)
        return holds

    @staticmethod
    def thickness(points: np.ndarray) -> np.ndarray:
        thickness: np.ndarray = THICKNESS * np.maximum(points[..., 2], 1)
        return thickness


def large_planes(points: np.ndarray) -> list[Plane]:
    """By RANSAC over (h, w, 3) points with NaN in holes, the largest first. The same points give the same planes."""
    step = max(round(math.sqrt(points[..., 0].size / SAMPLES)), 1)
    left = points[step // 2 :: step, step // 2 :: step].reshape(-1, 3)
    left = left[np.isfinite(left[:, 2])].astype(float)
    count, random, planes = len(left), np.random.default_rng(0), list[Plane]()
    least = max(LEAST_SHARE * count, 10)
    while len(planes) < MOST_PLANES and len(left) >= least:
        first, second, third = left[random.integers(len(left), size=(3, TRIALS))]
        normals = np.cross(second - first, third - first)
        lengths = np.linalg.norm(normals, axis=1)
        near = np.abs(left @ normals.T - (normals * first).sum(1)) < Plane.thickness(left)[:, None] * lengths
        on = near[:, near.sum(0).argmax()]
        if on.sum() < least:
            break
        planes.append(_fitted(left[_fitted(left[on], count).holds(left) | on], count))
        left = left[~(on | planes[-1].holds(left))]
    return planes


def faces_up(plane: Plane) -> bool:
    """In the picture."""
    x, y, _ = plane.normal
    return bool(-y > math.sin(STEEP) and math.atan2(abs(x), -y) < MOST_ROLL)


def ground_among(planes: Sequence[Plane], points: np.ndarray) -> Plane | None:
    """The largest that is plausible as a floor or a table, to a camera that is more or less upright.

    A plane that faces the camera may be a wall, or a table from above. It counts only if it is near and large,
    no other does, and it surrounds the things before it.
    """
    if plane := next(filter(faces_up, planes), None):
        return plane
    facing = (one for one in planes if -one.normal[2] > math.cos(STEEP))
    near = (one for one in facing if one.distance < REACH and one.share > OVERHEAD_SHARE)
    return next((one for one in near if _surrounds(one, points)), None)


def _surrounds(plane: Plane, points: np.ndarray) -> bool:
    """What stands before a wall stands on something else, which reaches the foot of the picture."""
    step = max(max(points.shape) // 80, 1)
    before = plane.heights(some := points[::step, ::step]) > 2 * plane.thickness(some)
    parts = cv2.connectedComponents(cv2.dilate(before.view(np.uint8), np.ones((3, 3), np.uint8)))[1]
    grounded = before & np.isin(parts, parts[-max(len(parts) // 20, 1) :])
    return bool(2 * grounded.sum() <= before.sum())


def _fitted(points: np.ndarray, count: int) -> Plane:
    """By least squares."""
    middle = points.mean(0)
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    return Plane(-normal if normal @ middle > 0 else normal, abs(float(normal @ middle)), len(points) / count)
