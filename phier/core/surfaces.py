"""The ways that surfaces face in a depth image, on a coarse grid that costs about a millisecond."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from phier.core.depth import Intrinsics, Vector

CELLS, SAMPLES = 64, 3  # along the longer side; and along a cell's side
BEND = 0.008  # of its inverse depth: how far a cell may lie from between its neighbours, and still be flat
PARALLEL, ASKEW = math.cos(math.radians(10)), math.cos(math.radians(30))
SQUARE = math.sin(math.radians(6))  # how well a sensor shows a right angle
LEAST_CELLS = 20  # that tell an angle
SLOPE = math.sin(math.radians(20))  # from which a surface faces up or down, and is no wall
LARGE, SMALL = 0.25, 0.05  # of the flat cells: a surface that may speak against an up, and for it
FOOT = 0.02, 0.25  # of the camera's height over such a surface: the heights of the things on it
LEAST_THINGS = 0.02  # of that surface's extent in the picture


class Base(NamedTuple):
    """A flat surface that has things on it."""

    normal: Vector
    distance: float  # from the camera, in metres


@dataclass(frozen=True, eq=False)
class Surfaces:
    """A plane's inverse depth is linear in the pixels, so its slopes give its normal for any intrinsics."""

    pixels: np.ndarray  # (N, 2): the column and row of each cell that has depth
    inverse: np.ndarray  # (N,) in 1/m
    slopes: np.ndarray  # (N, 2) of that, for each pixel across and down
    flat: np.ndarray  # (N,) bool

    @staticmethod
    def of(depth: np.ndarray) -> Surfaces:
        size = np.array(depth.shape[::-1])
        grid = np.maximum(np.rint(size * CELLS / size.max()), 3).astype(int)
        fine = 1 / cv2.resize(depth, (SAMPLES * grid).tolist(), interpolation=cv2.INTER_NEAREST_EXACT)
        known = np.isfinite(fine)
        sums, cover = (
            cv2.resize(one, grid.tolist(), interpolation=cv2.INTER_AREA)
            for one in (np.where(known, fine, np.float32(0)), known.astype(np.float32))
        )
        cells = np.pad(sums / np.where(cover > 0.4, cover, np.nan), 1, constant_values=np.nan)
        rows, columns = np.nonzero(np.isfinite(cells))
        own, step = cells[rows, columns], size / grid
        before = np.stack([cells[rows, columns - 1], cells[rows - 1, columns]], 1)
        after = np.stack([cells[rows, columns + 1], cells[rows + 1, columns]], 1)
        flat = np.abs((before + after) / 2 - own[:, None]).max(1) < BEND * own
        return Surfaces((np.stack([columns, rows], 1) - 0.5) * step - 0.5, own, (after - before) / (2 * step), flat)

    def normals(self, lens: Intrinsics) -> np.ndarray:
        """(M, 3), of the flat cells, towards the camera's side."""
        slopes, offsets = self.slopes[self.flat], self.pixels[self.flat] - lens[2:]
        away = np.column_stack([slopes * lens[:2], self.inverse[self.flat] - (slopes * offsets).sum(1)])
        return np.asarray(-away / np.linalg.norm(away, axis=1, keepdims=True))

    def faces(self, lens: Intrinsics, normal: np.ndarray) -> bool:
        """Whether some surface does. A plane that was fitted across a flight of steps has none of its own."""
        return bool(np.count_nonzero(self.normals(lens) @ normal > PARALLEL) >= 2 * LEAST_CELLS)

    def squareness(self, lenses: list[Intrinsics]) -> list[float]:
        """By each lens, the share of the other surfaces that stand at right angles to the commonest; 0 with none."""
        normals = [self.normals(lens) for lens in lenses]
        if len(first := normals[0]) < LEAST_CELLS:
            return [0.0] * len(lenses)
        base = _commonest(first)
        others = np.abs(first @ _mean(first[base])) < ASKEW
        cosines = (one[others] @ _mean(one[base]) for one in normals)
        return [float(np.exp(-((one / SQUARE) ** 2)).sum() / max(len(one), LEAST_CELLS)) for one in cosines]

    def misplaced_base(self, lens: Intrinsics, up: Vector, highest: float = -SLOPE) -> Base | None:
        """A large surface that has things on it, though its normal's part along `up` is below `highest`.

        None also if a surface that does face up is as large, or has things on it too.
        """
        normals = self.normals(lens)
        low, high = normals @ up < highest, normals @ up > SLOPE
        base = self._base(lens, normals, low, max(LARGE * len(normals), float(high.sum())))
        return base if base and not self._base(lens, normals, high, SMALL * len(normals)) else None

    def _base(self, lens: Intrinsics, normals: np.ndarray, among: np.ndarray, least: float) -> Base | None:
        """The commonest surface among those flat cells, if it has at least so many, and things stand within it."""
        rows, least = np.flatnonzero(among), max(least, LEAST_CELLS)
        if len(rows) < least or len(rows := rows[_commonest(normals[rows])]) < least:
            return None
        rays, normal = (self.pixels - lens[2:]) / lens[:2], _mean(normals[rows])
        below = -(rays @ normal[:2] + normal[2]) / self.inverse  # the camera, along the normal
        distance = float(np.median(below[self.flat][rows]))
        heights = 1 - below / distance
        if len(on := self.pixels[np.abs(heights) < FOOT[0]]) < least:
            return None
        hull = cv2.convexHull(on.astype(np.float32))
        raised = self.pixels[(heights > FOOT[0]) & (heights < FOOT[1])].tolist()
        things = sum(cv2.pointPolygonTest(hull, pixel, False) > 0 for pixel in raised)
        x, y, z = normal.tolist()
        return Base((x, y, z), distance) if things > LEAST_THINGS * (len(on) + things) else None


def _commonest(normals: np.ndarray) -> np.ndarray:
    """(M,) bool: which of them face the way that most do."""
    alike = normals @ normals[:: len(normals) // 48 + 1].T > PARALLEL
    return np.asarray(normals @ _mean(normals[alike[:, alike.sum(0).argmax()]]) > PARALLEL)


def _mean(normals: np.ndarray) -> np.ndarray:
    total = normals.sum(0)
    return np.asarray(total / np.linalg.norm(total))
